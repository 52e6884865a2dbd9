"""Compares what became of one case in the three modes.

It is a pure function. What a pod needs is summed from the stored pod, and its flavor is read off the node that it ran
on, so neither is taken on Gangway's word.
"""

import functools
import itertools
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from lab import Json
from lab.charges import Held, amounts, held, needs
from lab.furnishings import CREDITS, DEVICE, EXCLUDED, RENAMED, SIDECAR
from lab.history import Change
from lab.objects import admitted, annotations, at_work, is_seat, labels, uid, version

from .case import SLOT, STEP, Case, Mode, Priority, Step
from .furnish import Furnished

# The flavor of a pod on a node that is in none of the queue's pools.
_ELSEWHERE = "no flavor"


@dataclass
class Attempt:
    """The run in one mode."""

    # Its last phase, or "Denied" at submission, or "Waiting" if it did not end.
    ending: str = ""
    # The denial, the reason for the wait, and the messages of its failed steps.
    causes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    leaks: list[str] = field(default_factory=list)
    # The reservation that `gangway plan` shows.
    planned: Json | None = None
    # Of the run, its pods and its Workloads, oldest first.
    changes: Sequence[Change] = ()


@dataclass(frozen=True)
class Finding:
    mode: Mode
    kind: str  # "ending", "flavor", "priority", "rack", "overuse", "charge", "plan" or "leak"
    detail: str

    def __str__(self) -> str:
        return f"{self.mode}: {self.kind}: {self.detail}"


@dataclass
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    # The modes that refused the run with a cause that the draw justifies, and that cause's word.
    refused: dict[Mode, str] = field(default_factory=dict)


def judge(case: Case, furnished: Furnished, attempts: Mapping[Mode, Attempt]) -> Verdict:
    verdict = Verdict()
    reference = _Record(case, furnished, attempts["step"])
    for mode, attempt in attempts.items():
        record = _Record(case, furnished, attempt)
        is_alike = attempt.ending == case.run.ending and record.ran == _expected_pods(case)
        cause = "" if is_alike else case.justified_refusal(mode, " ".join(attempt.causes))
        if cause:
            verdict.refused[mode] = cause
        checks = {
            "ending": [] if is_alike or cause else [f"{attempt.ending} after {dict(record.ran)}: {attempt.causes}"],
            "flavor": _other_flavors(record, reference),
            "priority": _other_priorities(case, record),
            "rack": _scattered_gangs(case, furnished, record),
            "overuse": _overuse(record, needs_slot=mode == "slot"),
            # What was reserved for a step that is refused has nothing to be compared with.
            "charge": [] if cause else _wrong_charges(case, record, reference, attempt),
            "plan": _unplanned(record, attempt),
            "leak": attempt.leaks,
        }
        verdict.findings += [
            Finding(mode, kind, each) for kind, found in checks.items() for each in dict.fromkeys(found)
        ]
    return verdict


class _Record:
    """An attempt's history, indexed."""

    def __init__(self, case: Case, furnished: Furnished, attempt: Attempt) -> None:
        self.changes = attempt.changes
        objects = [each.object for each in attempt.changes]
        steps = {step.name: step for step in case.run.steps}
        # Those that got a node, by UID, as they were last seen.
        self.pods = {uid(obj): obj for obj in objects if obj["kind"] == "Pod" and obj["spec"].get("nodeName")}
        self.steps = {key: steps[annotations(pod)[STEP]] for key, pod in self.pods.items()}
        self.ran = Counter(step.name for step in self.steps.values())
        self.charges = {key: _charge(case, furnished, self.steps[key], pod) for key, pod in self.pods.items()}
        self.ceilings = {
            key: _charge(case, furnished, self.steps[key], _with_sidecar_first(pod)) for key, pod in self.pods.items()
        }
        # Every state in which a Workload was admitted.
        self.admissions = [obj for obj in objects if obj["kind"] == "Workload" and admitted(obj)]

    def budgets(self, role: str) -> list[Json]:
        return [each for each in self.admissions if labels(each).get("gangway.dev/role") == role]

    def reservations(self) -> list[Json]:
        """A seat has a reservation's role too, but is for one step."""
        return [each for each in self.budgets("reservation") if not is_seat(each)]

    def charge_of(self, step: Step, at_most: bool = False) -> Held:
        """For one of its pods."""
        charges = self.ceilings if at_most else self.charges
        return next((charges[key] for key, each in self.steps.items() if each == step), Counter())


