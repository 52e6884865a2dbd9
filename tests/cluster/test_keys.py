"""Concurrency keys, on whole runs and on templates, in both engines."""

import json
from itertools import groupby

import pytest

from flows import call, gang, pod, settings, started, steps, succeeds, wait_event, wait_reason, workflow
from lab import ApiError, chart
from lab.objects import annotations, gates, labels, merged, name, released, running
from pipelines import HOLD, STEP, pipeline_run, task, task_run, tekton, wait_said

STAMP = "gangway.dev/submitted"
ODD = 'refs/heads/feature/ü "~1/../\n' + "x" * 500


def terms(on_conflict="queue", key="main", limit=1):
    return settings(concurrency_key=key, on_conflict=on_conflict, concurrency_limit=limit)


def argo(of_run, of_step):
    work = pod("work", hold="lab/hold" in of_step)
    work["metadata"]["annotations"] |= of_step
    return merged(workflow(work, pod("bye"), spec={"onExit": "bye"}), {"metadata": {"annotations": of_run}})


def pipeline(of_run, of_step):
    return merged(pipeline_run(task("work", of_step), last=[task("bye")]), {"metadata": {"annotations": of_run}})


@pytest.fixture(params=["argo run", "argo step", "tekton run", "tekton step"])
def keyed(request):
    """Makes a run with the step `work` and the exit handler `bye`, from the key's terms and the step's behaviour."""
    make = argo if request.param.startswith("argo") else pipeline
    if request.param.endswith("run"):
        return lambda key, marks=None: make(key, marks or {})
    return lambda key, marks=None: make({}, key | (marks or {}))


def run_of(each):
    return labels(each).get("workflows.argoproj.io/workflow") or labels(each)["tekton.dev/pipelineRun"]


def is_work(each):
    return "bye" not in name(each)


def who_worked(team):
    return [run_of(each) for each in started(team) if is_work(each)]


def who_cleared_up(team):
    return sorted(run_of(each) for each in started(team) if not is_work(each))


def most_at_work(team):
    return team.history.peak("pods", lambda each: released(each) and is_work(each))


def leases(team):
    return team.api.list("leases", chart.NAMESPACE, f"gangway.dev/key-of={team.namespace}")


def leaves_nothing(team):
    team.assert_clean()
    team.wait(lambda: not leases(team), "the Leases to go")


def holder_and_waiter(team, keyed, marks=HOLD):
    holder = team.submit(keyed(terms(), marks), "holder")
    [at_work] = team.wait_pods(1, running)
    waiter = team.submit(keyed(terms()), "waiter")
    wait_said(team, waiter, "held by run holder")
    return holder, at_work, waiter


def test_runs_take_turns_in_order_and_say_so(team, keyed):
    first = team.submit(keyed(terms(key=ODD), HOLD), "a")
    at_work = team.wait_pods(1, running)
    others = [team.submit(keyed(terms(key=ODD)), title) for title in "zyx"]
    wait_reason(team, others[-1], "held by run a; place 3 in line")
    [status] = json.loads(team.gangway("status", "y", "-o", "json").stdout)["runs"]
    [wait] = status["waits"]
    assert wait["reason"] == "Key"
    assert wait["message"].endswith("held by run a; place 2 in line")
    team.finish(at_work)
    succeeds(team, first, *others)
    assert who_worked(team) == list("azyx")
    assert most_at_work(team) == 1
    leaves_nothing(team)


def test_runs_of_both_engines_within_one_second_keep_their_order(team):
    titles = [f"run-{number}" for number in range(8, 0, -1)]
    runs = [team.submit((argo, pipeline)[at % 2](terms(), {}), title) for at, title in enumerate(titles)]
    succeeds(team, *runs)
    assert who_worked(team) == titles


def test_cancel_stops_the_holder_and_starts_once_its_pod_is_gone(team, keyed):
    old = team.submit(keyed(terms("cancel"), HOLD | {"lab/grace": "3"}), "old")
    team.wait_pods(1, running)
    new = team.submit(keyed(terms("cancel")), "new")
    assert "run new is newer" in wait_event(team, old, "Cancelled")
    team.wait_phase(old, "Failed")
    succeeds(team, new)
    assert (who_worked(team), most_at_work(team), who_cleared_up(team)) == (["old", "new"], 1, ["new", "old"])
    leaves_nothing(team)


