"""A paused run keeps what it has done, holds no quota, and stays paused."""

import pytest

from disruptions import wait_replaced
from flows import call, gang, gated, group_sizes, pod, started, steps, succeeds, wait_reason, workflow
from lab.objects import admitted, annotations, labels, phase, running, uid


def command(team, *args):
    result = team.gangway(*args)
    assert result.returncode == 0, result.stderr


def assert_paused(team, run, why):
    wait_reason(team, run, why)
    team.wait(lambda: not team.workloads(admitted) and not team.pods(run, running), "its quota to be given back")
    team.wait(lambda: team.get(run)["spec"].get("suspend"), "the run to be held")
    assert phase(team.get(run)) == "Running"


@pytest.mark.parametrize("admit", ["step", "run", "reserve"])
def test_running_steps_finish_first(team, cluster, admit):
    team.queue("main", {"gangway.dev/runs": 1})
    run = team.submit(
        workflow(steps("main", call("work"), call("later")), pod("work", hold=True), pod("later"), admit=admit)
    )
    first = team.wait_pods(1, running)
    command(team, "pause", run["metadata"]["name"])
    team.finish(first)
    assert_paused(team, run, "paused")
    cluster.gangway.restart()
    team.argo.resume(run)
    assert_paused(team, run, "paused")
    assert len(started(team)) == 1

    command(team, "resume", run["metadata"]["name"])
    succeeds(team, run)
    assert [phase(each) for each in team.pods()] == ["Succeeded"] * 2


def test_a_retried_run_keeps_neither_its_pause_nor_its_clock(team):
    run = team.submit(workflow(pod("work", hold=True), max_run_time="1h"))
    first = team.wait_pods(1, running)

    def ledger():
        return annotations(team.get(run)).get("gangway.dev/ledger", "")

    team.wait(lambda: "clocks" in ledger(), "its clock to start")
    team.finish(first, 1)
    team.wait_phase(run, "Failed")
    team.wait(lambda: "clocks" not in ledger(), "its clock to be dropped")

    team.argo.retry(run)
    second = team.wait_pods(1, running)
    command(team, "pause", run["metadata"]["name"])
    wait_reason(team, run, "paused")
    team.argo.stop(run)
    team.wait_phase(run, "Failed", "Error")
    team.wait(lambda: "pause" not in ledger(), "its pause to be dropped")

    team.argo.retry(run)
    team.finish(wait_replaced(team, run, 1, second))
    succeeds(team, run)


def test_a_waiting_gang_leaves_the_queue(team):
    team.queue("main", {"cpu": 0})
    run = team.submit(gang(3, needs=3))
    team.wait(team.workloads, "the Workload")
    command(team, "pause", run["metadata"]["name"])
    team.wait(lambda: not team.pods(run, gated), "its pods to be withdrawn")
    team.assert_clean()
    team.queue("main", {"cpu": 3})
    command(team, "resume", run["metadata"]["name"])
    succeeds(team, run)
    assert group_sizes(team) == [3]


@pytest.mark.parametrize(
    "cause", ["now", "max-run-time", "deactivated gang", "deactivated step", "deactivated reservation"]
)
def test_stopped_steps_run_again_on_resume(team, cause):
    own = {"max-run-time": {"max_run_time": "8s"}, "deactivated reservation": {"admit": "reserve"}}.get(cause, {})
    size = 1 if cause == "deactivated step" else 2
    run = team.submit(gang(size, gang=size > 1, hold=True, on_eviction="retry", run=own))
    first = team.wait_pods(size, running)
    if cause == "now":
        command(team, "pause", "--now", run["metadata"]["name"])
    elif cause.startswith("deactivated"):
        team.patch(team.workloads(admitted)[0], {"spec": {"active": False}})
    assert_paused(
        team, run, {"now": "paused", "max-run-time": "max-run-time of 8s"}.get(cause, "was deactivated in Kueue")
    )
    assert len(started(team)) == size

    team.patch(run, {"metadata": {"annotations": {"gangway.dev/max-run-time": None}}})
    command(team, "resume", run["metadata"]["name"])
    again = team.wait_pods(size, running)
    assert not set(map(uid, first)) & set(map(uid, again))
    team.finish(again)
    succeeds(team, run)


@pytest.mark.parametrize("waits_for", ["quota", "slot", "quota with a kept place"])
def test_deactivating_what_waits_pauses_the_run(team, waits_for):
    team.queue("main", {"cpu": 0, "gangway.dev/runs": 0})
    run = team.submit(
        workflow(pod("work"), admit="run" if waits_for == "slot" else "step", keep_place="place" in waits_for)
    )
    waiting = team.wait(
        lambda: team.workloads(
            lambda each: each["spec"].get("active") and labels(each).get("gangway.dev/role") != "place"
        ),
        "its Workload",
    )
    team.patch(waiting[0], {"spec": {"active": False}})
    assert_paused(team, run, "was deactivated in Kueue")
    team.queue("main", {"cpu": 1, "gangway.dev/runs": 1})
    assert not started(team)
    command(team, "resume", run["metadata"]["name"])
    succeeds(team, run)


def test_deactivating_what_was_preempted_pauses_the_run(team):
    team.queue("main", {"cpu": 1}, preemption=True)
    run = team.submit(workflow(pod("work", hold=True, on_eviction="retry"), admit="reserve"))
    team.wait_pods(1, running)
    (reservation,) = team.workloads()
    urgent = team.submit(workflow(pod("urgent", hold=True), priority=team.priority("high", 100)))
    held = team.wait_pods(1, running, urgent)
    team.patch(reservation, {"spec": {"active": False}})
    wait_reason(team, run, "was deactivated in Kueue")
    team.finish(held)
    command(team, "resume", run["metadata"]["name"])
    team.finish(team.wait_pods(1, running, run))
    succeeds(team, run)
