"""A run that another run starts uses its maker's slot."""

import json

import pytest

from flows import pod, succeeds, template, wait_reason, workflow
from lab.history import requested
from lab.objects import admitted, annotations, labels, name, running, uid
from pipelines import pipeline_run, task, task_run, wait_said

RUNS, MAKER = "gangway.dev/runs", "gangway.dev/maker"


@pytest.fixture
def team(make_team):
    return make_team({RUNS: 1}, {"gangway.dev/admit": "run"})


def starting(child, waits=True):
    child["metadata"]["generateName"] = "child-"
    resource = {"action": "create", "setOwnerReference": True, "manifest": json.dumps(child)}
    return workflow(
        template("start", {"resource": resource | ({"successCondition": "status.phase == Succeeded"} if waits else {})})
    )


def slots(team):
    return [
        each for each in team.history.order("workloads", admitted) if labels(each).get("gangway.dev/role") == "slots"
    ]


def child_of(team, parent):
    return team.wait(lambda: [each for each in team.list("workflows") if uid(each) != uid(parent)], "the child")[0]


def test_children_and_grandchildren_need_no_slot(team):
    parents = [team.submit(starting(starting(workflow(pod("work"))))) for _ in range(2)]
    succeeds(team, *parents)
    assert len(team.list("workflows")) == 6
    assert {labels(each)["gangway.dev/run"] for each in slots(team)} == {uid(each) for each in parents}


@pytest.mark.slow
@pytest.mark.cluster(tekton={"feature-flags": {"enable-api-fields": "alpha"}})
def test_a_pipeline_within_a_pipeline_needs_no_slot(team):
    run = team.submit(pipeline_run({"name": "inner", "pipelineSpec": {"tasks": [task("work")]}}))
    succeeds(team, run)
    assert len(team.list("pipelineruns")) == 2
    assert len(slots(team)) == 1


def test_a_run_that_a_custom_task_starts_needs_no_slot(team):
    run = team.submit(pipeline_run({"name": "loop", "taskRef": {"apiVersion": "example.com/v1", "kind": "Loop"}}))
    [custom] = team.wait(lambda: team.list("customruns.tekton.dev"), "the CustomRun")
    owner = {key: custom[key] for key in ("apiVersion", "kind")} | {"name": name(custom), "uid": uid(custom)}
    metadata = {"name": "turn", "labels": labels(custom), "ownerReferences": [owner | {"controller": True}]}
    team.wait_phase(team.create(task_run() | {"metadata": metadata}), "Succeeded")
    assert len(slots(team)) == 1
    team.delete(run)
    team.assert_clean()


def test_a_child_that_outlives_its_maker_still_counts(team):
    parent = team.submit(starting(workflow(pod("work", hold=True)), waits=False))
    team.wait_phase(parent, "Succeeded")
    work = team.wait_pods(1, running, child_of(team, parent))
    later = team.submit(workflow(pod("work")))
    wait_reason(team, later, f"waiting for 1 {RUNS}")
    team.finish(work)
    succeeds(team, later)


def test_a_child_pauses_and_resumes_with_its_maker(team):
    parent = team.submit(starting(workflow(pod("work", hold=True, on_eviction="retry"))))
    child = child_of(team, parent)
    team.wait_pods(1, running, child)
    assert team.gangway("pause", "--now", name(parent)).returncode == 0
    wait_said(team, child, f"run {name(parent)}, which started it, is paused")
    team.wait_phase(team.submit(workflow(pod("other"))), "Succeeded")
    assert team.gangway("resume", name(parent)).returncode == 0
    team.finish(team.wait_pods(1, running, child))
    succeeds(team, parent)


def test_a_preempted_slot_stops_the_child_before_it_is_given_back(team):
    team.queue("main", {RUNS: 1}, preemption=True)
    parent = team.submit(starting(workflow(pod("work", hold=True, grace=2, on_eviction="fail"))))
    child = child_of(team, parent)
    team.wait_pods(1, running, child)
    urgent = team.submit(workflow(pod("work"), priority=team.priority("high", 100)))
    team.wait_phase(urgent, "Succeeded")
    team.wait_phase(child, "Failed", "Error")
    assert team.history.peak("pods", lambda each: running(each) and requested(each) > 0) == 1


def test_an_author_cannot_name_a_maker(team):
    holder = team.submit(workflow(pod("work", hold=True)))
    work = team.wait_pods(1, running)
    forged = {MAKER: json.dumps({"run": uid(holder), "slots": {RUNS: ""}})}
    flow = workflow(pod("work"))
    flow["metadata"]["ownerReferences"] = [
        {key: holder[key] for key in ("apiVersion", "kind")} | {"name": name(holder), "uid": uid(holder)}
    ]
    run = team.submit(flow, annotations=forged)
    assert MAKER not in annotations(run)
    assert MAKER not in annotations(team.patch(run, {"metadata": {"annotations": forged}}))
    wait_reason(team, run, f"waiting for 1 {RUNS}")
    team.finish(work)
    succeeds(team, holder, run)
