"""Everyone gets a turn: what keeps its place in a line, and between whom `fair` shares."""

import json

import pytest

from flows import call, gang, pod, started, steps, succeeds, workflow
from lab import furnishings
from lab.objects import QUEUE, annotations, manifest, merged, name, running, uid
from launchers import job_spec
from lines import LIMIT, ORDER, annotate, open_after_submitting, order_of_starts, run_of
from pipelines import GANG, HOLD, pipeline_run, task, wait_said


def sweep(count, cpu=1, spec=None, **values):
    return workflow(steps("main", call("work", times=count)), pod("work", cpu=cpu, **values), spec=spec)


def by(user, run):
    return merged(run, {"metadata": {"labels": {"workflows.argoproj.io/creator": user}}})


def test_where_nothing_waits_the_webhook_enqueues_a_step_and_otherwise_the_line_does(team):
    team.queue("main", {"cpu": 2})
    first = team.submit(
        workflow(steps("main", call("one", "work"), call("hold")), pod("work"), pod("hold", 2, hold=True))
    )
    team.wait(lambda: team.pods(first, lambda each: running(each) and "-hold-" in name(each)), "the second step")
    assert "gangway.dev/enqueued" not in annotations(started(team)[-1])
    waiting = team.submit(sweep(5))
    team.wait(lambda: "gangway.dev/line" in annotations(team.get(waiting)), "a position")
    assert len([each for each in team.pods(waiting) if "kueue.x-k8s.io/managed" in each["metadata"]["labels"]]) == 1


@pytest.mark.parametrize("order", ["step", "fair"])
@pytest.mark.parametrize(
    ("flow", "size"),
    [(sweep(1, cpu=2, hold=True), 1), (gang(2, hold=True), 2), (pipeline_run(task("work", GANG | HOLD, over=2)), 2)],
    ids=["step", "gang", "tekton"],
)
def test_what_was_preempted_is_next(team, order, flow, size):
    team.queue("main", {"cpu": 2}, preemption=True)
    annotate(team, {ORDER: order})
    early = team.submit(flow, "early")
    first = team.wait_pods(size, running)
    wait_said(team, team.submit(workflow(pod("work", cpu=3)), "clock"), "at most")
    wait_said(team, team.submit(flow, "late"), "cpu")
    urgent = team.submit(workflow(pod("urgent", cpu=2, hold=True), priority=team.priority("high", 100)))
    at_work = team.wait_pods(1, running, urgent)

    def stands_by():
        owners = {owner["uid"] for each in team.workloads() for owner in each["metadata"].get("ownerReferences", [])}
        return owners & ({uid(each) for each in team.pods(early)} - set(map(uid, first)))

    team.wait(stands_by, "the preempted run to be in Kueue's queue")
    team.finish(at_work)
    assert set(map(run_of, team.wait_pods(size, running))) == {"early"}


def test_under_fair_a_small_run_gets_a_turn_behind_more_runs_than_places(team):
    annotate(team, {ORDER: "fair"})
    runs = {title: sweep(4, seconds=1) for title in "abc"} | {"small": sweep(1)}
    succeeds(team, *open_after_submitting(team, {"cpu": 2}, runs))
    assert order_of_starts(team).split().index("small") <= 4


def test_under_fair_a_submitter_gains_nothing_by_many_runs(team):
    annotate(team, {ORDER: "fair"})
    runs = {f"many-{number}": by("many", sweep(1, seconds=1)) for number in range(4)} | {"one": by("one", sweep(1))}
    succeeds(team, *open_after_submitting(team, {"cpu": 1}, runs))
    assert order_of_starts(team).split().index("one") == 1


def test_argos_priority_orders_a_namespaces_runs(team):
    runs = {"low": sweep(2), "high": sweep(2, spec={"priority": 5})}
    succeeds(team, *open_after_submitting(team, {"cpu": 1}, runs))
    assert order_of_starts(team) == "high high low low"


def test_shortest_stops_believing_a_false_duration(team):
    annotate(team, {ORDER: "shortest"})
    runs = {"honest": sweep(1, expected_duration="6s"), "hopeful": sweep(5, seconds=4, expected_duration="1s")}
    succeeds(team, *open_after_submitting(team, {"cpu": 1}, runs))
    assert order_of_starts(team).split().index("honest") <= 3


