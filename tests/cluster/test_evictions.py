"""Preemption, time limits and gangs that do not start."""

import itertools
from datetime import datetime

import pytest

import disruptions
from disruptions import wait_clock_stopped, wait_replaced
from flows import (
    call,
    fails,
    gang,
    group_sizes,
    messages,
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
from pipelines import pipeline_run, task


def victim(shape, **values):
    return (
        gang(2, **values) if shape == "gang" else workflow(steps("main", call("work", times=2)), pod("work", **values))
    )


def preempt(team):
    return team.submit(workflow(pod("urgent", cpu=2, hold=True), priority=team.priority("high", 100)))


@pytest.mark.parametrize("shape", ["gang", "steps"])
def test_a_preempted_step_fails_with_the_reason(team, shape):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(victim(shape, hold=True, on_eviction="fail"))
    team.wait_pods(2, running)
    urgent = preempt(team)
    team.finish(team.wait_pods(1, running, urgent))
    fails(team, run, "Evicted by Kueue: Preempted to accommodate")
    assert "Preempted to accommodate" in wait_event(team, run, "Preempted")


@pytest.mark.parametrize("shape", ["gang", "steps"])
def test_a_preempted_step_runs_again(team, shape):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(victim(shape, hold=True))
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


def wait_past_the_timeout(team):
    """A Workload that never gets Ready, and that began later than the others, shows when their time would be up."""
    never = team.submit(workflow(merged(pod("work", cpu=0, max_requeues=0), {"container": {"image": "missing"}})))
    team.wait_phase(never, "Failed")
    assert "Did not start in time" in messages(team, never)[0]


@pytest.mark.cluster(kueue={"waitForPodsReady": {"timeout": "25s"}})
class TestWaitForPodsReady:
    def test_a_gang_that_does_not_start_gives_its_quota_back_and_queues_again(self, team):
        run = crowded(team)
        assert "the timeout of Kueue's waitForPodsReady ran out" in wait_event(team, run, "NotStarted")
        team.node("second", {"cpu": 2}, {"pool": team.namespace})
        succeeds(team, run)
        assert group_sizes(team) == [3, 3]

    def test_work_that_has_started_lives_and_can_still_be_preempted(self, team):
        team.queue("main", {"cpu": 6}, preemption=True)
        early = {"lab/seconds.step-first": "0", "lab/hold.step-second": "true"}
        runs = [
            # These three are Ready at first, and then no longer.
            team.submit(gang(3, fields=sidecar(), hold=True), "finisher"),
            # This task's first step exits before Kueue has seen it Ready.
            team.submit(pipeline_run(task("work", early, steps=["first", "second"]))),
            team.submit(workflow(pod("work", hold=True), admit="reserve")),
        ]
        team.wait_pods(5, running)
        team.finish(team.pods(runs[0])[0])
        first = team.wait_pods(4, running)
        wait_clock_stopped(team, 2)
        wait_past_the_timeout(team)
        assert set(map(uid, team.pods(where=running))) >= set(map(uid, first))
        assert not any(team.events(run, "Requeued") for run in runs)

        disruptions.preempt(team, 6)
        team.finish(wait_replaced(team, None, 4, first))
        succeeds(team, *runs)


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
