"""Argo keeps its nodes' status in PostgreSQL, where Gangway cannot read it."""

import pytest

from disruptions import SAVES, preempt, requeues, wait_replaced
from flows import call, gang, group_sizes, pod, steps, succeeds, wait_reason, workflow
from lab.objects import dig, running

pytestmark = [pytest.mark.slow, pytest.mark.cluster(controllers=["argo"], offload=True)]


def pod_gc(strategy):
    return {"podGC": {"strategy": strategy, "deleteDelayDuration": "0s"}}


@pytest.mark.parametrize("strategy", ["OnPodCompletion", "OnWorkflowSuccess"])
def test_a_preempted_gang_runs_again(team, strategy):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(gang(2, spec=pod_gc(strategy), on_eviction="retry", **SAVES))
    first = team.wait_pods(2, running)
    team.wait(lambda: dig(team.get(run), "status", "offloadNodeStatusVersion"), "the status to be offloaded")
    preempt(team, 2)
    again = wait_replaced(team, run, 2, first)
    assert list(map(requeues, again)) == [1, 1]
    team.finish(again)
    succeeds(team, run)


@pytest.mark.parametrize("ending", ["fails", "is drained"])
def test_an_exit_handler_gets_the_quota_of_a_gang_whose_pods_are_collected(team, ending):
    team.queue("main", {"cpu": 2})
    templates = (
        steps("main", call("work", times=2)),
        pod("work", gang=True, on_eviction="fail", **SAVES),
        pod("notify", cpu=2),
    )
    run = team.submit(workflow(*templates, spec=pod_gc("OnPodCompletion") | {"onExit": "notify"}))
    for each in team.wait_pods(2, running):
        team.finish(each, 1) if ending == "fails" else team.evict(each)
    team.wait_phase(run, "Failed")
    team.assert_clean()


@pytest.mark.parametrize("declared", [True, False])
def test_a_gang_within_recursion_is_not_split(team, declared):
    deeper = call("main", args={"depth": "1"}, when="{{inputs.parameters.depth}} == 0")
    work = call("work", times=3, when="{{inputs.parameters.depth}} == 1")
    worker = pod("work", gang=True, needs=3, **({"gang_size": 3} if declared else {}))
    start = {"arguments": {"parameters": [{"name": "depth", "value": "0"}]}}
    run = team.submit(workflow(steps("main", deeper, work, inputs=["depth"]), worker, spec=start))
    if declared:
        succeeds(team, run)
    else:
        wait_reason(team, run, "set gangway.dev/gang-size")
        team.delete(run)
    assert group_sizes(team) == ([3] if declared else [])
