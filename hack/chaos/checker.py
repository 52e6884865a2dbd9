"""Judges a namespace's history against four promises: no early start, all or none, no leak, no false success.
It also finds quota that is given back too soon, and slots that hold more than a slot.

It is a pure function, and reads only what Kubernetes, Kueue and the engines define. What a pod should have waited for
is told by the annotations below, which the author of its run wrote and which mean nothing to Gangway.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from lab.charges import held, needs
from lab.furnishings import POOL
from lab.objects import (
    NODE_ID,
    Json,
    admitted,
    annotations,
    at_work,
    controller,
    dig,
    ended,
    finalizers,
    gates,
    holds,
    labels,
    name,
    nodes,
    phase,
    released,
    terminating,
    uid,
    version,
)

# On pods: the name of its gang within the run, that gang's size, and a counted resource that its run must hold.
GANG, SIZE, SLOT = "chaos/gang", "chaos/size", "chaos/slot"
# On pods: "daemon" or "launcher", and the family that works under the storm's one concurrency key.
ROLE, FAMILY = "chaos/role", "chaos/family"
# No write can be made conditional on another object, so a release may cross a member's loss on its way.
CROSSING_SECONDS = 5.0

# A pool has the name of its flavor. This is the flavor of a pod that selects none.
_NO_POOL = "default"
_GROUP = "kueue.x-k8s.io/pod-group-name"
_RUN_KINDS = ("Workflow", "PipelineRun")


@dataclass(frozen=True)
class Seen:
    """A watch event, and when it arrived."""

    type: str
    object: Json
    seconds: float = 0


@dataclass(frozen=True)
class Finding:
    # Such as "early start", "partial gang", "leak", "stuck run" or "false success".
    kind: str
    subject: str
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.subject}: {self.detail}"


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    # Releases that were "judged", "in a gap" of the history, or that "crossed a loss"; "gang starts"; and "reclaims".
    counts: Counter[str] = field(default_factory=Counter)


def check(history: Iterable[Seen], gaps: Sequence[tuple[int, int]] = (), cut_short: Container[str] = ()) -> Verdict:
    """`gaps` are ranges of resource versions in which the watches missed writes. A release in one cannot be judged.

    `cut_short` has the UIDs of the pods whose work the kubelet stopped before its end.
    """
    verdict = Verdict()
    runs: dict[str, _Run] = defaultdict(_Run)
    present: dict[str, Json] = {}
    history = sorted(history, key=lambda each: version(each.object))
    for seen in (each for each in history if each.object["kind"] != "TaskRun"):
        present[uid(seen.object)] = seen.object
        if seen.type == "DELETED":
            del present[uid(seen.object)]
        run = runs[_run_of(seen.object, runs)]
        blind = any(first < version(seen.object) <= last for first, last in gaps)
        reclaims = run.reclaims(seen.object)
        if run.note(seen):
            run.judge(seen, verdict, blind)
        elif reclaims and not blind:
            run.judge_reclaim(seen.object, verdict)
        run.note_who_may_start()
    verdict.findings += leftovers(present.values()) + false_successes(history, cut_short) + heavy_slots(history)
    verdict.findings += shared_keys(history, gaps)
    return verdict


def shared_keys(history: Sequence[Seen], gaps: Sequence[tuple[int, int]]) -> list[Finding]:
    """The pods that were let go under the key while another family's were at work."""
    found = []
    families: dict[str, str] = {}
    for seen in (each for each in history if FAMILY in annotations(each.object) and each.object["kind"] == "Pod"):
        pod, family = seen.object, annotations(seen.object)[FAMILY]
        is_blind = any(first < version(pod) <= last for first, last in gaps)
        if _runs(pod) and uid(pod) not in families and not is_blind and (others := set(families.values()) - {family}):
            found.append(Finding("shared key", name(pod), f"beside {', '.join(sorted(others))}"))
        families[uid(pod)] = family
        if seen.type == "DELETED" or not _runs(pod):
            del families[uid(pod)]
    return found


def heavy_slots(history: Sequence[Seen]) -> list[Finding]:
    """The Workloads that held a slot and something else besides."""
    objects = [each.object for each in history]
    slots = {annotations(obj).get(SLOT) for obj in objects if obj["kind"] == "Pod"}
    holdings = {name(obj): _resources(obj) for obj in objects if obj["kind"] == "Workload" and admitted(obj)}
    heavy = {workload: resources - slots for workload, resources in holdings.items() if resources & slots}
    return [
        Finding("heavy slot", workload, f"it held {', '.join(sorted(more))}")
        for workload, more in heavy.items()
        if more
    ]


