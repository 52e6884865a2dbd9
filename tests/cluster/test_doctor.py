"""The doctor on a real cluster. tests/cli/doctor/doctor_test.cpp has every finding."""

import json

import pytest

from lab import furnishings
from lab.chart import NAMESPACE
from lab.objects import manifest

KUEUE = "kueue.x-k8s.io/v1beta2"


def diagnose(team):
    result = team.gangway("doctor", "-n", team.namespace, "-o", "json")
    assert result.stdout, result.stderr
    findings = [each | check for check in json.loads(result.stdout)["checks"] for each in check["findings"]]
    assert result.returncode == any(each["severity"] == "error" for each in findings)
    return findings


def wait_for_codes(team, *codes):
    """What could not be found out is left aside."""

    def look():
        found = {each["code"]: each for each in diagnose(team) if each["severity"] != "note"}
        return [found] if found.keys() == set(codes) else None

    return team.wait(look, f"the doctor to find {codes or 'nothing'}")[0]


@pytest.fixture
def deploy(team):
    """The controllers run as plain processes here, so these only describe them, and have no replica."""
    made = []

    def make(image, container=None, **spec):
        selector = {"app": image.partition(":")[0]}
        pod = {"containers": [{"name": "main", "image": image, "command": ["true"], **(container or {})}], **spec}
        body = {"selector": {"matchLabels": selector}, "template": {"metadata": {"labels": selector}, "spec": pod}}
        made.append(team.apply(manifest("apps/v1", "Deployment", selector["app"], spec=body | {"replicas": 0})))

    yield make
    for each in made:
        team.delete(each)


def test_kueue_argo_and_queues(team, deploy):
    wait_for_codes(team)
    assert {each["check"] for each in diagnose(team)} == {"server", "kueue", "config", "argo"}

    def configure_kueue(**wait):
        config = {
            "kind": "Configuration",
            "integrations": {"frameworks": ["pod", "batch/job"]},
            "waitForPodsReady": wait,
        }
        team.apply(manifest("v1", "ConfigMap", "kueue", data={"config.yaml": json.dumps(config)}))

    configure_kueue(timeout="20s")
    deploy("kueue:v0.17.8", volumes=[{"name": "config", "configMap": {"name": "kueue"}}])
    argos = team.apply(manifest("v1", "ConfigMap", "workflow-controller-configmap"))
    deploy("workflow-controller:v4.0.5")
    team.queue("main", {"gangway.dev/runs": 1}, queueingStrategy="StrictFIFO")
    wait_for_codes(team, "controller-down", "pods-ready-timeout", "slots-in-strict-fifo")
    assert "fix: set it to 1m or more" in team.gangway("doctor", "-n", team.namespace).stdout

    configure_kueue(timeout="30m")
    deploy("workflow-controller:v4.0.5", {"env": [{"name": "TRANSIENT_ERROR_PATTERN", "value": "calling webhook"}]})
    team.queue("main", {"gangway.dev/runs": 1}, queueingStrategy="BestEffortFIFO")
    wait_for_codes(team, "controller-down")
    assert {each["check"] for each in diagnose(team)} == {"server", "controllers"}
    # Without a Deployment, the doctor looks for that name in every namespace.
    team.delete(argos)


def test_settings_of_kueue_and_argo_that_gangways_config_must_repeat(team, deploy):
    kueue = {
        "kind": "Configuration",
        "integrations": {"frameworks": ["pod", "batch/job"], "labelKeysToCopy": ["cost-centre"]},
        "resources": furnishings.FURNISHED["kueue"]["resources"],
    }
    team.apply(manifest("v1", "ConfigMap", "kueue", data={"config.yaml": json.dumps(kueue)}))
    deploy("kueue:v0.17.8", volumes=[{"name": "config", "configMap": {"name": "kueue"}}])
    team.apply(manifest("v1", "ConfigMap", "argo", data={"executor": "resources:\n  requests: {cpu: 50m}"}))
    patient = {"name": "TRANSIENT_ERROR_PATTERN", "value": "calling webhook"}
    deploy("workflow-controller:v4.0.5", {"args": ["--configmap", "argo"], "env": [patient]})

    found = wait_for_codes(team, "controller-down", "uncounted-resources", "executor-requests")
    assert f"[excluded.example.com/, {furnishings.RENAMED}]" in found["uncounted-resources"]["fix"]
    assert "executorRequests: {cpu: 50m}" in found["executor-requests"]["fix"]
    assert "labels-not-copied" in {each["code"] for each in diagnose(team)}


