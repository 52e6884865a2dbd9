"""The differential test's judge on made-up histories, each planted fault beside its innocent twin; and its draws."""

import itertools
from dataclasses import replace

import pytest

from differential import QUICK_SEEDS, SLOW_SEEDS
from differential.case import FITTED, RACKED, SLOT, STEP, Case, Namespace, Pool, Priority, Run, Step
from differential.draw import draw
from differential.furnish import Furnished
from differential.judge import Attempt, judge
from lab.furnishings import GPU, RENAMED
from lab.history import Change
from lab.objects import merged

FURNISHED = Furnished(flavors={node: {"cpu": node} for node in ("plain", "spot")}, racks={"plain": "r0", "spot": "r1"})
FIRST, SECOND = Step("a", {}), Step("b", {}, after=("a",))


def case_of(*steps, **namespace):
    return Case(0, Namespace((Pool("plain"), Pool("spot")), **namespace), Run("argo", "dag", steps or (FIRST, SECOND)))


class Story:
    """One attempt, in which every pod needs one CPU."""

    def __init__(self):
        self.changes, self.objects = [], {}

    def write(self, name, changes, event="MODIFIED"):
        metadata = {"name": name, "uid": name, "resourceVersion": str(len(self.changes) + 1)}
        self.objects[name] = merged(merged(self.objects.get(name, {}), changes), {"metadata": metadata})
        self.changes.append(Change(event, self.objects[name]))
        return self

    def admit(self, name, usage, owners=("run",), flavor="plain", priority=0, count=1):
        assignment = {"name": "set", "count": count, "resourceUsage": usage, "flavors": dict.fromkeys(usage, flavor)}
        status = {
            "admission": {"podSetAssignments": [assignment]},
            "conditions": [{"type": "Admitted", "status": "True"}],
        }
        metadata = {"ownerReferences": [{"uid": each} for each in owners], "labels": {"gangway.dev/role": name}}
        spec = {"priority": priority, "podSets": [{"name": "set", "count": count}]}
        return self.write(name, {"kind": "Workload", "metadata": metadata, "spec": spec, "status": status})

    def start(self, name, node="plain"):
        spec = {"nodeName": node, "containers": [{"resources": {"requests": {"cpu": "1"}}}]}
        return self.write(name, {"kind": "Pod", "metadata": {"annotations": {STEP: name[0]}}, "spec": spec})

    def end(self, name):
        return self.write(name, {"status": {"phase": "Succeeded"}})

    def run(self, *names, node="plain"):
        for name in names:
            self.start(name, node).end(name)
        return self

    def queue(self, *names):
        for name in names:
            self.admit(f"of-{name}", {"cpu": "1"}, owners=[name]).run(name).write(f"of-{name}", {}, "DELETED")
        return self

    def attempt(self, ending="Succeeded", cpu="1", **fields):
        return Attempt(ending, changes=self.changes, planned={"cpu": cpu}, **fields)


def reserved(cpu="1", **fields):
    return Story().admit("reservation", {"cpu": cpu}, **fields)


def found(attempt, mode="reserve", case=None, pods="ab"):
    verdict = judge(case or case_of(), FURNISHED, {"step": Story().queue(*pods).attempt(), mode: attempt})
    return sorted({each.kind for each in verdict.findings if each.mode == mode})


@pytest.mark.parametrize(
    ("attempt", "expected"),
    [
        (reserved().run("a", "b").attempt(), []),
        (reserved().run("a", "b").attempt("Failed"), ["ending"]),
        (reserved().run("a").attempt(), ["ending"]),
        (reserved().run("a", "b", "b2").attempt(), ["ending"]),
        (reserved().run("a", "b").attempt(leaks=["a pod"]), ["leak"]),
        (reserved().run("a", "b").attempt(cpu="999m"), ["plan"]),
        (reserved("1001m").run("a", "b").attempt(cpu="1001m"), ["charge"]),
        (reserved("999m").run("a", "b").attempt(cpu="999m"), ["charge", "overuse"]),
        (reserved(priority=5).run("a", "b").attempt(), ["priority"]),
        (reserved(flavor="spot").run("a", "b", node="spot").attempt(), ["charge", "flavor"]),
        (reserved().run("a").run("b", node="unknown").attempt(), ["flavor", "overuse"]),
        (reserved().start("a").run("b").end("a").attempt(), ["overuse"]),
        (reserved().run("a").start("b").write("reservation", {}, "DELETED").end("b").attempt(), ["overuse"]),
    ],
)
def test_a_reservation_is_held_to_the_run_step_by_step(attempt, expected):
    assert found(attempt) == expected


@pytest.mark.parametrize(
    ("marks", "cpu", "expected"),
    [
        ({"gangway.dev/seat": "true"}, "1", []),
        ({"gangway.dev/seat": "true"}, "999m", ["overuse"]),
        ({}, "1", ["charge", "plan"]),
    ],
)
def test_a_seat_has_to_hold_one_step_and_not_the_peak(marks, cpu, expected):
    story = Story().write("reservation", {"kind": "Workload", "metadata": {"labels": marks}})
    story.admit("reservation", {"cpu": cpu}).run("a", "b")
    attempt = Attempt("Succeeded", changes=story.changes[1:])
    assert found(attempt, "step", case_of(FIRST, Step("b", {}))) == expected


