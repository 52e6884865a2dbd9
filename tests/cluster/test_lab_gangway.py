"""How Gangway is run in the local cluster."""

import json

import pytest

from lab import ROOT, ApiError, LabError

GANG = ROOT / "examples/gang.yaml"


def test_it_holds_only_the_charts_permissions(cluster):
    [user] = json.loads((cluster.folder / "gangway.kubeconfig").read_text())["users"]
    own = cluster.api.as_user(user["user"]["token"])
    assert own.list("namespaces")
    with pytest.raises(
        ApiError, match=r'"system:serviceaccount:gangway-system:gangway" cannot list resource "secrets"'
    ):
        own.list("secrets", "gangway-system")


def test_a_sanitizers_report_is_noticed(cluster):
    with cluster["gangway-0"].log.open("a") as log:
        print("WARNING: ThreadSanitizer: planted by a test", file=log)
    with pytest.raises(LabError, match="planted by a test"):
        cluster.gangway.check_logs()


def test_runs_are_refused_only_while_it_is_down(team):
    team.cluster.gangway.kill()
    with pytest.raises(ApiError, match=r"failed calling webhook .runs\.gangway\.dev"):
        team.create(GANG, dry_run=True)
    team.cluster.gangway.start()
    team.create(GANG, dry_run=True)


@pytest.mark.cluster(replicas=2, controllers=["argo"], tls_dir=True)
def test_reviews_go_to_whichever_replica_is_ready(team):
    for replica in team.cluster.gangway.replicas:
        assert replica.stop() == 0
        team.create(GANG, dry_run=True)
        replica.start()