def false_successes(history: Sequence[Seen], cut_short: Container[str]) -> list[Finding]:
    """The steps that their engine counts as succeeded, though their last pod was cut short."""
    last_pods: dict[tuple[str, str], Json] = {}
    succeeded: set[tuple[str, str]] = set()
    for obj in (each.object for each in history):
        # A daemon succeeds by being stopped.
        if obj["kind"] == "Pod" and annotations(obj).get(ROLE) != "daemon":
            last_pods[controller(obj).get("uid", ""), annotations(obj).get(NODE_ID, name(obj))] = obj
        elif obj["kind"] == "Workflow":
            succeeded |= {(uid(obj), key) for key, node in nodes(obj).items() if node.get("phase") == "Succeeded"}
        elif obj["kind"] == "TaskRun" and phase(obj) == "Succeeded":
            succeeded.add((uid(obj), obj["status"]["podName"]))
    stopped = (pod for step, pod in last_pods.items() if step in succeeded and uid(pod) in cut_short)
    return [Finding("false success", name(pod), "its work was cut short") for pod in stopped]


def leftovers(objects: Iterable[Json]) -> list[Finding]:
    """What should not be there once every run is over."""
    found = []
    for obj in objects:
        marks = ["Terminating"] if terminating(obj) else []
        if obj["kind"] == "Pod":
            marks += gates(obj) + finalizers(obj) + (["still running"] if released(obj) else [])
        elif obj["kind"] == "Workload" and not holds(obj, "Finished"):
            marks.append("not finished")
        elif obj["kind"] in _RUN_KINDS and not ended(obj):
            found.append(Finding("stuck run", name(obj), annotations(obj).get("gangway.dev/waiting", phase(obj))))
        if marks:
            found.append(Finding("leak", f"{obj['kind']} {name(obj)}", ", ".join(marks)))
    return found