@pytest.mark.parametrize(("first", "second"), [(replace(FIRST, kind="daemon"), SECOND), (FIRST, Step("b", {}))])
@pytest.mark.parametrize(("ends_first", "expected"), [(True, []), (False, ["overuse"])])
def test_steps_that_overlap_add_up_until_one_has_ended(first, second, ends_first, expected):
    story = reserved("2", count=2).start("a").start("b")
    if ends_first:
        story.end("b")
    story.write("reservation", {"status": {"reclaimablePods": [{"name": "set", "count": 1}]}})
    assert found(story.attempt(cpu="2"), case=case_of(first, second)) == expected


@pytest.mark.parametrize(
    ("slot", "priority", "warnings", "expected"),
    [
        ({SLOT: "1"}, 0, [], []),
        ({SLOT: "1"}, 7, [], ["priority"]),
        ({SLOT: "1", "cpu": "100m"}, 0, [], ["charge"]),
        ({SLOT: "1", "pods": "1"}, 0, ["use a slot-queue"], ["charge"]),
        ({}, 0, [], ["charge", "overuse"]),
    ],
)
def test_a_slot_is_one_slot_at_the_priority_of_the_steps(slot, priority, warnings, expected):
    story = Story().admit("slots", slot, priority=priority).queue("a", "b")
    assert found(story.attempt(warnings=warnings), "slot") == expected


@pytest.mark.parametrize(("warnings", "expected"), [(["use a slot-queue"], []), ([], ["charge"])])
def test_a_slot_may_count_as_a_pod_only_with_a_warning(warnings, expected):
    attempt = Story().admit("slots", {SLOT: "1", "pods": "1"}).attempt(warnings=warnings)
    assert found(attempt, "slot", case_of(pods_quota=True)) == [*expected, "ending"]


@pytest.mark.parametrize(
    ("changes", "mode", "cause", "expected"),
    [
        ({"devices": 1}, "reserve", "a step has resourceClaims", []),
        ({"in_one_rack": True}, "reserve", "a step asks for a topology", []),
        ({"priority": Priority(pod_class="batch")}, "reserve", "its steps differ in priority", []),
        ({}, "reserve", "a step has resourceClaims, a topology and another priority", ["ending"]),
        ({"devices": 1}, "reserve", "waiting for 1 cpu", ["ending"]),
        ({"in_one_rack": True}, "reserve", "the flavor supports only TopologyAwareScheduling", ["ending"]),
        ({"devices": 1}, "slot", "a step has resourceClaims", ["ending"]),
    ],
)
def test_a_refusal_must_name_a_cause_that_was_drawn(changes, mode, cause, expected):
    assert found(Attempt("Denied", [cause]), mode, case_of(FIRST, replace(SECOND, **changes))) == expected


@pytest.mark.parametrize(("node", "is_scattered"), [("plain", False), ("spot", True)])
def test_a_gang_that_asks_for_one_rack_stays_in_it(node, is_scattered):
    case = case_of(replace(FIRST, kind="gang", pods=2, in_one_rack=True))
    attempt = reserved("2").run("a").run("a2", node=node).attempt(cpu="2")
    assert ("rack" in found(attempt, case=case, pods=["a", "a2"])) == is_scattered


def features(case):
    namespace, steps = case.namespace, case.run.steps
    yield from (key for key, value in vars(namespace).items() if value)
    yield from (f"{pool.name} pool" for pool in namespace.pools)
    yield from (f"{case.run.engine} {step.kind}" for step in steps)
    yield from (f"{case.run.engine} {key}" for step in steps for key in step.resources.get("limits", {}) if "/" in key)
    yield from (f"{case.run.engine} variables" for step in steps if step.placement.variables)
    yield from (step.placement.by for step in steps)
    yield from (f"refused for {cause}" for cause in case.causes_to_refuse("reserve"))


COMMON = {"container_limits", "pod_limits", "resource_quota", "sidecar", "default_priority", "pods_quota", "slot_queue"}
COMMON |= {"split_groups", f"{FITTED} pool", "spot pool", "selector", "affinity", "argo daemon"}
COMMON |= set(map(" ".join, itertools.product(("argo", "tekton"), ("single", "loop", "gang", "variables", GPU))))
RARE = {f"{RACKED} pool", "anti-affinity", *(f"refused for {cause}" for cause in ("claim", "topology", "priority"))}
RARE |= set(map(" ".join, itertools.product(("argo", "tekton"), ("exit handler", RENAMED))))


@pytest.mark.parametrize(("seeds", "wanted"), [(QUICK_SEEDS, COMMON), (SLOW_SEEDS, COMMON | RARE)], ids=["few", "many"])
def test_the_seeds_draw_every_feature_and_few_excuses(seeds, wanted):
    cases = [draw(seed) for seed in seeds]
    assert wanted - {each for case in cases if not case.causes_to_refuse("reserve") for each in features(case)} <= RARE
    assert wanted <= {each for case in cases for each in features(case)}
    assert sum(bool(case.causes_to_refuse("reserve")) for case in cases) <= len(cases) / 4
