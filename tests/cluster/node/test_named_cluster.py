"""The tests in this folder also run on a cluster that is named by a kubeconfig. Here that is the lab's own node."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lab import ROOT, LabError, Options
from lab.objects import name
from lab.real.named import NamedCluster

pytestmark = pytest.mark.lab_node

KINDS = ("namespaces", "clusterqueues", "resourceflavors", "clusterroles", "mutatingwebhookconfigurations")


def test_a_cluster_that_has_gangway_already_is_refused_and_left_as_it_is(cluster):
    with pytest.raises(LabError, match="has Gangway or gangway-system already"):
        NamedCluster(cluster.expose(), Options()).__enter__()
    assert len(cluster.gangway.pods()) == 2


@pytest.mark.slow
@pytest.mark.disposable
@pytest.mark.cluster(replicas=0)
def test_they_pass_there_and_leave_nothing(cluster):
    def contents():
        return {kind: sorted(map(name, cluster.api.list(kind))) for kind in KINDS}

    before = contents()
    env = os.environ | {"LAB_KUBECONFIG": str(cluster.expose())}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-m",
        "not lab_node",
        Path(__file__).parent,
    ]
    result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-8000:]
    assert " passed" in result.stdout.splitlines()[-1]
    assert contents() == before
