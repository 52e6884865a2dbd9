"""What Argo's executor would do inside a step's pod: report outputs, and create and follow a `resource` manifest."""

import json
import math
import re
import time
from datetime import datetime
from typing import Any

from ..api import Api, ApiError
from ..objects import ENDED, NODE_ID, WORKFLOW, Json, annotations, controller, dig, ended, labels, load, manifest, nodes
from .pod_status import outputs

NODE_NAME = "workflows.argoproj.io/node-name"
_NO_DEADLINE = "0001-01-01T00:00:00Z"


def template(pod: Json) -> Json:
    """The step's template, or an empty one if the pod is not an Argo step."""
    for container in (*pod["spec"].get("initContainers", []), *pod["spec"]["containers"]):
        for variable in container.get("env", []):
            if variable["name"] == "ARGO_TEMPLATE" and variable.get("value", "").startswith("{"):
                return dict(json.loads(variable["value"]))
    return {}


def seconds_left(pod: Json) -> float:
    """Until the run's deadline, at which the executor stops the step by itself."""
    given = {each["name"]: each.get("value", "") for each in pod["spec"]["containers"][0].get("env", [])}
    deadline = datetime.fromisoformat(given.get("ARGO_DEADLINE", _NO_DEADLINE))
    return math.inf if deadline.year == 1 else deadline.timestamp() - time.time()


def open_report(api: Api, pod: Json) -> None:
    """Until the report is complete, Argo goes on reading the pod, and may overwrite a failure that it has recorded."""
    _write_report(api, pod, complete=False)


def close_report(api: Api, pod: Json, succeeded: bool, is_open: bool) -> None:
    """Argo holds a step until every output that it declares has come, so those not given are empty."""
    declared = template(pod).get("outputs", {})
    values = {each["name"]: dig(each, "valueFrom", "default", default="") for each in declared.get("parameters", [])}
    values |= {each["name"]: each["value"] for each in declared.get("parameters", []) if "value" in each}
    report = {
        "parameters": [{"name": key, "value": value} for key, value in (values | outputs(pod)).items()] or None,
        "artifacts": declared.get("artifacts"),
        "result": annotations(pod).get("lab/result"),
    }
    if succeeded and any(value is not None for value in report.values()):
        _write_report(api, pod, complete=True, outputs=report)
    elif is_open:
        _write_report(api, pod, complete=True)


def _write_report(api: Api, pod: Json, complete: bool, **fields: Json) -> None:
    marks = {WORKFLOW: labels(pod)[WORKFLOW], "workflows.argoproj.io/report-outputs-completed": str(complete).lower()}
    # Its workflow was deleted without it, so nobody would read the report.
    if not controller(pod):
        return
    owner = {key: controller(pod)[key] for key in ("apiVersion", "kind", "name", "uid")}
    name, namespace = annotations(pod)[NODE_ID], pod["metadata"]["namespace"]
    metadata = {"labels": marks, "ownerReferences": [owner]}
    try:
        api.apply(manifest("argoproj.io/v1alpha1", "WorkflowTaskResult", name, namespace, metadata=metadata, **fields))
    except ApiError as error:
        # The namespace is being deleted, or is gone.
        if error.status not in (403, 404):
            raise


def would_kill(workflow: Json, pod: Json) -> bool:
    """Whether Argo is done with a pod that still runs: a daemon, or a step that was stopped or ran out of time."""
    node = nodes(workflow).get(annotations(pod).get(NODE_ID, ""), {})
    return ended(workflow) or (node.get("phase") in ENDED and not node.get("daemoned"))


def create_resource(api: Api, pod: Json, resource: Json) -> Json:
    """Creates the manifest with the pod's own credentials."""
    if resource["action"] not in ("create", "apply"):
        raise ValueError(f"the stand-in kubelet cannot {resource['action']} a resource")
    namespace = pod["metadata"]["namespace"]
    own = api.as_user(api.token(namespace, pod["spec"]["serviceAccountName"], pod))
    try:
        write = own.create if resource["action"] == "create" else own.apply
        return write(load(resource["manifest"])[0], namespace)
    finally:
        own.close()


def resource_failure(resource: Json, created: Json | None) -> str:
    """Why the step fails now, if it does."""
    if created is None:
        return "the resource has been deleted" if {"failureCondition", "successCondition"} & resource.keys() else ""
    if any(_is_true(clause, created) for clause in _clauses(resource.get("failureCondition", ""))):
        return f"failure condition '{resource['failureCondition']}' evaluated true"
    return ""


def resource_succeeded(resource: Json, created: Json | None) -> bool:
    return all(_is_true(clause, created or {}) for clause in _clauses(resource.get("successCondition", "")))


def _clauses(text: str) -> list[str]:
    return [clause for clause in text.split(",") if clause.strip()]


def _is_true(clause: str, obj: Json) -> bool:
    match = re.fullmatch(r"\s*([\w.-]+)\s*(==|=|!=|>|<)\s*(\S+)\s*", clause)
    if not match:
        raise ValueError(f"the stand-in kubelet cannot read the condition {clause!r}")
    path, operator, wanted = match.groups()
    value: Any = obj
    for key in path.split("."):
        value = dig({str(index): each for index, each in enumerate(value)} if isinstance(value, list) else value, key)
    if operator in "<>":
        return value is not None and (int(value) > int(wanted) if operator == ">" else int(value) < int(wanted))
    text = value if isinstance(value, str) else json.dumps(value)
    return (text == wanted) != (operator == "!=")
