"""Tekton's tasks in the queue, singly and as gangs."""

import base64
import json

import pytest

from disruptions import REJOINS, wait_replaced
from flows import settings
from lab import ApiError
from lab.furnishings import resource_quota
from lab.history import requested, usage
from lab.objects import QUEUE, admitted, controller, gates, labels, name, now, released, running, uid
from lab.tools import ROOT
from pipelines import GANG, HOLD, STEP, outcome, pipeline_run, rank, size, task, task_of, task_run, tekton, wait_said

GROUP = "kueue.x-k8s.io/pod-group-name"


def admitted_sizes(team):
    return [size(each) for each in team.history.order("workloads", admitted)]


def test_six_matrices_of_six_finish_on_a_quota_of_ten(team):
    team.queue("batch", {"cpu": 10})
    runs = [team.submit(ROOT / "examples/tekton-matrix.yaml", annotations={"lab/needs": "6"}) for _ in range(6)]
    for run in runs:
        team.wait_phase(run)
    assert admitted_sizes(team) == [6] * 6
    assert 6 <= team.history.peak("pods", released) <= 10
    assert sorted(map(rank, team.pods(runs[0]))) == [(index, 6) for index in range(6)]
    team.assert_clean()


def test_a_gang_has_the_size_of_its_matrix_however_that_comes_about(team):
    items = "$(tasks.list-1.results.items[*])"
    long_name = "a-task-with-a-name-that-is-shortened-by-a-hash-2"
    extra = [{"name": "extra", "params": [{"name": "item", "value": "new"}]}]
    never = [{"input": "a", "operator": "in", "values": ["b"]}]
    outputs = {"lab/outputs": json.dumps({"items": ["a", "b", "c"], "one": ["a"]})}
    run = pipeline_run(
        task("list-1", outputs, results=[{"name": "items", "type": "array"}, {"name": "one", "type": "array"}]),
        task("by-result", {"lab/result": "x"}, over=items, results=[{"name": "result"}]),
        task("by-matrix", over="$(tasks.by-result.results.result[*])"),
        task("single", over="$(tasks.list-1.results.one[*])"),
        task(long_name, over=3, include=extra),
        task("skipped", over=2, when=never),
        last=[task("tidy", over=2)],
    )
    run = team.wait_phase(team.submit(run, name="a-run-whose-name-leaves-little-room-for-more", labels=GANG))
    expected = {"list-1": 1, "by-result": 3, "by-matrix": 3, "single": 1, long_name: 4, "tidy": 2}
    assert sorted((task_of(pod), *rank(pod)) for pod in team.pods(run)) == sorted(
        (each, index, count) for each, count in expected.items() for index in range(count)
    )
    assert sorted(admitted_sizes(team)) == sorted(expected.values())
    team.assert_clean()


def test_a_layer_is_one_gang_without_its_skipped_task_and_gang_min_starts_a_part(team):
    team.queue("main", {"cpu": 3})
    layer = {"gangway.dev/gang": "layer", "lab/group": "layer", "lab/needs": "3"}
    never = [{"input": "a", "operator": "in", "values": ["b"]}]
    part = GANG | {"gangway.dev/gang-min": "2"}
    run = pipeline_run(
        task("leader", layer),
        task("spare", layer, when=never),
        task("worker", layer, over=2),
        task("wide", part, over=4, runAfter=["leader", "worker"]),
    )
    team.wait_phase(team.submit(run))
    assert admitted_sizes(team) == [3, 2, 1, 1]
    team.assert_clean()


def test_a_task_has_its_own_queue_and_is_charged_for_all_its_steps(team):
    team.queue("own")
    team.create(tekton("Task", {"steps": [STEP, STEP | {"name": "second"}]}, name="two", labels={QUEUE: "own"}))
    tasks = task("plain"), task("embedded", {QUEUE: "own"}), {"name": "referred", "taskRef": {"name": "two"}}
    run = team.submit(pipeline_run(*tasks, task("free", {"gangway.dev/skip": "true"})), labels={QUEUE: "main"})
    lone = team.submit(tekton("TaskRun", {"taskRef": {"name": "two"}}), labels={QUEUE: "main"})
    team.wait_phase(run)
    team.wait_phase(lone)
    charged = [(each["spec"]["queueName"], usage(each)) for each in team.history.order("workloads", admitted)]
    assert sorted(charged) == [("main", 1), ("own", 1), ("own", 2), ("own", 2)]
    team.assert_clean()


