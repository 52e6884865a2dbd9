"""Every kind of step runs again after a preemption, and none that was cut short counts as succeeded."""

import pytest

from disruptions import (
    FAILS_ALONE,
    SAVES,
    assert_no_retry_used,
    failures,
    preempt,
    requeues,
    savers,
    urgent_job,
    wait_replaced,
    wait_seen_running,
)
from flows import call, dag, gang, group_sizes, pod, sidecar, started, steps, succeeds, template, wait_reason, workflow
from lab.objects import annotations, ended, labels, manifest, merged, name, running, terminating, uid
from lab.options import OLDER

ENGINES = pytest.mark.parametrize("engine", ["argo", "tekton"])
WORK = pod("work", **SAVES)
CONTAINER = WORK["container"]
REWRITTEN = 'lastRetry.message contains "(gangway: queue again)" || lastRetry.message == "pod deleted"'
MAIN = steps("main", call("work"))


def from_template(team, kind):
    team.create(workflow(MAIN, WORK, kind=kind, name=team.scoped("library")))
    reference = {"name": team.scoped("library"), "clusterScope": kind.startswith("Cluster")}
    return team.submit(workflow(spec={"workflowTemplateRef": reference}))


def by_reference(team):
    team.create(workflow(WORK, kind="WorkflowTemplate", name="library"))
    return team.submit(workflow(dag("main", call("work", templateRef={"name": "library", "template": "work"}))))


def from_schedule(team):
    spec = {"schedules": ["* * * * *"], "concurrencyPolicy": "Forbid", "workflowSpec": workflow(MAIN, WORK)["spec"]}
    schedule = team.create(manifest("argoproj.io/v1alpha1", "CronWorkflow", "nightly", spec=spec))
    [run] = team.wait(lambda: team.list("workflows"), "the schedule to start a run")
    team.patch(schedule, {"spec": {"suspend": True}})
    return run


def of_body(body, **spec):
    return lambda team: team.submit(workflow(MAIN, template("work", body, **SAVES), spec=spec))


KINDS = {
    "inline": lambda team: team.submit(workflow(steps("main", call("work", inline=merged(WORK, {"name": None}))))),
    "WorkflowTemplate": lambda team: from_template(team, "WorkflowTemplate"),
    "ClusterWorkflowTemplate": lambda team: from_template(team, "ClusterWorkflowTemplate"),
    "templateRef": by_reference,
    "CronWorkflow": from_schedule,
    "script": of_body({"script": CONTAINER | {"source": "true"}}),
    "containerSet": of_body(
        {
            "containerSet": {
                "containers": [CONTAINER | {"name": "first"}, merged(CONTAINER, {"name": "main", "resources": None})]
            }
        }
    ),
    "memoized": of_body(
        {"container": CONTAINER, "memoize": {"key": "k", "maxAge": "1h", "cache": {"configMap": {"name": "memo"}}}}
    ),
    "limit 0": of_body(
        {"container": CONTAINER, "retryStrategy": {"limit": 0, "backoff": {"duration": "1s", "maxDuration": "1s"}}}
    ),
    "sidecar": of_body({"container": CONTAINER} | sidecar()),
    "reservation": lambda team: team.submit(workflow(MAIN, WORK, admit="reserve")),
    # As the first release rewrote it.
    "rewritten retry": of_body(
        {
            "container": CONTAINER,
            "retryStrategy": {
                "retryPolicy": "Always",
                "expression": REWRITTEN,
            },
        }
    ),
}


# A schedule can take a minute to start.
@pytest.mark.parametrize(
    "kind", [pytest.param(each, marks=pytest.mark.slow) if each == "CronWorkflow" else each for each in KINDS]
)
def test_every_kind_of_step_runs_again(team, kind):
    team.queue("main", {"cpu": 1}, preemption=True)
    run = KINDS[kind](team)
    [first] = team.wait_pods(1, running, run)
    wait_seen_running(team, run, 1)
    preempt(team, 1)
    [second] = wait_replaced(team, run, 1, [first])
    assert (name(second), requeues(first), requeues(second)) == (name(first), 0, 1)
    assert not ended(team.get(run))
    team.finish(second)
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert len(started(team)) == 3


@pytest.mark.parametrize("graph", ["steps", "dag"])
def test_a_daemon_runs_again(team, graph):
    calls = call("serve"), call("use") if graph == "steps" else call("use", depends="serve")
    main = (steps if graph == "steps" else dag)("main", *calls)
    run = team.submit(workflow(main, pod("serve", fields={"daemon": True}, **SAVES), pod("use", hold=True)))
    user, daemon = sorted(team.wait_pods(2, running), key=lambda each: "-serve-" in name(each))
    team.evict(daemon)
    [again] = wait_replaced(team, run, 1, [daemon, user])
    assert name(again) == name(daemon)
    team.finish(user)
    succeeds(team, run)


@ENGINES
@pytest.mark.parametrize("is_gang", [True, False], ids=["gang", "steps"])
def test_a_preempted_step_that_exits_with_0_has_failed(team, engine, is_gang):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(savers(engine, gang=is_gang, on_eviction="fail"))
    team.wait_pods(2, running)
    preempt(team, 2)
    team.wait_phase(run, "Failed")
    assert ["Evicted by Kueue: Preempted" in each for each in failures(team, run)] == [True, True]
    team.assert_clean()


@ENGINES
def test_a_step_out_of_time_that_exits_with_0_has_failed(team, engine):
    run = team.submit(savers(engine, max_exec=2))
    team.wait_phase(run, "Failed")
    assert ["Ran out of time" in each for each in failures(team, run)] == [True, True]
    team.assert_clean()


