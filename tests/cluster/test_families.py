"""Concurrency keys over a run with all that it has started, and over a run that is resumed or retried."""

import json

import pytest

from flows import call, dag, pod, settings, started, steps, template, wait_event, workflow
from lab.objects import annotations, name, released, running
from launchers import job_spec, starts_run
from lines import holders_of_keys, run_of, step_named, wait_no_lease
from pipelines import HOLD, pipeline_run, task, wait_said


def deploys(each):
    return "-deploy-" in name(each)


def most_deploys_at_once(team):
    return team.history.peak("pods", lambda each: released(each) and deploys(each))


def deployer(**values):
    return workflow(steps("main", call("deploy")), pod("deploy", hold=True, **values))


def wait_deploy(team, run_name):
    def is_it(each):
        return running(each) and deploys(each) and run_of(each) == run_name

    return team.wait(lambda: team.pods(where=is_it), f"{run_name} to deploy")[0]


def test_a_child_does_not_share_a_key_that_another_branch_of_its_maker_holds(team):
    main = dag("main", call("deploy"), call("build"), call("start", depends="build"))
    own, child = pod("deploy", hold=True, concurrency_key="staging"), deployer(concurrency_key="staging")
    maker = team.submit(workflow(main, own, pod("build", hold=True), starts_run(child, "child")), "maker")
    first = wait_deploy(team, "maker")
    team.finish(step_named(team, maker, "build"))
    wait_said(team, team.wait(lambda: team.find("workflows", "child"), "the child"), "held by run maker")
    team.finish(first)
    wait_deploy(team, "child")
    assert most_deploys_at_once(team) == 1


@pytest.mark.parametrize("waits", [True, False], ids=["its maker waits", "its maker has ended"])
def test_cancel_stops_the_holders_child_first(team, waits):
    def release(title):
        start = starts_run(deployer(), f"child-{title}", waits)
        return team.submit(workflow(start, concurrency_key="main", on_conflict="cancel"), title)

    old = release("old")
    wait_deploy(team, "child-old")
    team.wait_phase(old, "Running" if waits else "Succeeded")
    release("new")
    wait_deploy(team, "child-new")
    assert "run old, which started it" in wait_event(team, team.get("workflows", "child-old"), "Cancelled")
    assert most_deploys_at_once(team) == 1


def test_cancel_stops_the_holders_job(team):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "job-deploy-"}, "spec": job_spec(1)}
    resource = {"action": "create", "manifest": json.dumps(job), "successCondition": "status.succeeded > 0"}
    flow = workflow(template("start", {"resource": resource}), concurrency_key="main", on_conflict="cancel")
    team.submit(flow)
    [first] = team.wait_pods(1, lambda each: running(each) and deploys(each))
    team.submit(flow)
    team.wait_pods(1, lambda each: running(each) and deploys(each) and name(each) != name(first))
    assert most_deploys_at_once(team) == 1


def test_a_paused_family_gives_its_key_back_and_its_child_waits_for_it(team):
    family = team.submit(workflow(starts_run(deployer(), "child"), concurrency_key="main"), "family")
    wait_deploy(team, "child")
    team.submit(workflow(steps("main", call("deploy")), pod("deploy", hold=True), concurrency_key="main"), "other")
    assert team.gangway("pause", "--now", "family").returncode == 0
    other = wait_deploy(team, "other")
    assert team.gangway("resume", "family").returncode == 0
    wait_said(team, team.get("workflows", "child"), "held by run other")
    team.finish(other)
    team.finish(wait_deploy(team, "child"))
    team.wait_phase(family)
    assert most_deploys_at_once(team) == 1


@pytest.mark.parametrize("engine", ["argo", "tekton"])
@pytest.mark.parametrize("on_conflict", ["skip", "replace"])
def test_a_run_that_never_had_the_key_runs_no_teardown(team, engine, on_conflict):
    flows = {
        "argo": workflow(pod("work", hold=True), pod("teardown"), spec={"onExit": "teardown"}),
        "tekton": pipeline_run(task("work", HOLD), last=[task("teardown")]),
    }
    terms = settings(concurrency_key="preview", on_conflict=on_conflict)
    team.wait_pods(1, running, team.submit(flows[engine], "holder", annotations=terms))
    loser = team.submit(flows[engine], "loser", annotations=terms)
    if on_conflict == "replace":
        wait_said(team, loser, "held by run holder")
        team.submit(flows[engine], "newest", annotations=terms)
    team.wait_phase(loser, "Failed")
    assert set(map(run_of, started(team))) == {"holder"}