def test_a_pipeline_and_a_task_from_a_resolver_bring_their_settings(team):
    """The test plays the resolver."""
    team.queue("own")
    params = [{"name": "item", "type": "string"}]
    matrix = {"params": [{"name": "item", "value": ["a", "b", "c"]}]}
    remote = {
        "pipelines": tekton(
            "Pipeline",
            {"tasks": [{"name": "work", "taskRef": {"resolver": "tasks"}, "matrix": matrix}]},
            name="p",
            labels={QUEUE: "own"},
        ),
        "tasks": tekton("Task", {"params": params, "steps": [STEP]}, name="t", labels=GANG),
    }
    run = team.submit(tekton("PipelineRun", {"pipelineRef": {"resolver": "pipelines"}}))

    def resolve():
        for request in team.list("resolutionrequests"):
            data = base64.b64encode(json.dumps(remote[labels(request)["resolution.tekton.dev/type"]]).encode()).decode()
            done = [{"type": "Succeeded", "status": "True", "lastTransitionTime": now()}]
            status = {"data": data, "source": {}, "refSource": {}, "conditions": done}
            # Tekton's own first write of the status has empty data, and may come before or after this one.
            if not request.get("status", {}).get("data"):
                team.patch(request, {"status": status}, "status")
        return len(team.pods()) == 3

    team.wait(resolve, "the matrix to start")
    team.wait_phase(run)
    [workload] = team.history.order("workloads", admitted)
    assert (workload["spec"]["queueName"], size(workload)) == ("own", 3)
    team.assert_clean()


def test_a_retry_joins_its_gang_while_the_others_run(team):
    run = team.submit(pipeline_run(task("work", GANG | HOLD | settings(**REJOINS), over=3, retries=1)))
    team.finish(team.wait_pods(3, running)[0], exit_code=1)
    pods = team.wait_pods(3, running)
    assert sorted(map(rank, pods)) == [(0, 3), (1, 3), (2, 3)]
    team.finish(pods)
    team.wait_phase(run)
    assert admitted_sizes(team) == [3]
    team.assert_clean()


def test_on_member_failure_stop_has_the_whole_gang_retry(team):
    settings = GANG | HOLD | {"gangway.dev/on-member-failure": "stop"}
    run = team.submit(pipeline_run(task("work", settings, over=3, retries=1)))
    team.finish(team.wait_pods(3, running)[0], exit_code=1)
    team.finish(team.wait_pods(3, lambda pod: running(pod) and name(pod).endswith("retry1")))
    team.wait_phase(run)
    assert admitted_sizes(team) == [3, 3]
    team.assert_clean()


def test_a_member_deleted_while_it_waits_comes_back(team):
    team.queue("main", {"cpu": 2})
    run = team.submit(pipeline_run(task("work", GANG | {"lab/needs": "3"}, over=3)))
    team.wait(team.workloads, "the gang to queue")
    team.delete(team.pods()[0])
    team.wait(lambda: len(team.history.objects("pods")) > 3, "Tekton to make it again")
    team.queue("main", {"cpu": 3})
    team.wait_phase(run)
    assert team.history.peak("pods", running) == 3
    team.assert_clean()


def test_a_gang_that_can_never_start_fails_with_the_reason(team):
    marks = GANG | {QUEUE: "q$(params.item)"}
    disagree = "members disagree on kueue.x-k8s.io/queue-name"
    with pytest.raises(ApiError, match=disagree):
        team.submit(pipeline_run(task("work", marks, over=2)))

    lister = task("list", {"lab/outputs": '{"items": ["0", "1"]}'}, results=[{"name": "items", "type": "array"}])
    run = team.submit(pipeline_run(lister, task("work", marks, over="$(tasks.list.results.items[*])")))
    team.wait_phase(run, "Failed")
    messages = [each["status"]["conditions"][0]["message"] for each in team.list("taskruns") if task_of(each) == "work"]
    assert [disagree in each for each in messages] == [True, True]
    assert list(map(task_of, team.history.order("pods", released))) == ["list"]
    team.assert_clean()