def test_replace_and_skip_end_only_runs_that_say_so(cluster, team, keyed):
    before = cluster.gangway.metric("gangway_key_conflicts_total", reason="Replaced")
    holder = team.submit(keyed(terms("replace"), HOLD), "holder")
    at_work = team.wait_pods(1, running)
    runs = {}
    for title, on_conflict in [("patient", "queue"), ("stale", "replace"), ("fresh", "replace")]:
        runs[title] = team.submit(keyed(terms(on_conflict)), title)
        wait_said(team, runs[title], "held by run holder")
    skipped = team.submit(keyed(terms("skip")), "skipped")
    assert "run fresh is newer" in wait_event(team, runs["stale"], "Replaced")
    assert "run holder has" in wait_event(team, skipped, "Skipped")
    for run in (runs["stale"], skipped):
        team.wait_phase(run, "Failed")
    team.finish(at_work)
    succeeds(team, holder, runs["patient"], runs["fresh"])
    assert who_worked(team) == ["holder", "patient", "fresh"]
    assert who_cleared_up(team) == ["fresh", "holder", "patient"]
    assert cluster.gangway.metric("gangway_key_conflicts_total", reason="Replaced") == before + 1
    leaves_nothing(team)


@pytest.mark.parametrize("end", ["fails", "is deleted", "is paused"])
def test_the_key_is_given_back_when_its_holder(team, keyed, end):
    holder, at_work, waiter = holder_and_waiter(
        team, keyed, HOLD | {"lab/grace": "2", "gangway.dev/on-eviction": "retry"}
    )
    if end == "fails":
        team.finish(at_work, 1)
    elif end == "is deleted":
        team.delete(holder)
    else:
        assert team.gangway("pause", "holder", "--now").returncode == 0
    team.wait_phase(waiter)
    if end == "is paused":
        assert team.gangway("resume", "holder").returncode == 0
        team.finish(team.wait_pods(1, running))
        team.wait_phase(holder)
    assert most_at_work(team) == 1
    leaves_nothing(team)


def test_a_requeued_step_keeps_its_key_through_a_restart(cluster, team, keyed):
    holder, at_work, waiter = holder_and_waiter(team, keyed, HOLD | {"gangway.dev/on-eviction": "retry"})
    cluster.gangway.restart()
    team.evict(at_work)
    team.wait(lambda: len(started(team)) == 2, "the step to start again")
    team.finish(team.wait_pods(1, running))
    succeeds(team, holder, waiter)
    assert who_worked(team) == ["holder", "holder", "waiter"]


def test_an_older_commit_that_is_slow_to_build_does_not_deploy(team):
    def release(build):
        deploy = task("deploy", terms("replace"), runAfter=["build"])
        return merged(
            pipeline_run(task("build", build), deploy), {"metadata": {"labels": {"gangway.dev/admit": "run"}}}
        )

    team.queue("main", {"gangway.dev/runs": 2})
    old = team.submit(release(HOLD), "old")
    building = team.wait_pods(1, running)
    team.wait_phase(team.submit(release({}), "new"))
    team.finish(building)
    team.wait_phase(old, "Failed")
    assert "run new" in wait_event(team, old, "Superseded")
    assert "old-deploy-pod" not in map(name, started(team))
    leaves_nothing(team)


def test_a_key_on_steps_covers_them_all_and_a_gang_holds_as_one(team):
    inner = steps("both", call("first"), call("work", times=2), concurrency_key="k", slots="{example.com/door: 1}")
    flow = workflow(steps("main", call("both")), inner, pod("first"), pod("work", gang=True))
    team.queue("main", {"example.com/door": 2})
    runs = [team.submit(flow, "a"), team.submit(flow, "b"), team.submit(gang(2, concurrency_key="k"), "c")]
    succeeds(team, *runs)
    assert sorted(who_worked(team)) == list("aaabbbcc")
    assert len(list(groupby(who_worked(team)))) == 3


def test_a_task_shares_its_key_between_a_pipeline_and_a_task_run(team):
    team.create(tekton("Task", {"steps": [STEP]}, name="deploy", annotations=terms() | HOLD))
    first = team.submit(task_run(taskSpec=None, taskRef={"name": "deploy"}), "alone")
    at_work = team.wait_pods(1, running)
    second = team.submit(pipeline_run({"name": "deploy", "taskRef": {"name": "deploy"}}))
    wait_said(team, second, "held by run alone")
    team.finish(at_work)
    team.finish(team.wait_pods(1, running))
    succeeds(team, first, second)


def test_keys_of_other_namespaces_and_levels_are_other_keys(make_team):
    ours, theirs = make_team(), make_team()
    ours.submit(argo(terms("cancel"), HOLD))
    ours.wait_pods(1, running)
    theirs.wait_phase(theirs.submit(argo(terms("cancel"), {})))
    ours.wait_phase(ours.submit(argo({}, terms("cancel"))))
    assert len(ours.pods(where=running)) == 1


