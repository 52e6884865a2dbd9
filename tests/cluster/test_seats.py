"""Single steps that do not all fit hand their Workloads on. test_differential.py has more."""

import json

import pytest

from disruptions import SAVES, assert_no_retry_used, job, requeues, savers, urgent_job, wait_replaced, wait_seen_running
from flows import call, next_second, pod, started, steps, template, wait_event, workflow
from lab import furnishings
from lab.history import usage
from lab.objects import annotations, at_work, gates, is_seat, name, uid, working
from pipelines import wait_said
from sweeps import seat_of, seated_sweep, see_through, waiting_seat


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_sweep_needs_no_more_workloads_than_it_has_room_and_one(team, engine):
    run, _ = seated_sweep(team, engine, 8)
    see_through(team, run)
    assert len(started(team)) == 8
    assert len(team.history.objects("workloads")) == 3
    assert team.history.peak("pods", at_work) == team.history.peak("workloads", usage) == 2


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_wide_loop_has_seats_from_its_first_step(team, engine):
    team.queue("main", {"cpu": 2})
    run = team.submit(savers(engine, 12))
    see_through(team, run)
    assert all(map(is_seat, team.history.objects("workloads")))
    assert team.history.peak("pods", at_work) <= team.history.peak("workloads", usage) <= 2


def test_a_seat_that_awaits_a_pod_is_given_back_if_none_comes(team):
    team.queue("main", {"cpu": 1})
    furnishings.resource_quota(team, {"count/pods": 1})
    run = team.submit(savers("tekton", 8))
    [first] = team.wait_pods(1, working, run)
    assert seat_of(first)
    team.finish(first)
    team.wait(lambda: not team.workloads(), "the seat to be given back")
    assert len(team.pods(run)) == 1
    team.delete(run)


def sweep_and_waiting_job(team, queue):
    team.queue("neighbour", {"cpu": 0}, cohortName=team.namespace)
    run, pods = seated_sweep(team, cohortName=team.namespace)
    next_second(team)
    other = job(team, "other", 1, queue=queue)
    team.wait(lambda: team.workloads(lambda each: not is_seat(each) and "status" in each), "the Job to wait")
    return run, pods, other


@pytest.mark.parametrize("ends", ["in turn", "together"])
def test_a_job_that_waits_gets_quota_as_it_would_step_by_step(team, ends):
    """The one step that stood in Kueue's queue before the Job may go first."""
    run, pods, other = sweep_and_waiting_job(team, "main")
    team.wait(lambda: len(team.workloads(is_seat)) == 4, "a quota's worth of seats to stand by")
    if ends == "in turn":
        team.finish(pods.pop())
        team.wait(lambda: len(started(team)) > 2, "the quota to be given again")
    team.finish(pods)
    team.wait(lambda: team.get(other)["status"].get("succeeded"), "the Job to succeed")
    assert [name(each).startswith("other") for each in started(team)].index(True) <= 3
    see_through(team, run)


@pytest.mark.parametrize("queue", ["main", "neighbour"])
def test_no_seat_is_handed_on_while_a_job_waits_in_the_queue_or_its_cohort(team, queue):
    """The neighbour's Job only borrows, so Kueue may well give the quota to the sweep again."""
    run, pods, other = sweep_and_waiting_job(team, queue)
    seats = set(map(seat_of, pods))
    team.finish(pods)
    team.wait(lambda: seats.isdisjoint(map(uid, team.workloads())), "both seats to go back to Kueue")
    assert seats.isdisjoint(map(seat_of, team.wait_pods(2, working, run)))
    see_through(team, run)
    team.wait(lambda: team.get(other)["status"].get("succeeded"), "the Job to succeed")


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_queue_that_borrows_gives_a_seat_back_though_nothing_waits_for_it(team, engine):
    team.queue("main", {"cpu": 1}, cohortName=team.namespace)
    team.queue("lender", {"cpu": 1}, cohortName=team.namespace)
    run = team.submit(savers(engine, 6))
    first, _ = team.wait_pods(2, working, run)
    seat = seat_of(first)
    assert seat
    team.finish(first)
    team.wait(lambda: len(started(team)) == 3, "the next step")
    assert seat not in map(uid, team.workloads())
    see_through(team, run)
    assert len(started(team)) == 6
    assert team.history.peak("pods", at_work) == team.history.peak("workloads", usage) == 2


