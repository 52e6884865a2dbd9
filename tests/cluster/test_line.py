"""The order of runs in a ClusterQueue, and the limit on how long a gang starves."""

import json
import uuid
from datetime import UTC, datetime

import pytest

from disruptions import savers
from flows import call, gang, pod, started, steps, succeeds, workflow
from lab import furnishings
from lab.objects import QUEUE, admitted, annotations, ended, labels, name, running, uid, working
from lines import LIMIT, ORDER, RUNS, annotate, open_after_submitting, order_of_starts
from pipelines import GANG, HOLD, PRIORITY, pipeline_run, task, wait_said

TAKES = "gangway.dev/expected-duration"
HELD_BACK = "room is being kept for a gang"


def argo_sweep(count, settings):
    work = pod("work", hold="lab/hold" in settings)
    work["metadata"]["annotations"] |= settings
    return workflow(steps("main", call("work", times=count)), work)


def tekton_sweep(count, settings):
    return pipeline_run(task("work", settings, over=count))


@pytest.fixture(params=[argo_sweep, tekton_sweep], ids=["argo", "tekton"])
def sweep(request):
    return request.param


def place(team, run):
    """Its place in its one line, once that has been published."""

    def look():
        [status] = json.loads(team.gangway("status", name(run), "-o", "json").stdout)["runs"]
        return next((line for line in status["lines"] if line["position"]), None)

    team.wait(lambda: "gangway.dev/line" in annotations(team.get(run)), f"{name(run)} to have a position")
    return team.wait(look, "`gangway status` to show it")


@pytest.mark.parametrize(
    ("order", "expected"),
    [("oldest", "long long long short short"), ("shortest", "short short long long long")],
)
def test_runs_start_in_the_order_asked_for(team, sweep, order, expected):
    annotate(team, {ORDER: order})
    runs = {"long": sweep(3, {TAKES: "1m"}), "short": sweep(2, {TAKES: "1m"})}
    succeeds(team, *open_after_submitting(team, {"cpu": 1}, runs))
    assert order_of_starts(team) == expected


def test_under_fair_a_later_run_gets_its_half_and_no_quota_idles(team, sweep):
    team.queue("main", {"cpu": 4})
    annotate(team, {ORDER: "fair"})
    first = team.submit(sweep(12, HOLD), "first")
    holders = team.wait_pods(4, running)
    second = team.submit(sweep(12, HOLD), "second")
    place(team, second)
    for count, holder in enumerate(holders, 5):
        team.finish(holder)
        team.wait(lambda count=count: len(started(team)) == count, "the next step to start")
    team.wait_pods(4, running)
    assert len(team.pods(first, running)) == len(team.pods(second, running)) == 2


@pytest.mark.parametrize("admit", ["run", "reserve"])
def test_slots_and_reservations_follow_the_order(team, admit):
    annotate(team, {ORDER: "shortest"})
    runs = {
        title: workflow(pod("work", expected_duration=takes), admit=admit)
        for title, takes in [("a", "9m"), ("b", "1m"), ("c", "5m")]
    }
    made = open_after_submitting(team, {"cpu": 1, RUNS: 1}, runs)
    succeeds(team, *made)
    assert order_of_starts(team) == "b c a"
    assert not any("gangway.dev/line" in annotations(team.get(run)) for run in made)


