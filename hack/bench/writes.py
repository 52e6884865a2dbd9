"""How often Gangway writes to a pod in the pod's whole life, by the API server's audit log."""

import json
from collections.abc import Iterator

from lab import Json, Options, StandInCluster, StandInTeam, Team, chart
from lab.objects import merged

from . import samples
from .row import Row

_WIDTH = 30
# A step that may run again, or whose failure stops its gang, has Gangway's finalizer, which takes a write to remove.
_WITHOUT_FINALIZER = {
    "gangway.dev/on-eviction": "fail",
    "gangway.dev/start-timeout": "0",
    "gangway.dev/on-member-failure": "continue",
}
_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {
            "level": "Metadata",
            "userGroups": [f"system:serviceaccounts:{chart.NAMESPACE}"],
            "verbs": ["create", "update", "patch", "delete"],
            "resources": [{"group": "", "resources": ["pods", "pods/*"]}],
        }
    ],
}


def audited_cluster(kueue: Json | None = None) -> StandInCluster:
    flags = ["--audit-policy-file=audit.json", "--audit-log-path=audit.log"]
    cluster = StandInCluster(Options(controllers=["argo"], kueue=kueue or {}, args={"apiserver": flags}))
    (cluster.folder / "audit.json").write_text(json.dumps(_POLICY))
    return cluster


def pod_writes(team: StandInTeam) -> int:
    """Those that were refused count too."""
    lines = (team.cluster.folder / "audit.log").read_text().splitlines()
    return sum(json.loads(line)["objectRef"]["namespace"] == team.namespace for line in lines)


def _writes_for(cluster: StandInCluster, run: Json) -> int:
    team = Team(cluster)
    team.wait_phase(team.create(run))
    team.assert_clean()
    return pod_writes(team)


def measure(scale: float) -> Iterator[Row]:
    width = max(2, round(_WIDTH * scale))
    gang = samples.workflow("gang", width, samples.GANG, {"lab/seconds": "2"})
    cases = {
        "enqueued at admission": (gang, 0),
        "enqueued late": (samples.enqueued_late(gang), 1),
        "under a reservation": (merged(gang, {"metadata": {"labels": {"gangway.dev/admit": "reserve"}}}), 1),
    }
    with audited_cluster() as cluster:
        for case, (run, most) in cases.items():
            yield Row(f"Writes to a pod {case}", _writes_for(cluster, run) / width, at_most=most + 1)
            plain = merged(run, {"metadata": {"labels": _WITHOUT_FINALIZER}})
            yield Row("The same with no finalizer", _writes_for(cluster, plain) / width, at_most=most)
