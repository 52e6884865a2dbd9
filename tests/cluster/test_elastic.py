"""Gangs with gang-rest: skip."""

import pytest

from disruptions import SAVES, assert_no_retry_used, preempt, savers, wait_replaced
from flows import call, gang, pod, started, steps, succeeds, wait_reason, workflow
from lab.objects import name, nodes, running
from pipelines import rank

ELASTIC = {"gang": True, "gang_min": 2, "gang_rest": "skip"}


def ranks(pods):
    return {name(each): rank(each) for each in pods}


def counted_from_0(size):
    return [(index, size) for index in range(size)]


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_as_many_start_as_fit_and_they_keep_their_ranks(team, engine):
    team.queue("main", {"cpu": 3}, preemption=True)
    run = team.submit(savers(engine, 5, on_eviction="retry", **ELASTIC))
    first = team.wait_pods(3, running)
    assert sorted(ranks(first).values()) == counted_from_0(3)
    preempt(team, 3)
    team.queue("main", {"cpu": 5}, preemption=True)
    again = wait_replaced(team, run, 3, first)
    assert ranks(again) == ranks(first)
    team.finish(again)
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert len(started(team)) == 3 + 1 + 3


def test_preempting_one_member_restarts_them_all(team):
    team.queue("main", {"cpu": 3}, preemption=True)
    run = team.submit(savers("argo", 3, on_eviction="retry", **ELASTIC))
    first = team.wait_pods(3, running)
    preempt(team, 1)
    team.finish(wait_replaced(team, run, 3, first))
    succeeds(team, run)


def test_none_starts_below_the_minimum(team):
    team.queue("main", {"cpu": 1})
    run = team.submit(gang(4, needs=2, **ELASTIC))
    wait_reason(team, run, "needs 2 cpu")
    team.queue("main", {"cpu": 2})
    succeeds(team, run)
    assert sorted(ranks(started(team)).values()) == counted_from_0(2)


def test_the_skipped_give_no_outputs_and_the_run_goes_on(team):
    team.queue("main", {"cpu": 2})
    outputs = {"outputs": {"parameters": [{"name": "loss", "valueFrom": {"path": "/loss", "default": "1"}}]}}
    main = steps("main", call("work", times=3), call("next"))
    run = team.submit(workflow(main, pod("work", fields=outputs, **ELASTIC), pod("next")))
    succeeds(team, run)
    members = [each for each in nodes(team.get(run)).values() if each.get("templateName") == "work"]
    assert sorted("outputs" in each for each in members) == [False, True, True]


def test_under_a_reservation(team):
    run = team.submit(gang(5, run={"requests": "{cpu: 3}"}, **ELASTIC, **SAVES))
    members = team.wait_pods(3, running)
    assert sorted(ranks(members).values()) == counted_from_0(3)
    team.finish(members)
    succeeds(team, run)
    assert len(started(team)) == 3
