"""What a run has held, on the run and in `gangway usage`."""

import csv
import io
import json
import time

import pytest

from flows import call, pod, steps, succeeds, workflow
from lab.history import usage
from lab.objects import annotations, running, uid
from pipelines import GANG, pipeline_run, task

RECEIPT = "gangway.dev/usage"
POD_GC = {"podGC": {"strategy": "OnPodCompletion", "deleteDelayDuration": "0s"}}


class Ledger:
    """Adds up, as Workloads change, the CPU-seconds that Kueue has charged a team."""

    def __init__(self, team):
        self._namespace, self._held, self._last, self.cpu_seconds = team.namespace, {}, 0, 0
        team.cluster.watch("workloads").follow(self._note)

    def _note(self, change, workload):
        if workload["metadata"]["namespace"] == self._namespace:
            self.cpu_seconds += sum(self._held.values()) * (time.monotonic() - self._last)
            self._last = time.monotonic()
            self._held[uid(workload)] = 0 if change == "DELETED" else usage(workload)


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
    ledger = Ledger(team)
    made = team.submit(run)
    succeeds(team, made)
    receipt = receipt_of(team, made)
    assert receipt["held"]["cpu"] == pytest.approx(ledger.cpu_seconds, abs=2 * pods)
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
