"""The checker on made-up histories: each planted fault, beside its innocent twin."""

import copy

import pytest

from chaos.checker import CROSSING_SECONDS, GANG, SIZE, SLOT, Seen, check
from lab.furnishings import POOL
from lab.objects import NODE_ID, merged

GATE = [{"name": "gangway.dev/admission"}]
ONE_CPU = {"resources": {"requests": {"cpu": "1"}}}


class Story:
    """One run, named `run`, whose objects are written step by step."""

    def __init__(self):
        self.history, self.objects, self.seconds = [], {}, 0
        self.write("run", {"kind": "Workflow", "status": {"phase": "Running"}})

    def write(self, name, changes, event="MODIFIED"):
        metadata = {"name": name, "uid": name, "resourceVersion": str(len(self.history) + 1)}
        self.objects[name] = merged(merged(self.objects.get(name, {}), changes), {"metadata": metadata})
        self.history.append(Seen(event, copy.deepcopy(self.objects[name]), self.seconds))

    def pod(self, name, seat=None, marks=None, run="run", gates=GATE):
        annotations = {"workflows.argoproj.io/node-name": seat or name} | (marks or {})
        metadata = {"labels": {"workflows.argoproj.io/workflow": run}, "annotations": annotations}
        spec = {"schedulingGates": gates, "containers": [ONE_CPU]}
        self.write(name, {"kind": "Pod", "metadata": metadata, "spec": spec})

    def gang(self, *names, size):
        for name in names:
            self.pod(name, marks={GANG: "work", SIZE: str(size)})

    def admit(self, *owners, name="workload", usage=None, admitted="True", count=1, flavor="default"):
        references = [{"kind": self.objects[each]["kind"], "uid": each} for each in owners]
        usage = usage or {"cpu": len(owners)}
        assignment = {"name": "set", "count": count, "resourceUsage": usage, "flavors": dict.fromkeys(usage, flavor)}
        status = {
            "admission": {"podSetAssignments": [assignment]},
            "conditions": [{"type": "Admitted", "status": admitted}],
        }
        spec = {"podSets": [{"name": "set", "count": count}]}
        self.write(
            name, {"kind": "Workload", "metadata": {"ownerReferences": references}, "spec": spec, "status": status}
        )

    def reclaim(self, count):
        self.write("workload", {"status": {"reclaimablePods": [{"name": "set", "count": count}]}})

    def release(self, *names):
        for name in names:
            self.write(name, {"spec": {"schedulingGates": []}})

    def end(self, name, phase="Succeeded"):
        self.write(name, {"status": {"phase": phase}})

    def delete(self, name):
        self.write(name, {}, "DELETED")

    def found(self, *kinds, gaps=()):
        findings = check(self.history, gaps).findings
        kinds = kinds or ("early start", "partial gang")
        return [(each.kind, each.subject) for each in findings if each.kind in kinds]


@pytest.fixture
def story():
    return Story()


@pytest.mark.parametrize(("admitted", "expected"), [("True", []), ("False", [("early start", "a")])])
def test_a_pod_needs_its_workload_admitted(story, admitted, expected):
    story.pod("a")
    story.admit("a", admitted=admitted)
    story.release("a")
    assert story.found() == expected


def test_an_admission_that_comes_later_is_too_late_in_whichever_order_the_watches_deliver(story):
    story.pod("a")
    story.release("a")
    story.admit("a")
    story.history.reverse()
    assert story.found() == [("early start", "a")]


def test_a_pod_that_was_never_gated_starts_early(story):
    story.pod("a", gates=[])
    assert story.found() == [("early start", "a")]


def test_another_pods_workload_does_not_count(story):
    story.pod("a")
    story.pod("b")
    story.admit("b")
    story.release("a")
    assert story.found() == [("early start", "a")]


def test_a_deleted_workload_does_not_count(story):
    story.pod("a")
    story.admit("a")
    story.delete("workload")
    story.release("a")
    assert story.found() == [("early start", "a")]


