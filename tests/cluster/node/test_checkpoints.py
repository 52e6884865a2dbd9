"""The checkpoint example is stopped in every way that a real node allows, and publishes only after its last epoch."""

import re

import pytest

from disruptions import preempt, wait_replaced, wait_seen_running
from flows import ROOT, log_of, started, succeeds
from lab.objects import QUEUE, load, manifest, name, nodes, uid

pytestmark = pytest.mark.lab_node

EPOCHS = 75
GPU = "nvidia.com/gpu"


def submit_example(team, exit_code):
    """Its workers hold all of the node's GPUs, and its first deadline comes long before its last epoch."""
    # The node's /run is its own.
    storage = {"capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteMany"]}
    storage["hostPath"] = {"path": f"/run/{team.namespace}"}
    team.create(manifest("v1", "PersistentVolume", team.scoped("checkpoints"), spec=storage))
    team.queue("main", {"cpu": 2, GPU: 8}, preemption=True)
    [run] = load((ROOT / "examples/checkpoint.yaml").read_text().replace("exit 143", f"exit {exit_code}"))
    run["spec"]["templates"][1]["container"]["resources"]["limits"] = {GPU: 4}
    run["spec"] |= {"arguments": {"parameters": [{"name": "epochs", "value": str(EPOCHS)}]}}
    run["spec"] |= {"activeDeadlineSeconds": 25}
    return team.submit(run, labels={QUEUE: "main"})


def retry(team, run):
    steps = [each for each in nodes(team.wait_phase(run, "Failed")).values() if each["type"] == "Pod"]
    assert [each["phase"] for each in steps] == ["Failed", "Failed"]
    team.patch(run, {"spec": {"activeDeadlineSeconds": None}})
    team.argo.retry(run)


def pause_and_resume(team, run, pods):
    assert team.gangway("pause", "--now", name(run)).returncode == 0
    team.wait(lambda: not set(map(uid, pods)) & set(map(uid, team.pods())), "the workers to be gone")
    assert team.gangway("resume", name(run)).returncode == 0


# The example exits with 143. A trap that exits with 0 is what puts Gangway to the test.
@pytest.mark.parametrize("exit_code", [0, pytest.param(143, marks=pytest.mark.slow)])
def test_every_epoch_is_trained_whoever_stops_the_workers(team, exit_code):
    run = submit_example(team, exit_code)
    ways = {
        "its deadline": lambda _: retry(team, run),
        "argo stop": lambda _: retry(team, team.argo.stop(run)),
        "argo terminate": lambda _: retry(team, team.argo.terminate(run)),
        "a preemption": lambda _: preempt(team, 2),
        "a drain": lambda pods: team.evict(pods[0]),
        "a deletion": lambda pods: team.delete(pods[0]),
        "the kubelet": lambda pods: team.evict_on_node(pods[0]),
        "a pause": lambda pods: pause_and_resume(team, run, pods),
    }
    workers, saved = [], -1
    for stop in [*ways.values(), lambda _: None]:
        workers = wait_replaced(team, run, 2, workers)
        team.wait(lambda pods=workers: all("\nepoch " in log_of(team, each) for each in pods), "some progress")
        began_at = min(int(re.search(r"working from epoch (\d+)", log_of(team, each))[1]) for each in workers)
        assert began_at > saved
        saved = began_at
        wait_seen_running(team, run, 2)
        stop(workers)
    succeeds(team, run)
    [publish] = [each for each in started(team) if "-publish-" in name(each)]
    assert f"published after epochs {EPOCHS} {EPOCHS}" in log_of(team, publish)