def test_work_that_had_ended_before_the_stop_keeps_its_success(team):
    slow_sidecar = merged(
        pod("work", fields=sidecar(), **SAVES),
        {"metadata": {"annotations": {"lab/grace.helper": "4", "lab/on-term.helper": "143"}}},
    )
    run = team.submit(workflow(slow_sidecar))
    [only] = team.wait_pods(1, running)
    team.cluster.finish(only, 0)
    team.wait(
        lambda: any("terminated" in each["state"] for each in team.get(only)["status"]["containerStatuses"]),
        "its work to end",
    )
    team.evict(only)
    succeeds(team, run)
    assert len(started(team)) == 1


@ENGINES
def test_max_requeues(team, engine):
    team.queue("main", {"cpu": 2}, preemption=True)
    before = team.cluster.gangway.metric("gangway_requeues_total", cause="Preempted")
    run = team.submit(savers(engine, gang=True, max_requeues=1))
    first = team.wait_pods(2, running)
    preempt(team, 2)
    assert list(map(requeues, wait_replaced(team, run, 2, first))) == [1, 1]
    preempt(team, 2)
    team.wait_phase(run, "Failed")
    assert [each.endswith("not queued again, since gangway.dev/max-requeues is 1") for each in failures(team, run)] == [
        True,
        True,
    ]
    assert ["Evicted by Kueue" in each["message"] for each in team.events(run, "Requeued")] == [True, True]
    assert team.cluster.gangway.metric("gangway_requeues_total", cause="Preempted") == before + 2
    team.assert_clean()


@pytest.mark.parametrize("is_gang", [True, False], ids=["gang", "steps"])
def test_a_preemptor_waits_for_the_pods_that_it_displaced(team, is_gang):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(savers("argo", gang=is_gang, grace=25))
    first = team.wait_pods(2, running)
    urgent = team.submit(workflow(pod("urgent", cpu=2), priority=team.priority("high", 100)))
    wait_reason(team, urgent, "in queue main" if is_gang else "waits for the pods that it preempted to stop")
    for each in first:
        team.cluster.finish(each, 0)
    team.wait_phase(urgent)
    team.finish(wait_replaced(team, run, 2, first))
    succeeds(team, run)
    for pods in team.history.states("pods"):
        assert len({labels(each)["workflows.argoproj.io/workflow"] for each in pods if running(each)}) <= 1


@ENGINES
def test_a_gang_that_is_preempted_while_gangway_is_down_runs_again(team, engine):
    team.queue("main", {"cpu": 2}, preemption=True)
    run = team.submit(savers(engine, gang=True))
    first = team.wait_pods(2, running)
    wait_seen_running(team, run, 2)
    team.cluster.gangway.kill()
    job = urgent_job(team, 2)
    team.wait_pods(2, terminating, run)
    log = team.cluster.folder / "kubelet.log"
    team.wait(
        lambda: log.exists() and all(uid(each) in log.read_text() for each in first),
        "the kubelet's reports to be refused",
    )
    team.cluster.gangway.start()
    team.wait_phase(job)
    team.finish(wait_replaced(team, run, 2, first))
    succeeds(team, run)
    assert_no_retry_used(team, run)
    assert group_sizes(team) == [2, 2]


def test_release_removes_a_pod_whose_end_is_hidden(team):
    run = team.submit(gang(1, **SAVES))
    [first] = team.wait_pods(1, running)
    wait_seen_running(team, run, 1)
    with team.cluster.without_argo():
        team.evict(first)
        team.wait(lambda: "gangway.dev/ended" in annotations(team.get(first)), "its end to be hidden")
        team.cluster.gangway.stop()
        assert team.gangway("release", "-n", team.namespace).returncode == 0
        assert not team.pods()
    team.delete(run)


@pytest.mark.cluster(
    env={"argo": {"ARGO_POD_STATUS_CAPTURE_FINALIZER": "true"}},
    # Argo does not start with a key that it does not know.
    argo={} if OLDER else {"failedPodRestart": {"enabled": True}},
)
class TestArgosOwnWaysWithPods:
    def test_its_finalizer_does_not_keep_a_pod_from_being_made_again(self, team):
        team.queue("main", {"cpu": 0})
        run = team.submit(gang(2, **SAVES))
        team.wait(team.workloads, "the gang to queue")
        assert team.gangway("pause", name(run)).returncode == 0
        team.wait_pods(0)
        assert team.gangway("resume", name(run)).returncode == 0
        team.queue("main", {"cpu": 2}, preemption=True)
        first = team.wait_pods(2, running)
        preempt(team, 2)
        team.finish(wait_replaced(team, run, 2, first))
        team.wait_phase(run)

    @pytest.mark.skipif(OLDER, reason="failedPodRestart came with Argo 4.0")
    def test_a_member_that_argo_restarts_joins_its_gang(self, team):
        team.cluster.kubelet.stop()
        run = team.submit(gang(2, needs=2, **FAILS_ALONE))
        rejected = team.wait_pods(2, lambda each: each["spec"].get("nodeName"))[0]
        team.patch(rejected, {"status": {"phase": "Failed", "reason": "Evicted", "message": "low on disk"}}, "status")
        team.patch(rejected, [{"op": "replace", "path": "/metadata/finalizers", "value": ["kueue.x-k8s.io/managed"]}])
        team.cluster.kubelet.start()
        succeeds(team, run)
        assert len(started(team)) == 3