def test_the_affinity_assistant_is_not_queued(team):
    team.queue("main", {"cpu": 0})
    run = pipeline_run(task("work"), workspaces=[{"name": "w", "persistentVolumeClaim": {"claimName": "data"}}])
    run = team.submit(run, labels={QUEUE: "main"})
    [assistant] = team.wait_pods(1, lambda pod: controller(pod)["kind"] == "StatefulSet" and not gates(pod))
    wait_said(team, run, "step work")
    assert [usage(each) for each in team.workloads()] == [0]
    assert requested(assistant) < 1
    team.delete(run)
    team.wait_pods(0)
    team.assert_clean()


@pytest.mark.disposable
@pytest.mark.cluster(controllers=[])
def test_tekton_is_noticed_when_it_is_installed_later_and_needs_no_argo(cluster, make_team):
    cluster.install("tekton")
    team = make_team()
    run, lone = team.submit(pipeline_run(task("work", GANG, over=2))), team.submit(task_run())
    team.wait_phase(run)
    team.wait_phase(lone)
    assert not cluster.api.serves("workflows")
    assert sorted(admitted_sizes(team)) == [1, 2]
    assert len({labels(pod)[GROUP] for pod in team.pods(run)}) == 1
    team.assert_clean()


def test_a_task_run_that_a_custom_task_makes_is_queued(team):
    run = team.submit(pipeline_run({"name": "loop", "taskRef": {"apiVersion": "example.com/v1", "kind": "Loop"}}))
    [custom] = team.wait(lambda: team.list("customruns.tekton.dev"), "the CustomRun")
    owner = {key: custom[key] for key in ("apiVersion", "kind")} | {"name": name(custom), "uid": uid(custom)}
    metadata = {"name": "turn", "labels": labels(custom), "ownerReferences": [owner | {"controller": True}]}
    team.wait_phase(team.create(task_run() | {"metadata": metadata}))
    assert [size(each) for each in team.history.order("workloads", admitted)] == [1]
    team.delete(run)
    team.assert_clean()


def test_a_matrix_of_named_entries_is_one_gang(team):
    """From Tekton 1.19 their TaskRuns have these names in place of an index."""
    entries = ["chief", "python-3", "evaluator"]
    work = task("work", GANG | HOLD, over=1)
    work["matrix"] = {"include": [{"name": each, "params": [{"name": "item", "value": each}]} for each in entries]}
    team.queue("main", {"cpu": 2})
    run = team.submit(pipeline_run(work))
    wait_said(team, run, "3 cpu")
    team.queue("main", {"cpu": 3})
    first = team.wait_pods(3, running)
    team.evict(first[0])
    again = wait_replaced(team, run, 3, first)
    assert sorted(map(rank, again)) == [(index, 3) for index in range(3)]
    team.finish(again)
    team.wait_phase(run)
    assert admitted_sizes(team) == [3, 3]
    team.assert_clean()


@pytest.mark.slow
def test_a_gang_of_which_tekton_has_made_only_a_part_fails_and_does_not_wait_for_ever(team):
    """The quota stands for any failed request, after which Tekton makes no more of a matrix's TaskRuns."""
    quota = resource_quota(team, {"count/taskruns.tekton.dev": "1"})
    run = team.submit(pipeline_run(task("work", GANG, over=2)))
    team.wait(lambda: team.get(run).get("status", {}).get("childReferences"), "Tekton to go on with one TaskRun")
    team.delete(quota)
    team.wait_phase(run, "Failed", timeout=150)
    [member] = team.list("taskruns")
    assert "has made only some of its TaskRuns" in outcome(member)["message"]
    team.assert_clean()
