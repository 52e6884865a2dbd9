"""Workflows, pods and reviews in any number, made from those that were recorded on a real cluster."""

import json
import statistics
import uuid
import zlib

from lab import ROOT, Json
from lab.objects import QUEUE, dig, gates, labels, manifest, merged, name, now, uid

from .mixes import Run

GANG = {"gangway.dev/gang": "true"}
GROUP = "kueue.x-k8s.io/pod-group-name"
COUNT = "kueue.x-k8s.io/pod-group-total-count"
KUEUE = "kueue.x-k8s.io/v1beta2"

_GATED = {"type": "PodScheduled", "status": "False", "reason": "SchedulingGated"}
_REVIEW = json.loads((ROOT / "tests/samples/argo-pod-review.json").read_text())
_POD = _REVIEW["request"]["object"]
_NODES = json.loads((ROOT / "tests/samples/argo-workflow-finished.json").read_text())["status"]["nodes"]


def compact(obj: Json) -> bytes:
    return json.dumps(obj, separators=(",", ":")).encode()


def workflow(run: str, width: int, marks: Json, notes: Json | None = None, cpu: int = 1, stages: int = 1) -> Json:
    """`stages` steps, one after the other, each of `width` pods with these labels and annotations."""
    container = {"image": "lab", "command": ["true"], "resources": {"requests": {"cpu": str(cpu), "memory": "1Gi"}}}
    loop = {"withSequence": {"count": str(width)}} if width > 1 else {}
    templates = [
        {"name": "main", "steps": [[{"name": f"stage-{each}", "template": "work"} | loop] for each in range(stages)]},
        {"name": "work", "metadata": {"labels": marks, "annotations": notes or {}}, "container": container},
    ]
    return manifest("argoproj.io/v1alpha1", "Workflow", run, spec={"entrypoint": "main", "templates": templates})


def dag(title: str, run: Run) -> Json:
    """A new cluster has no history, so each template declares the mean of its steps."""
    names = {template: f"t{number}" for number, template in enumerate(dict.fromkeys(t.template for t in run.tasks))}
    templates: list[Json] = []
    for template, short in names.items():
        steps = [task for task in run.tasks if task.template == template]
        notes = {
            "lab/seconds": "{{inputs.parameters.seconds}}",
            "gangway.dev/expected-duration": f"{statistics.fmean(task.seconds for task in steps):.1f}s",
        }
        requests = {"cpu": steps[0].requests["cpu"], "memory": f"{steps[0].requests['memory']}Gi"}
        container = {"image": "lab", "command": ["true"], "resources": {"requests": requests}}
        inputs = {"parameters": [{"name": "seconds"}]}
        templates.append({"name": short, "inputs": inputs, "metadata": {"annotations": notes}, "container": container})
    tasks = [
        {
            "name": f"s{number}",
            "template": names[task.template],
            "dependencies": [f"s{each}" for each in task.after],
            "arguments": {"parameters": [{"name": "seconds", "value": f"{task.seconds:g}"}]},
        }
        for number, task in enumerate(run.tasks)
    ]
    spec = {"entrypoint": "main", "templates": [{"name": "main", "dag": {"tasks": tasks}}, *templates]}
    return manifest("argoproj.io/v1alpha1", "Workflow", title, spec=spec)


def matrix(run: str, width: int, notes: Json) -> Json:
    """Tekton's form of one stage of `workflow`."""
    requests = {"cpu": "1", "memory": "1Gi"}
    step = {"name": "main", "image": "lab", "command": ["true"], "computeResources": {"requests": requests}}
    spec = {"metadata": {"annotations": notes}, "params": [{"name": "item", "type": "string"}], "steps": [step]}
    items = {"params": [{"name": "item", "value": list(map(str, range(width)))}]}
    tasks = [{"name": "work", "taskSpec": spec, "matrix": items}]
    return manifest("tekton.dev/v1", "PipelineRun", run, spec={"pipelineSpec": {"tasks": tasks}})


