"""Stops that begin outside Kueue's queue and the Eviction API: by Argo, a key, the kubelet, or a person."""

import pytest

from disruptions import (
    REJOINS,
    SAVES,
    assert_no_retry_used,
    failures,
    savers,
    urgent_job,
    wait_replaced,
    wait_seen_running,
)
from flows import by_rank, call, gang, group_sizes, pod, steps, succeeds, template, wait_event, workflow
from lab import furnishings
from lab.objects import NODE_ID, admitted, annotations, dig, labels, name, nodes, phase, running, terminating, uid
from pipelines import GANG, HOLD, pipeline_run, task, wait_said

ENGINES = pytest.mark.parametrize("engine", ["argo", "tekton"])
# Argo keeps one cache for the whole cluster.
MEMOIZED = {"memoize": {"key": "{{workflow.namespace}}", "maxAge": "1h", "cache": {"configMap": {"name": "memo"}}}}


def start(team, flow, count=1, title=""):
    run = team.submit(flow, title)
    pods = team.wait_pods(count, running, run)
    wait_seen_running(team, run, count)
    return run, pods


def phases_of_work(team, run):
    found = nodes(team.get(run)).values()
    return {each["phase"] for each in found if each["type"] in ("Pod", "Container") and "onExit" not in each["name"]}


@pytest.mark.parametrize("verb", ["stop", "terminate"])
def test_a_step_that_argo_stops_has_not_succeeded_and_argo_retry_runs_it(team, verb):
    main = steps("main", call("work"), call("publish"))
    flow = workflow(main, pod("work", **SAVES), pod("publish"), pod("bye", seconds=3), spec={"onExit": "bye"})
    run, first = start(team, flow)
    getattr(team.argo, verb)(run)
    team.wait_phase(run, "Failed")
    team.assert_clean()
    assert phases_of_work(team, run) == {"Failed"}

    team.argo.retry(run)
    [again] = wait_replaced(team, run, 1, first)
    assert name(again) == name(first[0])
    team.finish(again)
    succeeds(team, run)


def test_a_step_that_a_key_cancels_is_not_memoized(team):
    work, bye = pod("work", fields=MEMOIZED, **SAVES), pod("bye", seconds=3)
    flow = workflow(work, bye, spec={"onExit": "bye"}, concurrency_key="k", on_conflict="cancel")
    old, _ = start(team, flow, title="old")
    new = team.submit(flow, "new")
    team.wait_phase(old, "Failed")
    assert phases_of_work(team, old) == {"Failed"}
    team.finish(team.wait_pods(1, lambda each: running(each) and name(each) == "new", new))
    succeeds(team, new)


def test_argo_retry_does_not_pass_over_a_container_set_that_was_preempted(team):
    team.queue("main", {"cpu": 1}, preemption=True)
    body = {"containerSet": {"containers": [pod("work", **SAVES)["container"] | {"name": "main"}]}}
    run, first = start(team, workflow(steps("main", call("work")), template("work", body, on_eviction="fail", **SAVES)))
    team.wait_phase(urgent_job(team, 1))
    team.wait_phase(run, "Failed")
    assert phases_of_work(team, run) == {"Failed"}
    team.argo.retry(run)
    team.finish(wait_replaced(team, run, 1, first))
    succeeds(team, run)


def test_a_requeue_takes_back_the_outputs_of_the_attempt_that_was_cut_short(team):
    outputs = {"parameters": [{"name": "epoch", "valueFrom": {"path": "/tmp/epoch", "default": "cut short"}}]}
    run, [first] = start(team, workflow(pod("work", fields={"outputs": outputs}, **SAVES)))
    team.queue("main", stopPolicy="Hold")
    team.evict(first)
    wait_event(team, run, "Requeued")
    wait_said(team, run, "is stopped")
    report = team.get("workflowtaskresults", annotations(first)[NODE_ID])
    assert (labels(report)["workflows.argoproj.io/report-outputs-completed"], report.get("outputs")) == ("false", None)
    team.queue("main")
    team.finish(wait_replaced(team, run, 1, [first]))
    succeeds(team, run)


