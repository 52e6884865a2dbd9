"""Whether this machine can run a real node. As a program it says why not, and fails."""

import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache

from ..sandbox import PATH
from ..tools import LabError
from . import cgroups

# Each runs in namespaces of its own, in an empty folder.
_TRIALS = {
    "make namespaces": "true",
    "make a bridge with a veth pair": "ip link add name br0 type bridge && ip link add name v0 type veth peer name v1",
    "mount an overlay in the temporary folder": (
        "mkdir low up work top && mount -n -t overlay -o lowerdir=low,upperdir=up,workdir=work overlay top"
    ),
}


@cache
def why_no_node() -> str:
    """Empty if one can run. It needs nothing that hack/setup installs for a node."""
    if os.geteuid():
        return "a real node needs root"
    if not shutil.which("micromamba"):
        return "the kubelet comes from conda-forge, and micromamba is not installed"
    for what, script in _TRIALS.items():
        with tempfile.TemporaryDirectory() as folder:
            command = ["unshare", "--net", "--mount", "--pid", "--fork", "--cgroup", "sh", "-c", script]
            result = subprocess.run(
                command, cwd=folder, env={"PATH": PATH}, capture_output=True, text=True, check=False
            )
        if result.returncode:
            return f"this machine cannot {what} ({' '.join(result.stderr.split())})"
    try:
        closed = [parent for parent in cgroups.own_parents() if not os.access(parent, os.W_OK)]
    except LabError as error:
        return str(error)
    return f"no cgroup can be made in {closed[0]}" if closed else ""


if __name__ == "__main__":
    sys.exit(why_no_node() or None)
