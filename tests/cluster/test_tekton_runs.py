"""Tekton's runs admitted as a whole: slots, reservations and kept places."""

from lab.history import usage
from lab.objects import admitted, annotations, ended, labels, load, released, running
from lab.tools import ROOT
from pipelines import GANG, HOLD, pipeline_run, started, task, task_of, task_run, wait_said

RUNS = "gangway.dev/runs"
ADMIT = "gangway.dev/admit"


def test_twenty_runs_of_a_pipeline_with_five_slots_start_five_at_a_time(team):
    team.queue("batch", {RUNS: 5})
    pipeline, run = load(ROOT / "examples/tekton-slots.yaml")
    team.create(pipeline)
    team.wait(lambda: "status" in team.create(run, dry_run=True)["spec"], "Gangway to see the Pipeline")
    runs = [team.submit(run, annotations=HOLD) for _ in range(5)]
    first = team.wait_pods(5, running)
    runs += [team.submit(run) for _ in range(15)]
    team.finish(first)
    for each in runs:
        team.wait_phase(each)
    assert team.history.peak("pipelineruns", lambda each: started(each) and not ended(each)) == 5
    team.assert_clean()


def test_only_a_slot_lifts_our_hold_and_nothing_lifts_an_authors(team):
    team.queue("main", {RUNS: 0})
    manifest = pipeline_run(task("work"))
    pushed, cancelled = (team.submit(manifest, labels={ADMIT: "run"}) for _ in range(2))
    authors = team.submit(pipeline_run(task("work"), status="PipelineRunPending"), labels={ADMIT: "run"})
    lone = team.submit(task_run(), labels={ADMIT: "run"})
    assert lone["spec"]["status"] == "TaskRunPending"
    wait_said(team, pushed, RUNS)

    assert team.patch(pushed, {"spec": {"status": None}})["spec"]["status"] == "PipelineRunPending"
    team.patch(cancelled, {"spec": {"status": "Cancelled"}})
    assert team.wait_phase(cancelled, "Failed")["spec"]["status"] == "Cancelled"
    assert team.history.objects("pods") == []

    team.queue("main", {RUNS: 1})
    team.wait_phase(pushed)
    team.wait_phase(lone)
    team.assert_clean()
    assert not started(team.get(authors))
    team.patch(authors, {"spec": {"status": None}})
    team.wait_phase(authors)
    assert team.history.peak("workloads", lambda each: usage(each, RUNS)) == 1
    assert len([each for each in team.history.order("workloads", admitted) if usage(each, RUNS)]) == 3
    team.assert_clean()


def test_a_slot_on_a_task_is_named_by_a_parameter(team):
    team.queue("main", {"example.com/prod": 1, "example.com/test": 1})

    def deploy(env):
        settings = HOLD | {"gangway.dev/slots": "{example.com/$(params.env): 1}"}
        return team.submit(pipeline_run(task("deploy", settings), params=[{"name": "env", "value": env}]))

    first = deploy("prod")
    team.wait_pods(1, running)
    second, other = deploy("prod"), deploy("test")
    team.wait_pods(1, running, other)
    wait_said(team, second, "example.com/prod")
    for run in (first, second, other):
        team.finish(team.wait_pods(1, running, run))
        team.wait_phase(run)
    assert team.history.peak("pods", released) == 2
    team.assert_clean()


def test_reserved_runs_take_their_peak_and_their_tasks_do_not_queue(team):
    team.queue("main", {"cpu": 5})
    manifest = pipeline_run(
        task("first"),
        task("gang", GANG | {"lab/needs": "3"}, over=3, runAfter=["first"]),
        task("beside", runAfter=["first"]),
        last=[task("tidy")],
    )
    runs = [team.submit(manifest, labels={ADMIT: "reserve"}) for _ in range(2)]
    for run in runs:
        team.wait_phase(run)
    assert [usage(each) for each in team.history.order("workloads", admitted)] == [4, 4]
    order = [labels(pod)["tekton.dev/pipelineRun"] for pod in team.history.order("pods", released)]
    assert order == [order[0]] * 6 + [order[-1]] * 6
    team.assert_clean()


def test_keep_place_puts_a_later_task_ahead_of_younger_runs(team):
    team.queue("main", {"cpu": 1}, queueingStrategy="StrictFIFO")
    old = pipeline_run(task("first", HOLD), task("second", runAfter=["first"]))
    old = team.submit(old, labels={"gangway.dev/keep-place": "true"})
    [first] = team.wait_pods(1, running)
    # Kueue orders by whole seconds, and a run says why it waits only after several.
    blocker = team.submit(pipeline_run(task("blocker", HOLD)))
    wait_said(team, blocker, "waiting for 1 cpu")
    young = team.submit(pipeline_run(task("young")))
    wait_said(team, young, "waiting for 1 cpu")

    team.finish(first)
    [holder] = team.wait_pods(1, running, blocker)
    team.wait(lambda: ended(now := team.get(old)) or "step second" in str(annotations(now)), "the second task to queue")
    team.finish(holder)
    team.wait_phase(young)
    assert task_of(team.history.order("pods", released)[-1]) == "young"
    team.wait_phase(old)
    team.assert_clean()