@ENGINES
@pytest.mark.parametrize("code", [0, 143])
def test_a_step_that_the_kubelet_evicts_runs_again(team, engine, code):
    run, [first] = start(team, savers(engine, 1, on_term=code))
    team.evict_on_node(first)
    team.finish(wait_replaced(team, run, 1, [first]))
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert "Evicted by the kubelet" in wait_event(team, run, "Requeued")


@ENGINES
def test_a_step_that_the_kubelet_evicts_fails_if_it_may_not_run_again(team, engine):
    run, [only] = start(team, savers(engine, 1, on_eviction="fail"))
    team.evict_on_node(only)
    team.wait_phase(run, "Failed")
    assert ["Evicted by the kubelet" in each for each in failures(team, run)] == [True]
    team.assert_clean()


def on_a_node_that_rejects(team, engine, reasons, **values):
    pool = {"pool": team.namespace}
    node = team.node("only", {"cpu": 2}, pool)
    for reason in reasons:
        team.cluster.kubelet.reject_next(name(node), reason)
    return team.submit(savers(engine, selector=pool, hold=False, **values))


@ENGINES
@pytest.mark.parametrize("is_gang", [True, False], ids=["gang", "steps"])
def test_a_pod_that_its_kubelet_turns_away_runs_again(team, engine, is_gang):
    run = on_a_node_that_rejects(team, engine, ["NodeShutdown", "Evicted"], gang=is_gang)
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert "Turned away from its node" in wait_event(team, run, "Requeued")


@ENGINES
def test_a_member_that_its_kubelet_fails_just_as_its_gang_is_stopped_runs_again(team, engine):
    """A policy holds the pod between Gangway's mark and its deletion."""
    run, [first, second] = start(team, savers(engine, gang=True), 2)
    deletions = {"apiGroups": [""], "operations": ["DELETE"], "resources": ["pods"]}
    is_another = f"oldObject.metadata.uid != '{uid(second)}'"
    binding = furnishings.policy(team, deletions, is_another, "not yet", lambda: team.delete(second, dryRun=["All"]))
    team.evict(first)
    team.wait(lambda: "gangway.dev/stopped" in annotations(team.get(second)), "the mark")
    stored = team.patch(second, {"status": {"phase": "Failed", "reason": "SomethingNew"}}, "status")
    assert phase(stored) == "Pending"
    team.delete(binding)
    team.finish(wait_replaced(team, run, 2, [first, second]))
    succeeds(team, run)
    assert_no_retry_used(team, run)


def test_a_step_that_is_turned_away_again_and_again_fails(team):
    run = on_a_node_that_rejects(team, "tekton", ["UnexpectedAdmissionError"] * 6, count=1)
    team.wait_phase(run, "Failed")
    assert ["it has been disrupted 6 times" in each for each in failures(team, run)] == [True]
    team.assert_clean()


