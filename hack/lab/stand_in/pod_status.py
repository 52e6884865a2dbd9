"""The status that a kubelet would report for a pod, as strategic merge patches."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from ..objects import Json, annotations, controller, dig, now
from .containers import KILLED, START_ERROR


@dataclass(frozen=True)
class Failure:
    """Why the kubelet gave a pod up, or why a container cannot be made."""

    reason: str
    message: str
    # The kubelet did it for the node's sake, and says so with the condition DisruptionTarget.
    disrupts: bool = False


CREATING = Failure("ContainerCreating", "")
DEADLINE_EXCEEDED = Failure("DeadlineExceeded", "Pod was active on the node longer than the specified deadline")
MAKES_ROOM = Failure("Preempting", "Preempted in order to admit critical pod", disrupts=True)


def blocked(pod: Json, failures: Mapping[str, Failure]) -> Json:
    """The pod has a node, and the containers named cannot be made. The others run."""
    started_at = dig(pod, "status", "startTime", default=now())

    def status(container: Json) -> Json:
        if failure := failures.get(container["name"]):
            return _container(container, {"waiting": {"reason": failure.reason, "message": failure.message}})
        return _container(container, {"running": {"startedAt": started_at}})

    return {
        "phase": "Pending",
        "startTime": started_at,
        "conditions": _conditions(pod, "ContainersNotReady"),
        "initContainerStatuses": [_terminated(each, 0, started_at) for each in pod["spec"].get("initContainers", [])],
        "containerStatuses": [status(each) for each in pod["spec"]["containers"]],
    }


def running(
    pod: Json,
    started_at: str,
    address: str,
    exits: Mapping[str, tuple[int, str]],
    given_up: bool = False,
    has_sandbox: bool = True,
) -> Json:
    """`exits` has the code and the time of each container that has exited. One is enough to make the pod not Ready."""
    none_ran = [code for code, _ in exits.values()] == [START_ERROR] * len(pod["spec"]["containers"])

    def status(container: Json, is_init: bool) -> Json:
        if container["name"] in exits:
            code, at = exits[container["name"]]
            is_step = controller(pod).get("kind") == "TaskRun" and container["name"].startswith("step-")
            return _terminated(container, code, started_at, at, _tekton_results(pod, started_at) if is_step else "")
        if is_init and container.get("restartPolicy") != "Always":
            return _terminated(container, 0, started_at)
        return _container(container, {"running": {"startedAt": started_at}})

    return {
        "phase": "Pending" if none_ran else "Running",
        "startTime": started_at,
        "hostIP": "127.0.0.1",
        "podIP": address,
        "conditions": _conditions(pod, "ContainersNotReady" if exits or given_up else None, has_sandbox),
        "initContainerStatuses": [status(each, True) for each in pod["spec"].get("initContainers", [])],
        "containerStatuses": [status(each, False) for each in pod["spec"]["containers"]],
    }


def finished(pod: Json, last: Json, failure: Failure | None = None) -> Json:
    """What follows the status `last`, in which every container has exited. Init containers do not count."""
    # A pod that its kubelet evicts is Succeeded if all of its containers exit with 0. Only a condition then tells.
    failed = failure and not failure.disrupts
    failed = failed or any(each["state"]["terminated"]["exitCode"] for each in last["containerStatuses"])
    conditions = _conditions(pod, "PodFailed" if failed else "PodCompleted", has_sandbox=False)
    if failure and failure.disrupts:
        target = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}
        conditions.append(target | {"message": failure.message})
    why = {"reason": failure.reason, "message": failure.message} if failure and failed else {}
    return last | {"phase": "Failed" if failed else "Succeeded", "conditions": conditions} | why


def never_started(pod: Json, failure: Failure | None = None) -> Json:
    """The end of a pod that was deleted or given up before its containers were made."""
    unknown = {"terminated": {"exitCode": KILLED, "reason": "ContainerStatusUnknown"}}
    return finished(
        pod, {"containerStatuses": [_container(each, unknown) for each in pod["spec"]["containers"]]}, failure
    )


def rejected(reason: str) -> Json:
    """The only status of a pod that the kubelet does not admit to its node."""
    return {"phase": "Failed", "reason": reason, "message": f"Pod was rejected: {reason}", "startTime": now()}


def outputs(pod: Json) -> dict[str, str]:
    """The annotation lab/outputs, with every value as text."""
    given = json.loads(annotations(pod).get("lab/outputs", "{}"))
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in given.items()}


def _tekton_results(pod: Json, started_at: str) -> str:
    """The termination message of Tekton's entrypoint. Type 1 is a task's result, and 3 is Tekton's own."""
    results = outputs(pod) | ({"result": annotations(pod)["lab/result"]} if "lab/result" in annotations(pod) else {})
    entries = [{"key": key, "value": value, "type": 1} for key, value in results.items()]
    return json.dumps([*entries, {"key": "StartedAt", "value": started_at.replace("Z", ".000Z"), "type": 3}])


def _conditions(pod: Json, not_ready_because: str | None, has_sandbox: bool = True) -> list[Json]:
    before = {each["type"]: each for each in dig(pod, "status", "conditions", default=[])}

    def condition(kind: str, reason: str | None) -> Json:
        status = str(reason is None)
        since = before[kind]["lastTransitionTime"] if dig(before, kind, "status") == status else now()
        return {"type": kind, "status": status, "reason": reason, "lastTransitionTime": since}

    return [
        condition("PodReadyToStartContainers", None if has_sandbox else ""),
        condition("Initialized", None),
        *(condition(each, not_ready_because) for each in ("ContainersReady", "Ready")),
    ]


def _container(container: Json, state: Json) -> Json:
    alive = "running" in state
    identity = {"name": container["name"], "image": container["image"], "imageID": ""}
    return identity | {"state": state, "ready": alive, "started": alive, "restartCount": 0}


def _terminated(container: Json, code: int, started_at: str, finished_at: str = "", message: str = "") -> Json:
    reason = {0: "Completed", START_ERROR: "StartError"}.get(code, "Error")
    times = {"startedAt": started_at, "finishedAt": finished_at or started_at}
    return _container(container, {"terminated": {"exitCode": code, "reason": reason, "message": message} | times})
