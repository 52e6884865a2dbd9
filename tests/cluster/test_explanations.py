"""The reason for a wait, in the engine's own message."""

import pytest

from flows import gang, pod, succeeds, workflow
from lab.objects import condition, dig, nodes, running
from pipelines import GANG, pipeline_run, task

ADMITTED = "gangway.dev/Admitted"
NEEDS = "needs 3 cpu; queue main has 1 free"


def argo_messages(team):
    return [node.get("message", "") for run in team.list("workflows") for node in nodes(run).values()]


def tekton_messages(team):
    return [condition(run, "Succeeded").get("message", "") for run in team.list("taskruns")]


@pytest.mark.parametrize("kubelet", ["stand-in", pytest.param("real", marks=pytest.mark.real_kubelet)])
def test_a_waiting_gang_says_why_on_one_pod_until_it_starts(team, kubelet):
    team.queue("main", {"cpu": 3})
    team.submit(workflow(pod("work", cpu=2, hold=True)))
    blocker = team.wait_pods(1, running)
    runs = [team.submit(gang(3, seconds=1)), team.submit(pipeline_run(task("work", GANG, over=3)))]
    for messages in (argo_messages, tekton_messages):
        said = team.wait(lambda messages=messages: [each for each in messages(team) if NEEDS in each], NEEDS)
        assert len(said) == 1
    team.finish(blocker)
    succeeds(team, *runs)
    team.wait(lambda: not any(condition(each, ADMITTED) for each in team.pods()), "the conditions to go")
    assert not any("needs" in each for each in (*argo_messages(team), *tekton_messages(team)))
    states = [each.object for each in team.history.changes("pods")]
    assert len({each["metadata"]["uid"] for each in states if condition(each, ADMITTED)}) == 2
    assert all(condition(each, "PodScheduled").get("reason") != "Unschedulable" for each in states)


def test_a_held_workflow_says_why_until_it_starts(team):
    team.queue("main", {"gangway.dev/runs": 1})
    first = team.submit(workflow(pod("work", hold=True), admit="run"))
    holder = team.wait_pods(1, running)
    second = team.submit(workflow(pod("work", hold=True), admit="run"))

    def message():
        return dig(team.get(second), "status", "message")

    assert team.wait(message, "a message") == "Gangway: slot for the run: waiting for 1 gangway.dev/runs in queue main"
    team.finish(holder)
    last = team.wait_pods(1, running, second)
    assert message() is None
    team.finish(last)
    succeeds(team, first, second)