@ENGINES
def test_a_gang_whose_place_in_a_topology_has_gone_bad_starts_a_new_round(team, engine):
    """Kueue sends each replacement to the tainted node, and fails it there."""
    furnishings.racks(team, "racks", 1, 3, {"cpu": 2})
    team.queue("main", flavors={"racks": {"cpu": 6}})
    run, members = start(team, savers(engine, gang=True, **REJOINS), 2)
    bad = team.get("nodes", members[1]["spec"]["nodeName"])
    pressure = {"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}
    team.patch(bad, {"spec": {"taints": [*bad["spec"]["taints"], pressure]}})
    team.evict(by_rank(members)[1])
    again = wait_replaced(team, run, 2, members)
    assert name(bad) not in {dig(each, "spec", "nodeName") for each in again}
    team.finish(again)
    succeeds(team, run)
    assert_no_retry_used(team, run)


@pytest.mark.parametrize("mode", [{}, {"admit": "reserve"}], ids=["gang", "reserve"])
def test_steps_whose_workload_is_deleted_stop_and_run_again(team, mode):
    team.queue("main", {"cpu": 2})
    run, first = start(team, gang(2, run=mode, **SAVES), 2)
    team.queue("main", {"cpu": 2}, stopPolicy="Hold")
    team.delete(team.workloads(admitted)[0])
    team.wait_pods(0, lambda each: running(each) and not terminating(each))
    team.queue("main", {"cpu": 2})
    team.finish(wait_replaced(team, run, 2, first))
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert mode or group_sizes(team) == [2, 2]


def test_max_run_time_ends_a_run_whose_step_could_not_go_on_after_a_pause(team):
    work = pod("work", on_eviction="fail", **SAVES)
    run = team.submit(workflow(work, pod("bye"), spec={"onExit": "bye"}, max_run_time="3s"))
    team.wait_phase(run, "Failed")
    assert "step work cannot run again" in wait_event(team, run, "TimedOut")
    assert phases_of_work(team, run) == {"Failed"}
    assert [each["phase"] for each in nodes(team.get(run)).values() if "onExit" in each["name"]] == ["Succeeded"]
    team.assert_clean()


@ENGINES
def test_a_crash_stops_the_gang_of_a_stopped_runs_exit_handler(team, engine):
    if engine == "argo":
        handler = steps("bye", call("work", times=2)), pod("work", gang=True, hold=True)
        run, first = start(team, workflow(pod("first", hold=True), *handler, spec={"onExit": "bye"}))
        team.argo.stop(run)
    else:
        run, first = start(team, pipeline_run(task("first", HOLD), last=[task("work", GANG | HOLD, over=2)]))
        team.patch(run, {"spec": {"status": "CancelledRunFinally"}})
    team.finish(wait_replaced(team, run, 2, first)[0], exit_code=1)
    team.wait_phase(run, "Failed")
    team.assert_clean()


def test_a_run_ends_though_fail_fast_never_makes_a_requeued_step_again(team):
    main = steps("main", call("work", times=2), fields={"failFast": True})
    run, pods = start(team, workflow(main, pod("work", hold=True)), 2)
    team.finish(pods[0], exit_code=1)
    team.wait(lambda: failures(team, run), "Argo to see the failure")
    team.evict(pods[1])
    team.wait_phase(run, "Failed")
    team.assert_clean()


def test_a_run_ends_when_a_requeued_member_cannot_start(team):
    run, members = start(team, gang(2, hold=True), 2)
    team.cluster.gangway.stop()
    team.evict(members[0])
    team.finish(members[1], exit_code=1)
    team.wait(lambda: failures(team, run), "Argo to see the failure")
    team.cluster.gangway.start()
    team.wait_phase(run, "Failed")
    team.assert_clean()


@pytest.mark.parametrize("by", ["a drain", "its gang"])
def test_a_container_set_can_be_cut_short_after_one_of_its_containers_has_failed(team, by):
    container = pod("any")["container"]
    both = {"containerSet": {"containers": [container | {"name": each} for each in ("main", "other")]}}
    work = template("work", both, gang="layer")
    work["metadata"]["annotations"] |= {"lab/exit.main": "1", "lab/hold.other": "true", "lab/on-term.other": "0"}
    run = team.submit(workflow(steps("main", [call("work"), call("peer")]), work, pod("peer", gang="layer", hold=True)))

    def has_lost_a_container(each):
        return any("terminated" in status["state"] for status in dig(each, "status", "containerStatuses", default=[]))

    [half_failed] = team.wait_pods(1, has_lost_a_container)
    if by == "a drain":
        team.evict(half_failed)
    else:
        team.finish(team.pods(run, lambda each: "-peer-" in name(each)), exit_code=1)
    team.wait_phase(run, "Failed", "Error")
    assert "Succeeded" not in phases_of_work(team, run)
    team.assert_clean()