class _Run:
    """What there is of one run, at one point in the history."""

    def __init__(self) -> None:
        self.pods: dict[str, Json] = {}
        self.workloads: dict[str, Json] = {}
        # The UIDs of all that have ever been its own.
        self.parts: set[str] = set()
        self.deleted = False
        self.released: set[str] = set()
        # Pods whose gang was whole when the first of them was released.
        self.cleared: set[str] = set()
        # When each pod was last known to be admitted, and to be admitted in a whole gang.
        self.last_admitted: dict[str, float] = {}
        self.last_whole: dict[str, float] = {}
        self.admitted_now: set[str] = set()
        self.whole_now: set[str] = set()
        self.succeeded: dict[str, set[str]] = defaultdict(set)

    def note(self, seen: Seen) -> bool:
        """Takes in a change, and says whether it lets a pod reach the scheduler."""
        obj, gone = seen.object, seen.type == "DELETED"
        self.parts.add(uid(obj))
        self.last_admitted |= dict.fromkeys(self.admitted_now, seen.seconds)
        self.last_whole |= dict.fromkeys(self.whole_now, seen.seconds)
        if obj["kind"] not in ("Pod", "Workload"):
            self.deleted |= gone or terminating(obj)
            return False
        store = self.pods if obj["kind"] == "Pod" else self.workloads
        store[uid(obj)] = obj
        if gone:
            del store[uid(obj)]
        if obj["kind"] != "Pod":
            return False
        if _has_succeeded(obj):
            self.succeeded[_gang(obj)].add(_step(obj))
        is_new = not gone and _runs(obj) and uid(obj) not in self.released
        if is_new:
            self.released.add(uid(obj))
        return is_new

    def reclaims(self, obj: Json) -> bool:
        """Whether this state of a reservation, not yet noted, keeps it admitted and gives some of it back."""
        before = self.workloads.get(uid(obj))
        return bool(before and admitted(obj) and not _pod_owners(obj) and held(before) - held(obj))

    def note_who_may_start(self) -> None:
        waiting = [pod for pod in self.pods.values() if _live(pod) and gates(pod) and self._backers(pod)]
        self.admitted_now = {uid(pod) for pod in waiting}
        self.whole_now = {uid(pod) for pod in waiting if not self._missing(pod)}

    def judge(self, seen: Seen, verdict: Verdict, blind: bool) -> None:
        pod = seen.object
        members = self._members(pod)
        if blind:
            verdict.counts["in a gap"] += 1
            self.cleared |= set(map(uid, members))
            return
        verdict.counts["judged"] += 1

        def report(kind: str, detail: str, excuses: dict[str, float]) -> None:
            if seen.seconds - excuses.get(uid(pod), -float("inf")) < CROSSING_SECONDS:
                verdict.counts["crossed a loss"] += 1
            else:
                verdict.findings.append(Finding(kind, name(pod), f"{detail}, at version {version(pod)}"))

        if why := self._why_early(pod):
            # The garbage collector takes a deleted run's Workloads and pods in no set order.
            report("early start", why, self.last_admitted if self.deleted else {})
        # A retry may join members that still run.
        joins = any(_runs(each) for each in members if each is not pod)
        if not _gang(pod) or uid(pod) in self.cleared or joins:
            return
        verdict.counts["gang starts"] += 1
        self.cleared |= set(map(uid, members))
        if missing := self._missing(pod):
            report("partial gang", f"{missing} of {annotations(pod)[SIZE]} members missing", self.last_whole)

    def judge_reclaim(self, reservation: Json, verdict: Verdict) -> None:
        verdict.counts["reclaims"] += 1
        if why := self._overuse(self._reservations()):
            verdict.findings.append(
                Finding("early reclaim", name(reservation), f"{why}, at version {version(reservation)}")
            )

    def _members(self, pod: Json) -> list[Json]:
        return [each for each in self.pods.values() if _live(each) and _gang(each) == _gang(pod)]

    def _missing(self, pod: Json) -> int:
        steps = {_step(each) for each in self._members(pod)} | self.succeeded[_gang(pod)]
        return max(0, int(annotations(pod).get(SIZE, 0)) - len(steps))

    def _backers(self, pod: Json) -> list[Json]:
        """The admitted Workloads that the pod may run on: its own or its group's, or else its run's reservations."""
        candidates = [each for each in self.workloads.values() if "cpu" in _resources(each)]
        own = [each for each in candidates if uid(pod) in _pod_owners(each) or name(each) == labels(pod).get(_GROUP)]
        return own or self._reservations()

    def _reservations(self) -> list[Json]:
        return [each for each in self.workloads.values() if "cpu" in _resources(each) and not _pod_owners(each)]

    def _why_early(self, pod: Json) -> str:
        slot = annotations(pod).get(SLOT)
        if slot and not any(slot in _resources(each) for each in self.workloads.values()):
            return f"its run holds no {slot}"
        if annotations(pod).get(ROLE) == "launcher":
            return ""
        backers = self._backers(pod)
        return self._overuse(backers) if backers else "no admitted Workload"

    def _overuse(self, backers: list[Json]) -> str:
        """Where the pods that run on these Workloads need more CPU of a flavor than they hold."""
        used: Counter[str] = Counter()
        for pod in (each for each in self.pods.values() if _runs(each) and at_work(each)):
            if self._backers(pod) == backers:
                used[dig(pod, "spec", "nodeSelector", POOL, default=_NO_POOL)] += needs(pod)["cpu"]
        for flavor, amount in used.items():
            if amount > (room := sum(held(each)[flavor, "cpu"] for each in backers)):
                return f"{amount}m cpu run on a quota of {room}m of flavor {flavor}"
        return ""


def _run_of(obj: Json, runs: dict[str, _Run]) -> str:
    if obj["kind"] in _RUN_KINDS:
        return name(obj)
    if obj["kind"] == "Pod":
        return labels(obj).get("workflows.argoproj.io/workflow") or labels(obj).get("tekton.dev/pipelineRun", "")
    keys = {uid(obj), *(owner["uid"] for owner in obj["metadata"].get("ownerReferences", []))}
    return next((run for run, known in runs.items() if not known.parts.isdisjoint(keys)), "")


def _pod_owners(workload: Json) -> set[str]:
    return {owner["uid"] for owner in workload["metadata"].get("ownerReferences", []) if owner["kind"] == "Pod"}


def _resources(workload: Json) -> set[str]:
    """Those of which it holds some."""
    return {resource for _, resource in held(workload)}


def _gang(pod: Json) -> str:
    return annotations(pod).get(GANG, "")


def _step(pod: Json) -> str:
    """The same for every attempt at one step: Argo's node name less the attempts, or Tekton's TaskRun."""
    node = annotations(pod).get("workflows.argoproj.io/node-name")
    return re.sub(r"\(\d+\)", "", node) if node else str(controller(pod).get("name"))


def _has_succeeded(pod: Json) -> bool:
    """The phase follows the last container's exit, and Tekton does not wait for it."""
    statuses = dig(pod, "status", "containerStatuses", default=[])
    return phase(pod) == "Succeeded" or {dig(each, "state", "terminated", "exitCode") for each in statuses} == {0}


def _live(pod: Json) -> bool:
    return not ended(pod) and not terminating(pod)


def _runs(pod: Json) -> bool:
    return _live(pod) and not gates(pod)
