"""A run that comes back from an archive or a backup, and one that is applied again."""

import pytest

from copies import SYNCS, exported, remove, restored, sync
from flows import call, gang, group_sizes, pod, settings, started, steps, succeeds, wait_event, workflow
from lab.objects import QUEUE, annotations, gates, labels, merged, phase, running
from lines import order_of_starts, wait_no_lease
from pipelines import HOLD, pipeline_run, task, wait_said

CANCELS = settings(concurrency_key="production", on_conflict="cancel")
DEPLOYS = {"argo": workflow(pod("deploy", hold=True)), "tekton": pipeline_run(task("deploy", HOLD))}


@pytest.mark.parametrize("newer", ["Running", "Succeeded"])
def test_an_old_deploy_that_is_retried_from_the_archive_is_superseded(team, newer):
    old = team.submit(DEPLOYS["argo"], "commit-1", annotations=CANCELS)
    team.finish(team.wait_pods(1, running), 1)
    team.wait_phase(old, "Failed")
    archived = remove(team, old)
    new = team.submit(DEPLOYS["argo"], "commit-2", annotations=CANCELS)
    at_work = team.wait_pods(1, running, new)
    if newer == "Succeeded":
        team.finish(at_work)
        team.wait_phase(new)
        wait_no_lease(team)
    assert "commit-2" in wait_event(team, team.argo.retry_from_archive(archived), "Superseded")
    assert phase(team.get(new)) == newer
    assert order_of_starts(team) == "commit-1 commit-2"


@pytest.mark.parametrize("engine", DEPLOYS)
def test_a_restored_deploy_cancels_nobody(team, engine):
    old = team.submit(DEPLOYS[engine], "commit-1", annotations=CANCELS)
    team.wait_pods(1, running)
    backup = restored(remove(team, old))
    new = team.submit(DEPLOYS[engine], "commit-2", annotations=CANCELS)
    at_work = team.wait_pods(1, running, new)
    wait_event(team, team.create(backup), "Superseded")
    team.finish(at_work)
    team.wait_phase(new)
    assert order_of_starts(team) == "commit-1 commit-2"


def test_a_run_gains_no_place_by_marks_that_make_it_look_old(team):
    key = settings(concurrency_key="production")
    team.submit(DEPLOYS["argo"], "holder", annotations=key)
    holder = team.wait_pods(1, running)
    honest = team.submit(workflow(pod("work")), "honest", annotations=key)
    wait_said(team, honest, "place 1")
    forged = team.submit(workflow(pod("work")), "forged", annotations=key | settings(submitted="2020-01-01T00:00:00Z"))
    wait_said(team, forged, "place 2")
    team.finish(holder)
    succeeds(team, honest, forged)
    assert order_of_starts(team) == "holder honest forged"


def test_a_resubmission_is_a_new_run(team):
    first = team.submit(DEPLOYS["argo"], annotations=CANCELS)
    team.wait_pods(1, running)
    again = merged(exported(team.get(first)), {"status": None, "metadata": {"name": None, "labels": None}})
    again["metadata"]["generateName"] = f"{first['metadata']['name']}-"
    second = team.create(again)
    wait_event(team, first, "Cancelled")
    team.wait_pods(1, running, second)
    assert "gangway.dev/original" not in annotations(second)


@pytest.mark.parametrize("size", [1, 2], ids=["step", "gang"])
def test_a_run_whose_waiting_pods_come_back_with_no_owner_goes_on(make_team, size):
    old, new = make_team({"cpu": 0}), make_team()
    run = old.submit(gang(size, gang=size > 1), "nightly")
    old.wait_pods(size, gates)
    *_, back = [new.create(restored(each)) for each in [*old.pods(), old.get(run)]]
    succeeds(new, back)
    assert len(started(new)) == size
    assert group_sizes(new) == ([size] if size > 1 else [])


@pytest.mark.parametrize("how", SYNCS)
def test_a_templates_own_queue_survives_a_sync(team, how):
    team.queue("gpu")
    train = merged(pod("train"), {"metadata": {"labels": {QUEUE: "gpu"}}})
    main, every_pod = steps("main", call("prepare"), call("train")), {"podMetadata": {"labels": {QUEUE: "main"}}}
    written = workflow(main, pod("prepare", hold=True), train, name="from-git", spec=every_pod)
    run = sync(team, written, how)
    at_work = team.wait_pods(1, running)
    sync(team, written, how)
    team.finish(at_work)
    succeeds(team, run)
    assert [labels(each)[QUEUE] for each in started(team)] == ["main", "gpu"]


@pytest.mark.parametrize("how", SYNCS)
def test_a_template_that_is_synced_keeps_its_gang(team, how):
    main, work = steps("main", call("prepare"), call("work", times=2)), pod("work", gang=True)
    template = workflow(main, pod("prepare", hold=True), work, kind="WorkflowTemplate", name="train")
    sync(team, template, how)
    run = team.submit(workflow(spec={"workflowTemplateRef": {"name": "train"}}))
    at_work = team.wait_pods(1, running)
    sync(team, template, how)
    team.finish(at_work)
    succeeds(team, run)
    assert group_sizes(team) == [2]


def test_a_replacement_lifts_its_authors_own_hold(team):
    written = merged(pipeline_run(task("work")), {"metadata": {"name": "from-git"}})
    sync(team, merged(written, {"spec": {"status": "PipelineRunPending"}}), "replace")
    succeeds(team, sync(team, written, "replace"))


def test_a_task_run_that_comes_back_without_its_run_cancels_nobody(team):
    old = team.submit(DEPLOYS["tekton"], "commit-1", annotations=CANCELS)
    team.wait_pods(1, running)
    [part] = team.list("taskruns")
    remove(team, old)
    new = team.submit(DEPLOYS["tekton"], "commit-2", annotations=CANCELS)
    at_work = team.wait_pods(1, running, new)
    wait_event(team, team.create(restored(part)), "Superseded")
    team.finish(at_work)
    team.wait_phase(new)