def test_slots_in_a_queue_that_is_made_for_pods(team):
    slots = {"gangway.dev/runs": 1}
    team.queue("main", slots | {"pods": 10})
    assert "gangway.dev/slot-queue" in wait_for_codes(team, "slots-count-as-pods")["slots-count-as-pods"]["fix"]

    furnishings.racks(team, "racks", 1, 1, {"cpu": 1})
    team.queue("main", flavors={"racks": slots})
    wait_for_codes(team, "slots-on-topology")

    def group(flavor, resource):
        offer = {"name": flavor, "resources": [{"name": resource, "nominalQuota": 1}]}
        return {"coveredResources": [resource], "flavors": [offer]}

    team.queue(resourceGroups=[group(team.scoped("racks"), "cpu"), group(team.cluster.flavor, "gangway.dev/runs")])
    wait_for_codes(team, "slots-beside-topology")

    provisioned = team.scoped("provisioned")
    config = {"provisioningClassName": "check-capacity.autoscaling.x-k8s.io"}
    config = team.create(manifest(KUEUE, "ProvisioningRequestConfig", provisioned, spec=config))
    parameters = {"apiGroup": "kueue.x-k8s.io", "kind": "ProvisioningRequestConfig", "name": provisioned}
    check = {"controllerName": "kueue.x-k8s.io/provisioning-request", "parameters": parameters}
    team.create(manifest(KUEUE, "AdmissionCheck", provisioned, spec=check))
    team.queue("main", slots, admissionChecksStrategy={"admissionChecks": [{"name": provisioned}]})
    assert "slots-provisioned" in {each["code"] for each in diagnose(team)}
    team.patch(config, {"spec": {"managedResources": [furnishings.GPU]}})
    assert "slots-provisioned" not in {each["code"] for each in diagnose(team)}


def test_a_resource_quota_and_the_limit_range_that_it_needs(team):
    furnishings.resource_quota(team, {"limits.cpu": "100"})
    refusals = [each["message"] for each in diagnose(team) if each["code"] == "quota-refuses-engine"]
    assert [each.rpartition(" for ")[2] for each in refusals] == ["Argo's executor", "Tekton's init containers"]

    furnishings.limit_range(team, {"default": {"cpu": 1}, "min": {"cpu": "500m"}})
    wait_for_codes(team, "quota-counts-waiting-pods")
    assert "dry run" not in {each["check"] for each in diagnose(team)}


def test_an_affinity_assistant_beside_several_pools(team):
    team.flavor("ci", nodeLabels={"pool": "ci"})
    team.flavor("rest")
    team.queue(flavors={"ci": {}, "rest": {}})
    assert "coschedule: disabled" in wait_for_codes(team, "assistant-flavor")["assistant-flavor"]["fix"]

    flags = team.api.get("configmaps", "feature-flags", "tekton-pipelines")
    team.patch(flags, {"data": {"coschedule": "disabled"}})
    try:
        wait_for_codes(team)
    finally:
        team.patch(flags, {"data": {"coschedule": flags["data"].get("coschedule")}})


def test_a_namespace_that_is_being_deleted_is_skipped(team, make_team):
    going = make_team()
    kept = going.create(manifest("v1", "ConfigMap", "kept", metadata={"finalizers": ["example.com/kept"]}))
    going.delete(going.get("namespaces", going.namespace))
    try:
        team.wait(lambda: not going.list("localqueues"), "its queues to be deleted")
        result = team.gangway("doctor", "-o", "json")
        assert json.loads(result.stdout)["checks"]
        assert f'namespace {going.namespace}"' not in result.stdout
    finally:
        going.patch(kept, {"metadata": {"finalizers": None}})


def test_a_queue_that_multikueue_serves(team):
    check = {"controllerName": "kueue.x-k8s.io/multikueue"}
    check = team.create(manifest(KUEUE, "AdmissionCheck", team.scoped("multi"), spec=check))
    team.queue(admissionChecksStrategy={"admissionChecks": [{"name": check["metadata"]["name"]}]})
    assert "multikueue" in {each["code"] for each in diagnose(team)}


def test_gangway_down_and_without_permissions(team):
    binding = team.api.get("rolebindings", "gangway", NAMESPACE)
    team.cluster.gangway.stop()
    team.patch(binding, {"subjects": []})
    try:
        found = wait_for_codes(team, "hook-unreachable", "no-leader", "permission-missing")
        denied = ", ".join(
            f"{verb} leases.coordination.k8s.io" for verb in ("create", "delete", "get", "list", "update")
        )
        assert found["permission-missing"]["message"] == f"it may not {denied}"
    finally:
        team.patch(binding, {"subjects": binding["subjects"]})
    team.cluster.gangway.start()
    wait_for_codes(team)


def test_kueue_that_does_not_see_the_namespace(team):
    configuration = team.api.get("mutatingwebhookconfigurations", "kueue-mutating-webhook-configuration")
    elsewhere = {
        "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": [team.namespace]}]
    }
    team.patch(
        configuration, {"webhooks": [hook | {"namespaceSelector": elsewhere} for hook in configuration["webhooks"]]}
    )
    try:
        wait_for_codes(team, "pod-integration-off")
    finally:
        team.patch(configuration, {"webhooks": configuration["webhooks"]})
