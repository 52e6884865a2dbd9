"""Disruptions that do not come from Kueue: drains, lost nodes, Kubernetes' own evictions, and deletion."""

import json

import pytest

from disruptions import (
    FAILS_ALONE,
    REJOINS,
    SAVES,
    assert_no_retry_used,
    failures,
    requeues,
    savers,
    wait_gone,
    wait_replaced,
    wait_seen_running,
)
from flows import GROUP, by_rank, gang, group_sizes, rank, succeeds, template, workflow
from lab.objects import ended, labels, name, nodes, phase, running

ENGINES = pytest.mark.parametrize("engine", ["argo", "tekton"])


def preempt_as_scheduler(team, pod):
    team.disrupt(pod, "PreemptionByScheduler")
    team.delete(pod)


# Each with the cause that it is reported with.
WAYS = {
    "drain": (lambda team, pod: team.evict(pod), "Drained from its node"),
    "delete": (lambda team, pod: team.delete(pod), "Deleted"),
    "force": (lambda team, pod: team.delete(pod, gracePeriodSeconds=0), "Deleted"),
    "scheduler": (preempt_as_scheduler, "Preempted by the scheduler"),
}


def start(team, flow, count=2):
    run = team.submit(flow)
    members = by_rank(team.wait_pods(count, running))
    wait_seen_running(team, run, count)
    return run, members


@ENGINES
@pytest.mark.parametrize("way", WAYS)
def test_a_disrupted_member_joins_its_running_gang_again(team, engine, way):
    run, (peer, member) = start(team, savers(engine, gang=True, **REJOINS))
    disrupt, cause = WAYS[way]
    disrupt(team, member)
    [again] = wait_replaced(team, run, 1, [peer, member])
    assert (rank(again), requeues(again), labels(again)[GROUP]) == (1, 1, labels(peer)[GROUP])
    team.finish([peer, again])
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert [cause in each["message"] for each in team.events(run, "Requeued")] == [True]


@ENGINES
def test_a_drained_member_that_may_not_run_again_fails_and_goes_while_its_peer_runs(team, engine):
    run, (peer, member) = start(team, savers(engine, gang=True, **FAILS_ALONE))
    team.evict(member)
    wait_gone(team, [member])
    team.finish(peer)
    team.wait_phase(run, "Failed", "Error")
    assert ["Drained from its node" in each for each in failures(team, run)] == [True]
    assert team.events(run, "Drained")
    team.assert_clean()


def test_a_drained_tekton_task_on_its_own_fails_and_is_not_made_again(team):
    run = team.submit(savers("tekton", 1, on_eviction="fail"))
    team.evict(team.wait_pods(1, running)[0])
    team.wait_phase(run, "Failed")
    assert ["Drained from its node" in each for each in failures(team, run)] == [True]
    team.assert_clean()


def test_a_tekton_task_that_is_drained_before_its_containers_start_fails(team):
    team.cluster.kubelet.stop()
    run = team.submit(savers("tekton", 1, on_eviction="fail"))
    team.evict(team.wait_pods(1, lambda each: each["spec"].get("nodeName"))[0])
    team.cluster.kubelet.start()
    team.wait_phase(run, "Failed")
    assert ["Drained from its node" in each for each in failures(team, run)] == [True]
    team.assert_clean()


def test_a_drained_argo_step_on_its_own_is_never_stored_as_succeeded(team):
    run = team.submit(savers("argo", 1, on_eviction="fail"))
    [only] = team.wait_pods(1, running)
    team.evict(only)
    wait_gone(team, [only])
    assert list(map(phase, team.history.order("pods", ended))) == ["Failed"]
    # Argo makes a pod again that vanishes within ten seconds of its step's start.
    team.delete(run)
    team.assert_clean()


@pytest.mark.parametrize("others", ["continue", "stop"])
def test_a_drained_member_ends_in_error_for_its_authors_retry(team, others):
    on_error = {"retryStrategy": {"limit": 1, "retryPolicy": "OnError"}}
    run, members = start(team, gang(2, fields=on_error, on_eviction="fail", on_member_failure=others, **SAVES))
    team.evict(members[1])
    stopped = members if others == "stop" else members[1:]
    team.finish(wait_replaced(team, run, 2, stopped))
    succeeds(team, run)
    assert [each["phase"] for each in nodes(team.get(run)).values()].count("Error") == len(stopped)


