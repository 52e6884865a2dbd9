"""Tekton's runs when they are cancelled, time out or are evicted."""

from datetime import UTC, datetime, timedelta

import pytest

from lab.objects import QUEUE, admitted, annotations, dig, ended, gates, labels, name, phase, released, running, uid
from pipelines import GANG, HOLD, PRIORITY, outcome, pipeline_run, size, started, task, task_of, task_run, wait_said


def stop(team, run, how):
    team.patch(run, {"spec": {"status": how}})


def retries_used(team):
    return sum(len(dig(each, "status", "retriesStatus", default=[])) for each in team.list("taskruns"))


@pytest.mark.parametrize("state", [gates, running], ids=["waiting", "running"])
def test_no_ending_leaves_anything_behind(team, state):
    team.queue("work", {"cpu": 0 if state is gates else 100})
    work = {QUEUE: "work"} | HOLD
    manifest = pipeline_run(task("gang", work | GANG, over=2), task("single", work), last=[task("tidy")])
    runs = {how: team.submit(manifest) for how in ("Cancelled", "CancelledRunFinally", "deleted")}
    lone = team.submit(task_run(), annotations=work)
    team.wait_pods(10, state)

    team.delete(runs.pop("deleted"))
    stop(team, lone, "TaskRunCancelled")
    for how, run in runs.items():
        stop(team, run, how)

    for run in (*runs.values(), lone):
        team.wait_phase(run, "Failed")
    team.assert_clean()
    assert [task_of(pod) for pod in team.pods() if phase(pod) == "Succeeded"] == ["tidy"]


def test_a_task_run_that_outlives_its_run_fails_and_is_not_made_over_and_over(team):
    team.queue("main", {"cpu": 0})
    run = team.submit(pipeline_run(task("work")))
    team.wait_pods(1, gates)
    team.delete(run, propagationPolicy="Orphan")
    [orphan] = team.list("taskruns")
    assert "has ended" in outcome(team.wait_phase(orphan, "Failed"))["message"]
    assert len(team.history.objects("pods")) == 1
    team.assert_clean()


def test_a_graceful_stop_lets_the_tasks_that_were_made_finish(team):
    team.queue("main", {"cpu": 1})
    run = pipeline_run(task("gang", GANG, over=2), task("later", runAfter=["gang"]), last=[task("tidy")])
    run = team.submit(run)
    team.wait_pods(2, gates)
    stop(team, run, "StoppedRunFinally")
    team.queue("main", {"cpu": 2})
    team.wait_phase(run, "Failed")
    assert sorted((task_of(pod), phase(pod)) for pod in team.pods()) == [
        (each, "Succeeded") for each in ("gang", "gang", "tidy")
    ]
    team.assert_clean()


def test_a_graceful_stop_is_no_way_past_a_slot(team):
    team.queue("main", {"example.com/deploy": 0})
    run = team.submit(pipeline_run(task("deploy", {"gangway.dev/slots": "{example.com/deploy: 1}"})))
    wait_said(team, run, "example.com/deploy")
    stop(team, run, "StoppedRunFinally")
    # A new reason shows that the loop has planned the stopped run.
    team.queue("main", {"example.com/deploy": 1}, stopPolicy="Hold")
    wait_said(team, run, "queue main is stopped")
    assert "kueue.x-k8s.io/managed" not in labels(team.pods(run)[0])
    team.queue("main", {"example.com/deploy": 1})
    team.wait_phase(run, "Failed", "Succeeded")
    assert [phase(pod) for pod in team.pods()] == ["Succeeded"]
    team.assert_clean()


