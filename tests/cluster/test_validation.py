"""The validating hook, through the API server. tests/advice has every finding."""

import pytest

from lab import ROOT, ApiError
from lab.objects import QUEUE, load, merged

RUN = merged(load(ROOT / "examples/gang.yaml")[0], {"metadata": {"labels": {QUEUE: "main"}}})
TOO_WIDE = merged(RUN, {"spec": {"parallelism": 3}})


def labelled(run, key, value):
    return merged(run, {"metadata": {"labels": {key: value}}})


def warnings_on(team, run):
    team.api.warnings.clear()
    team.create(run, dry_run=True)
    return list(team.api.warnings)


def wait_until_known(team):
    team.wait(lambda: not warnings_on(team, RUN), "Gangway to see the queue")


def test_what_can_never_work_is_refused(team):
    schedule = {"schedules": ["0 0 1 1 *"], "workflowSpec": TOO_WIDE["spec"]}
    task = {"steps": [{"name": "main", "image": "none", "command": ["true"]}]}
    task_run = {"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "metadata": {"name": "t"}, "spec": {"taskSpec": task}}
    unquoted = merged(RUN, {"spec": {"podMetadata": {"labels": {"gangway.dev/gang": True}}}})
    for refused, message in [
        (unquoted, "spec.podMetadata.labels[gangway.dev/gang]: the engine reads only a string here; put the value in"),
        (TOO_WIDE, "spec.parallelism: gang train needs 5 pods at once, but parallelism is 3; raise it to 5"),
        (TOO_WIDE | {"kind": "WorkflowTemplate"}, "spec.parallelism"),
        (TOO_WIDE | {"kind": "CronWorkflow", "spec": schedule}, "spec.workflowSpec.parallelism"),
        (labelled(task_run, "gangway.dev/admit", "all"), 'metadata.labels[gangway.dev/admit]: "all" is not one of'),
    ]:
        with pytest.raises(ApiError) as error:
            team.create(refused, dry_run=True)
        assert message in error.value.message


def test_warnings_reach_the_submitter(team):
    team.queue("small", {"cpu": 4})
    wait_until_known(team)
    [typo] = warnings_on(team, labelled(RUN, "gangway.dev/admti", "run"))
    assert "did you mean gangway.dev/admit?" in typo
    [missing] = warnings_on(team, labelled(RUN, QUEUE, "lost"))
    assert f"queue lost does not exist in namespace {team.namespace}" in missing
    small = "gang train needs 5 cpu; queue small has 4 at most"
    team.wait(lambda: small in "".join(warnings_on(team, labelled(RUN, QUEUE, "small"))), "the warning")


def test_strict_refuses_warnings_but_never_an_update(team):
    typo = labelled(merged(RUN, {"spec": {"suspend": True}}), "gangway.dev/admti", "run")
    run = team.create(typo)
    team.cluster.gangway.configure({"strict": True})
    with pytest.raises(ApiError, match="did you mean"):
        team.create(typo, dry_run=True)
    team.create(RUN, dry_run=True)
    assert team.patch(run, {"spec": {"parallelism": 1}})["spec"]["parallelism"] == 1


def test_what_argo_will_refuse_is_left_to_argo_with_a_warning(team):
    wait_until_known(team)
    team.cluster.gangway.configure({"strict": True})
    team.api.warnings.clear()
    run = team.create(merged(RUN, {"spec": {"entrypoint": "lost"}}))
    [warning] = team.api.warnings
    assert "spec.entrypoint: there is no template lost" in warning
    assert "lost" in team.wait_phase(run, "Failed", "Error")["status"]["message"]
