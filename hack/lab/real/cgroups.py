"""The node's own cgroup in each hierarchy. Nothing is written to any cgroup that was there before.

The branches for a machine that has only cgroup v2 are untested.
"""

import errno
import os
from pathlib import Path

from ..tools import LabError
from ..waiting import wait_for

MOUNT = Path("/sys/fs/cgroup")
PREFIX = "gangway-node-"
_V2_CONTROLLERS = {"cpu", "memory", "pids"}
# With the default weight, the whole node would get the time of one process on a busy machine.
_TIMES_THE_DEFAULT_WEIGHT = 4


def is_v2(mount: Path = MOUNT) -> bool:
    return (mount / "cgroup.controllers").exists()


def parents(membership: str, mount: Path = MOUNT) -> list[Path]:
    """Where the node's cgroups go, for a process whose /proc/self/cgroup reads `membership`."""
    own = {controllers: path.lstrip("/") for _, controllers, path in (x.split(":", 2) for x in membership.splitlines())}
    if is_v2(mount):
        return [_delegating_ancestor(mount / own[""], mount)]
    folders = {mount / (controllers.removeprefix("name=") or "unified"): path for controllers, path in own.items()}
    return [folder / path for folder, path in folders.items() if folder.is_dir()]


def own_parents() -> list[Path]:
    return parents(Path("/proc/self/cgroup").read_text())


def named_for(pid: int) -> list[Path]:
    return [parent / f"{PREFIX}{pid}" for parent in own_parents()]


def make(cgroup: Path) -> None:
    cgroup.mkdir()
    for file, default in (("cpu.shares", 1024), ("cpu.weight", 100)):
        if (cgroup / file).exists():
            (cgroup / file).write_text(str(default * _TIMES_THE_DEFAULT_WEIGHT))
    # A new cpuset of v1 is empty, and takes no process.
    if not is_v2() and (cgroup / "cpuset.cpus").exists():
        for file in ("cpuset.cpus", "cpuset.mems"):
            (cgroup / file).write_text((cgroup.parent / file).read_text())


def remove(cgroup: Path) -> None:
    """Its processes have been killed, but the kernel may still be ending them."""
    wait_for(lambda: _try_to_remove(cgroup), f"the processes in {cgroup} to end")


def remove_abandoned() -> None:
    """Those whose warden was itself killed. Their processes ended with it."""
    for parent in own_parents():
        for cgroup in parent.glob(f"{PREFIX}*"):
            if not Path("/proc", cgroup.name.removeprefix(PREFIX)).exists():
                _try_to_remove(cgroup)


def _try_to_remove(cgroup: Path) -> bool:
    try:
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.ENOENT):
            raise
    return not cgroup.exists()


def _delegating_ancestor(own: Path, mount: Path) -> Path:
    """In v2 a cgroup that holds processes cannot hand controllers down, so the caller's own will not do as a rule."""
    for cgroup in (own, *own.parents):
        if not cgroup.is_relative_to(mount):
            break
        if set((cgroup / "cgroup.subtree_control").read_text().split()) >= _V2_CONTROLLERS:
            return cgroup
    raise LabError("no cgroup above this process hands down the cpu, memory and pids controllers")