def _with_sidecar_first(pod: Json) -> Json:
    """There it adds to the init containers too. Nobody knows where an injector will put it until the pod is made."""
    starting, working = pod["spec"].get("initContainers", []), pod["spec"]["containers"]
    injected = [each | {"restartPolicy": "Always"} for each in starting + working if each.get("name") == SIDECAR]
    starting, working = ([each for each in some if each.get("name") != SIDECAR] for some in (starting, working))
    return pod | {"spec": pod["spec"] | {"initContainers": injected + starting, "containers": working}}


def _as_kueue_counts(requests: Counter[str]) -> Counter[str]:
    kept = Counter({resource: amount for resource, amount in requests.items() if resource not in (EXCLUDED, RENAMED)})
    return kept + Counter({CREDITS: 2 * requests[RENAMED]})


def _charge(case: Case, furnished: Furnished, step: Step, pod: Json) -> Held:
    counted = _as_kueue_counts(needs(pod)) + amounts({DEVICE: step.devices, "pods": int(case.namespace.pods_quota)})
    flavors = furnished.flavors.get(pod["spec"]["nodeName"], {})
    return Counter({(flavors.get(resource, _ELSEWHERE), resource): amount for resource, amount in counted.items()})


def _expected_pods(case: Case) -> Counter[str]:
    return Counter({step.name: step.pods + (step.fails == "once") for step in case.run.steps})


def _words(total: Held) -> str:
    return ", ".join(
        f"{amount / 1000:.15g} {resource} of {flavor}" for (flavor, resource), amount in sorted(total.items())
    )


def _other_flavors(record: _Record, reference: _Record) -> Iterator[str]:
    for key, step in record.steps.items():
        if (wanted := reference.charge_of(step)) and record.charges[key] != wanted:
            yield f"step {step.name} used {_words(record.charges[key])}, and step by step {_words(wanted)}"


def _other_priorities(case: Case, record: _Record) -> Iterator[str]:
    for key, step in record.steps.items():
        own = [it for it in record.admissions if key in (owner["uid"] for owner in it["metadata"]["ownerReferences"])]
        for workload in own or record.budgets("reservation"):
            if (got := workload["spec"]["priority"]) != (wanted := case.priority_of(step.priority)):
                yield f"step {step.name} was admitted at {got}, not {wanted}"
    priorities = {case.priority_of(step.priority) for step in case.run.steps}
    if case.run.priority.workload_class:
        # A slot queues the whole run, so the run's own class decides, whatever its steps name.
        priorities = {case.priority_of(Priority())}
    elif len(priorities) > 1:
        # Where the steps differ, a slot may also go by the run.
        priorities.add(case.priority_of(Priority()))
    for slot in (each for each in record.budgets("slots") if each["spec"]["priority"] not in priorities):
        yield f"the slot was admitted at {slot['spec']['priority']}, not {' or '.join(map(str, sorted(priorities)))}"


def _scattered_gangs(case: Case, furnished: Furnished, record: _Record) -> Iterator[str]:
    for step in (each for each in case.run.steps if each.in_one_rack and each.kind == "gang"):
        nodes = [record.pods[key]["spec"]["nodeName"] for key, each in record.steps.items() if each == step]
        if len({furnished.racks.get(node) for node in nodes}) > 1:
            yield f"gang {step.name} ran on {', '.join(sorted(nodes))}"


