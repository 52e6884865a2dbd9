"""A namespace that opts out, and `gangway release`, with runs under way."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from copies import restored, sync
from flows import call, group_sizes, pod, rank, settings, started, steps, succeeds, workflow
from lab.objects import annotations, at_work, gates, labels, manifest, merged, name, running
from launchers import starts_run
from lines import order_of_starts
from pipelines import GANG, HOLD, pipeline_run, task, wait_said

ENABLED, LEAVING = "gangway.dev/enabled", "gangway.dev/leaving"
KEY = settings(concurrency_key="production")
DEPLOYS = {"argo": workflow(pod("deploy", hold=True)), "tekton": pipeline_run(task("deploy", HOLD))}
TRAININGS = {
    "argo": workflow(
        steps("main", call("prepare"), call("work", times=2)), pod("prepare", hold=True), pod("work", gang=True)
    ),
    "tekton": pipeline_run(task("prepare", HOLD), task("work", GANG, over=2, runAfter=["prepare"])),
}


def namespace_of(team):
    return team.get("namespaces", team.namespace)


def opt_out(team):
    return team.patch(namespace_of(team), {"metadata": {"labels": {ENABLED: None}}})


def deploys_in_line(team, engine):
    runs = [team.submit(DEPLOYS[engine], f"commit-{each}", annotations=KEY) for each in range(3)]
    team.wait_pods(1, running)
    wait_said(team, runs[-1], "place 2")
    return runs


@pytest.mark.parametrize("engine", TRAININGS)
def test_a_run_under_way_keeps_its_gang_and_a_new_one_is_not_queued(team, engine):
    run = team.submit(TRAININGS[engine])
    at_work_now = team.wait_pods(1, running)
    assert LEAVING in labels(opt_out(team))
    team.finish(at_work_now)
    succeeds(team, run)
    assert group_sizes(team) == [2]
    assert sorted(map(rank, started(team)[1:])) == [0, 1]

    team.queue("main", stopPolicy="Hold")
    later = team.submit(DEPLOYS[engine])
    [free] = team.wait_pods(1, running, later)
    assert not gates(free) and "gangway.dev/managed" not in labels(free)


def test_a_namespace_with_no_run_under_way_leaves_at_once_and_one_that_returns_is_not_leaving(team):
    assert LEAVING not in labels(opt_out(team))
    team.patch(namespace_of(team), {"metadata": {"labels": {ENABLED: "true"}}})
    team.wait(
        lambda: "gangway.dev/submitted" in str(team.create(workflow(pod("work"), name="probe"), dry_run=True)),
        "the opt-in",
    )
    team.submit(DEPLOYS["argo"])
    team.wait_pods(1, running)
    assert LEAVING in labels(opt_out(team))
    assert LEAVING not in labels(team.patch(namespace_of(team), {"metadata": {"labels": {ENABLED: "true"}}}))


@pytest.mark.parametrize("engine", DEPLOYS)
def test_release_waits_while_deploys_take_their_turns(team, engine):
    runs = deploys_in_line(team, engine)
    refused = team.gangway("release", "--wait")
    assert refused.returncode != 0 and "still queues new runs" in refused.stderr
    opt_out(team)
    with ThreadPoolExecutor() as pool:
        release = pool.submit(team.gangway, "release", "--wait")
        for run in runs:
            team.finish(team.wait_pods(1, running, run))
        assert release.result().returncode == 0, release.result().stderr
    succeeds(team, *runs)
    assert order_of_starts(team) == "commit-0 commit-1 commit-2"
    assert team.history.peak("pods", at_work) == 1
    assert LEAVING not in labels(namespace_of(team))


def test_release_names_what_is_at_stake_and_needs_force_to_break_a_key(team):
    runs = deploys_in_line(team, "argo")
    paused = team.submit(TRAININGS["argo"], "paused")
    team.wait_pods(1, running, paused)
    assert team.gangway("pause", name(paused)).returncode == 0
    opt_out(team)

    refused = team.gangway("release")
    assert refused.returncode != 0 and "--force" in refused.stderr
    assert "no longer keeps these runs apart: commit-0, commit-1, commit-2" in refused.stdout
    assert f"Run {team.namespace}/paused is paused" in refused.stdout
    assert LEAVING in labels(namespace_of(team))

    assert team.gangway("release", "--force").returncode == 0
    for run in runs:
        team.wait_pods(1, running, run)


def test_doctor_names_a_namespace_that_a_sync_has_opted_out(team):
    team.wait_phase(team.submit(workflow(pod("work"))))
    sync(team, manifest("v1", "Namespace", team.namespace), "replace")
    said = team.gangway("doctor", "-n", team.namespace).stdout
    assert "has lost the label gangway.dev/enabled" in said


def test_a_run_under_way_keeps_its_children_and_can_be_paused_and_its_resubmission_is_not_queued(team):
    child = workflow(steps("main", call("work", times=2)), pod("work", gang=True))
    main = steps("main", call("prepare"), call("start"))
    run = team.submit(workflow(main, pod("prepare", hold=True), starts_run(child, "child")), "parent")
    at_work_now = team.wait_pods(1, running)
    opt_out(team)
    again = merged(restored(team.get(run)), {"metadata": {"name": "again", "labels": None}})
    assert "gangway.dev/submitted" not in annotations(team.create(again, dry_run=True))
    for verb in ("pause", "resume"):
        assert team.gangway(verb, name(run)).returncode == 0
    team.finish(at_work_now)
    team.wait_phase(team.wait(lambda: team.find("workflows", "child"), "the child"))
    assert group_sizes(team) == [2]
