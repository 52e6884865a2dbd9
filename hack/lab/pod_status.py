"""The status that a kubelet would report for a pod, as strategic merge patches."""

import json
from dataclasses import dataclass

from .objects import Json, annotations, controller, now


@dataclass(frozen=True)
class Ending:
    exit_code: int
    # For the pod's status.
    reason: str = ""
    message: str = ""


# What a process that does not handle SIGTERM exits with.
TERMINATED = Ending(143)
DEADLINE_EXCEEDED = Ending(143, "DeadlineExceeded", "Pod was active on the node longer than the specified deadline")


def started(pod: Json, at: str, address: str) -> Json:
    def state(container: Json, is_init: bool) -> Json:
        if is_init and container.get("restartPolicy") != "Always":
            return _terminated(container, 0, at)
        return _container(container, {"running": {"startedAt": at}})

    return {
        "phase": "Running",
        "startTime": at,
        "hostIP": "127.0.0.1",
        "podIP": address,
        "conditions": [_condition(each, True) for each in ("Initialized", "ContainersReady", "Ready")],
        "initContainerStatuses": [state(each, True) for each in pod["spec"].get("initContainers", [])],
        "containerStatuses": [state(each, False) for each in pod["spec"]["containers"]],
    }


def finished(pod: Json, started_at: str, ending: Ending) -> Json:
    owner = controller(pod).get("kind")

    def state(container: Json) -> Json:
        # Argo's own sidecar ends well whatever the step does.
        code = 0 if owner == "Workflow" and container["name"] == "wait" else ending.exit_code
        is_tekton_step = owner == "TaskRun" and container["name"].startswith("step-")
        return _terminated(container, code, started_at, _tekton_results(pod, started_at) if is_tekton_step else "")

    why = "PodFailed" if ending.exit_code else "PodCompleted"
    status: Json = {
        "phase": "Failed" if ending.exit_code else "Succeeded",
        "startTime": started_at,
        "conditions": [_condition(each, False, why) for each in ("ContainersReady", "Ready")],
        "initContainerStatuses": [_terminated(each, 0, started_at) for each in pod["spec"].get("initContainers", [])],
        "containerStatuses": [state(each) for each in pod["spec"]["containers"]],
    }
    return status | {key: text for key, text in (("reason", ending.reason), ("message", ending.message)) if text}


def outputs(pod: Json) -> dict[str, str]:
    """The annotation lab/outputs, with every value as text."""
    given = json.loads(annotations(pod).get("lab/outputs", "{}"))
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in given.items()}


def _tekton_results(pod: Json, started_at: str) -> str:
    """The termination message of Tekton's entrypoint. Type 1 is a task's result, and 3 is Tekton's own."""
    results = outputs(pod) | ({"result": annotations(pod)["lab/result"]} if "lab/result" in annotations(pod) else {})
    entries = [{"key": key, "value": value, "type": 1} for key, value in results.items()]
    return json.dumps([*entries, {"key": "StartedAt", "value": started_at.replace("Z", ".000Z"), "type": 3}])


def _condition(kind: str, status: bool, reason: str | None = None) -> Json:
    return {"type": kind, "status": str(status), "reason": reason, "lastTransitionTime": now()}


def _container(container: Json, state: Json) -> Json:
    alive = "running" in state
    identity = {"name": container["name"], "image": container["image"], "imageID": ""}
    return identity | {"state": state, "ready": alive, "started": alive, "restartCount": 0}


def _terminated(container: Json, code: int, started_at: str, message: str = "") -> Json:
    end = {"exitCode": code, "reason": "Error" if code else "Completed", "message": message}
    return _container(container, {"terminated": end | {"startedAt": started_at, "finishedAt": now()}})
