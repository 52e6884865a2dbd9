import subprocess

import pytest

from lab import ROOT


@pytest.fixture(scope="session")
def registry():
    """Where the release is to be pushed: the loopback of a cluster's sandbox."""
    return "127.0.0.1:5000"


@pytest.fixture(scope="session")
def dist(tmp_path_factory, registry):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(["make", "-C", ROOT, "dist", f"DIST={folder}", f"REGISTRY={registry}"], check=True)
    return folder