def test_a_wide_single_step_does_not_starve(team):
    team.queue("main", {"cpu": 2})
    annotate(team, {ORDER: "fair", LIMIT: "2s"})
    stream = team.submit(sweep(6, hold=True), "stream")
    first, second = team.wait_pods(2, running)
    wide = team.submit(sweep(1, cpu=2), "wide")
    wait_said(team, wide, "cpu")
    # The step that stood by may still go first.
    team.finish(first)
    team.finish(second)
    team.wait(lambda: "wide" in order_of_starts(team) or team.pods(stream, running), "a start")
    team.finish(team.pods(stream, running) if "wide" not in order_of_starts(team) else [])
    team.wait_phase(wide)
    assert order_of_starts(team).split().index("wide") <= 3


def test_a_line_and_a_backlog_of_jobs_both_get_on(team):
    team.queue("main", {"cpu": 1})
    run = team.submit(sweep(4, seconds=1), "sweep")
    team.wait_pods(1, running, run)
    spec = merged(job_spec(1), {"template": {"metadata": {"annotations": {"lab/hold": None, "lab/seconds": "1"}}}})
    metadata = {"labels": {QUEUE: "main"}}
    jobs = [team.create(manifest("batch/v1", "Job", f"job-{n}", metadata=metadata, spec=spec)) for n in range(3)]
    succeeds(team, run, *jobs)


@pytest.mark.cluster(**furnishings.FURNISHED)
def test_fair_holds_where_kueue_renames_the_scarce_resource(team):
    team.node("cards", {"cpu": 100, furnishings.RENAMED: 100}, {})
    team.queue("main", {furnishings.CREDITS: 4})
    annotate(team, {ORDER: "fair"})
    flow = workflow(steps("main", call("work", times=6)), pod("work", requests={furnishings.RENAMED: 1}, hold=True))
    team.submit(flow, "first")
    at_work = team.wait_pods(2, running)
    wait_said(team, team.submit(flow, "second"), furnishings.CREDITS)
    team.wait_phase(team.submit(workflow(pod("asks-for-no-card"))))
    team.finish(at_work)
    assert "second" in map(run_of, team.wait_pods(2, running))


@pytest.mark.cluster(kueue={"admissionFairSharing": {"usageHalfLifeTime": "10m", "usageSamplingInterval": "1s"}})
def test_admission_fair_sharing_comes_before_priority(team):
    team.queue("shared", {"cpu": 1}, admissionScope={"admissionMode": "UsageBasedAdmissionFairSharing"})
    team.apply(manifest("kueue.x-k8s.io/v1beta2", "LocalQueue", "modest", spec={"clusterQueue": team.scoped("shared")}))
    terms = {"queue": "shared", "priority": team.priority("high", 100)}
    greedy = team.submit(workflow(steps("main", call("work", times=6)), pod("work", seconds=3), **terms), "greedy")
    team.wait_pods(1, running)
    succeeds(team, team.submit(workflow(pod("work"), queue="modest"), "modest"), greedy)
    assert order_of_starts(team).split().index("modest") <= 2


def test_a_gang_that_fits_on_no_node_holds_back_no_gang_that_asks_as_much_in_all(team):
    furnishings.racks(team, "racks", 4, 2, {"cpu": 1})
    team.queue("main", flavors={"racks": {"cpu": 8}})
    wait_said(team, team.submit(gang(2, cpu=2)), "gang work")
    team.wait_phase(team.submit(gang(4)))


@pytest.mark.cluster(**furnishings.FURNISHED)
def test_steps_that_wait_for_devices_hold_back_no_step_that_claims_none(team):
    furnishings.pool(team, "fitted")
    furnishings.devices(team, 2, "fitted")
    team.queue("main", {furnishings.DEVICE: 2})
    fields = {"podSpecPatch": json.dumps({"resourceClaims": furnishings.device_claims(team, 2)})}
    team.submit(workflow(pod("work", fields=fields, hold=True)))
    team.wait_pods(1, running)
    wait_said(team, team.submit(workflow(pod("work", fields=fields))), furnishings.DEVICE)
    team.wait_phase(team.submit(workflow(pod("work"))))