@ENGINES
def test_one_members_disruption_restarts_the_gang(team, engine):
    run, members = start(team, savers(engine, gang=True))
    team.evict(members[0])
    team.finish(wait_replaced(team, run, 2, members))
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert group_sizes(team) == [2, 2]


def test_a_member_that_has_succeeded_does_not_hold_up_a_drain(team):
    run, (peer, member) = start(team, gang(2, hold=True))
    team.finish(member)
    team.evict(member)
    wait_gone(team, [member])
    team.finish(peer)
    succeeds(team, run)


def test_a_member_runs_again_beside_its_peer_after_one_that_succeeded_was_drained(team):
    run, (peer, done, member) = start(team, savers("argo", 3, gang=True, **REJOINS), 3)
    team.finish(done)
    team.evict(done)
    wait_gone(team, [done])
    team.evict(member)
    [again] = wait_replaced(team, run, 1, [peer, member])
    assert (rank(again), running(team.get(peer))) == (2, True)
    team.finish([peer, again])
    succeeds(team, run)


def test_a_step_that_creates_an_object_fails_and_does_not_create_it_twice(team):
    made = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "made-"}}
    resource = {"action": "create", "manifest": json.dumps(made), "successCondition": "data.done == yes"}
    run = team.submit(workflow(template("make", {"resource": resource}, on_eviction="retry")))
    [launcher] = team.wait_pods(1, running)
    wait_seen_running(team, run, 1)
    team.evict(launcher)
    team.wait_phase(run, "Failed", "Error")
    assert ["Drained from its node" in each for each in failures(team, run)] == [True]
    assert len(team.history.objects("pods")) == 1
    team.assert_clean()


def lose_a_node(team, engine, **values):
    """A gang of two on two nodes, one of which goes silent. Another takes its place."""
    pool = {"pool": team.namespace}
    for node in ("first", "second"):
        team.node(node, {"cpu": 1}, pool)
    run, (peer, member) = start(team, savers(engine, selector=pool, gang=True, **REJOINS, **values))
    lost = team.get("nodes", member["spec"]["nodeName"])
    team.cluster.kubelet.silence(name(lost))
    team.patch(lost, {"spec": {"unschedulable": True}})
    team.node("third", {"cpu": 1}, pool)
    return run, peer, member


@ENGINES
@pytest.mark.parametrize("reason", ["DeletionByPodGC", "TerminationByKubelet"])
def test_a_member_whose_end_comes_with_its_disruption_runs_again(team, engine, reason):
    run, peer, member = lose_a_node(team, engine)
    team.disrupt(member, reason, phase="Failed")
    team.finish([peer, *wait_replaced(team, run, 1, [peer, member])])
    succeeds(team, run)
    assert_no_retry_used(team, run)


@pytest.mark.slow
@ENGINES
def test_a_member_whose_node_is_deleted_runs_again(team, engine):
    run, peer, member = lose_a_node(team, engine)
    team.delete(team.get("nodes", member["spec"]["nodeName"]))
    team.finish([peer, *wait_replaced(team, run, 1, [peer, member])])
    succeeds(team, run)
    assert "Lost its node" in team.events(run, "Requeued")[0]["message"]


@pytest.mark.parametrize("on_eviction", ["retry", "fail"])
def test_a_member_on_an_unreachable_node_is_given_up_after_its_grace_period(team, on_eviction):
    run, _, member = lose_a_node(team, "argo", on_eviction=on_eviction)
    team.disrupt(member, "DeletionByTaintManager")
    team.delete(member, gracePeriodSeconds=1)
    # A drain of that node writes its own reason over the first.
    team.evict(member)
    wait_gone(team, [member])
    team.finish(wait_replaced(team, run, 2 if on_eviction == "retry" else 1, [member]))
    team.wait_phase(run, "Succeeded" if on_eviction == "retry" else "Failed")
    team.assert_clean()
