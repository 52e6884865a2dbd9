"""A namespace's state in a few lines, for a test that has failed."""

from .cluster import Cluster
from .history import RUN_KINDS
from .objects import Json, annotations, dig, finalizers, gates, labels, name, nodes, phase, terminating

_MOST_LINES = 60


def describe(cluster: Cluster, namespace: str) -> str:
    def listed(kind: str) -> list[Json]:
        return cluster.api.list(kind, namespace)

    runs = [run for engine in cluster.controllers for kind in RUN_KINDS.get(engine, []) for run in listed(kind)]
    events = sorted(listed("events"), key=lambda event: int(event["metadata"]["resourceVersion"]))
    sections = {
        "runs": [line for run in runs for line in _run(run)],
        "pods": [_pod(pod) for pod in listed("pods")],
        "workloads": [_workload(workload) for workload in listed("workloads")],
        "events": [_event(event) for event in events][-_MOST_LINES:],
    }
    lines = []
    for title, entries in sections.items():
        lines += [f"{title}:", *(f"  {entry}" for entry in entries[:_MOST_LINES])]
        if len(entries) > _MOST_LINES:
            lines.append(f"  and {len(entries) - _MOST_LINES} more")
    return "\n".join(lines)


def _line(obj: Json, *words: object, **facts: object) -> str:
    marks = {
        key.rpartition("/")[2]: value
        for key, value in (labels(obj) | annotations(obj)).items()
        if key.startswith(("gangway.dev/", "kueue.x-k8s.io/")) and not key.endswith("/role-hash")
    }
    facts |= {"finalizers": finalizers(obj), "terminating": terminating(obj), **marks}
    return " ".join([name(obj), *map(str, words), *(f"{key}={value}" for key, value in facts.items() if value)])


def _conditions(obj: Json) -> list[str]:
    return [
        f"[{each['type']}={each['status']} {each.get('reason', '')}: {each.get('message', '')}]"
        for each in dig(obj, "status", "conditions", default=[])
    ]


def _run(run: Json) -> list[str]:
    hold = run["spec"].get("suspend") or run["spec"].get("status")
    if run["kind"] != "Workflow":
        return [_line(run, run["kind"], *_conditions(run), hold=hold)]
    steps = sorted(nodes(run).values(), key=lambda node: str(node["name"]))
    return [
        _line(run, phase(run), hold=hold, message=dig(run, "status", "message")),
        *(f"  {node['name']} {node['type']} {node.get('phase')} {node.get('message', '')}" for node in steps),
    ]


def _pod(pod: Json) -> str:
    return _line(
        pod, phase(pod), node=pod["spec"].get("nodeName"), gates=gates(pod), message=pod["status"].get("message")
    )


def _workload(workload: Json) -> str:
    spec = workload["spec"]
    counts = [each["count"] for each in spec["podSets"]]
    inactive = spec.get("active") is False
    return _line(workload, *_conditions(workload), queue=spec.get("queueName"), counts=counts, inactive=inactive)


def _event(event: Json) -> str:
    subject = event["involvedObject"]
    return f"{subject.get('kind')}/{subject.get('name')} {event.get('reason')}: {event.get('message')}"