@pytest.mark.parametrize("engine", ["argo", pytest.param("tekton", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "kubelet", ["stand-in", pytest.param("real", marks=[pytest.mark.real_kubelet, pytest.mark.slow])]
)
def test_preempting_a_seat_stops_one_step_which_runs_again(team, engine, kubelet):
    run, pods = seated_sweep(team, engine, 5, preemption=True)
    team.finish(pods[0])
    team.wait(lambda: len(started(team)) == 3 and len(team.pods(run, working)) == 2, "a seat to be handed on")
    urgent = urgent_job(team, 1)
    team.wait(lambda: team.get(urgent)["status"].get("succeeded"), "the Job to succeed")
    assert "Evicted by Kueue" in wait_event(team, run, "Preempted")
    see_through(team, run)
    assert sorted(requeues(each) for each in team.pods(run)) == [0, 0, 0, 0, 1]
    assert team.history.peak("pods", at_work) == 2
    assert_no_retry_used(team, run)


def test_a_step_that_runs_again_takes_the_place_of_the_one_that_stood_by(team):
    team.queue("main", {"cpu": 1}, stopPolicy="Hold")
    later = steps("later", call("nap"), call("work", times=3))
    nap = template("nap", {"suspend": {"duration": "2"}})
    run = team.submit(workflow(steps("main", [call("early", "work"), call("later")]), later, nap, pod("work", **SAVES)))
    team.wait_pods(4, run=run)
    team.queue("main", {"cpu": 1})
    [early] = team.wait_pods(1, working, run)
    waiting_seat(team)
    wait_seen_running(team, run, 1)
    team.evict(early)
    wait_replaced(team, run, 1, [early])
    team.wait(lambda: [each for each in team.pods(run, gates) if name(each) == name(early)], "its next pod to wait")
    waiting_seat(team)
    see_through(team, run)
    assert len(team.history.objects("workloads")) <= 3


def test_the_steps_of_a_run_that_is_deleted_without_them_keep_their_seats(team):
    run, pods = seated_sweep(team)
    team.delete(run, propagationPolicy="Orphan")
    team.wait(lambda: not team.find(run) and len(team.workloads()) == 2, "the run and the seat that waits to go")
    team.finish(pods[0])
    team.wait(lambda: [*map(uid, team.workloads())] == [seat_of(pods[1])], "one seat to be left")
    team.finish(pods[1])
    team.assert_clean()


def test_a_new_leader_hands_on_the_same_seats(cluster, team):
    run, pods = seated_sweep(team)
    cluster.gangway.stop()
    team.finish(pods[0])
    cluster.gangway.start()
    team.wait_pods(2, working, run)
    see_through(team, run)
    assert len(team.history.objects("workloads")) == 3
    assert not json.loads(annotations(team.get(run))["gangway.dev/usage"])["partial"]


def test_a_paused_or_moved_run_gives_up_the_seats_that_have_no_step(team):
    run, pods = seated_sweep(team)
    assert team.gangway("pause", name(run)).returncode == 0
    team.finish(pods[0])
    team.wait(lambda: [*map(uid, team.workloads())] == [seat_of(pods[1])], "one seat to be left")
    assert team.gangway("resume", name(run)).returncode == 0
    team.wait_pods(2, working, run)
    waiting_seat(team)
    team.queue("other", {"cpu": 1})
    assert team.gangway("move", name(run), "--queue", "other").returncode == 0
    team.wait_pods(3, working, run)
    assert waiting_seat(team)["spec"]["queueName"] == "other"
    see_through(team, run)


def test_deactivating_a_seat_pauses_its_run(team):
    run, _ = seated_sweep(team)
    team.patch(waiting_seat(team), {"spec": {"active": False}})
    wait_said(team, run, "deactivated in Kueue")
    assert team.gangway("resume", name(run)).returncode == 0
    see_through(team, run)


def test_where_a_policy_refuses_seats_each_step_has_its_own_workload(team):
    team.queue("main", {"cpu": 1})
    furnishings.refuse_seats(team)
    run = team.submit(savers("argo", 4))
    team.wait_pods(4)
    see_through(team, run)
    assert len(team.history.objects("workloads")) == 4
    assert not [each for each in team.events(run) if each["type"] == "Warning"]


@pytest.mark.slow
@pytest.mark.cluster(kueue={"waitForPodsReady": {"timeout": "25s", "recoveryTimeout": "1h"}})
def test_kueue_times_the_start_of_each_step_on_a_seat(team):
    node = team.node("only", {"cpu": 2}, {"pool": team.namespace})
    team.flavor("pool", nodeLabels={"pool": team.namespace})
    run, pods = seated_sweep(team, count=4, flavors={"pool": {"cpu": 2}})
    team.patch(node, {"spec": {"unschedulable": True}})
    team.finish(pods[0])
    assert "the timeout of Kueue's waitForPodsReady ran out" in wait_event(team, run, "NotStarted")
    assert working(team.get(pods[1]))
    team.patch(node, {"spec": {"unschedulable": False}})
    see_through(team, run)