@pytest.mark.parametrize("of_run", [True, False], ids=["a run's key", "a step's key"])
def test_an_old_run_that_is_retried_after_the_lease_has_gone_does_not_deploy(cluster, team, of_run):
    terms = {"concurrency_key": "production", "on_conflict": "replace"}

    def release(build_exits):
        deploy = pod("deploy", **({} if of_run else terms))
        main = steps("main", call("build"), call("deploy"))
        return team.submit(workflow(main, pod("build", exit=build_exits), deploy, **(terms if of_run else {})))

    old = team.wait_phase(release("1,0"), "Failed")
    new = team.wait_phase(release("0"))
    wait_no_lease(team)
    cluster.gangway.restart()
    team.argo.retry(old)
    assert name(new) in wait_event(team, old, "Superseded")
    team.wait_phase(old, "Failed")
    assert [run_of(each) for each in started(team) if deploys(each)] == [name(new)]


def test_a_resumed_step_under_skip_waits_for_its_key(team):
    flow = deployer(concurrency_key="main", on_conflict="skip")
    paused = team.submit(flow, "paused")
    wait_deploy(team, "paused")
    team.wait(lambda: "held" in annotations(team.get(paused)).get("gangway.dev/ledger", ""), "the run to note its key")
    assert team.gangway("pause", "--now", "paused").returncode == 0
    team.wait(lambda: not holders_of_keys(team), "the key to be given back")
    team.submit(flow, "holder")
    wait_deploy(team, "holder")
    assert team.gangway("resume", "paused").returncode == 0
    wait_said(team, paused, "held by run holder")


def test_a_templates_key_covers_a_job_that_its_step_does_not_wait_for(team):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "job-deploy-"}, "spec": job_spec(1)}
    start = template("start", {"resource": {"action": "create", "manifest": json.dumps(job)}}, concurrency_key="main")
    flow = workflow(steps("main", call("start"), call("more")), start, pod("more", hold=True))
    step_named(team, team.submit(flow, "first"), "more")
    [first] = team.wait_pods(1, lambda each: running(each) and deploys(each))
    wait_said(team, team.submit(flow), "held by run first")
    team.finish(first)
    team.wait_pods(1, lambda each: running(each) and deploys(each))
    assert most_deploys_at_once(team) == 1


def test_a_child_still_shares_the_key_of_a_maker_that_has_been_deleted(team):
    main = steps("main", call("build"), call("deploy"))
    child = workflow(main, pod("build", hold=True), pod("deploy", hold=True, concurrency_key="main"))
    start = starts_run(child, "child", waits=False)
    start["metadata"]["annotations"] |= settings(concurrency_key="main")
    maker = team.wait_phase(team.submit(workflow(steps("main", call("start")), start)))
    child = team.patch(team.get("workflows", "child"), {"metadata": {"ownerReferences": None}})
    build = step_named(team, child, "build")
    team.delete(maker)
    team.wait(lambda: not team.find(maker), "the maker to be gone")
    team.finish(build)
    wait_deploy(team, "child")


def test_a_run_that_is_replaced_while_it_waits_for_its_mutex_has_not_succeeded(team):
    mutex = {"synchronization": {"mutexes": [{"name": "m"}]}}
    team.submit(workflow(pod("work", hold=True), spec=mutex))
    at_work = team.wait_pods(1, running)
    old = team.submit(workflow(pod("work"), spec=mutex, concurrency_key="main", on_conflict="replace"))
    wait_said(team, old, "lock")
    team.submit(workflow(pod("work"), concurrency_key="main", on_conflict="replace"))
    team.wait_phase(old, "Failed")
    later = team.submit(workflow(pod("work"), spec=mutex))
    team.finish(at_work)
    team.wait_phase(later)
