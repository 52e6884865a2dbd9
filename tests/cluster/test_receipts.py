"""What a run has held, on the run and in `gangway usage`."""

import csv
import io
import json
import random
import signal

import pytest

from flows import call, gang, pod, steps, succeeds, workflow
from lab.history import CpuMeter
from lab.objects import annotations, name, running, uid
from pipelines import GANG, pipeline_run, task

RECEIPT = "gangway.dev/usage"
POD_GC = {"podGC": {"strategy": "OnPodCompletion", "deleteDelayDuration": "0s"}}


def receipt_of(team, run):
    return json.loads(team.wait(lambda: annotations(team.get(run)).get(RECEIPT), "a receipt"))


def staged(**values):
    main = steps("main", call("work", times=2), call("last", "work"))
    return workflow(main, pod("work", seconds=5), spec=POD_GC, **values)


@pytest.mark.parametrize(
    ("run", "pods"),
    [(staged(), 3), (staged(admit="reserve"), 3), (pipeline_run(task("work", GANG | {"lab/seconds": "5"}, over=2)), 2)],
    ids=["steps that are deleted", "reservation", "tekton"],
)
def test_a_receipt_has_what_kueue_charged(cluster, team, run, pods):
    meter = CpuMeter(cluster, team.namespace)
    made = team.submit(run)
    succeeds(team, made)
    receipt = receipt_of(team, made)
    assert receipt["held"]["cpu"] == pytest.approx(meter.seconds, abs=2 * pods)
    assert receipt["held"]["cpu"] >= 4 * pods
    assert (receipt["queues"], receipt["lost"], receipt["requeues"], receipt["partial"]) == (["main"], {}, 0, False)
    team.delete(made)
    counted = cluster.gangway.metric("gangway_held_resource_seconds_total", namespace=team.namespace, resource="cpu")
    assert counted == pytest.approx(receipt["held"]["cpu"], abs=0.01)


def test_a_requeue_is_counted_and_what_it_held_is_lost(team):
    main = steps("main", call("work"), call("last"))
    run = team.submit(workflow(main, pod("work", hold=True, on_eviction="retry"), pod("last", seconds=3)))
    [first] = team.wait_pods(1, running)
    team.evict(first)
    team.finish(team.wait_pods(1, lambda each: running(each) and uid(each) != uid(first)))
    receipt = receipt_of(team, run)
    assert receipt["requeues"] == 1
    assert 0 < receipt["lost"]["cpu"] < receipt["held"]["cpu"]


def test_after_a_gap_a_receipt_is_partial_only_if_a_pod_is_missing(cluster, team):
    flow = workflow(steps("main", call("first"), call("last")), pod("first"), pod("last", hold=True))
    whole, cut = team.submit(flow), team.submit(flow | {"spec": flow["spec"] | POD_GC})
    last = team.wait_pods(2, lambda each: running(each) and "last" in each["metadata"]["name"])
    team.wait_pods(1, run=cut)
    cluster.gangway.restart()
    team.finish(last)
    assert (receipt_of(team, whole)["partial"], receipt_of(team, cut)["partial"]) == (False, True)


def test_usage_sums_the_receipts(team):
    runs = [team.submit(workflow(pod("work", cpu=2, seconds=1)), title) for title in ("1e5", "train")]
    held = [receipt_of(team, run)["held"]["cpu"] for run in runs]
    [row] = json.loads(team.gangway("usage", "--since", "7d", "--by", "queue", "-o", "json").stdout)["usage"]
    assert (row["namespace"], row["queue"], row["runs"]) == (team.namespace, "main", 2)
    assert row["held"]["cpu"] == pytest.approx(sum(held), abs=0.01)
    rows = list(csv.DictReader(io.StringIO(team.gangway("usage", "--by", "run", "-o", "csv").stdout)))
    assert [(each["run"], float(each["held cpu"])) for each in rows] == [("'1e5", held[0]), ("train", held[1])]
    assert "HOURS HELD" in team.gangway("usage").stdout
    assert "7x is not a duration" in team.gangway("usage", "--since", "7x").stderr


def usage_by(team, by):
    return json.loads(team.gangway("usage", "--by", by, "-o", "json").stdout)["usage"]


def test_usage_outlives_its_runs_and_a_restart(cluster, team):
    gone, kept = (team.submit(workflow(pod("work", cpu=2, seconds=2))) for _ in range(2))
    held = [receipt_of(team, run)["held"]["cpu"] for run in (gone, kept)]
    team.delete(gone)
    cluster.gangway.restart()
    for by in ("namespace", "queue", "origin", "user"):
        [row] = usage_by(team, by)
        assert (row["runs"], row["held"]["cpu"]) == (2, pytest.approx(sum(held), abs=0.02))
    by_run = {row["run"]: row["held"]["cpu"] for row in usage_by(team, "run")}
    assert by_run == pytest.approx({name(kept): held[1], "(runs that are gone)": held[0]}, abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "how"), [(1, signal.SIGTERM), (2, signal.SIGKILL)])
@pytest.mark.cluster(replicas=2)
def test_a_day_of_runs_is_counted_once_through_ttls_preemptions_and_changes_of_leader(cluster, team, seed, how):
    """A day in small: 24 runs of some tens of seconds, which are deleted as soon as they have ended."""
    chance, meter = random.Random(seed), CpuMeter(cluster, team.namespace)
    team.queue("main", {"cpu": 12}, preemption=True)
    high = team.priority("high", 100)

    def submit(**run):
        spec = {"ttlStrategy": {"secondsAfterCompletion": 1}} | chance.choice([{}, POD_GC])
        run |= chance.choice([{}, {}, {"admit": "reserve"}])
        values = {"gang": chance.random() < 0.5, "seconds": chance.randint(20, 50)}
        return team.submit(gang(chance.randint(2, 3), spec=spec, run=run, **values))

    def is_leader(replica):
        return cluster.gangway.metric("gangway_leader", replica)

    for quarter in range(4):
        runs = [submit() for _ in range(5)]
        team.wait(lambda runs=runs: any(team.pods(each, running) for each in runs), "a new run to start", timeout=200)
        urgent = submit(priority=high)
        team.wait(lambda run=urgent: team.pods(run, running), "the urgent run to start", timeout=200)
        if quarter < 3:
            [leader] = team.wait(lambda: [each for each in (0, 1) if is_leader(each)], "a leader")
            process = cluster[f"gangway-{leader}"]
            process.stop(how)
            process.start()
    team.wait(lambda: not team.list("workflows"), "every run to be deleted", timeout=400)
    team.assert_clean()
    cluster.gangway.restart()
    report = json.loads(team.gangway("usage", "-o", "json").stdout)
    [row] = report["usage"]
    print(f"usage has {row['held']['cpu']:.0f} CPU-seconds, and the watch saw {meter.seconds:.0f}")
    if how == signal.SIGTERM:
        assert row["held"]["cpu"] == pytest.approx(meter.seconds, rel=0.02)
        # A run that ends and is deleted within a hand-over has its hours, and is not counted as a run.
        assert 24 - 3 <= row["runs"] <= 24
        assert row["requeues"] > 0
    else:
        # Each kill takes up to a minute of the deleted runs with it, which is much of so short a day.
        assert row["runs"] <= 24
        assert 0 < row["held"]["cpu"] <= 1.02 * meter.seconds
        assert "partial" in report["caveats"][0]