def test_an_authors_timeout_that_runs_out_in_the_queue_says_so(team):
    team.queue("main", {"cpu": 0})
    by_task = team.submit(pipeline_run(task("gang", GANG, over=2, timeout="1h")))
    whole = team.submit(pipeline_run(task("single"), timeouts={"pipeline": "1h"}))
    lone = team.submit(task_run(timeout="1h"))
    team.wait(lambda: len(team.pods(where=gates)) == len(list(filter(started, team.list("taskruns")))) == 4, "4 tasks")

    # Tekton deletes the pods on the second, and a loaded machine would make that a race.
    team.cluster["tekton"].kill()
    # Its webhook lets no timeout change once the run has started.
    long_ago = (datetime.now(UTC) - timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
    for each in (whole, lone, *team.list("taskruns", f"tekton.dev/pipelineRun={name(by_task)}")):
        team.patch(each, {"status": {"startTime": long_ago}}, "status")
    for run in (by_task, whole, lone):
        team.wait(lambda run=run: team.events(run, "TimedOutInQueue"), f"{name(run)} to say why")
    team.cluster["tekton"].start()
    for run in (by_task, whole, lone):
        team.wait_phase(run, "Failed")
    team.assert_clean()


def test_the_default_timeout_is_tektons_own_figure_on_gangways_clock(team):
    run = team.submit(pipeline_run(task("work", HOLD)))
    team.wait_pods(1, running)
    [part] = team.list("taskruns")
    assert (run["spec"]["timeouts"]["pipeline"], part["spec"]["timeout"]) == ("0s", "0s")
    assert [annotations(each)["gangway.dev/default-timeout"] for each in (run, part)] == ["3600s", "3600s"]
    team.finish(team.pods())
    team.wait_phase(run)


def test_the_default_timeout_does_not_run_in_the_queue_and_ends_a_task_that_hangs(team):
    team.cluster.gangway.configure({"tektonDefaultTimeout": "15s"})
    team.queue("shut", {"cpu": 0})
    waiting = [team.submit(each, labels={QUEUE: "shut"}) for each in (pipeline_run(task("work")), task_run())]
    team.wait_pods(2, gates)
    # These two begin later, so the time of the others would be up before theirs.
    lone = team.submit(task_run(), annotations=HOLD)
    whole = team.submit(pipeline_run(task("work", HOLD | {"lab/on-term": "0"}, retries=9), last=[task("tidy")]))
    assert "default timeout of 15s has run out" in outcome(team.wait_phase(lone, "Failed"))["message"]
    team.wait_phase(whole, "Failed")
    assert team.events(whole, "TimedOut")
    assert [task_of(pod) for pod in team.pods(whole) if phase(pod) == "Succeeded"] == ["tidy"]

    team.queue("shut")
    for run in waiting:
        team.wait_phase(run)
    team.assert_clean()


def test_a_task_with_a_missing_secret_gives_its_quota_back_and_keeps_its_pod(team):
    work = task("work")
    work["taskSpec"]["steps"][0]["envFrom"] = [{"secretRef": {"name": "absent"}}]
    team.wait_phase(team.submit(pipeline_run(work)), "Failed")
    team.assert_clean()
    assert [phase(each) for each in team.pods()] == ["Failed"]


def test_a_retry_gets_the_quota_of_an_attempt_whose_sidecar_runs_on(team):
    team.queue("main", {"cpu": 1})
    work = task("work", {"lab/exit": "1,0"}, retries=1)
    work["taskSpec"]["sidecars"] = [{"name": "helper", "image": "busybox", "command": ["sleep", "1d"]}]
    team.wait_phase(team.submit(pipeline_run(work)))
    team.assert_clean()


def preempt(team, count):
    """Returns the run that takes the quota, once its pods run."""
    urgent = pipeline_run(task("urgent", GANG | HOLD, over=count))
    urgent = team.submit(urgent, labels={PRIORITY: team.priority("high", 100)})
    team.wait_pods(count, running, urgent)
    return urgent


def test_a_preempted_task_fails_with_the_reason(team):
    team.queue("main", {"cpu": 3}, preemption=True)
    run = pipeline_run(task("gang", GANG | HOLD, over=2), task("single", HOLD))
    run = team.submit(run, annotations={"gangway.dev/on-eviction": "fail"})
    team.wait_pods(3, running)
    team.finish(team.pods(preempt(team, 3)))
    team.wait_phase(run, "Failed")
    messages = [outcome(each)["message"] for each in team.list("taskruns", f"tekton.dev/pipelineRun={name(run)}")]
    assert [each.startswith("Evicted by Kueue: Preempted") for each in messages] == [True] * 3, messages
    assert team.events(run, "Preempted")
    team.assert_clean()


def test_a_preempted_task_runs_again_without_using_its_retries(team):
    team.queue("main", {"cpu": 3}, preemption=True)
    run = pipeline_run(task("gang", GANG | HOLD, over=2, retries=1), task("single", HOLD))
    run = team.submit(run)
    first = team.wait_pods(3, running)
    urgent = preempt(team, 3)
    team.wait_pods(3, gates, run)
    team.finish(team.pods(urgent))

    second = team.wait_pods(3, running, run)
    assert list(map(name, second)) == list(map(name, first))
    assert not set(map(uid, second)) & set(map(uid, first))
    team.finish(second)
    team.wait_phase(run)
    assert retries_used(team) == 0
    team.assert_clean()


def test_a_task_past_its_max_exec_time_fails_and_is_not_queued_again(team):
    settings = HOLD | {"kueue.x-k8s.io/max-exec-time-seconds": "3"}
    run = team.wait_phase(team.submit(task_run(), annotations=settings), "Failed")
    assert outcome(run)["message"].startswith("Ran out of time")
    assert len(team.history.objects("pods")) == 1
    team.assert_clean()


def test_a_gang_that_does_not_start_in_time_queues_again(team):
    pool = {"pool": team.namespace}
    team.node("first", {"cpu": 2}, pool)
    settings = GANG | {"gangway.dev/start-timeout": "2s", "lab/needs": "3"}
    run = pipeline_run(task("gang", settings, over=3), taskRunTemplate={"podTemplate": {"nodeSelector": pool}})
    run = team.submit(run)
    team.wait(lambda: team.events(run, "NotStarted"), "the gang to be stopped")
    team.node("second", {"cpu": 1}, pool)
    team.wait_phase(run)
    sizes = [size(each) for each in team.history.order("workloads", admitted)]
    assert len(sizes) > 1
    assert set(sizes) == {3}
    assert retries_used(team) == 0
    team.assert_clean()


def test_pause_now_gives_the_quota_back_and_resume_runs_the_tasks_again(team):
    run = pipeline_run(task("done"), task("gang", GANG | HOLD, over=2, runAfter=["done"]))
    run = team.submit(run)
    team.wait_pods(2, lambda pod: running(pod) and task_of(pod) == "gang")
    assert team.gangway("pause", name(run), "--now").returncode == 0
    team.wait_pods(2, gates)
    team.wait(lambda: not team.workloads(admitted), "the quota to be given back")

    assert team.gangway("resume", name(run)).returncode == 0
    team.finish(team.wait_pods(2, released))
    team.wait_phase(run)
    assert [task_of(pod) for pod in team.history.order("pods", ended)] == ["done", "gang", "gang"]
    team.assert_clean()


def test_max_run_time_pauses_a_run_and_tektons_old_copy_of_the_ledger_does_not_undo_that(team):
    settings = HOLD | {"gangway.dev/max-run-time": "1s"}
    run = team.submit(task_run(), annotations=settings)
    wait_said(team, run, "max-run-time")
    team.wait_pods(1, gates)

    # Tekton writes back the annotations that it read at the start of a pass, with no field manager.
    ledger = "gangway.dev/ledger"
    [first, *_] = team.history.order("taskruns", lambda each: ledger in annotations(each))
    stale = {ledger: annotations(first)[ledger]}
    assert "pause" not in stale[ledger]
    assert "pause" in annotations(team.patch(run, {"metadata": {"annotations": stale}}))[ledger]

    stop(team, run, "TaskRunCancelled")
    team.wait_phase(run, "Failed")
    team.assert_clean()


def test_pause_lets_running_tasks_finish_and_holds_the_next(team):
    run = team.submit(pipeline_run(task("first", HOLD), task("second", runAfter=["first"])))
    [first] = team.wait_pods(1, running)
    assert team.gangway("pause", name(run)).returncode == 0
    wait_said(team, run, "paused")
    team.finish(first)
    team.wait_pods(1, gates)
    assert "paused" in team.gangway("status", name(run)).stdout
    assert len(team.history.objects("workloads")) == 1
    assert team.gangway("resume", name(run)).returncode == 0
    team.wait_phase(run)
    team.assert_clean()


def test_a_task_that_comes_up_in_an_outage_does_not_get_tektons_own_clock(team):
    run = team.submit(pipeline_run(task("one", HOLD), task("two", runAfter=["one"]), timeouts={"pipeline": "24h"}))
    first = team.wait_pods(1, running)
    team.cluster.gangway.stop()
    team.finish(first)
    team.wait(lambda: team.events(run, "TaskRunsCreationFailed"), "the TaskRun to be refused")
    team.cluster.gangway.start()
    team.wait_phase(run, "Succeeded")
    assert [each["spec"]["timeout"] for each in team.list("taskruns")] == ["0s", "0s"]
