"""Waits that are not for quota: each is named, and a deadlock among them is broken where it can be."""

import json

import pytest

from flows import (
    call,
    dag,
    fails,
    gang,
    messages,
    pod,
    steps,
    succeeds,
    wait_event,
    wait_reason,
    wait_suspend_node,
    workflow,
)
from lab import furnishings
from lab.objects import ended, gates, name, nodes, phase, running
from pipelines import GANG, pipeline_run, task, task_run, wait_said

DOOR = "example.com/door"
MUTEX = {"synchronization": {"mutexes": [{"name": "m"}]}}


def status_of(team, run):
    [status] = json.loads(team.gangway("status", name(run), "-o", "json").stdout)["runs"]
    return status


@pytest.mark.parametrize("admit", ["step", "reserve"])
def test_someone_elses_gate_is_named(team, admit):
    fields = {"podSpecPatch": json.dumps({"schedulingGates": [{"name": "example.com/approval"}]})}
    run = team.submit(workflow(pod("work", fields=fields), admit=admit))
    wait_reason(team, run, "waits for the scheduling gate example.com/approval")
    [waiting] = team.wait(lambda: team.pods(run, lambda each: gates(each) == ["example.com/approval"]), "one gate")
    team.patch(waiting, {"spec": {"schedulingGates": []}})
    succeeds(team, run)


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_pod_that_no_node_fits_does_not_count_as_running(team, engine):
    selector = {"nodeSelector": {"pool": team.namespace}}
    run = team.submit(workflow(pod("work", fields=selector)) if engine == "argo" else task_run(podTemplate=selector))
    wait_said(team, run, "no node fits it; the scheduler says: ")
    status = status_of(team, run)
    assert (status["state"], status["runningPods"], status["waits"][0]["reason"]) == ("Waiting", 0, "Scheduling")
    team.node("late", {"cpu": 1}, selector["nodeSelector"])
    succeeds(team, run)


def test_a_container_that_cannot_start_is_named(team):
    work = pod("work")
    work["container"]["image"] = "missing"
    run = team.submit(workflow(work))
    wait_reason(team, run, "step work: container main cannot")
    assert status_of(team, run)["state"] == "Waiting"
    team.delete(run)


def test_status_names_a_hold_that_does_not_end(cluster, team):
    team.queue("main", {"gangway.dev/runs": 0})
    run = team.submit(task_run(), labels={"gangway.dev/admit": "run"})
    team.wait(team.workloads, "the slot")
    cluster.gangway.stop()
    team.queue("main", {"gangway.dev/runs": 1})
    team.wait(lambda: "is admitted, but still held" in str(status_of(team, run)["waits"]), "status to say so")
    cluster.gangway.start()
    succeeds(team, run)


def test_a_taint_that_is_not_tolerated_is_no_wait_for_quota(team):
    furnishings.pool(team, "spot", taint="spot")
    team.queue(flavors={"spot": {}})
    run = team.submit(workflow(pod("work")))
    wait_reason(team, run, "queue main cannot admit it; Kueue says: ")
    team.delete(run)


def test_a_cluster_queue_that_is_deleted_under_a_slot_says_so(team):
    queue = team.queue("main", {"gangway.dev/runs": 1})
    run = team.submit(workflow(steps("main", call("a"), call("b")), pod("a", hold=True), pod("b"), admit="run"))
    first = team.wait_pods(1, running)
    team.delete(queue)
    # Kueue 0.17 does not show that it has seen the deletion, but it takes changes to ClusterQueues in order.
    team.queue("later")
    team.finish(first)
    wait_reason(team, run, f"ClusterQueue {name(queue)}, which is being deleted")
    team.argo.stop(run)
    team.wait(lambda: not team.find(queue), "the ClusterQueue to go")


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_resource_quota_is_named(team, engine):
    furnishings.resource_quota(team, {"pods": 1})
    first = team.submit(workflow(pod("work", hold=True)))
    work = team.wait_pods(1, running)
    run = team.submit(workflow(pod("work")) if engine == "argo" else pipeline_run(task("work")))
    wait_said(team, run, "its pod cannot be created: ResourceQuota quota allows 1 pods")
    team.finish(work)
    team.wait_phase(first, "Succeeded")
    team.delete(run)


