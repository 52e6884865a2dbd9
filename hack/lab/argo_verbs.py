"""The argo CLI's verbs, done through the API. The CLI itself cannot be built from its Go module."""

import base64
import copy
import gzip
import json
from collections.abc import Callable, Container

from .api import Api, ApiError
from .objects import NODE_ID, WORKFLOW, Json, annotations, labels, merged, name, nodes, now, phase
from .waiting import wait_for

_PREFIX = "workflows.argoproj.io/"
_FAILED = ("Failed", "Error")


class ArgoVerbs:
    def __init__(self, api: Api) -> None:
        self._api = api

    def stop(self, workflow: Json) -> Json:
        return self._api.patch(workflow, {"spec": {"shutdown": "Stop"}})

    def terminate(self, workflow: Json) -> Json:
        return self._api.patch(workflow, {"spec": {"shutdown": "Terminate"}})

    def suspend(self, workflow: Json) -> Json:
        return self._update(workflow, lambda current: merged(current, {"spec": {"suspend": True}}))

    def resume(self, workflow: Json) -> Json:
        """Clears spec.suspend, and ends every Suspend node that is waiting."""

        def resumed(current: Json) -> Json:
            all_nodes = nodes(current)
            for node in all_nodes.values():
                if node["type"] == "Suspend" and node["phase"] == "Running":
                    node.update(phase="Succeeded", finishedAt=now())
            return _with_nodes(merged(current, {"spec": {"suspend": None}}), all_nodes)

        return self._update(workflow, resumed)

    def retry(self, workflow: Json) -> Json:
        """Deletes the pods of a failed run's failed steps and exit handler, and has the same object run them again."""

        def retried(current: Json) -> Json:
            self._delete_pods(current, _nodes_for_retry(current))
            return _retried(current)

        if phase(self._api.get("workflows", name(workflow), workflow["metadata"]["namespace"])) not in _FAILED:
            raise ValueError(f"cannot retry {name(workflow)}, which has not failed")
        return self._update(workflow, retried)

    def retry_from_archive(self, archived: Json) -> Json:
        """Creates a run that is no longer in the cluster again, with its status."""
        return self._api.create(merged(_retried(archived), {"metadata": {"uid": None, "resourceVersion": None}}))

    def _delete_pods(self, workflow: Json, kept: Container[str]) -> None:
        """Waits too, since Argo fails a step whose old pod goes just while it makes a new one of the same name."""

        def stale() -> list[Json]:
            pods = self._api.list("pods", workflow["metadata"]["namespace"], f"{WORKFLOW}={name(workflow)}")
            return [pod for pod in pods if annotations(pod).get(NODE_ID) not in kept]

        for pod in stale():
            self._api.delete(pod)
        wait_for(lambda: not stale(), "the failed steps' pods to be gone")

    def resubmit(self, workflow: Json) -> Json:
        """A new run with the spec, labels and annotations that the old one has now."""
        old = self._current(workflow)
        changed_labels = {f"{_PREFIX}phase": None, f"{_PREFIX}completed": None}
        metadata = {
            "namespace": old["metadata"]["namespace"],
            "generateName": old["metadata"].get("generateName") or f"{name(old)}-",
            "labels": merged(labels(old), changed_labels | {f"{_PREFIX}resubmitted-from-workflow": name(old)}),
            "annotations": annotations(old),
            "ownerReferences": old["metadata"].get("ownerReferences"),
        }
        spec = merged(old["spec"], {"shutdown": None})
        return self._api.create(
            {"apiVersion": old["apiVersion"], "kind": "Workflow", "metadata": metadata, "spec": spec}
        )

    def _current(self, workflow: Json) -> Json:
        return self._api.get("workflows", name(workflow), workflow["metadata"]["namespace"])

    def _update(self, workflow: Json, change: Callable[[Json], Json]) -> Json:
        while True:
            try:
                return self._api.replace(change(self._current(workflow)))
            except ApiError as error:
                if error.status != 409:
                    raise


def _with_nodes(workflow: Json, all_nodes: dict[str, Json]) -> Json:
    status = workflow.get("status", {})
    if status.get("compressedNodes"):
        status["compressedNodes"] = base64.b64encode(gzip.compress(json.dumps(all_nodes).encode())).decode()
    elif "nodes" in status:
        status["nodes"] = all_nodes
    return workflow


def _nodes_for_retry(workflow: Json) -> dict[str, Json]:
    """Failed steps and all that came after them go. The failed groups around them run again."""
    old = copy.deepcopy(nodes(workflow))

    def after(node_id: str) -> set[str]:
        children = [child for child in old[node_id].get("children", []) if child in old]
        return set(children).union(*map(after, children))

    def is_failed_step(node: Json) -> bool:
        is_attempt = node.get("nodeFlag", {}).get("retried")
        return node["phase"] in _FAILED and node["type"] in ("Pod", "Container", "Retry") and not is_attempt

    def is_passed_over(node_id: str) -> bool:
        return any(old[each]["phase"] == "Succeeded" for each in after(node_id))

    gone = {key for key, node in old.items() if node["name"].startswith(f"{name(workflow)}.onExit")}
    for key, node in old.items():
        if is_failed_step(node) and not is_passed_over(key):
            gone |= {key} | after(key)
    kept = {key: node for key, node in old.items() if key not in gone}
    for node in kept.values():
        for edges in ("children", "outboundNodes"):
            node[edges] = [each for each in node.get(edges, []) if each in kept]
        if node["phase"] in _FAILED and node["type"] in ("Steps", "StepGroup", "DAG", "TaskGroup"):
            node.update(phase="Running", message="", startedAt=now(), finishedAt=None)
    return kept


def _retried(workflow: Json) -> Json:
    status: Json = {"phase": None, "message": None, "startedAt": now(), "finishedAt": None}
    status["conditions"] = [{"type": "Completed", "status": "False"}]
    if "storedWorkflowTemplateSpec" in workflow["status"]:
        status["storedWorkflowTemplateSpec"] = {"shutdown": None}
    changes = {"metadata": {"labels": {f"{_PREFIX}completed": None}}, "spec": {"shutdown": None}, "status": status}
    return _with_nodes(merged(workflow, changes), _nodes_for_retry(workflow))
