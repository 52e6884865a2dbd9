"""When each container of a started pod exits, and with which code. Times are of the monotonic clock."""

import enum
import math
from dataclasses import dataclass, field

from ..behaviour import Behaviour, behaviour_of
from ..objects import Json, annotations, controller, labels

KILLED = 137
# The runtime could not start the process.
START_ERROR = 128
# A test asks for what is not there with this name: as an image, or as the program in a command.
MISSING = "missing"


class Role(enum.Enum):
    WORK = enum.auto()
    # Starts its work when the step before it has exited.
    TEKTON_STEP = enum.auto()
    # Runs until Tekton changes its image.
    TEKTON_SIDECAR = enum.auto()
    # Gets SIGTERM once the work is over: one of Argo's, or an init container that restarts.
    SIDECAR = enum.auto()
    # Argo's own. It exits with 0 once the work is over, whatever the step did.
    ARGO_WAIT = enum.auto()


@dataclass(frozen=True)
class Exit:
    at: float
    code: int


NEVER = Exit(math.inf, 0)


@dataclass
class Life:
    """What has happened to a pod since its containers started."""

    roles: dict[str, Role]
    started: float
    # Counted from 0, among the pods of the same step.
    attempt: int
    # None while it waits for its peers, and for work that has no end of its own.
    working_since: float | None = None
    # An end of the work that does not come from its annotations.
    finish: Exit = NEVER
    sigterm: float = math.inf
    sigkill: float = math.inf
    exited: dict[str, Exit] = field(default_factory=dict)

    def stop(self, now: float, grace: float) -> None:
        self.sigterm = min(self.sigterm, now)
        self.sigkill = min(self.sigkill, now + grace)

    def working(self) -> list[str]:
        return [name for name, role in self.roles.items() if role in (Role.WORK, Role.TEKTON_STEP)]


def roles_of(pod: Json, argo_template: Json) -> dict[str, Role]:
    owner = controller(pod).get("kind")

    def role(name: str) -> Role:
        if owner == "Workflow" and name == "wait":
            return Role.ARGO_WAIT
        if any(each["name"] == name for each in argo_template.get("sidecars", [])):
            return Role.SIDECAR
        if owner == "TaskRun" and name.startswith(("step-", "sidecar-")):
            return Role.TEKTON_STEP if name.startswith("step-") else Role.TEKTON_SIDECAR
        return Role.WORK

    restarting = [each for each in pod["spec"].get("initContainers", []) if each.get("restartPolicy") == "Always"]
    roles = {each["name"]: role(each["name"]) for each in pod["spec"]["containers"]}
    return roles | {each["name"]: Role.SIDECAR for each in restarting}


def cannot_start(container: Json) -> bool:
    return bool(container.get("command", [""])[0] == MISSING)


def exits(pod: Json, life: Life) -> dict[str, Exit]:
    """The exit that lies ahead of each container that still runs, as things stand."""
    specs = {each["name"]: each for each in (*pod["spec"].get("initContainers", []), *pod["spec"]["containers"])}
    running = [name for name in life.roles if name not in life.exited]
    found = {name: _exit(pod, life, specs[name]) for name in running if life.roles[name] != Role.ARGO_WAIT}
    work_ends = max((life.exited.get(name) or found[name]).at for name in life.working())
    return found | {name: Exit(work_ends, 0) for name in running if name not in found}


def _exit(pod: Json, life: Life, container: Json) -> Exit:
    name, role = container["name"], life.roles[container["name"]]
    wanted = behaviour_of(annotations(pod), name)
    if cannot_start(container):
        return Exit(life.started, START_ERROR)
    sigterm, own = life.sigterm, NEVER
    if role == Role.SIDECAR and all(each in life.exited for each in life.working()):
        sigterm = min(sigterm, max(life.exited[each].at for each in life.working()))
    elif role == Role.TEKTON_SIDECAR and container["image"] == "nop-image":
        own = Exit(life.started, 0)
    elif name in life.working():
        own = min(life.finish, _end_of_work(pod, life, name, wanted), key=lambda each: each.at)
    on_sigterm = Exit(sigterm + float(wanted.grace), int(wanted.on_term))
    # A process that is stopping does not go on with its work, but finish() can still cut its stop short.
    if own.at >= sigterm and own is not life.finish:
        own = NEVER
    return min(own, on_sigterm, Exit(life.sigkill, KILLED), key=lambda each: each.at)


def _end_of_work(pod: Json, life: Life, name: str, wanted: Behaviour) -> Exit:
    since = life.working_since
    if life.roles[name] == Role.TEKTON_STEP and (position := life.working().index(name)):
        before = life.exited.get(life.working()[position - 1])
        if before and before.code:
            return Exit(before.at, 1)
        since = before.at if before else None
    if since is None or wanted.hold or _serves_until_deleted(pod):
        return NEVER
    return Exit(since + float(wanted.seconds), int(wanted.exit_codes[min(life.attempt, len(wanted.exit_codes) - 1)]))


def _serves_until_deleted(pod: Json) -> bool:
    return (
        labels(pod).get("workflows.argoproj.io/component") == "agent"
        or labels(pod).get("app.kubernetes.io/component") == "affinity-assistant"
    )