def test_a_pod_that_has_ended_may_lose_its_gates(story):
    story.pod("a")
    story.end("a", "Failed")
    story.release("a")
    assert story.found() == []


def test_a_reservation_pays_for_its_own_run_while_it_has_room(story):
    story.admit("run", usage={"cpu": "2"})
    for name in "abcd":
        story.pod(name)
    story.pod("stranger", run="other")
    story.release("a", "stranger", "b")
    story.end("a")
    story.release("c", "d")
    assert story.found() == [("early start", "stranger"), ("early start", "d")]


@pytest.mark.parametrize(("reclaimed", "expected"), [(1, []), (2, [("early start", "b")])])
def test_what_a_reservation_has_given_back_pays_for_nothing(story, reclaimed, expected):
    story.admit("run", usage={"cpu": "3"}, count=3)
    story.reclaim(reclaimed)
    story.pod("a")
    story.pod("b")
    story.release("a", "b")
    assert story.found() == expected


@pytest.mark.parametrize(("ended", "expected"), [("a", []), ("", [("early reclaim", "workload")])])
def test_a_reservation_gives_back_only_what_no_pod_is_using(story, ended, expected):
    story.admit("run", usage={"cpu": "2"}, count=2)
    story.pod("a")
    story.pod("b")
    story.release("a", "b")
    for name in ended:
        story.end(name)
    story.reclaim(1)
    assert story.found("early start", "early reclaim") == expected
    assert check(story.history).counts["reclaims"] == 1


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"nodeSelector": {POOL: "spot"}}, []),
        ({"nodeSelector": {POOL: "batch"}}, [("early start", "a")]),
        ({}, [("early start", "a")]),
        ({"nodeSelector": {POOL: "spot"}, "overhead": {"cpu": "1m"}}, [("early start", "a")]),
        ({"nodeSelector": {POOL: "spot"}, "initContainers": [ONE_CPU]}, []),
        (
            {"nodeSelector": {POOL: "spot"}, "initContainers": [ONE_CPU | {"restartPolicy": "Always"}]},
            [("early start", "a")],
        ),
    ],
)
def test_a_whole_pod_must_fit_the_flavor_that_was_admitted(story, spec, expected):
    story.admit("run", flavor="spot")
    story.pod("a")
    story.write("a", {"spec": spec})
    story.release("a")
    assert story.found() == expected


@pytest.mark.parametrize(("more", "expected"), [({}, []), ({"cpu": "100m"}, [("heavy slot", "workload")])])
def test_a_slot_holds_nothing_else(story, more, expected):
    story.admit("run", usage={"example.com/runs": "1"} | more)
    story.pod("a", marks={SLOT: "example.com/runs"})
    assert story.found("heavy slot") == expected


def test_a_slot_is_needed_and_is_no_reservation(story):
    for name in "abc":
        story.pod(name, marks={SLOT: "example.com/runs"})
    story.admit("a", "b")
    story.release("a")
    story.admit("run", name="slot", usage={"example.com/runs": "1"})
    story.release("b", "c")
    assert story.found() == [("early start", "a"), ("early start", "c")]


@pytest.mark.parametrize(("size", "expected"), [(2, []), (3, [("partial gang", "a")])])
def test_a_gang_needs_every_member(story, size, expected):
    story.gang("a", "b", size=size)
    story.admit("a", "b")
    story.release("a", "b")
    assert story.found() == expected


def test_a_member_that_is_being_deleted_is_missing(story):
    story.gang("a", "b", size=2)
    story.write("b", {"metadata": {"deletionTimestamp": "now"}})
    story.admit("a", "b")
    story.release("a")
    assert story.found() == [("partial gang", "a")]


