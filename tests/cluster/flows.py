"""Short ways to write Argo Workflows, and to read what became of them."""

from pathlib import Path

from lab.behaviour import command
from lab.objects import QUEUE, annotations, gates, labels, manifest, name, nodes, now, released

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests" / "samples"
GROUP = "kueue.x-k8s.io/pod-group-name"
COUNT = "kueue.x-k8s.io/pod-group-total-count"
_KUEUE_KEYS = {
    "queue": QUEUE,
    "priority": "kueue.x-k8s.io/priority-class",
    "max_exec": "kueue.x-k8s.io/max-exec-time-seconds",
}
_LAB_KEYS = ("seconds", "needs", "hold", "exit", "result", "grace", "on_term", "group")


def settings(**values):
    """settings(gang="true", hold="true") as annotations: Gangway's, Kueue's, or the stand-in kubelet's."""

    def key(short):
        return _KUEUE_KEYS.get(short) or ("lab/" if short in _LAB_KEYS else "gangway.dev/") + short.replace("_", "-")

    return {
        key(short): str(value).lower() if isinstance(value, bool) else str(value) for short, value in values.items()
    }


def pod(name, cpu=1, requests=None, fields=None, inputs=(), **values):
    container = {"image": "busybox", "command": command(settings(**values))}
    container["resources"] = {"requests": {"cpu": cpu} | (requests or {})}
    container["resources"]["limits"] = {key: value for key, value in (requests or {}).items() if "/" in key}
    return template(name, {"container": container} | (fields or {}), inputs, **values)


def template(name, body, inputs=(), **values):
    parameters = [{"name": each} for each in inputs]
    return {"name": name, "metadata": {"annotations": settings(**values)}, "inputs": {"parameters": parameters}} | body


def sidecar(name="helper"):
    """Fields for a template whose sidecar serves until Argo stops it, and then exits with 143."""
    return {"sidecars": [{"name": name, "image": "busybox", "command": command({"lab/hold": "true"})}]}


def call(name, template_name=None, times=None, args=None, **fields):
    """A step or task. `times` loops it."""
    made = {"name": name} | ({} if {"inline", "templateRef"} & fields.keys() else {"template": template_name or name})
    if times is not None:
        made["withSequence"] = {"count": str(times)}
    if args:
        made["arguments"] = {"parameters": [{"name": key, "value": value} for key, value in args.items()]}
    return made | fields


def steps(name, *groups, fields=None, inputs=(), **values):
    body = {"steps": [group if isinstance(group, list) else [group] for group in groups]}
    return template(name, body | (fields or {}), inputs, **values)


def dag(name, *tasks, fields=None, inputs=(), **values):
    return template(name, {"dag": {"tasks": list(tasks)}} | (fields or {}), inputs, **values)


def workflow(*templates, spec=None, kind="Workflow", name=None, **values):
    """The first template is the entrypoint."""
    own = {"entrypoint": templates[0]["name"], "templates": list(templates)} if templates else {}
    metadata = {"annotations": settings(**values)} | ({"name": name} if name else {})
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": own | (spec or {})}


def gang(size, fields=None, spec=None, run=None, **values):
    """A workflow that is one gang of `work` pods. `run` has the run's own settings."""
    worker = pod("work", fields=fields, **({"gang": True} | values))
    return workflow(steps("main", call("work", times=size)), worker, spec=spec, **(run or {}))


def semaphore(team, size):
    """Makes or resizes the team's semaphore, and returns the fields that take it."""
    team.apply(manifest("v1", "ConfigMap", "locks", data={"work": str(size)}))
    return {"synchronization": {"semaphores": [{"configMapKeyRef": {"name": "locks", "key": "work"}}]}}


def gated(each):
    return "gangway.dev/admission" in gates(each)


def rank(each):
    return int(annotations(each)["gangway.dev/rank"])


def by_rank(pods):
    return sorted(pods, key=rank)


def started(team):
    """Every pod that was ever let go, as it was then."""
    return team.history.order("pods", released)


def group_sizes(team):
    """The size of each pod group that was ever released, in order. Checks that each told Kueue the truth."""
    groups = {}
    for each in started(team):
        if GROUP in labels(each):
            groups.setdefault(labels(each)[GROUP], []).append(each)
    for members in groups.values():
        assert {int(annotations(each)[COUNT]) for each in members} == {len(members)}
    return [len(members) for members in groups.values()]


def messages(team, run):
    """What Argo says of each of the run's pods that failed."""
    found = nodes(team.get(run)).values()
    return [each.get("message", "") for each in found if each["type"] == "Pod" and each["phase"] in ("Failed", "Error")]


def log_of(team, pod):
    return team.cluster.kubectl("logs", "-n", team.namespace, name(pod), "-c", "main").stdout


def wait_reason(team, run, text):
    """Waits until both the run's annotation and an Event say `text`."""

    def said():
        in_events = any(text in event.get("message", "") for event in team.events(run))
        return in_events and text in annotations(team.get(run)).get("gangway.dev/waiting", "")

    team.wait(said, f"the run to say {text!r}")


def wait_event(team, run, reason):
    return team.wait(lambda: team.events(run, reason), f"an Event {reason}")[0]["message"]


def wait_suspend_node(team, run):
    """Resuming does nothing until Argo has recorded the node, which it does after it has made that pass's pods."""
    team.wait(lambda: any(node["type"] == "Suspend" for node in nodes(team.get(run)).values()), "the Suspend node")


def succeeds(team, *runs):
    for run in runs:
        team.wait_phase(run, "Succeeded")
    team.assert_clean()


def fails(team, run, text):
    """The run ends badly, and some step says why."""
    team.wait_phase(run, "Failed", "Error")
    assert any(text in message for message in messages(team, run)), messages(team, run)
    team.assert_clean()


def next_second(team):
    """Kueue orders a queue by whole seconds, so this makes the next Workload younger than all that there are."""
    latest = now()
    team.wait(lambda: now() > latest, "the next second")
