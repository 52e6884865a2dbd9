"""What the chart renders. tests/cluster/test_hook_matching.py tries its hooks on the API server."""

import re

import pytest
import yaml

from lab import ROOT, LabError
from lab.chart import render
from lab.objects import name
from lab.tools import output_of, program

CERT_MANAGER = {"certificates": {"source": "cert-manager"}}


def all_of(kind, rendered):
    return [each for each in rendered if each["kind"].endswith(kind)]


def one(kind, rendered):
    [found] = [each for each in rendered if each["kind"] == kind]
    return found


def hooks(rendered):
    return {hook["name"]: hook for each in all_of("WebhookConfiguration", rendered) for hook in each["webhooks"]}


def pod_spec(rendered):
    return one("Deployment", rendered)["spec"]["template"]["spec"]


def flags(rendered):
    return dict(each.split("=", 1) for each in pod_spec(rendered)["containers"][0]["args"][1:])


def rules(rendered):
    return [rule for each in all_of("Role", rendered) for rule in each["rules"]]


@pytest.fixture(scope="module")
def default():
    return render()


def test_helm_finds_no_fault():
    assert "0 chart(s) failed" in output_of(program("helm"), "lint", "--strict", ROOT / "charts/gangway")


def test_its_version_is_the_programs():
    chart = yaml.safe_load((ROOT / "charts/gangway/Chart.yaml").read_text())
    [version] = re.findall(r"^\s+VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    assert chart["version"] == chart["appVersion"] == version


def test_two_renders_are_identical_and_hold_no_certificate(default):
    assert render() == default
    assert not all_of("Secret", default)
    assert not any("caBundle" in hook["clientConfig"] for hook in hooks(default).values())


@pytest.mark.parametrize("release", ["gangway", "zebra", "9.lives", "123", "x" * 53])
def test_names_agree_and_sort_before_kueues_whatever_the_release(release):
    rendered = render(release=release, namespace="123")
    fullname = flags(rendered)["--name"]
    assert re.fullmatch(r"[a-z][-a-z0-9]{0,51}[a-z0-9]", fullname)
    assert name(one("MutatingWebhookConfiguration", rendered)) == f"0-{fullname}" < "kueue-mutating"
    assert name(one("ValidatingWebhookConfiguration", rendered)) == name(one("Service", rendered)) == fullname
    services = [hook["clientConfig"]["service"] for hook in hooks(rendered).values()]
    assert {(each["name"], each["namespace"]) for each in services} == {(fullname, "123")}
    named = {each for rule in rules(rendered) for each in rule.get("resourceNames", [])}
    assert named == {fullname, f"0-{fullname}", f"{fullname}-ca"}


def test_only_the_hooks_that_keep_a_promise_fail_closed(default):
    closed = {
        key.removesuffix(".gangway.dev") for key, hook in hooks(default).items() if hook["failurePolicy"] == "Fail"
    }
    while_leaving = {"ends.leaving", "maker.leaving"}
    assert closed == {"marked-pods", "runs", "timeouts", "jobs", "validate", "ends", "maker"} | while_leaving
    assert {hook["sideEffects"] for hook in hooks(default).values()} == {"None"}


def test_every_hook_is_for_opted_in_namespaces_other_than_its_own(default):
    def enabled(operator, value):
        return {"key": "gangway.dev/enabled", "operator": operator, "values": [value]}

    by_suffix = {
        "": [enabled("In", "true")],
        "observe": [enabled("In", "observe")],
        "leaving": [{"key": "gangway.dev/leaving", "operator": "Exists"}, enabled("NotIn", "true")],
    }
    not_its_own = {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["gangway-system"]}
    for key, hook in hooks(default).items():
        title, _, suffix = key.removesuffix(".gangway.dev").partition(".")
        # This one is called for a Namespace as it opts out.
        chosen = [] if title == "namespaces" else by_suffix[suffix]
        assert hook["namespaceSelector"]["matchExpressions"] == [*chosen, not_its_own]


def test_it_may_read_no_secret_but_its_own_and_create_no_pod(default):
    for rule in rules(default):
        assert "*" not in {*rule["apiGroups"], *rule["resources"], *rule["verbs"]}
        if "secrets" in rule["resources"] or "admissionregistration.k8s.io" in rule["apiGroups"]:
            assert rule.get("resourceNames") or rule["verbs"] == ["create"]
        assert not ("pods" in rule["resources"] and "create" in rule["verbs"])
    assert not any("secrets" in rule["resources"] for rule in rules(all_of("ClusterRole", default)))


def test_without_rendezvous_it_may_touch_no_service(default):
    def verbs(rendered):
        return {verb for rule in rules(rendered) if "services" in rule["resources"] for verb in rule["verbs"]}

    assert verbs(default) == {"get", "create", "delete"}
    assert not verbs(render({"config": {"rendezvous": False}}))


def test_the_config_reaches_the_file_unchanged_and_restarts_nothing(default):
    job = {"group": "example.com", "kind": "Sweep", "resource": "sweeps", "framework": "example.com/sweep"}
    config = {"rules": [{"match": {"template": "{{ a }}: #*\nb"}, "set": {"gangway.dev/skip": "true"}}], "jobs": [job]}
    rendered = render({"config": config})
    assert yaml.safe_load(one("ConfigMap", rendered)["data"]["config.yaml"]) == config
    assert one("Deployment", rendered) == one("Deployment", default)
    for key in ("jobs.gangway.dev", "jobs.observe.gangway.dev"):
        added = hooks(rendered)[key]["rules"][-1]
        assert (added["apiGroups"], added["resources"]) == (["example.com"], ["sweeps"])


def test_a_rollout_leaves_time_to_drain():
    rendered = render({"webhooks": {"drainSeconds": 40, "timeoutSeconds": 30}})
    assert flags(rendered)["--drain-delay"] == "40s"
    assert pod_spec(rendered)["terminationGracePeriodSeconds"] > 70
    assert one("Deployment", rendered)["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0


def test_the_ports_are_the_same_in_the_flags_and_on_the_container():
    rendered = render({"webhooks": {"port": 10250}, "metrics": {"port": 9402}})
    ports = {each["name"]: each["containerPort"] for each in pod_spec(rendered)["containers"][0]["ports"]}
    assert ports == {"webhooks": 10250, "metrics": 9402}
    assert (flags(rendered)["--listen"], flags(rendered)["--metrics-listen"]) == (":10250", ":9402")
    assert {each["targetPort"] for each in one("Service", rendered)["spec"]["ports"]} == ports.keys()


def test_on_the_hosts_network_a_rollout_needs_no_spare_node(default):
    rendered = render({"hostNetwork": True})
    assert (pod_spec(rendered)["hostNetwork"], pod_spec(rendered)["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")
    assert one("Deployment", rendered)["spec"]["strategy"]["rollingUpdate"] == {"maxUnavailable": 1, "maxSurge": 0}
    assert pod_spec(render({"hostNetwork": True, "dnsPolicy": "Default"}))["dnsPolicy"] == "Default"
    assert not {"hostNetwork", "dnsPolicy"} & pod_spec(default).keys()


def test_a_digest_an_environment_and_security_contexts_reach_the_pod():
    digest, env = f"sha256:{'a' * 64}", [{"name": "TZ", "value": "UTC"}]
    contexts = {"podSecurityContext": {"runAsUser": 7}, "securityContext": {"readOnlyRootFilesystem": False}}
    spec = pod_spec(render({"image": {"tag": "1", "digest": digest}, "extraEnv": env, **contexts}))
    [container] = spec["containers"]
    assert (container["image"], container["env"]) == (f"gangway:1@{digest}", env)
    assert spec["securityContext"] == {
        "runAsNonRoot": True,
        "runAsUser": 7,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": False,
    }


def test_an_upgrade_that_reuses_values_without_the_later_keys_gets_the_defaults(default):
    later = dict.fromkeys(("metrics", "hostNetwork", "dnsPolicy", "podSecurityContext", "securityContext", "extraEnv"))
    assert render({**later, "webhooks": {"port": None}, "image": {"digest": None}}) == default


def test_a_lone_replica_does_not_block_the_draining_of_its_node(default):
    assert all_of("PodDisruptionBudget", default)
    assert not all_of("PodDisruptionBudget", render({"replicas": 1}))


def test_every_selector_finds_the_pods_whatever_labels_are_added():
    on = {"enabled": True}
    rendered = render(
        {"podLabels": {"app.kubernetes.io/name": "x", "a": "b"}, "networkPolicy": on, "serviceMonitor": on}
    )
    labels = one("Deployment", rendered)["spec"]["template"]["metadata"]["labels"]
    service = one("Service", rendered)
    assert labels["a"] == "b"
    assert service["spec"]["selector"].items() <= labels.items()
    assert one("PodDisruptionBudget", rendered)["spec"]["selector"]["matchLabels"].items() <= labels.items()
    assert one("NetworkPolicy", rendered)["spec"]["podSelector"]["matchLabels"].items() <= labels.items()
    assert (
        one("ServiceMonitor", rendered)["spec"]["selector"]["matchLabels"].items()
        <= service["metadata"]["labels"].items()
    )


def test_cert_manager_issues_what_is_mounted_and_injected():
    rendered = render(CERT_MANAGER)
    [leaf] = [each for each in all_of("Certificate", rendered) if not each["spec"].get("isCA")]
    assert leaf["spec"]["dnsNames"] == ["gangway.gangway-system.svc"]
    assert leaf["spec"]["issuerRef"]["name"] in {
        name(each) for each in all_of("Issuer", rendered) if "ca" in each["spec"]
    }
    assert pod_spec(rendered)["volumes"][-1]["secret"]["secretName"] == leaf["spec"]["secretName"]
    assert flags(rendered)["--tls-dir"] == pod_spec(rendered)["containers"][0]["volumeMounts"][-1]["mountPath"]
    for each in all_of("WebhookConfiguration", rendered):
        assert each["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] == f"gangway-system/{name(leaf)}"
    assert not any("secrets" in rule["resources"] for rule in rules(rendered))


def test_cert_manager_can_use_an_issuer_that_exists():
    issuer = {"kind": "ClusterIssuer", "name": "internal"}
    rendered = render({"certificates": {"source": "cert-manager", "issuerRef": issuer}})
    assert one("Certificate", rendered)["spec"]["issuerRef"] == issuer
    assert not all_of("Issuer", rendered)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replica": 3}, "replica"),
        ({"replicas": 0}, "replicas"),
        ({"image": {"digest": "abc"}}, "digest"),
        ({"metrics": {"port": 8443}}, "must differ"),
        ({"webhooks": {"timeoutSeconds": 31}}, "timeoutSeconds"),
        ({"config": {"alow": []}}, "alow"),
        ({"config": {"jobs": [{"group": "g", "kind": "K", "framework": "f"}]}}, "resource"),
        ({"certificates": {"source": "secret", "secretName": "tls"}}, "caBundle"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, named):
    with pytest.raises(LabError, match=named):
        render(values)
