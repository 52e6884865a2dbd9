"""What `gangway init` prints is applied, passes the doctor, and runs gangs."""

import json

import pytest

from lab import ROOT
from lab.objects import QUEUE, labels, load, manifest, name, phase
from lab.tools import gangway_binary

GPU = "nvidia.com/gpu"
POOL = {"cloud.google.com/gke-nodepool": "a100"}


def init(cluster, namespace):
    """Applies what it prints, and returns that and its notes."""
    result = cluster.run(gangway_binary(), "init", "-n", namespace)
    assert result.returncode == 0, result.stderr
    applied = cluster.kubectl("apply", "-f", "-", stdin=result.stdout)
    assert applied.returncode == 0, applied.stderr
    return load(result.stdout), result.stderr


def run_gang(cluster, namespace, **changes):
    [run] = load(ROOT / "examples/gang.yaml")
    run["spec"]["templates"][1] |= changes
    # A pod cannot be made before this exists.
    cluster.api.apply(manifest("v1", "ServiceAccount", "default"), namespace)
    made = cluster.api.create(run, namespace)
    cluster.wait(lambda: phase(cluster.api.get("workflows", name(made), namespace)) == "Succeeded", "the gang to end")
    return cluster.api.list("pods", namespace, f"workflows.argoproj.io/workflow={name(made)}")


@pytest.mark.disposable
@pytest.mark.cluster(controllers=["argo"])
def test_a_new_cluster_gets_queues_for_its_nodes_and_only_once(cluster):
    taint = {"key": GPU, "value": "present", "effect": "NoSchedule"}
    cluster.add_node("gpus", {"cpu": "7900m", "memory": "64Gi", GPU: 8}, POOL, [taint])
    cluster.run(gangway_binary(), "init", "-n", "first")
    assert (cluster.api.find("namespaces", "first"), cluster.api.list("clusterqueues")) == (None, [])

    _, notes = init(cluster, "first")
    assert f"1 node, with room for 7 cpu, 64Gi memory, 8 {GPU}. Only steps that tolerate {GPU} get it." in notes
    container = {"image": "lab", "command": ["true"], "resources": {"limits": {"cpu": 1, GPU: 1}}}
    members = run_gang(cluster, "first", container=container, tolerations=[taint])
    assert [(each["spec"]["nodeName"], each["spec"]["nodeSelector"]) for each in members] == [("gpus", POOL)] * 5
    assert "gpus" not in {each["spec"]["nodeName"] for each in run_gang(cluster, "first")}

    checks = json.loads(cluster.run(gangway_binary(), "doctor", "-n", "first", "-o", "json").stdout)["checks"]
    about_queues = ("dry run", "queues", "slots", "resource quotas")
    assert [each["findings"] for each in checks if each["check"] in about_queues] == [[]] * len(about_queues)

    again, notes = init(cluster, "first")
    assert [each["kind"] for each in again] == ["Namespace"]
    assert "has LocalQueues already: batch" in notes

    theirs = manifest("v1", "Namespace", "second", metadata={"labels": {"owner": "true"}})
    assert cluster.kubectl("apply", "-f", "-", stdin=json.dumps(theirs)).returncode == 0
    second, notes = init(cluster, "second")
    assert [each["kind"] for each in second] == ["Namespace", "LocalQueue", "Role", "RoleBinding"]
    assert "has ClusterQueues already: batch" in notes
    assert labels(cluster.api.get("namespaces", "second")).items() >= {"owner": "true", QUEUE: "batch"}.items()
    assert len(run_gang(cluster, "second")) == 5


def test_init_prints_nothing_to_apply_if_it_may_not_look(team):
    result = team.gangway("init", "--as=nobody")
    assert (result.returncode, result.stdout) == (1, "")
    assert "forbidden" in result.stderr
