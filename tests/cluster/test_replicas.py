"""Replicas come and go, and so does the API server, without a lost call or a second leader."""

import pytest

from lab.chart import NAMESPACE
from traffic import refusal, uninterrupted_creation

pytestmark = pytest.mark.cluster(replicas=2)


def lease(cluster):
    return cluster.api.get("leases", "gangway", NAMESPACE)


def wait_for_leader(cluster):
    def look():
        leaders = [each for index, each in enumerate(cluster.gangway.replicas) if is_leader(index)]
        return leaders[0] if len(leaders) == 1 else None

    def is_leader(index):
        return cluster.gangway.metric("gangway_leader", index) == 1

    return cluster.wait(look, "exactly one replica to lead")


def test_the_other_replica_leads_when_the_leader_is_killed(cluster):
    first = wait_for_leader(cluster)
    before = lease(cluster)["spec"]
    first.kill()

    assert wait_for_leader(cluster) is not first
    after = lease(cluster)["spec"]
    assert after["holderIdentity"] != before["holderIdentity"]
    assert after["leaseTransitions"] == before["leaseTransitions"] + 1


def test_a_clean_stop_frees_the_lease(cluster):
    wait_for_leader(cluster)
    cluster.gangway.stop()
    assert not lease(cluster)["spec"].get("holderIdentity")


def test_no_step_is_refused_while_both_replicas_are_rolled(cluster, team):
    cluster.gangway.start()
    with uninterrupted_creation(team):
        for replica in cluster.gangway.replicas:
            assert replica.stop() == 0
            replica.start()


def test_steps_are_refused_while_no_replica_runs(cluster, team):
    cluster.gangway.kill()
    assert "Gangway is not answering" in refusal(team)


def test_watches_and_the_lease_outlive_the_api_server(cluster, team):
    wait_for_leader(cluster)
    cluster["apiserver"].kill()
    cluster.wait(
        lambda: not any(cluster.gangway.metric("gangway_leader", index) for index in range(2)),
        "the leader to stand down",
    )
    assert all(cluster.gangway.get("/healthz", index) is not None for index in range(2))
    cluster["apiserver"].start()

    wait_for_leader(cluster)
    hooks = cluster.api.get("validatingwebhookconfigurations", "gangway")
    cluster.api.patch(hooks, [{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}])
    team.wait(lambda: "caBundle" in team.get(hooks)["webhooks"][0]["clientConfig"], "a watch to notice the change")
    team.wait(lambda: not refusal(team), "a step to be accepted")
