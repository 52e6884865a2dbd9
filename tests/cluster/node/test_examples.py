"""Every example runs as it is, with no permission but those that the examples grant."""

import re

import pytest

from flows import ROOT, started, succeeds, wait_event
from lab.objects import QUEUE, condition, load, merged, name, released, running
from lab.real import images
from lab.sdks import run_program

pytestmark = pytest.mark.real_kubelet

EXAMPLES = ROOT / "examples"
# How many pods each starts.
PODS = {
    "gang": 5,
    "job-batch": 3,
    "keep-place": 3,
    "reserve": 4,
    "slots": 2,
    "steps": 2,
    "tekton-matrix": 6,
    "tekton-slots": 1,
}
TRAINING = ("pytorch", "torchrun", "tekton-pytorch")


def run_example(team, example):
    team.create(EXAMPLES / "queues.yaml")
    run = team.submit(EXAMPLES / f"{example}.yaml")
    succeeds(team, run)
    return run


def test_no_example_is_left_out():
    assert {each.stem for each in EXAMPLES.glob("*.yaml")} == {
        *PODS,
        *TRAINING,
        "checkpoint",
        "ci-cancel",
        "ci-deploy",
        "ci-matrix",
        "job-tfjob",
        "queues",
        "teams",
        "executor",
    }


@pytest.mark.parametrize("example", PODS)
def test_example(team, example):
    has_gpu = any("nvidia.com/gpu" in node["status"]["allocatable"] for node in team.list("nodes"))
    if example == "steps" and not has_gpu:
        pytest.skip("no node of this cluster has nvidia.com/gpu")
    run_example(team, example)
    assert len(started(team)) == PODS[example]


def with_parameter(example, title, key, value):
    [run] = load(EXAMPLES / f"{example}.yaml")
    parameters = run["spec"].get("params") or run["spec"]["arguments"]["parameters"]
    next(each for each in parameters if each["name"] == key)["value"] = value
    return merged(run, {"metadata": {"name": title}})


def test_a_new_push_cancels_the_running_one_and_starts_after_its_finally(team):
    team.create(EXAMPLES / "queues.yaml")
    old = team.submit(with_parameter("ci-cancel", "old", "seconds", "600"))
    team.wait_pods(1, running)
    succeeds(team, team.submit(with_parameter("ci-cancel", "new", "seconds", "1")))
    assert condition(team.get(old), "Succeeded")["reason"] == "Cancelled"
    assert "run new is newer" in wait_event(team, old, "Cancelled")
    assert list(map(name, started(team))) == ["old-test-pod", "old-report-pod", "new-test-pod", "new-report-pod"]
    for state in team.history.states("pods"):
        assert len({name(each)[:3] for each in state if released(each)}) <= 1


def test_an_older_commit_does_not_deploy_over_a_newer(team):
    team.create(EXAMPLES / "queues.yaml")
    # The older run's build waits in a queue that is stopped, and so ends after the newer run has deployed.
    team.queue("slow", stopPolicy="Hold")
    old = team.submit(with_parameter("ci-deploy", "old", "build-seconds", "1"), labels={QUEUE: "slow"})
    team.wait_phase(team.submit(with_parameter("ci-deploy", "new", "build-seconds", "1")))
    team.queue("slow")
    team.wait_phase(old, "Failed")
    assert "run new is newer, and has already had" in wait_event(team, old, "Superseded")
    assert [name(each).rsplit("-", 1)[0] for each in started(team)] == ["new-build", "new-deploy", "old-build"]


def test_three_tasks_of_a_matrix_run_at_once(team):
    run_example(team, "ci-matrix")
    assert len(started(team)) == 5
    assert team.history.peak("pods", released) == 3


@pytest.mark.slow
@pytest.mark.lab_node
@pytest.mark.parametrize("example", [*TRAINING, "hera"])
def test_pytorch_workers_find_each_other_and_reduce(team, cluster, example):
    cluster.node.load(images.pytorch().archive())
    team.create(EXAMPLES / "queues.yaml")
    if example == "hera":
        size, run = 3, team.submit(run_program(cluster, team.namespace, EXAMPLES / "sdks/hera_gang.py"))
    else:
        size, run = 4, team.submit(EXAMPLES / f"{example}.yaml")
    team.wait_phase(run, timeout=300)
    team.assert_clean()
    logs = [cluster.kubectl("logs", "-n", team.namespace, name(each), "--all-containers") for each in team.pods(run)]
    results = sorted(re.findall(r"rank \d of \d: the sum is \d+", "\n".join(each.stdout for each in logs)))
    assert results == [f"rank {rank} of {size}: the sum is {sum(range(size + 1))}" for rank in range(size)]


@pytest.mark.slow
@pytest.mark.cluster(controllers=["argo", "training-operator"])
def test_a_step_creates_a_tfjob(team):
    run_example(team, "job-tfjob")
    assert len(started(team)) == 3
