"""Preemption, time limits and gangs that do not start."""

import itertools
from datetime import datetime

import pytest

from flows import (
    call,
    fails,
    gang,
    group_sizes,
    pod,
    sidecar,
    started,
    steps,
    succeeds,
    wait_event,
    wait_reason,
    workflow,
)
from lab.objects import annotations, condition, dig, merged, running, uid
from pipelines import outcome, pipeline_run, task

NOT_READY = "Started, but Kueue found it not Ready: Kueue's waitForPodsReady"


def victim(shape, **values):
    return (
        gang(2, **values) if shape == "gang" else workflow(steps("main", call("work", times=2)), pod("work", **values))
    )


def preempt(team):
    return team.submit(workflow(pod("urgent", cpu=2, hold=True), priority=team.priority("high", 100)))


@pytest.mark.parametrize("shape", ["gang", "steps"])
def test_a_preempted_step_fails_with_the_reason(team, shape):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(victim(shape, hold=True))
    team.wait_pods(2, running)
    urgent = preempt(team)
    team.finish(team.wait_pods(1, running, urgent))
    fails(team, run, "Evicted by Kueue: Preempted to accommodate")
    assert "Preempted to accommodate" in wait_event(team, run, "Preempted")


@pytest.mark.parametrize("shape", ["gang", "steps"])
def test_a_preempted_step_runs_again(team, shape):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(victim(shape, hold=True, on_eviction="retry"))
    first = team.wait_pods(2, running)
    urgent = team.wait_pods(1, running, preempt(team))
    wait_reason(team, run, "in queue main")
    team.finish(urgent)
    again = team.wait_pods(2, running, run)
    assert not set(map(uid, first)) & set(map(uid, again))
    team.finish(again)
    succeeds(team, run)
    assert group_sizes(team) == ([2, 2] if shape == "gang" else [])


@pytest.mark.parametrize(
    ("own", "attempts"), [(None, 1), ({"limit": 1}, 2), ({"limit": 3, "retryPolicy": "OnError"}, 1)]
)
def test_a_steps_own_failure_is_left_to_its_authors_retries(team, own, attempts):
    run = team.submit(
        workflow(pod("work", exit=1, on_eviction="retry", fields={"retryStrategy": own} if own else None))
    )
    team.wait_phase(run, "Failed")
    assert len(started(team)) == attempts
    assert team.get(run)["spec"]["templates"][0].get("retryStrategy") == own
    team.assert_clean()


def test_a_protected_gang_is_not_preempted(team):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(gang(2, hold=True, on_eviction="protect"))
    members = team.wait_pods(2, running)
    team.wait(lambda: team.workloads(lambda each: each["spec"]["priority"] > 100), "the protection")
    urgent = preempt(team)
    team.wait(
        lambda: team.workloads(lambda each: "insufficient" in condition(each, "QuotaReserved").get("message", "")),
        "Kueue to find no room",
    )
    team.finish(members)
    team.finish(team.wait_pods(1, running, urgent))
    succeeds(team, run, urgent)


@pytest.mark.parametrize("shape", ["gang", "steps"])
def test_a_step_out_of_time_is_not_queued_again(team, shape):
    run = team.submit(victim(shape, hold=True, max_exec=3, on_eviction="retry"))
    fails(team, run, "Ran out of time")
    assert len(started(team)) == 2
    assert not team.history.order(
        "workflows", lambda each: '"pause"' in annotations(each).get("gangway.dev/ledger", "")
    )


def crowded(team, **values):
    """A gang of three, for a node that holds two."""
    team.node("small", {"cpu": 2}, {"pool": team.namespace})
    return team.submit(gang(3, fields={"nodeSelector": {"pool": team.namespace}}, needs=3, **values))


