"""Steps and gangs whose size follows from the spec go through Kueue."""

import pytest

from flows import (
    GROUP,
    ROOT,
    call,
    gang,
    gated,
    group_sizes,
    pod,
    settings,
    started,
    steps,
    succeeds,
    wait_reason,
    workflow,
)
from lab.history import requested, usage
from lab.objects import QUEUE, admitted, annotations, finalizers, gates, labels, manifest, name, released, running


def test_six_gangs_of_five_finish_on_a_quota_of_twelve(team):
    team.queue("main", {"cpu": 12})
    runs = [team.submit(gang(5, needs=5, seconds=1)) for _ in range(6)]
    succeeds(team, *runs)
    assert group_sizes(team) == [5] * 6
    assert team.history.peak("workloads", usage) <= 12
    assert 5 <= team.history.peak("pods", lambda each: requested(each) * released(each)) <= 12


def test_every_step_is_queued_and_asks_only_for_itself(make_team):
    team = make_team({"cpu": 4, "nvidia.com/gpu": 0}, {QUEUE: None})
    flow = workflow(
        steps("main", call("prepare"), call("train")), pod("prepare"), pod("train", requests={"nvidia.com/gpu": 1})
    )
    run = team.submit(flow, labels={QUEUE: "main"})
    wait_reason(team, run, "step train: needs 1 nvidia.com/gpu; queue main has 0 at most")
    assert [labels(each)[QUEUE] for each in started(team)] == ["main"]

    team.queue("main", {"cpu": 4, "nvidia.com/gpu": 1})
    succeeds(team, run)
    assert len(team.history.order("workloads", admitted)) == 2
    assert "gangway.dev/waiting" not in annotations(team.get(run))


def test_other_pods_are_untouched(team, make_team):
    outsider = make_team(labels={"gangway.dev/enabled": None, QUEUE: None})
    outsider.wait_phase(outsider.submit(gang(2)))
    lookalike = manifest(
        "v1", "Pod", "lookalike", spec={"containers": [{"name": "main", "image": "lab", "command": ["true"]}]}
    )
    lookalike["metadata"]["labels"] = {"workflows.argoproj.io/workflow": "train", "gangway.dev/gang": "true"}
    team.wait_phase(team.create(lookalike))
    for each in (*outsider.history.changes("pods"), *team.history.changes("pods")):
        assert not gates(each.object)
        assert "gangway.dev/managed" not in labels(each.object)
    assert not outsider.workloads() + team.workloads()


def test_pods_that_wait_through_a_restart_are_released(team, cluster):
    team.queue("main", {"cpu": 0})
    runs = [team.submit(gang(3, needs=3)), team.submit(workflow(pod("one")))]
    team.wait(lambda: len(team.workloads()) == 2, "both Workloads")
    cluster.gangway.stop()
    team.queue("main", {"cpu": 4})
    team.wait_pods(4, lambda each: gates(each) == ["gangway.dev/admission"])
    cluster.gangway.start()
    succeeds(team, *runs)


def test_settings_resolve_from_the_nearest(team, cluster):
    for queue in ("own", "outer", "run", "library", "cron", "rule", "enforced"):
        team.queue(queue)
    rules = [
        {"match": {"namespace": team.namespace, "template": "by-rule"}, "set": {QUEUE: "rule"}},
        {"match": {"from": "strict-*"}, "set": {QUEUE: "enforced"}, "enforce": True},
    ]
    cluster.gangway.configure({"rules": rules})
    urgent = team.priority("urgent", 100)
    shared = team.scoped("shared")
    team.create(workflow(pod("work"), kind="WorkflowTemplate", name="library", queue="library"))
    team.create(workflow(pod("work", queue="own"), kind="WorkflowTemplate", name="strict-one"))
    team.create(workflow(pod("work"), kind="ClusterWorkflowTemplate", name=shared, queue="library", priority=urgent))
    cron = workflow(kind="CronWorkflow", name="nightly", queue="cron")
    team.create(
        cron | {"spec": {"suspend": True, "schedules": ["0 0 1 1 *"], "workflowSpec": workflow(pod("work"))["spec"]}}
    )

    def of(template, **fields):
        return workflow(spec={"workflowTemplateRef": {"name": template, **fields}})

    nested = [
        steps("main", call("outer")),
        steps("outer", call("work"), call("work2", "work"), queue="outer"),
        pod("work"),
    ]
    run_wide = {"podMetadata": {"annotations": settings(queue="run")}}
    expected = {
        "own": team.submit(
            workflow(steps("main", call("work"), call("work2", "work")), pod("work", queue="own"), spec=run_wide)
        ),
        "outer": team.submit(workflow(*nested, spec=run_wide)),
        "run": team.submit(of("library"), labels={QUEUE: "run"}),
        "library": team.submit(of(shared, clusterScope=True)),
        "cron": team.submit(workflow(pod("work")), labels={"workflows.argoproj.io/cron-workflow": "nightly"}),
        "rule": team.submit(workflow(pod("by-rule"))),
        "main": team.submit(workflow(pod("work"))),
        "enforced": team.submit(of("strict-one")),
    }
    succeeds(team, *expected.values())
    assert {queue: {labels(each)[QUEUE] for each in team.pods(run)} for queue, run in expected.items()} == {
        queue: {queue} for queue in expected
    }
    assert [each["spec"]["priority"] for each in team.workloads() if each["spec"]["queueName"] == "library"] == [100]


