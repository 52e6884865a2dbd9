"""What an author or an administrator asks of Kueue directly still holds under Gangway."""

import pytest

from flows import COUNT, GROUP, call, gated, pod, started, steps, succeeds, wait_reason, workflow
from lab.objects import admitted, holds, manifest, merged, now, running
from lab.tools import release_of

GATED_BY = "kueue.x-k8s.io/admission-gated-by"


def annotated(template, annotations):
    return merged(template, {"metadata": {"annotations": annotations}})


def condition_now(kind):
    return {"type": kind, "status": "True", "reason": "Test", "message": "", "lastTransitionTime": now()}


def test_a_step_that_is_preempted_while_it_awaits_a_check_is_admitted_again(team):
    spec = {"controllerName": "example.com/by-hand"}
    check = team.create(manifest("kueue.x-k8s.io/v1beta2", "AdmissionCheck", team.scoped("check"), spec=spec))
    team.patch(check, {"status": {"conditions": [condition_now("Active")]}}, "status")
    strategy = {"admissionChecks": [{"name": team.scoped("check")}]}
    team.queue("main", {"cpu": 1}, preemption=True, admissionChecksStrategy=strategy)

    def awaiting_check(priority):
        def has_quota(each):
            is_waiting = holds(each, "QuotaReserved") and not holds(each, "Admitted") and not holds(each, "Evicted")
            return is_waiting and each["spec"]["priority"] == priority and each["status"].get("admissionChecks")

        return team.wait(lambda: team.workloads(has_quota), f"a Workload of priority {priority} to have quota")[0]

    def approve(workload):
        team.patch(workload, [{"op": "replace", "path": "/status/admissionChecks/0/state", "value": "Ready"}], "status")

    low = team.submit(workflow(pod("work")))
    awaiting_check(0)
    urgent = team.submit(workflow(pod("work"), priority=team.priority("high", 100)))
    approve(awaiting_check(100))
    team.wait_phase(urgent)
    approve(awaiting_check(0))
    succeeds(team, low)


@pytest.mark.parametrize("mode", [{}, {"keep_place": True}, {"admit": "reserve"}], ids=["step", "place", "reserve"])
def test_a_step_waits_for_its_approver(team, mode):
    if release_of("kueue").startswith("v0.17.") and "admit" not in mode:
        pytest.skip("this Kueue ignores the annotation unless a feature gate is set")
    run = team.submit(workflow(annotated(pod("work"), {GATED_BY: "example.com/approver"}), **mode))
    wait_reason(team, run, f"step work: waits for example.com/approver to lift {GATED_BY}")
    assert not started(team)
    assert len(team.history.order("workloads", admitted)) == ("admit" in mode)

    team.patch(team.wait_pods(1, gated)[0], {"metadata": {"annotations": {GATED_BY: None}}})
    succeeds(team, run)


def test_a_pod_group_that_an_annotation_names_starts_whole(team):
    team.queue("main", {"cpu": 2})
    member = annotated(pod("work", needs=3), {GROUP: "mine", COUNT: "3"})
    run = team.submit(workflow(steps("main", call("work", times=3)), member))
    team.wait(lambda: team.find("workloads", "mine"), "the group's Workload")
    assert not started(team)

    team.queue("main", {"cpu": 3})
    succeeds(team, run)
    assert team.history.peak("pods", running) == 3