def test_a_gang_that_is_wider_than_a_resource_quota_fails(team):
    furnishings.resource_quota(team, {"pods": 2})
    fails(team, team.submit(gang(3)), "is wider than ResourceQuota quota")
    run = team.submit(pipeline_run(task("work", GANG, over=3)))
    assert "is wider than ResourceQuota quota" in wait_event(team, run, "CannotStart")
    team.delete(run)


def test_the_youngest_of_the_gangs_that_fill_a_resource_quota_fails(team):
    furnishings.resource_quota(team, {"pods": 4})

    def locked(*locks):
        return {"synchronization": {"mutexes": [{"name": each} for each in locks]}}

    def half_made(lock):
        """Its third member comes only once the lock is free."""
        main = steps("main", [call("early", times=2), call("late")])
        return team.submit(workflow(main, pod("early", gang="layer"), pod("late", fields=locked(lock), gang="layer")))

    door = team.submit(workflow(steps("main", call("wait"), fields=locked("a", "b")), {"name": "wait", "suspend": {}}))
    team.wait(lambda: len(nodes(team.get(door))) == 3, "the locks to be taken")
    runs = [half_made("a"), half_made("b")]
    team.wait_pods(4)
    team.argo.resume(door)
    team.wait(lambda: all(ended(team.get(each)) for each in runs), "both runs to end")
    assert sorted(phase(team.get(each)) for each in runs) == ["Failed", "Succeeded"]
    assert any(
        "half-made gang early and waits for ResourceQuota" in text for each in runs for text in messages(team, each)
    )
    team.assert_clean()


def test_the_engines_own_locks_are_named(team):
    holder = team.submit(workflow(pod("work", fields=MUTEX, hold=True)))
    work = team.wait_pods(1, running)
    runs = [
        team.submit(workflow(pod("work", fields=MUTEX))),
        team.submit(workflow(pod("work"), spec=MUTEX, admit="reserve")),
    ]
    for run in runs:
        wait_reason(team, run, f"its engine's lock {team.namespace}/Mutex/m")
    team.finish(work)
    succeeds(team, holder, *runs)


def standoff(team, **how):
    """The first run holds what the second's step waits for, and then waits for the mutex that that step has."""
    team.queue("main", {"cpu": 1, DOOR: 1})
    main = steps("main", call("first"), call("locked"), **how)
    first = team.submit(workflow(main, pod("first", hold=True), pod("locked", fields=MUTEX)))
    work = team.wait_pods(1, running)
    second = team.submit(workflow(pod("locked", fields=MUTEX, **how)))
    team.wait_pods(1, gates, second)
    team.finish(work)
    return first, second


def test_a_reservation_gives_way_to_the_holder_of_a_mutex(team):
    first, second = standoff(team, admit="reserve")
    succeeds(team, first, second)
    assert f"run {name(second)} holds the lock" in wait_event(team, first, "GaveWay")


def test_where_a_slot_cannot_give_way_the_youngest_fails_and_names_both_sides(team):
    first, second = standoff(team, slots=f"{{{DOOR}: 1}}")
    said = team.wait_phase(second, "Failed")["status"]["message"]
    assert f"run {name(first)} holds the slot for main" in said and f"run {name(second)} holds the lock" in said
    succeeds(team, first)


@pytest.mark.parametrize("how", [{"admit": "reserve"}, {"slots": f"{{{DOOR}: 1}}"}], ids=["reservation", "slot"])
def test_pods_that_wait_for_a_budget_fill_the_runs_parallelism(team, how):
    team.queue("main", {"cpu": 1, DOOR: 1})
    holder = steps("holder", call("first"), call("pause"), call("work"), **how)
    main = dag("main", call("holder"), call("waiter"))
    templates = [main, holder, pod("first"), {"name": "pause", "suspend": {}}, pod("work"), pod("waiter", **how)]
    run = team.submit(workflow(*templates, spec={"parallelism": 1}))
    team.wait(lambda: [each for each in team.pods(run, gates) if "waiter" in name(each)], "the waiter")
    wait_suspend_node(team, run)
    team.argo.resume(run)
    succeeds(team, run)