def test_skipped_steps_and_helpers_pass_a_default_queue(team):
    team.queue("default", {"cpu": 0})
    team.queue("main", {"cpu": 0})
    launcher = {
        "name": "launch",
        "resource": {
            "action": "create",
            "manifest": "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: made-}}",
        },
    }
    succeeds(
        team, team.submit(workflow(steps("main", [call("work"), call("launch")]), pod("work", skip=True), launcher))
    )

    # With no executor to serve it, an HTTP step does not end; its agent pod is what matters.
    run = team.submit(workflow({"name": "ask", "http": {"url": "http://127.0.0.1:1/"}}))
    token = manifest("v1", "Secret", "default.service-account-token", type="Opaque")
    team.create(token)
    team.wait(lambda: [each for each in started(team) if name(each).endswith("-agent")], "the agent pod to start")
    assert not team.history.objects("workloads")
    team.delete(run)
    team.assert_clean()


def test_helpers_past_ten_are_queued(team):
    team.queue("main", stopPolicy="Hold")
    resource = {
        "action": "create",
        "successCondition": "data.done == yes",
        "manifest": "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: made-}}",
    }
    run = team.submit(workflow(steps("main", call("launch", times=12)), {"name": "launch", "resource": resource}))
    wait_reason(team, run, "queue main is stopped")
    team.wait_pods(10, running)
    team.wait_pods(2, gated)
    team.delete(run)
    team.assert_clean()


@pytest.mark.cluster(env={"argo": {"DEFAULT_REQUEUE_TIME": "10s"}})
def test_at_argos_own_pace_and_after_kueues_hook(team, cluster):
    """Kueue's hook is made to run first, and fills in its default queue."""
    configurations = cluster.api.list("mutatingwebhookconfigurations")
    kueues = next(each for each in configurations if "kueue" in name(each))
    team.create(manifest(kueues["apiVersion"], kueues["kind"], "0-0-kueue", webhooks=kueues["webhooks"]))
    team.queue("default", {"cpu": 0})
    skipping = team.submit(workflow(pod("work", skip=True)))
    succeeds(team, team.submit(gang(3, needs=3)), skipping)
    assert group_sizes(team) == [3]
    assert {labels(each).get(QUEUE) for each in team.pods() if GROUP in labels(each)} == {"main"}


def test_a_group_that_its_author_named_is_kept(team):
    work = pod("work", needs=2, gang=True)
    work["metadata"]["labels"] = {GROUP: "mine"}
    work["metadata"]["annotations"] |= {
        "kueue.x-k8s.io/pod-group-total-count": "2",
        "kueue.x-k8s.io/pod-group-serving": "true",
    }
    succeeds(team, team.submit(workflow(steps("main", call("work", times=2)), work)))
    assert [name(each) for each in team.workloads()] == ["mine"]


def test_a_dry_run_is_answered_and_leaves_nothing(team):
    team.queue("main", {"cpu": 0})
    run = team.submit(gang(2))
    (first, _) = team.wait_pods(2, gated)
    copy = manifest("v1", "Pod", "copy", spec={"containers": [{"name": "main", "image": "lab", "command": ["true"]}]})
    own = {
        key: {k: v for k, v in first["metadata"][key].items() if "argoproj" in k} for key in ("labels", "annotations")
    }
    copy["metadata"] |= own | {"ownerReferences": first["metadata"]["ownerReferences"]}
    answer = team.create(copy, dry_run=True)
    assert gated(answer)
    assert "kueue.x-k8s.io/managed" in finalizers(answer)
    assert team.find("pods", "copy") is None
    team.delete(run)
    team.assert_clean()


def test_a_bad_config_leaves_the_last_good_one_in_force(team, cluster):
    team.queue("other")
    cluster.gangway.configure({"rules": [{"match": {"template": "work"}, "set": {QUEUE: "other"}}]})
    before = cluster.gangway.metric("gangway_config_errors_total")
    cluster.gangway.write_config("rules: 7\n")
    team.wait(lambda: cluster.gangway.metric("gangway_config_errors_total") > before, "the file to be refused")
    succeeds(team, team.submit(workflow(pod("work"))))
    assert [labels(each)[QUEUE] for each in team.pods()] == ["other"]


@pytest.mark.parametrize("example", ["gang", "steps", "pytorch", "slots", "reserve", "keep-place"])
def test_example(team, example):
    team.apply(ROOT / "examples" / "queues.yaml")
    succeeds(team, team.submit(ROOT / "examples" / f"{example}.yaml"))
    assert started(team)


def test_forged_marks_get_no_pod_past_kueue_where_gangway_is_off(make_team):
    team = make_team({"cpu": 0}, {"gangway.dev/enabled": None})
    forged = {"labels": {QUEUE: "main", "gangway.dev/managed": "true"}, "annotations": {"gangway.dev/exempt": "skip"}}
    run = team.submit(workflow(pod("work"), spec={"podMetadata": forged}))
    team.wait(team.workloads, "Kueue to queue the pod")
    team.queue("main", {"cpu": 1})
    succeeds(team, run)
    assert [labels(each).get("kueue.x-k8s.io/managed") for each in started(team)] == ["true"]


def test_a_run_that_a_finalizer_keeps_is_not_churned(team):
    team.queue("main", {"cpu": 0})
    run = team.submit(gang(2))
    team.wait_pods(2, gated)
    team.patch(run, {"metadata": {"finalizers": ["example.com/keep"]}})
    team.delete(run)
    team.wait_phase(run, "Failed")
    team.assert_clean()
    assert len(team.history.objects("pods")) == 2
    team.patch(run, {"metadata": {"finalizers": None}})