def test_a_stamp_cannot_be_chosen_and_a_waiter_cannot_be_resumed_past_the_key(team):
    team.submit(argo(terms(), HOLD), "holder")
    team.wait_pods(1, running)
    forged = "2001-01-01T00:00:00.000000Z"
    waiter = team.submit(argo(terms(), {}), annotations={STAMP: forged})
    assert annotations(waiter)[STAMP] != forged
    assert (
        annotations(team.patch(waiter, {"metadata": {"annotations": {STAMP: forged}}}))[STAMP]
        == annotations(waiter)[STAMP]
    )
    assert team.patch(waiter, {"spec": {"suspend": None}})["spec"]["suspend"]
    assert "concurrency key" in team.api.warnings[-1]


def test_a_retried_run_takes_its_turn_again(team):
    flow = workflow(pod("work", hold=True), concurrency_key="main")
    failed = team.submit(flow, "failed")
    team.finish(team.wait_pods(1, running), 1)
    team.wait_phase(failed, "Failed")
    holder = team.submit(flow, "holder")
    at_work = team.wait_pods(1, running)
    team.argo.retry(team.get(failed))
    wait_said(team, failed, "held by run holder")
    team.finish(at_work)
    team.finish(team.wait_pods(1, running))
    succeeds(team, holder, failed)
    assert most_at_work(team) == 1


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (argo(terms(key="a-{{workflow.parameters.ref}}"), {}), "{{workflow.parameters.ref}} cannot be filled in"),
        (argo({}, terms(key="a-{{inputs.parameters.ref}}")), "{{inputs.parameters.ref}} cannot be filled in"),
        (pipeline(terms(key="a-$(params.ref)"), {}), "$(params.ref) cannot be filled in"),
        (pipeline({}, terms(key="a-$(params.ref)")), "$(params.ref) cannot be filled in"),
        (pipeline(terms(key="a-$(param.ref)"), {}), "$(param.ref) cannot be filled in"),
        (pipeline(terms(key="a-{{ revision }}"), {}), "{{ revision }} cannot be filled in"),
        (argo(terms("stop"), {}), "is not one of queue, replace, cancel, skip"),
        (argo(settings(admit="reserve"), terms()), "lies inside the reservation for the run"),
        (argo({}, terms() | settings(admit="run")), "lies around `admit: run`"),
        (
            workflow(steps("main", call("work"), concurrency_key="a"), pod("work", concurrency_key="b")),
            "lies inside that on",
        ),
    ],
)
def test_what_cannot_work_is_refused_at_submission(team, run, words):
    with pytest.raises(ApiError) as refusal:
        team.submit(run)
    assert words in str(refusal.value)


def test_a_key_can_come_from_an_earlier_step(team):
    def flow(**values):
        deploy = pod("deploy", inputs=["to"], concurrency_key="{{inputs.parameters.to}}", **values)
        main = steps("main", call("pick"), call("deploy", args={"to": "{{steps.pick.outputs.result}}"}))
        return workflow(main, pod("pick", result="staging"), deploy)

    team.submit(flow(hold=True), "holder")
    team.wait(lambda: len(started(team)) == 2, "the first deploy")
    wait_said(team, team.submit(flow()), 'key "staging", held by run holder')


def test_release_removes_every_trace(cluster, team):
    team.submit(argo(terms(), HOLD))
    team.wait_pods(1, running)
    waiter = team.submit(pipeline(terms(), {}))
    wait_said(team, waiter, "held by run")
    team.patch(team.get("namespaces", team.namespace), {"metadata": {"labels": {"gangway.dev/enabled": None}}})
    cluster.gangway.stop()
    assert team.gangway("release", "--force").returncode == 0
    team.wait_phase(waiter)
    assert leases(team) == []
    assert not team.pods(where=gates)
    for run in (*team.list("workflows"), *team.list("pipelineruns")):
        assert not {STAMP, "gangway.dev/held", "gangway.dev/newcomer"} & {*annotations(run), *labels(run)}


def test_plan_prints_the_keys(team):
    flow = argo(terms("cancel", "ci"), terms(key="deploy", limit=3))
    shown = team.gangway("plan", "-", stdin=json.dumps(merged(flow, {"metadata": {"name": "w"}}))).stdout
    assert 'Holds a concurrency key for the run: "ci", 1 at a time, on conflict cancel' in shown
    assert 'Holds a concurrency key for work: "deploy", 3 at a time, on conflict queue' in shown
