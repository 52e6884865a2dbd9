"""What GitOps tools and backups do to a run, imitated by the requests that they send."""

import json

from lab.objects import merged

SYNCS = {
    "apply": ["apply"],
    "server-side": ["apply", "--server-side", "--force-conflicts", "--field-manager=gitops"],
    "replace": ["replace"],
}
_SERVERS = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "deletionTimestamp")


def sync(team, written, how):
    """Makes the object, or brings it back to what its author wrote."""
    verb = ["create"] if how == "replace" and not team.find(written) else SYNCS[how]

    def send():
        # `kubectl replace` reads the version and then writes, and a sync tool starts over if a controller came between.
        result = team.cluster.kubectl(*verb, "-n", team.namespace, "-f", "-", stdin=json.dumps(written))
        return None if "the object has been modified" in result.stderr else result

    result = team.wait(send, "the sync to meet no other write")
    assert result.returncode == 0, result.stderr
    return team.get(written)


def exported(obj):
    """As `kubectl get -o yaml` gives it, fit to be created again."""
    return merged(obj, {"metadata": dict.fromkeys(_SERVERS)})


def restored(obj):
    """As Velero makes it by default: with no status, owner or node."""
    dropped = {"status": None, "metadata": {"ownerReferences": None, "generateName": None}}
    return merged(exported(obj), dropped | ({"spec": {"nodeName": None}} if obj["kind"] == "Pod" else {}))


def remove(team, run):
    """Returns the run as it last was."""
    last = team.get(run)
    team.delete(run)
    team.wait(lambda: not team.find(run) and not team.pods(run), "the run to be gone")
    return last