def enqueued_late(run: Json) -> Json:
    """With a condition on its first step, nobody can tell at admission how many pods there will be."""
    main, work = run["spec"]["templates"]
    return merged(run, {"spec": {"templates": [main | {"steps": [[main["steps"][0][0] | {"when": "1 == 1"}]]}, work]}})


def stored(obj: Json, namespace: str) -> Json:
    """With what an API server adds."""
    if obj.get("kind") == "Pod" and gates(obj) and not dig(obj, "status", "conditions"):
        obj = merged(obj, {"status": {"conditions": [_GATED]}})
    return merged(obj, {"metadata": {"namespace": namespace, "uid": str(uuid.uuid4()), "creationTimestamp": now()}})


def identity(run: Json, index: int) -> Json:
    """The metadata that tells a pod of the run's first stage from its siblings."""
    node = f"{name(run)}[0].stage-0({index}:{index})"
    number = zlib.crc32(node.encode())
    notes = {"workflows.argoproj.io/node-id": f"{name(run)}-{number}", "workflows.argoproj.io/node-name": node}
    return {"name": f"{name(run)}-work-{number}", "annotations": notes}


def pod(run: Json, index: int) -> Json:
    """As Argo submits it."""
    work = run["spec"]["templates"][1]
    metadata = identity(run, index) | {
        "namespace": run["metadata"]["namespace"],
        "labels": {"gangway.dev/gang": None, "workflows.argoproj.io/workflow": name(run), **labels(work)},
        "ownerReferences": [_POD["metadata"]["ownerReferences"][0] | {"name": name(run), "uid": uid(run)}],
    }
    wait, main = _POD["spec"]["containers"]
    containers = [wait, main | {"resources": work["container"]["resources"]}]
    return merged(_POD, {"metadata": metadata, "spec": {"containers": containers}})


def under_way(run: Json, phases: list[str]) -> Json:
    """With the status that Argo writes when the first stage's pods are in these phases."""
    nodes = {}
    shared = {"templateScope": f"local/{name(run)}", "boundaryID": name(run), "finishedAt": None}
    for index, phase in enumerate(phases):
        node_id, node = identity(run, index)["annotations"].values()
        own = {"id": node_id, "name": node, "displayName": node.partition(".")[2], "phase": phase}
        nodes[node_id] = _NODES["train-1352185064"] | shared | own
    shared["phase"] = "Running"
    group = f"{name(run)}-0"
    nodes[group] = _NODES["train-3911338877"] | shared | {"id": group, "name": f"{name(run)}[0]", "children": [*nodes]}
    root = {"id": name(run), "name": name(run), "children": [group], "boundaryID": None, "outboundNodes": None}
    nodes[name(run)] = _NODES["train"] | shared | root
    return run | {"status": {"phase": "Running", "startedAt": run["metadata"]["creationTimestamp"], "nodes": nodes}}


def review(obj: Json) -> Json:
    own = {"uid": str(uuid.uuid4()), "name": name(obj), "namespace": obj["metadata"]["namespace"], "object": obj}
    return dict(_REVIEW) | {"request": _REVIEW["request"] | own}


def workload(pods: list[Json]) -> Json:
    """What Kueue makes for a group, or for a pod on its own."""
    first = pods[0]
    owners = [{"apiVersion": "v1", "kind": "Pod", "name": name(each), "uid": uid(each)} for each in pods]
    pod_set = {"name": "main", "count": len(pods), "template": {"spec": first["spec"]}}
    spec = {"queueName": labels(first)[QUEUE], "podSets": [pod_set]}
    title = labels(first).get(GROUP, f"pod-{name(first)}")
    made = manifest(KUEUE, "Workload", title, metadata={"ownerReferences": owners}, spec=spec)
    return stored(made, first["metadata"]["namespace"])


def verdict(admitted: bool) -> Json:
    """Kueue's, as a change to a Workload."""
    lack = {"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": "insufficient unused quota"}
    found = [{"type": each, "status": "True", "reason": each} for each in ("QuotaReserved", "Admitted")]
    return {
        "status": {"conditions": [each | {"lastTransitionTime": now()} for each in (found if admitted else [lack])]}
    }
