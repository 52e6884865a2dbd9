"""The chart's life on a real kubelet: as installed, through an upgrade, and removed."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from flows import call, gang, pod, steps, succeeds, wait_reason, workflow
from lab import chart
from lab.manual import script, type_in
from lab.objects import annotations, at_work, dig, holds, labels, load, phase, running, uid
from lines import order_of_starts
from traffic import uninterrupted_creation

pytestmark = pytest.mark.real_kubelet


def test_two_replicas_run_from_the_image(cluster):
    replicas = cluster.gangway.pods()
    assert [holds(each, "Ready") for each in replicas] == [True, True]
    assert {each["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"] for each in replicas} == {True}


@pytest.mark.lab_node
def test_the_readmes_commands_run_a_gang_and_the_doctor_finds_no_fault(cluster):
    """The chart is installed already, and no ClusterQueue exists yet."""
    cluster.wait(lambda: not cluster.api.list("clusterqueues"), "the queues of earlier tests to be gone")
    made = [each for each in load(type_in(cluster, "gangway init")) if each["kind"] != "Namespace"]
    try:
        type_in(cluster, script("install.md", "Run a first gang"))
        cluster.wait(lambda: list(map(phase, cluster.api.list("workflows", "default"))) == ["Succeeded"], "the gang")
        assert [annotations(each)["gangway.dev/size"] for each in cluster.api.list("pods", "default")] == ["5"] * 5
        checks = json.loads(type_in(cluster, "gangway doctor -n default -o json"))["checks"]
        findings = {each["code"]: each["severity"] for check in checks for each in check["findings"]}
        assert findings == {"transient-errors": "note"}
    finally:
        type_in(cluster, "kubectl delete workflows --all; kubectl label namespace default gangway.dev/enabled-")
        for each in made:
            cluster.api.delete(each)


def test_an_upgrade_under_load_refuses_no_pod_and_disturbs_no_run(team, cluster):
    team.queue("main", {"cpu": 2})
    under_way = team.submit(gang(2, hold=True))
    members = team.wait_pods(2, running)
    waiting = team.submit(gang(2))
    wait_reason(team, waiting, "waiting for 2 cpu")
    before = set(map(uid, cluster.gangway.pods()))

    with uninterrupted_creation(team):
        cluster.gangway.upgrade({"podAnnotations": {"example.com/upgraded": "true"}})

    after = cluster.gangway.pods()
    assert not before & set(map(uid, after))
    assert [annotations(each)["example.com/upgraded"] for each in after] == ["true", "true"]
    assert set(map(uid, team.pods(where=running))) == set(map(uid, members))
    team.finish(members)
    succeeds(team, under_way, waiting)


def test_the_uninstall_steps_wait_for_runs_and_leave_nothing(team, cluster):
    deploy = workflow(steps("main", call("deploy")), pod("deploy", hold=True), concurrency_key="production")
    runs = [team.submit(deploy, f"commit-{each}") for each in range(3)]
    team.wait_pods(1, running)

    with ThreadPoolExecutor() as pool:
        uninstall = pool.submit(type_in, cluster, script("operating.md", "Uninstall"))
        team.wait(lambda: "gangway.dev/leaving" in labels(team.get("namespaces", team.namespace)), "the opt-out")
        for run in runs:
            team.finish(team.wait_pods(1, running, run))
        assert "runs to end" in uninstall.result()
    cluster.gangway.wait_until_gone()

    succeeds(team, *runs)
    assert order_of_starts(team) == "commit-0 commit-1 commit-2"
    assert team.history.peak("pods", at_work) == 1
    assert "gangway.dev/leaving" not in labels(team.get("namespaces", team.namespace))
    kinds = {f"{each['kind']}.{each['apiVersion'].rpartition('/')[0]}".rstrip(".") for each in chart.render()}
    left = [each for kind in kinds for each in team.api.list(kind, selector="app.kubernetes.io/name=gangway")]
    assert left == []
    assert [dig(each, "metadata", "name") for each in team.api.list("secrets", chart.NAMESPACE)] == []


@pytest.mark.lab_node
def test_one_replica_serves_from_the_hosts_network_on_other_ports(team, cluster):
    changes = {
        "replicas": 1,
        "hostNetwork": True,
        "webhooks": {"port": 10260},
        "metrics": {"port": 9402},
    }
    cluster.gangway.upgrade(changes)
    [replica] = cluster.gangway.pods()
    assert replica["status"]["podIP"] == replica["status"]["hostIP"]
    assert "gangway_leader" in cluster.sandbox.get(9402, "/metrics")
    succeeds(team, team.submit(gang(2)))