def test_a_gang_that_does_not_start_waits_longer_each_time(team):
    run = crowded(team, start_timeout="2s")
    delays = {}

    def note_delays():
        for change in team.history.changes("workflows"):
            ledger = annotations(change.object).get("gangway.dev/ledger", "")
            if "notBefore" in ledger:
                delays[ledger.split('"falseStarts":')[1][0]] = datetime.fromisoformat(
                    ledger.split('"notBefore":"')[1][:26] + "+00:00"
                )
        return len(delays) >= 2

    team.wait(note_delays, "two false starts")
    team.node("second", {"cpu": 2}, {"pool": team.namespace})
    succeeds(team, run)
    assert "2 of 3 members had a node after 2s" in wait_event(team, run, "NotStarted")
    made = [
        datetime.fromisoformat(dig(each, "metadata", "creationTimestamp")) for each in team.history.objects("workloads")
    ]
    for (earlier, later), allowed in zip(itertools.pairwise(made), delays.values(), strict=False):
        assert earlier < later
        assert later >= allowed.replace(microsecond=0)
    assert set(group_sizes(team)) == {3}


def test_start_timeout_covers_a_member_whose_image_is_missing(team):
    member = merged(pod("work", gang=True, start_timeout="2s", max_requeues=0), {"container": {"image": "missing"}})
    run = team.submit(workflow(steps("main", call("work", times=2)), member))
    fails(team, run, "0 of 2 members had started their containers after 2s")


def test_false_starts_count_towards_max_requeues(team):
    run = team.submit(gang(2, fields={"nodeSelector": {"pool": "none"}}, start_timeout="1s", max_requeues=1))
    fails(team, run, "0 of 2 members had a node after 1s; not queued again, since gangway.dev/max-requeues is 1")
    assert group_sizes(team) == [2, 2]


@pytest.mark.cluster(kueue={"waitForPodsReady": {"timeout": "8s"}})
class TestWaitForPodsReady:
    def test_a_gang_fails_with_the_reason(self, team):
        fails(team, crowded(team), "Did not start in time: the timeout of Kueue's waitForPodsReady ran out")

    def test_a_gang_queues_again(self, team):
        run = crowded(team, on_eviction="retry")
        wait_event(team, run, "NotStarted")
        team.node("second", {"cpu": 2}, {"pool": team.namespace})
        succeeds(team, run)
        assert set(group_sizes(team)) == {3}

    def test_a_step_whose_image_is_missing_did_not_start_though_argos_own_container_did(self, team):
        run = team.submit(workflow(merged(pod("work"), {"container": {"image": "missing"}})))
        fails(team, run, "Did not start in time")

    def test_a_gang_with_a_finished_member_is_told_why_and_not_queued_again(self, team):
        run = team.submit(gang(3, fields=sidecar(), hold=True, on_eviction="retry"))
        team.finish(team.wait_pods(3, running)[0])
        fails(team, run, NOT_READY)
        assert NOT_READY in wait_event(team, run, "NotReady")
        assert group_sizes(team) == [3]

    def test_a_tekton_task_past_its_first_step_is_told_why_and_not_queued_again(self, team):
        settings = {"lab/hold.step-second": "true", "gangway.dev/on-eviction": "retry"}
        team.wait_phase(team.submit(pipeline_run(task("work", settings, steps=["first", "second"]))), "Failed")
        assert NOT_READY in outcome(team.list("taskruns")[0])["message"]
        assert len(started(team)) == 1
        team.assert_clean()

    def test_a_reservation_is_ready_without_pods(self, team):
        run = team.submit(workflow(pod("work", seconds=10), admit="reserve"))
        succeeds(team, run)
        assert len(started(team)) == 1


def test_a_reason_is_written_once(team):
    team.queue("main", {"cpu": 2})
    blocker = team.submit(workflow(pod("work", cpu=2, hold=True)))
    held = team.wait_pods(1, running)
    run = team.submit(gang(2))
    wait_reason(team, run, "gang work: waiting for 2 cpu in queue main")
    for round_ in range(3):
        team.patch(run, {"metadata": {"labels": {"nudge": str(round_)}}})
    team.finish(held)
    succeeds(team, blocker, run)
    said = [
        annotations(each.object).get("gangway.dev/waiting")
        for each in team.history.changes("workflows")
        if uid(each.object) == uid(run)
    ]
    lines = [text for text, _ in itertools.groupby(said) if text]
    assert len(lines) == len(set(lines)) == len(team.events(run, "Waiting"))


def test_a_missing_queue_is_named(team):
    run = team.submit(gang(2, queue="later"))
    wait_reason(team, run, "queue later does not exist")
    team.queue("later")
    succeeds(team, run)