@pytest.mark.parametrize(("seconds", "expected"), [(1, []), (CROSSING_SECONDS, [("partial gang", "a")])])
def test_a_release_may_cross_a_loss_only_briefly(story, seconds, expected):
    story.gang("a", "b", size=2)
    story.admit("a", "b")
    story.delete("b")
    story.seconds += seconds
    story.release("a")
    assert story.found() == expected
    assert check(story.history).counts["crossed a loss"] == 1 - len(expected)


def test_a_gang_whose_first_member_fails_at_once_was_still_whole(story):
    story.gang("a", "b", size=2)
    story.admit("a", "b")
    story.release("a")
    story.end("a", "Failed")
    story.seconds += CROSSING_SECONDS
    story.release("b")
    assert story.found() == []


@pytest.mark.parametrize(
    ("other", "expected"), [("Running", []), ("Succeeded", []), ("Failed", [("partial gang", "again")])]
)
def test_a_retry_does_not_start_without_a_member_that_failed_too(story, other, expected):
    story.gang("a", "b", size=2)
    story.admit("a", "b")
    story.release("a", "b")
    story.end("a", "Failed")
    story.end("b", other)
    story.pod("again", seat="a(1)", marks={GANG: "work", SIZE: "2"})
    story.admit("again", name="second")
    story.release("again")
    assert story.found() == expected


@pytest.mark.parametrize(("code", "expected"), [(0, []), (143, [("partial gang", "a-again")])])
def test_a_member_whose_containers_have_succeeded_is_not_missing_before_its_phase_says_so(story, code, expected):
    story.gang("a", "b", size=2)
    story.admit("a", "b")
    story.release("a", "b")
    story.write("b", {"status": {"containerStatuses": [{"state": {"terminated": {"exitCode": code}}}]}})
    story.delete("a")
    story.delete("b")
    story.pod("a-again", seat="a", marks={GANG: "work", SIZE: "2"})
    story.admit("a-again", name="next")
    story.release("a-again")
    assert story.found() == expected


def test_a_release_in_a_gap_is_counted_and_not_judged(story):
    story.pod("a")
    story.pod("b")
    story.release("a", "b")
    gap = [(3, 4)]
    assert story.found(gaps=gap) == [("early start", "b")]
    assert check(story.history, gap).counts == {"in a gap": 1, "judged": 1}


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("a", {}, []),
        ("a", {"spec": {"schedulingGates": GATE}}, [("leak", "Pod a")]),
        ("a", {"metadata": {"finalizers": ["kueue.x-k8s.io/managed"]}}, [("leak", "Pod a")]),
        ("a", {"metadata": {"deletionTimestamp": "now"}}, [("leak", "Pod a")]),
        ("a", {"status": {"phase": "Running"}}, [("leak", "Pod a")]),
        ("workload", {"status": {"conditions": []}}, [("leak", "Workload workload")]),
        ("run", {"status": {"phase": "Running"}}, [("stuck run", "run")]),
    ],
)
def test_nothing_may_be_left_at_the_end(story, name, changes, expected):
    story.pod("a")
    story.admit("a")
    story.release("a")
    story.end("a")
    story.write("workload", {"status": {"conditions": [{"type": "Finished", "status": "True"}]}})
    story.end("run")
    story.write(name, changes)
    assert story.found("leak", "stuck run") == expected
    story.delete(name)
    assert story.found("leak", "stuck run") == []


@pytest.mark.parametrize("runs_again", [False, True])
def test_a_step_whose_last_pod_was_cut_short_is_a_false_success(story, runs_again):
    of_the_run = {"metadata": {"ownerReferences": [{"uid": "run", "controller": True}]}}
    for each in ["first", "second"] if runs_again else ["first"]:
        story.pod(each, marks={NODE_ID: "node"})
        story.write(each, of_the_run)
    story.write("run", {"status": {"nodes": {"node": {"phase": "Succeeded"}}}})
    findings = check(story.history, cut_short={"first"}).findings
    assert [each.subject for each in findings if each.kind == "false success"] == ([] if runs_again else ["first"])
