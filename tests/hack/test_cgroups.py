"""Where a node's cgroups go. Folders stand in for the kernel, so this is all that has run of the path for cgroup v2."""

import pytest

from lab import LabError
from lab.real import cgroups


def make_v2(root, delegated):
    (root / "cgroup.controllers").touch()
    for path, controllers in delegated.items():
        (root / path).mkdir(exist_ok=True)
        (root / path / "cgroup.subtree_control").write_text(controllers)


def test_in_v1_they_go_beneath_the_callers_own_in_each_hierarchy_that_is_mounted(tmp_path):
    for hierarchy in ("cpu,cpuacct", "systemd", "unified"):
        (tmp_path / hierarchy).mkdir()
    membership = "3:cpu,cpuacct:/a\n2:name=systemd:/\n1:rdma:/\n0::/b:c\n"
    assert cgroups.parents(membership, tmp_path) == [tmp_path / x for x in ("cpu,cpuacct/a", "systemd", "unified/b:c")]


def test_in_v2_it_goes_beneath_the_nearest_that_hands_controllers_down(tmp_path):
    make_v2(tmp_path, {".": "cpu memory pids", "user": "cpu io memory pids", "user/a": "pids", "user/a/shell": ""})
    assert cgroups.parents("0::/user/a/shell\n", tmp_path) == [tmp_path / "user"]


def test_in_v2_no_controller_is_switched_on_for_the_machine(tmp_path):
    make_v2(tmp_path, {".": ""})
    with pytest.raises(LabError, match="hands down"):
        cgroups.parents("0::/\n", tmp_path)