@pytest.mark.parametrize(
    "wide",
    [gang(3), gang(3, run={"admit": "reserve"}), pipeline_run(task("work", GANG, over=3))],
    ids=["gang", "reservation", "tekton"],
)
def test_a_starved_gang_goes_next_and_short_steps_fill_the_gap(team, wide):
    team.queue("main", {"cpu": 3})
    annotate(team, {LIMIT: "2s"})
    # It is a run of its own, or the stream's steps would be expected to take as little as it does.
    team.submit(argo_sweep(1, HOLD), "early")
    [first] = team.wait_pods(1, running)
    stream = team.submit(argo_sweep(5, HOLD | {TAKES: "1h"}), "stream")
    others = team.wait_pods(2, running, stream)
    starved = team.submit(wide, "wide")
    # A position is published after three seconds of waiting, which is past the limit.
    assert place(team, starved)["position"] == 1

    team.finish(first)
    wait_said(team, stream, HELD_BACK)
    team.wait_phase(team.submit(argo_sweep(1, {TAKES: "10s"}), "brief"))
    team.finish(others)
    team.wait_phase(starved)
    team.finish(team.wait_pods(3, running))
    succeeds(team, stream)
    assert order_of_starts(team) == "early stream stream brief wide wide wide stream stream stream"


@pytest.mark.parametrize("others", [[], ["example.com/backup"]], ids=["alone", "behind another finalizer"])
def test_the_workload_of_a_pod_that_was_made_again_at_once_is_freed(team, others):
    """No test can make Kueue slower than the engine, so this plants what is left when it is."""
    team.queue("main", {"cpu": 1})
    annotate(team, {ORDER: "fair"})
    furnishings.refuse_seats(team)
    run = team.submit(argo_sweep(3, HOLD))
    team.wait_pods(1, running)
    [model] = team.wait(lambda: team.workloads(lambda each: not admitted(each)), "a step to stand by")
    [held] = team.wait_pods(1, lambda each: QUEUE not in labels(each))
    former = model["metadata"]["ownerReferences"][0] | {"name": name(held), "uid": str(uuid.uuid4())}
    metadata = {"name": "orphan", "ownerReferences": [former], "finalizers": others + model["metadata"]["finalizers"]}
    orphan = team.create({key: model[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": metadata})
    if others:
        team.wait(lambda: team.get(orphan)["metadata"]["finalizers"] == others, "only Kueue's finalizer to go")
        team.patch(orphan, {"metadata": {"finalizers": None}})
    team.wait(lambda: not team.find(orphan), "the Workload to go")
    team.delete(run)
    team.assert_clean()


@pytest.mark.parametrize("engine", ["argo", "tekton"])
def test_a_pod_that_is_made_again_gets_a_workload_though_the_garbage_collector_misses_the_old(cluster, team, engine):
    """The collector misses a pod that is replaced while its watch is down, as when the API server restarts."""
    team.queue("main", {"cpu": 1})
    blocker = team.submit(argo_sweep(1, HOLD))
    holding = team.wait_pods(1, running, blocker)
    run = team.submit(savers(engine, 1))
    team.wait(lambda: team.workloads(lambda each: "status" in each and not admitted(each)), "the step to stand by")
    [first] = team.pods(run)
    cluster["controller-manager"].stop()
    try:
        team.delete(first)
        team.wait_pods(1, lambda each: uid(each) != uid(first) and QUEUE in labels(each), run)
        team.finish(holding)
        [second] = team.wait_pods(1, working, run)
    finally:
        cluster["controller-manager"].start()
    assert name(second) == name(first)
    team.finish(second)
    succeeds(team, run, blocker)


def test_a_step_that_overruns_its_estimate_is_left_to_finish(team):
    team.queue("main", {"cpu": 2})
    annotate(team, {LIMIT: "1s"})
    slow = team.submit(argo_sweep(1, HOLD | {TAKES: "1s"}))
    holder = team.wait_pods(1, running)
    wide = team.submit(gang(2))
    place(team, wide)
    assert not ended(team.get(holder[0]))
    team.finish(holder)
    succeeds(team, slow, wide)
    assert len(started(team)) == 3


def test_status_gives_a_range_once_there_is_history(team, sweep):
    team.queue("main", {"cpu": 1})
    annotate(team, {ORDER: "oldest"})
    run = team.submit(sweep(3, HOLD))
    nothing_known = {"position": 1, "expectedStart": None, "startsAfter": None}
    assert place(team, run) == {"clusterQueue": team.scoped("main")} | nothing_known
    assert "position 1; no expected start" in team.gangway("status").stdout
    team.finish(team.wait_pods(1, running))
    start = team.wait(lambda: place(team, run)["expectedStart"], "a range")
    assert datetime.fromisoformat(start["earliest"]) < datetime.fromisoformat(start["latest"]) > datetime.now(UTC)


def test_a_higher_priority_still_preempts(team):
    team.queue("main", {"cpu": 2}, preemption=True)
    annotate(team, {ORDER: "oldest", LIMIT: "1h"})
    low = team.submit(argo_sweep(4, HOLD | {"gangway.dev/on-eviction": "retry"}))
    team.wait_pods(2, running)
    team.wait_phase(team.submit(gang(2), labels={PRIORITY: team.priority("high", 100)}))
    team.wait_pods(2, running, low)


def test_a_queue_with_a_line_still_borrows_and_takes_back(team):
    for queue in ("main", "other"):
        made = team.queue(queue, {"cpu": 2}, cohortName=team.scoped("cohort"))
        team.patch(made, {"spec": {"preemption": {"reclaimWithinCohort": "Any"}}})
        annotate(team, {ORDER: "fair"}, queue)
    borrower = team.submit(argo_sweep(6, HOLD))
    team.wait_pods(4, running, borrower)
    owner = team.submit(argo_sweep(3, HOLD), labels={QUEUE: "other"})
    team.wait_pods(2, running, owner)
    team.wait_pods(2, running, borrower)


def test_what_is_held_in_line_can_be_paused_moved_and_let_go(team):
    team.queue("main", {"cpu": 1})
    team.queue("other")
    annotate(team, {ORDER: "oldest"})
    team.submit(argo_sweep(2, HOLD))
    team.wait_pods(1, running)
    moved, freed = team.submit(argo_sweep(2, {}), "moved"), team.submit(argo_sweep(2, {}), "freed")
    place(team, freed)
    assert len(team.workloads()) == 2

    assert team.gangway("pause", "moved").returncode == 0
    team.wait(lambda: "gangway.dev/line" not in annotations(team.get(moved)), "the paused run to leave the line")
    assert team.gangway("resume", "moved").returncode == 0
    assert team.gangway("move", "moved", "--queue", "other").returncode == 0
    team.wait_phase(moved)

    team.queue("main")
    team.wait_phase(freed)
    team.wait(lambda: "gangway.dev/line" not in annotations(team.get(freed)), "the position to go")


def test_the_order_outlasts_a_restart(cluster, team):
    team.queue("main", {"cpu": 1})
    annotate(team, {ORDER: "shortest"})
    first = team.submit(argo_sweep(1, HOLD), "first")
    holder = team.wait_pods(1, running)
    runs = []
    for title, takes in [("next", "1s"), ("long", "9m"), ("short", "1m")]:
        runs.append(team.submit(argo_sweep(1, {TAKES: takes}), title))
        place(team, runs[-1])
    cluster.gangway.restart()
    team.finish(holder)
    succeeds(team, first, *runs)
    assert order_of_starts(team) == "first next short long"


def test_a_bad_value_is_reported_and_counts_as_not_set(cluster, team):
    team.queue("main", {"cpu": 1})
    queue = annotate(team, {ORDER: "fastest"})

    def said():
        return [each["message"] for each in cluster.api.list("events") if each["involvedObject"]["name"] == name(queue)]

    [message] = team.wait(said, "an Event on the ClusterQueue")
    assert "fastest" in message
    assert "counts as not set" in message
    assert message in team.gangway("doctor").stdout
    runs = {"first": argo_sweep(2, {}), "second": argo_sweep(2, {})}
    succeeds(team, *open_after_submitting(team, {"cpu": 1}, runs))
    assert order_of_starts(team) == "first first second second"
