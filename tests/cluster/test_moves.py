"""What waits follows its run's queue and priority class."""

import pytest

from flows import gang, pod, succeeds, wait_reason, workflow
from lab import furnishings
from lab.objects import QUEUE, admitted, dig, labels, running, uid
from pipelines import GANG, PRIORITY, pipeline_run, task, wait_said

RUNS = "gangway.dev/runs"
MODES = {
    "step": lambda: workflow(pod("work")),
    "gang": lambda: gang(2),
    "kept place": lambda: gang(2, run={"keep_place": True}),
    "slot": lambda: workflow(pod("work"), admit="run"),
    "reservation": lambda: gang(2, run={"admit": "reserve"}),
    "tekton task": lambda: pipeline_run(task("work")),
    "tekton gang": lambda: pipeline_run(task("work", GANG, over=2)),
}


def relabel(team, obj, changes):
    return team.patch(obj, {"metadata": {"labels": changes}})


def in_line(team):
    return team.workloads(lambda each: each["spec"]["active"] and dig(each, "status", "conditions"))


@pytest.mark.parametrize("mode", MODES)
def test_what_waits_follows_the_runs_labels(team, mode):
    furnishings.pod_priority(team, "usual", 5, default=True)
    team.queue("main", {"cpu": 0, RUNS: 0})
    team.queue("other", {RUNS: 1})
    run = team.submit(MODES[mode](), labels={QUEUE: "main"})
    [first] = team.wait(lambda: in_line(team), "a Workload")

    relabel(team, run, {PRIORITY: team.priority("high", 100)})
    team.wait(lambda: team.get(first)["spec"]["priority"] == 100, "the same Workload to have the new priority")

    relabel(team, run, {QUEUE: "other"})
    succeeds(team, run)
    taken = {
        (each["spec"]["queueName"], each["spec"]["priority"]) for each in team.history.order("workloads", admitted)
    }
    assert taken == {("other", 100)}


def test_a_run_whose_queue_is_missing_starts_once_it_is_given_another(team):
    run = team.submit(workflow(pod("work")), labels={QUEUE: "missing"})
    wait_reason(team, run, "queue missing does not exist")
    relabel(team, run, {QUEUE: "main"})
    succeeds(team, run)


def test_a_run_returns_to_its_namespaces_settings(team):
    team.queue("other", {"cpu": 0})
    run = team.submit(gang(2), labels={QUEUE: "other", PRIORITY: team.priority("high", 100)})
    wait_said(team, run, "queue other")
    relabel(team, run, {QUEUE: None, PRIORITY: None})
    succeeds(team, run)
    [taken] = team.history.order("workloads", admitted)
    assert (taken["spec"]["queueName"], taken["spec"]["priority"]) == ("main", 0)


def test_a_waiting_pod_cannot_be_relabelled(team):
    team.queue("main", {"cpu": 0})
    team.queue("other")
    run = team.submit(gang(2))
    team.wait(lambda: in_line(team), "a Workload")
    for each in team.pods(run):
        assert labels(relabel(team, each, {QUEUE: "other", PRIORITY: "high"})) == labels(each)
    assert "label the run, or use `gangway move`" in team.api.warnings[-1]
    team.queue("main")
    succeeds(team, run)
    assert {labels(each)[QUEUE] for each in team.history.order("pods", running)} == {"main"}


def test_an_enforced_queue_stays_enforced(cluster, team):
    cluster.gangway.configure(
        {"rules": [{"match": {"namespace": team.namespace}, "set": {QUEUE: "main"}, "enforce": True}]}
    )
    team.queue("main", {"cpu": 0})
    team.queue("other")
    run = team.submit(workflow(pod("work")))
    team.wait(lambda: in_line(team), "a Workload")
    relabel(team, run, {QUEUE: "other"})
    [waiting] = team.pods(run)
    assert labels(relabel(team, waiting, {QUEUE: "other"}))[QUEUE] == "main"
    team.queue("main")
    succeeds(team, run)
    assert {labels(each)[QUEUE] for each in team.history.order("pods", running)} == {"main"}


def test_a_slot_that_is_held_stays_where_it_is(team):
    team.queue("main", {RUNS: 1})
    team.queue("other")
    run = team.submit(
        pipeline_run(task("a", {"lab/hold": "true"}), task("b", runAfter=["a"])), labels={"gangway.dev/admit": "run"}
    )
    first = team.wait_pods(1, running)
    relabel(team, run, {QUEUE: "other"})
    team.finish(first)
    succeeds(team, run)
    assert [each["spec"]["queueName"] for each in team.history.order("workloads", admitted)] == [
        "main",
        "main",
        "other",
    ]
    assert len({uid(each) for each in team.history.objects("workloads")}) == 3
