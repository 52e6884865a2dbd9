"""The chart's life on a real kubelet: as installed, through an upgrade, and removed."""

import json

import pytest
import yaml

from flows import gang, gated, succeeds, wait_reason
from lab import chart, configs
from lab.manual import script, type_in
from lab.objects import annotations, dig, holds, running, uid
from traffic import uninterrupted_creation

pytestmark = pytest.mark.real_kubelet


def doctors_findings(team):
    result = team.gangway("doctor", "-n", team.namespace, "-o", "json")
    return {
        each["code"]: each["severity"] for check in json.loads(result.stdout)["checks"] for each in check["findings"]
    }


def test_two_replicas_run_from_the_image(cluster):
    replicas = cluster.gangway.pods()
    assert [holds(each, "Ready") for each in replicas] == [True, True]
    assert {each["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"] for each in replicas} == {True}


@pytest.mark.lab_node
def test_the_doctor_finds_nothing_but_the_setting_that_the_install_steps_give(team):
    assert doctors_findings(team) == {"recovery-timeout": "error"}
    config_map = team.api.get("configmaps", configs.KUEUE_CONFIG_MAP, "kueue-system")
    config = yaml.safe_load(config_map["data"][configs.KUEUE_CONFIG_FILE])
    config["featureGates"] = {"DisableWaitForPodsReady": True}
    team.patch(config_map, {"data": {configs.KUEUE_CONFIG_FILE: yaml.safe_dump(config)}})
    try:
        assert doctors_findings(team) == {}
    finally:
        team.patch(config_map, {"data": config_map["data"]})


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


def test_the_uninstall_steps_free_what_waits_and_leave_nothing(team, cluster):
    team.queue("main", stopPolicy="Hold")
    run = team.submit(gang(2))
    team.wait_pods(2, gated)

    type_in(cluster, script("operating.md", "Uninstall"))
    cluster.gangway.wait_until_gone()

    succeeds(team, run)
    kinds = {f"{each['kind']}.{each['apiVersion'].rpartition('/')[0]}".rstrip(".") for each in chart.render()}
    left = [each for kind in kinds for each in team.api.list(kind, selector="app.kubernetes.io/name=gangway")]
    assert left == []
    assert [dig(each, "metadata", "name") for each in team.api.list("secrets", chart.NAMESPACE)] == []


@pytest.mark.lab_node
def test_one_replica_serves_from_the_hosts_network_on_other_ports(team, cluster):
    changes = {
        "replicas": 1,
        "hostNetwork": True,
        "webhooks": {"port": 10260, "drainSeconds": 0},
        "metrics": {"port": 9402},
    }
    cluster.gangway.upgrade(changes)
    [replica] = cluster.gangway.pods()
    assert replica["status"]["podIP"] == replica["status"]["hostIP"]
    assert "gangway_leader" in cluster.sandbox.get(9402, "/metrics")
    succeeds(team, team.submit(gang(2)))
