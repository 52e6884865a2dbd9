"""The API server goes on trusting the webhook while its certificates are made, lost and replaced."""

import base64

import pytest

from lab.chart import NAMESPACE
from lab.objects import annotations, dig
from lab.tools import output_of
from traffic import refusal, served_certificate, uninterrupted_creation

CONFIGURATIONS = {"mutatingwebhookconfigurations": "0-gangway", "validatingwebhookconfigurations": "gangway"}

own_certificates = pytest.mark.cluster(replicas=3, args={"gangway": ["--ca-settle=8s"]})


def secret(cluster):
    return cluster.api.find("secrets", "gangway-ca", NAMESPACE)


def signing_ca(cluster):
    return base64.b64decode(dig(secret(cluster), "data", "ca.crt", default="")).decode()


def configurations(cluster):
    return [cluster.api.get(kind, name) for kind, name in CONFIGURATIONS.items()]


def bundles(cluster):
    hooks = [hook for each in configurations(cluster) for hook in each["webhooks"]]
    return {base64.b64decode(hook["clientConfig"].get("caBundle", "")).decode() for hook in hooks}


def erase_bundles(cluster):
    for each in configurations(cluster):
        paths = [f"/webhooks/{index}/clientConfig/caBundle" for index in range(len(each["webhooks"]))]
        cluster.api.patch(each, [{"op": "remove", "path": path} for path in paths])


@own_certificates
def test_replicas_that_start_together_agree_on_one_ca(cluster):
    old = signing_ca(cluster)
    cluster.gangway.kill()
    cluster.api.delete(secret(cluster))
    erase_bundles(cluster)
    cluster.gangway.start()

    ca = signing_ca(cluster)
    assert ca != old
    assert bundles(cluster) == {ca}
    assert len({served_certificate(cluster, roots=ca) for _ in range(12)}) == 3


@own_certificates
def test_an_erased_bundle_is_put_back(cluster, team):
    erase_bundles(cluster)
    team.wait(lambda: bundles(cluster) == {signing_ca(cluster)}, "the bundles to be put back")
    cluster.gangway.start()
    team.wait(lambda: not refusal(team), "a step to be accepted")


@own_certificates
@pytest.mark.parametrize("cause", ["annotation", "deletion"])
def test_no_step_is_refused_while_the_ca_changes(cluster, team, cause):
    old = signing_ca(cluster)
    with uninterrupted_creation(team):
        if cause == "annotation":
            cluster.api.patch(secret(cluster), {"metadata": {"annotations": {"gangway.dev/rotate-ca": "now"}}})
        else:
            cluster.api.delete(secret(cluster))
        team.wait(lambda: not any(old in each for each in bundles(cluster)), "the old CA to leave the bundles")

    ca = signing_ca(cluster)
    assert bundles(cluster) == {ca}
    assert len({served_certificate(cluster, roots=ca) for _ in range(12)}) == 3
    assert "gangway.dev/rotate-ca" not in annotations(secret(cluster))


@pytest.mark.cluster(tls_dir=True)
@pytest.mark.disposable
def test_a_mounted_certificate_is_reloaded_once_its_key_matches(cluster, team, tmp_path):
    folder, lab = cluster.gangway.tls_dir, cluster.plane.certs
    old, trusted = (folder / "tls.crt").read_text(), bundles(cluster)
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", tmp_path / "tls.key")
    issuer = ("-CA", lab / "tls.crt", "-CAkey", lab / "tls.key")
    subject = ("-subj", "/CN=renewed", "-addext", "subjectAltName=IP:127.0.0.1")
    renewed = output_of("openssl", "req", "-x509", *key, *issuer, *subject)

    with uninterrupted_creation(team):
        (folder / "tls.crt").write_text(renewed)
        team.wait(lambda: "the key is not the certificate's" in cluster["gangway-0"].tail(), "the mismatch to be seen")
        assert served_certificate(cluster) == old
        (folder / "tls.key").write_text((tmp_path / "tls.key").read_text())
        team.wait(lambda: served_certificate(cluster, roots=old) == renewed, "the renewed certificate to be served")

    assert bundles(cluster) == trusted
    assert secret(cluster) is None
