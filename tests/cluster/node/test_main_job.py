"""Gangs, preemption and pauses, on containers that take their time to start and to stop."""

import pytest

from flows import gang, group_sizes, pod, succeeds, wait_event, wait_reason, workflow
from lab import demo
from lab.objects import admitted, labels, name, running, terminating, uid
from pipelines import GANG, HOLD, pipeline_run, rank, size, task, wait_said

pytestmark = pytest.mark.real_kubelet


def working(team, run, count):
    pods = team.wait_pods(count, running, run)
    for each in pods:
        team.cluster.wait_until_working(each, each["spec"]["containers"][-1]["name"])
    return pods


@pytest.mark.slow
def test_with_kueue_alone_none_of_six_gangs_finishes(cluster):
    assert demo.run_gangs(cluster, with_gangway=False) == demo.Outcome(finished=0, most_running=demo.QUOTA)


def test_six_gangs_that_wait_for_each_other_over_the_network_all_finish(cluster):
    outcome = demo.run_gangs(cluster, with_gangway=True)
    assert outcome.finished == demo.RUNS
    assert demo.WORKERS <= outcome.most_running <= demo.QUOTA


def test_a_preempted_gang_stops_before_its_preemptor_starts_and_then_runs_again(team):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(gang(2, hold=True, grace=3))
    first = working(team, run, 2)
    urgent = team.submit(workflow(pod("urgent", cpu=2), priority=team.priority("high", 100)))
    team.wait_phase(urgent)
    assert "Preempted to accommodate" in wait_event(team, run, "Preempted")

    again = working(team, run, 2)
    assert not set(map(uid, first)) & set(map(uid, again))
    team.finish(again)
    succeeds(team, run)
    assert group_sizes(team) == [2, 2]
    for pods in team.history.states("pods"):
        assert len({labels(each)["workflows.argoproj.io/workflow"] for each in pods if running(each)}) <= 1


def test_a_paused_run_holds_nothing_and_goes_on_when_it_is_resumed(team):
    run = team.submit(gang(2, hold=True))
    working(team, run, 2)
    assert team.gangway("pause", "--now", name(run)).returncode == 0
    wait_reason(team, run, "paused")
    team.wait(lambda: not team.workloads(admitted), "its quota to be given back")
    team.wait_pods(0, lambda each: running(each) or terminating(each))

    assert team.gangway("resume", name(run)).returncode == 0
    team.finish(working(team, run, 2))
    succeeds(team, run)
    assert [size(each) for each in team.history.order("workloads", admitted)] == [2, 2]


def test_a_tekton_matrix_starts_whole_or_not_at_all(team):
    team.queue("main", {"cpu": 4})
    first = team.submit(pipeline_run(task("work", GANG | HOLD, over=3)))
    members = working(team, first, 3)
    assert sorted(map(rank, members)) == [(index, 3) for index in range(3)]
    second = team.submit(pipeline_run(task("work", GANG, over=3)))
    wait_said(team, second, "waiting for 3 cpu in queue main")
    assert not team.pods(second, running)

    team.finish(members)
    succeeds(team, first, second)
    assert group_sizes(team) == [3, 3]
