"""A run keeps the settings that it took from a template, whatever becomes of that."""

import pytest

from flows import call, pod, settings, steps, workflow
from lab.objects import QUEUE, admitted, annotations, dig, labels, released, running
from pipelines import HOLD, STEP, task, tekton, wait_said

MARK = "gangway.dev/template-settings"
SLOT = "example.com/deploy"
ONE_AT_A_TIME = settings(slots=f"{{{SLOT}: 1}}", queue="deploys")


def workflow_template():
    shared = workflow(pod("work", hold=True), kind="WorkflowTemplate", name="shared")
    shared["metadata"]["annotations"] = ONE_AT_A_TIME
    return shared, workflow(spec={"workflowTemplateRef": {"name": "shared"}})


def cluster_workflow_template():
    shared, _ = workflow_template()
    run = workflow(spec={"workflowTemplateRef": {"name": "shared", "clusterScope": True}})
    return shared | {"kind": "ClusterWorkflowTemplate"}, run


def cron_workflow():
    """The run is as Argo makes it when the schedule is due."""
    run = workflow(pod("work", hold=True))
    run["metadata"]["labels"] = {"workflows.argoproj.io/cron-workflow": "shared"}
    spec = {"schedules": ["0 0 1 1 *"], "suspend": True, "workflowSpec": run["spec"]}
    metadata = {"name": "shared", "annotations": ONE_AT_A_TIME}
    return run | {"kind": "CronWorkflow", "metadata": metadata, "spec": spec}, run


def template_ref():
    work = pod("work", hold=True)
    work["metadata"]["annotations"] |= ONE_AT_A_TIME
    shared = workflow(work, kind="WorkflowTemplate", name="shared")
    return shared, workflow(steps("main", call("work", templateRef={"name": "shared", "template": "work"})))


def pipeline():
    shared = tekton("Pipeline", {"tasks": [task("work", HOLD)]}, name="shared", annotations=ONE_AT_A_TIME)
    return shared, tekton("PipelineRun", {"pipelineRef": {"name": "shared"}})


def task_ref():
    shared = tekton("Task", {"steps": [STEP]}, name="shared", annotations=ONE_AT_A_TIME | HOLD)
    return shared, tekton("PipelineRun", {"pipelineSpec": {"tasks": [{"name": "work", "taskRef": {"name": "shared"}}]}})


def wait_until_marked(team, run, test):
    """Waits until a new run's mark passes `test`, which shows what Gangway has seen of the template."""
    probe = run | {"metadata": run["metadata"] | {"name": "probe"}}
    team.wait(lambda: test(annotations(team.create(probe, dry_run=True)).get(MARK, "")), "Gangway to see the template")


def start_three(team, shared, run):
    team.queue("deploys", {"cpu": 8, SLOT: 1})
    shared = team.create(shared)
    wait_until_marked(team, run, bool)
    runs = [team.submit(run)]
    team.wait_pods(1, running)
    runs += [team.submit(run) for _ in range(2)]
    for each in runs[1:]:
        wait_said(team, each, SLOT)
    return shared, runs


def finish_one_at_a_time(team, runs):
    for count in range(1, len(runs) + 1):
        team.wait(lambda count=count: len(team.history.order("pods", running)) >= count, "the next run's pod")
        team.finish(team.history.order("pods", running)[count - 1])
    for each in runs:
        team.wait_phase(each)
    assert team.history.peak("pods", running) == 1
    assert {labels(each)[QUEUE] for each in team.history.order("pods", released)} == {"deploys"}
    assert {each["spec"]["queueName"] for each in team.history.order("workloads", admitted)} == {"deploys"}
    team.assert_clean()


# Argo itself fails a run whose templateRef is deleted, and Tekton a held run whose Pipeline is.
@pytest.mark.parametrize(
    "make",
    [
        workflow_template,
        task_ref,
        *(pytest.param(each, marks=pytest.mark.slow) for each in (cluster_workflow_template, cron_workflow)),
    ],
)
def test_runs_under_way_keep_their_slot_and_queue_when_the_template_is_deleted(team, make):
    shared, run = make()
    shared, runs = start_three(team, shared, run)
    if "workflowTemplateRef" in run["spec"]:
        team.wait(
            lambda: all(dig(team.get(each), "status", "storedWorkflowTemplateSpec") for each in runs),
            "Argo to store the template",
        )
    team.delete(shared)
    wait_until_marked(team, run, lambda mark: not mark)
    finish_one_at_a_time(team, runs)


@pytest.mark.parametrize(("make", "holder"), [(template_ref, "/spec/templates/0"), (pipeline, "")])
def test_waiting_runs_keep_their_slot_and_queue_when_the_template_is_edited(team, make, holder):
    shared, run = make()
    shared, runs = start_three(team, shared, run)
    edited = settings(slots="{example.com/other: 1}", hold=True)
    team.patch(shared, [{"op": "replace", "path": f"{holder}/metadata/annotations", "value": edited}])
    wait_until_marked(team, run, lambda mark: "other" in mark)
    finish_one_at_a_time(team, runs)


def test_a_resubmitted_run_takes_the_template_as_it_is_now(team):
    team.queue("deploys", {"cpu": 8, SLOT: 0})
    shared, run = workflow_template()
    shared = team.create(shared)
    wait_until_marked(team, run, bool)
    first = team.submit(run)
    assert first["spec"]["suspend"]
    team.patch(shared, {"metadata": {"annotations": dict.fromkeys(ONE_AT_A_TIME)}})
    wait_until_marked(team, run, lambda mark: SLOT not in mark)

    again = team.create(run | {"metadata": {"name": "again", "annotations": {MARK: annotations(first)[MARK]}}})
    assert "suspend" not in again["spec"]
    team.finish(team.wait_pods(1, running))
    team.wait_phase(again)
    assert not team.pods(first)
