"""What the tests of every folder share."""

import os

import pytest

from lab.real.support import why_no_node

# So that the modules that tests share explain a failed assertion as tests do.
pytest.register_assert_rewrite("disruptions", "flows", "pipelines", "situations")


def pytest_runtest_setup(item):
    on_named_cluster = os.environ.get("LAB_KUBECONFIG") and not item.get_closest_marker("lab_node")
    needs_node = item.get_closest_marker("lab_node") or item.get_closest_marker("real_kubelet")
    if needs_node and not on_named_cluster and (reason := why_no_node()):
        if os.environ.get("LAB_REQUIRE_NODE"):
            pytest.fail(f"LAB_REQUIRE_NODE is set, and no real node can run: {reason}", pytrace=False)
        pytest.skip(f"no real node can run: {reason}")
