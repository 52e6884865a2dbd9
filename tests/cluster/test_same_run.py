"""Runs in each state that the releases' records cover, through a sync, a restore, and their namespace's opting out."""

import random

import pytest

import situations
from copies import SYNCS, exported, restored, sync
from flows import gang, started
from lab import ApiError
from lab.objects import annotations, condition, dig, ended, merged, name, nodes, phase, running, terminating
from pipelines import GANG, HOLD, pipeline_run, task, wait_said

RUNS = ("workflows", "pipelineruns", "taskruns")
TEKTON_GANG = pipeline_run(task("work", GANG | HOLD, over=2), task("later", runAfter=["work"]))


def tekton_waiting(team):
    team.queue("main", {"cpu": 2})
    team.submit(TEKTON_GANG)
    team.wait_pods(2, running)
    wait_said(team, team.submit(TEKTON_GANG), "waiting for 2 cpu")


def tekton_paused(team):
    run = team.submit(TEKTON_GANG)
    team.wait_pods(2, running)
    assert team.gangway("pause", "--now", name(run)).returncode == 0
    wait_said(team, run, "paused")
    team.wait_pods(0, lambda each: running(each) or terminating(each))


SITUATIONS = [*situations.SITUATIONS, tekton_waiting, tekton_paused]
# A seed chooses how a run is applied, and what a backup keeps.
CASES = [
    pytest.param(situation, seed, id=f"{situation.__name__}-{seed}", marks=[pytest.mark.slow] if seed > 1 else [])
    for situation in SITUATIONS
    for seed in (1, 2, 3, 4)
]


def draw(situation, seed):
    return random.Random(f"{situation.__name__} {seed}")


def arrange(team, situation, how):
    """Makes the situation with runs that come from Git. Returns what their authors wrote."""
    written, create = [], team.create

    def create_by_sync(source):
        written.append(merged(source, {"metadata": {"generateName": None}}))
        written[-1]["metadata"].setdefault("name", f"run-{len(written)}")
        return sync(team, written[-1], how)

    team.create = create_by_sync
    situation(team)
    team.create = create
    return written


def state_of(team):
    """What must be the same after a sync: who runs, and who is held or paused."""
    marks = ("gangway.dev/held", "gangway.dev/submitted", "gangway.dev/usage")
    return {
        name(run): [
            *map(annotations(run).get, marks[: None if ended(run) else -1]),
            '"pause"' in annotations(run).get("gangway.dev/ledger", ""),
            phase(run) if ended(run) else dig(run, "spec", "suspend") or dig(run, "spec", "status"),
        ]
        for kind in RUNS[:2]
        for run in team.list(kind)
    }


def assert_all_succeed(team):
    assert {name(run): phase(run) for run in situations.see_through(team) if phase(run) != "Succeeded"} == {}
    team.assert_clean()
    for each in started(team):
        assert "gangway.dev/ungated" in annotations(each), f"{name(each)} went round the queue"


@pytest.mark.parametrize(("situation", "seed"), CASES)
@pytest.mark.parametrize("replaces", [False, True], ids=["apply", "replace"])
def test_a_sync_changes_nothing(team, replaces, situation, seed):
    how = "replace" if replaces else draw(situation, seed).choice([each for each in SYNCS if each != "replace"])
    written = arrange(team, situation, how)
    before = state_of(team)
    for each in written:
        sync(team, each, how)
    assert state_of(team) == before
    assert_all_succeed(team)


@pytest.mark.parametrize("situation", SITUATIONS)
def test_runs_finish_under_gangway_once_their_namespace_has_opted_out(team, situation):
    situation(team)
    team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": {"gangway.dev/enabled": None}}})
    assert_all_succeed(team)


def restore(old, new, keeps):
    """Pods come first, as with Velero, and then the other kinds by name."""
    queue = old.get("clusterqueues", old.scoped("main"))
    terms = {"metadata": {"annotations": annotations(queue)}, "spec": queue["spec"]}
    new.patch(new.get("clusterqueues", new.scoped("main")), terms)
    kinds = [kind for kind in ("pods", "pipelineruns", "taskruns", "workflows", "workloads") if kind in keeps]
    backup = [each for kind in kinds for each in old.list(kind) if kind != "pods" or not ended(each)]
    for each in backup:
        has_status = "status" in keeps and each["kind"] in ("Workflow", "PipelineRun", "TaskRun")
        status = {"status": each["status"]} if has_status and "status" in each else {}
        try:
            made = new.create(restored(each) | status)
            if status and each["kind"] != "Workflow":
                new.patch(made, status, "status")
        except ApiError as error:
            # Velero goes on past what a controller has made again meanwhile, and past a status that is refused.
            assert "already exists" in str(error) or "cannot be Pending after it is started" in str(error)


def causes_of(team, run):
    """Argo rewrites a node's message if its pod comes back, so its Events count too."""
    failures = [*nodes(run).values(), *team.events(run, "WorkflowNodeError")]
    said = [dig(run, "status", "message"), condition(run, "Succeeded").get("message")]
    return "; ".join(filter(None, [*(each.get("message") for each in failures), *said]))


@pytest.mark.parametrize(("situation", "seed"), [each for each in CASES if each.values[0] is not situations.finished])
def test_a_restored_run_goes_on_or_fails_with_the_cause(make_team, situation, seed):
    old, new = make_team(), make_team()
    situation(old)
    chance = draw(situation, seed)
    keeps = {*RUNS, *(each for each in ("status", "pods", "workloads") if chance.random() < 0.5)}
    restore(old, new, keeps)
    for run in situations.see_through(new):
        # A status names pods that a backup does not bring back to life.
        causes = causes_of(new, run)
        assert phase(run) == "Succeeded" or ("status" in keeps and "deleted" in causes), (keeps, causes)
    new.assert_clean()
    situations.see_through(old)


@pytest.mark.parametrize("form", [exported, restored], ids=["with its status", "without"])
def test_a_restored_run_that_had_finished_stays_so_and_keeps_its_receipt(make_team, form):
    old, new = make_team(), make_team()
    situations.finished(old)
    for run in [*old.list("workflows"), *old.list("pipelineruns")]:
        back = new.create(form(run))
        assert annotations(back)["gangway.dev/usage"] == annotations(run)["gangway.dev/usage"]
    # A run that follows them shows that both engines have had their turn.
    later = [new.submit(pipeline_run(task("work"))), new.submit(gang(2))]
    for run in later:
        new.wait_phase(run)
    new.assert_clean()
    assert len(started(new)) == 3
