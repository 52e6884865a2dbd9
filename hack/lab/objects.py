"""Small readers for Kubernetes objects held as dictionaries."""

import base64
import gzip
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]

QUEUE = "kueue.x-k8s.io/queue-name"
NODE_ID = "workflows.argoproj.io/node-id"
WORKFLOW = "workflows.argoproj.io/workflow"
ENDED = ("Succeeded", "Failed", "Error")
_UNITS = {"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


def load(manifests: str | Path) -> list[Json]:
    """The documents in YAML text or in a file."""
    text = manifests.read_text() if isinstance(manifests, Path) else manifests
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def merged(base: Json, changes: Json) -> Json:
    """A copy of `base` with `changes` laid over it as a JSON merge patch: None removes a key."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict):
            result[key] = merged(result[key] if isinstance(result.get(key), dict) else {}, value)
        else:
            result[key] = value
    return result


def dig(value: Any, *path: str, default: Any = None) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return default if value is None else value


def manifest(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return merged({"apiVersion": api_version, "kind": kind, "metadata": metadata}, fields)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def quantity(text: str | float) -> float:
    match = re.fullmatch(r"([\d.]+)([a-zA-Z]*)", str(text))
    if not match or match[2] not in _UNITS:
        raise ValueError(f"cannot read the quantity {text!r}")
    return float(match[1]) * _UNITS[match[2]]


def name(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def uid(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def version(obj: Json) -> int:
    """With a single etcd behind every kind, resource versions put all writes in one order."""
    return int(obj["metadata"]["resourceVersion"])


def labels(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations(obj: Json) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def finalizers(obj: Json) -> list[str]:
    return obj["metadata"].get("finalizers") or []


def controller(obj: Json) -> Json:
    """The reference to the controlling owner, or an empty one."""
    return next((owner for owner in obj["metadata"].get("ownerReferences", []) if owner.get("controller")), {})


def gates(pod: Json) -> list[str]:
    return [gate["name"] for gate in pod["spec"].get("schedulingGates", [])]


def terminating(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def condition(obj: Json, kind: str) -> Json:
    """The condition of that type, or an empty one."""
    return next((each for each in dig(obj, "status", "conditions", default=[]) if each["type"] == kind), {})


def holds(obj: Json, kind: str) -> bool:
    return condition(obj, kind).get("status") == "True"


def phase(obj: Json) -> str:
    """Pending, Running, Succeeded, Failed or Error, for a pod, a job or a run of either engine."""
    if obj["kind"] in ("Pod", "Workflow"):
        return str(dig(obj, "status", "phase") or "Pending")
    if holds(obj, "Succeeded") or holds(obj, "Complete"):
        return "Succeeded"
    if holds(obj, "Failed") or condition(obj, "Succeeded").get("status") == "False":
        return "Failed"
    return "Running" if dig(obj, "status", "startTime") else "Pending"


def ended(obj: Json) -> bool:
    return phase(obj) in ENDED


def running(obj: Json) -> bool:
    return phase(obj) == "Running"


def working(pod: Json) -> bool:
    return running(pod) and not terminating(pod)


def released(pod: Json) -> bool:
    """Past every gate and not yet ended, and so in need of quota. A pod that is to be made again ends as Pending."""
    return not gates(pod) and not ended(pod) and "gangway.dev/ended" not in annotations(pod)


def at_work(pod: Json) -> bool:
    """Released, and with a container that has not ended. The phase follows later, and Tekton does not wait for it."""
    statuses = dig(pod, "status", "containerStatuses", default=[])
    return released(pod) and not (statuses and all("terminated" in each["state"] for each in statuses))


def is_seat(workload: Json) -> bool:
    return "gangway.dev/seat" in labels(workload)


def admitted(workload: Json) -> bool:
    return holds(workload, "Admitted") and not holds(workload, "Finished")


def nodes(workflow: Json) -> dict[str, Json]:
    """An Argo Workflow's nodes by ID, whether or not they are compressed."""
    if packed := dig(workflow, "status", "compressedNodes"):
        return dict(json.loads(gzip.decompress(base64.b64decode(packed))))
    return dict(dig(workflow, "status", "nodes", default={}))