def _overuse(record: _Record, needs_slot: bool) -> Iterator[str]:
    """The first moment at which the run's pods used more than its Workloads held."""
    used: dict[str, Held] = {}
    holds: dict[str, Held] = {}
    for change in record.changes:
        obj, is_there = change.object, change.type != "DELETED"
        if change.kind == "Workload":
            holds[uid(obj)] = held(obj) if is_there else Counter()
        elif uid(obj) in record.charges:
            used[uid(obj)] = record.charges[uid(obj)] if is_there and at_work(obj) else Counter()
        using, room = _sum(used.values()), _sum(holds.values())
        if excess := using - room:
            yield f"pods used {_words(excess)} more than was held at version {version(obj)}: {_words(room)}"
            return
        if using and needs_slot and all(resource != SLOT for _, resource in room):
            yield f"pods ran without the slot, at version {version(obj)}"
            return


def _wrong_charges(case: Case, record: _Record, reference: _Record, attempt: Attempt) -> Iterator[str]:
    for slot in record.budgets("slots"):
        charged = {resource: amount for (_, resource), amount in held(slot).items()}
        # Kueue counts every pod set as a pod, so there the author must be told what to do.
        if any("slot-queue" in warning for warning in attempt.warnings) and case.namespace.pods_quota:
            charged.pop("pods", None)
        if charged != {SLOT: 1000}:
            yield f"the slot held {_words(held(slot))}"
    if reference.ran != _expected_pods(case):
        return
    reservations = [held(each) for each in record.reservations()]
    most = _sum(_peak(case, reference, steps, at_most=True) for steps in _by_node_constraints(reference))
    for excess in [each - most for each in reservations if each - most][:1]:
        yield f"the reservation held {_words(excess)} beyond the peak of {_words(most)}"
    # What an injector adds is known only from a real pod, so there it may have had to grow.
    largest: Held = functools.reduce(
        operator.or_, reservations if case.namespace.sidecar else reservations[:1], Counter()
    )
    least = _peak(case, reference, case.run.steps)
    if reservations and (lack := least - largest):
        yield f"the reservation lacked {_words(lack)} of the peak of {_words(least)}"


def _by_node_constraints(reference: _Record) -> Iterable[list[Step]]:
    """The steps that may be reserved for separately: those that differ in what they ask of a node, or in flavor."""
    groups: dict[str, list[Step]] = defaultdict(list)
    for key, step in {step.name: (key, step) for key, step in reference.steps.items()}.values():
        flavors = sorted({flavor for flavor, _ in reference.charges[key]})
        tolerations = reference.pods[key]["spec"].get("tolerations")
        groups[repr((step.placement.by, step.placement.pool, tolerations, flavors))].append(step)
    return groups.values()


def _peak(case: Case, reference: _Record, steps: Sequence[Step], at_most: bool = False) -> Held:
    """The most that these steps can need at once, by what each was charged step by step."""
    most: Held = Counter()
    for together in _concurrent(case, steps):
        most |= _sum(reference.charge_of(step, at_most) for step in together for _ in range(step.pods))
    return most


def _concurrent(case: Case, steps: Sequence[Step]) -> Iterator[Sequence[Step]]:
    """Every set of them in which none has to end before another starts."""
    earlier: dict[str, set[str]] = {}
    for step in case.run.steps:
        earlier[step.name] = set(step.after).union(*(earlier[each] for each in step.after))

    def precedes(first: Step, second: Step) -> bool:
        return first.name in earlier[second.name] and (first.kind != "daemon" or second.kind == "exit handler")

    for size in range(1, len(steps) + 1):
        for chosen in itertools.combinations(steps, size):
            if not any(itertools.starmap(precedes, itertools.permutations(chosen, 2))):
                yield chosen


def _unplanned(record: _Record, attempt: Attempt) -> Iterator[str]:
    """Only the first reservation: a later one has learnt from real pods what no file tells."""
    for reservation in record.reservations()[:1]:
        total: Counter[str] = Counter()
        for (_, resource), amount in held(reservation).items():
            total[resource] += amount
        planned = _as_kueue_counts(amounts(attempt.planned or {}))
        # The plan shows what pods request, and not how many there are.
        del total["pods"], planned["pods"]
        if total != planned:
            yield f"the reservation held {_words(held(reservation))}, and the plan shows {attempt.planned}"


def _sum(parts: Iterable[Held]) -> Held:
    return sum(parts, Counter())
