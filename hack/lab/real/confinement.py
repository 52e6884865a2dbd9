"""Keeps the node from changing the machine. It runs in the node's first process, in a private mount namespace."""

import ctypes
import os
import socket
from pathlib import Path

from ..control_plane import NODE
from ..tools import LabError, output_of
from . import cgroups
from .network import ADDRESS

# The node claims this many, so that the examples run as they are.
CPUS = 32
# The kubelet reads these, and sets those that differ for the whole machine.
_KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}
# One in each part of the machine that must be out of the node's reach.
MACHINE_FILES = ("/etc", "/dev", "/proc/sys/vm/swappiness", "/proc/sys/kernel/panic", "/sys/kernel/mm")
_CLONE_NEWCGROUP = 0x02000000


def confine(folder: Path, own_cgroups: list[Path]) -> None:
    """Raises unless all of it holds."""
    socket.sethostname(NODE)
    _confine_files(folder)
    _confine_cgroups(own_cgroups)
    _confine_sysctls()
    _invent_cpus()
    # Containers' mounts must reach containerd. All were made private first, so none reaches the machine.
    output_of("mount", "--make-rshared", "/")
    if writable := [path for path in MACHINE_FILES if os.access(path, os.W_OK)]:
        raise LabError(f"the node could write to {', '.join(writable)}")
    if output_of("ip", "route", "show", "default"):
        raise LabError("the node has a route out")


def _mount(*arguments: str | Path) -> None:
    output_of("mount", "--no-mtab", *arguments)


def _show_instead(path: str, text: str) -> None:
    stand_in = Path("/run/instead", path.lstrip("/"))
    stand_in.parent.mkdir(parents=True, exist_ok=True)
    stand_in.write_text(text)
    _mount("--bind", "--read-only", stand_in, path)


def _confine_files(folder: Path) -> None:
    """Only the node's own folder stays writable."""
    mounts = output_of("findmnt", "--noheadings", "--list", "--uniq", "--options=rw", "--output=TARGET").splitlines()
    _mount("--bind", folder, folder)
    for name in ("lib", "log"):
        (folder / "var" / name).mkdir(parents=True)
        _mount("--bind", folder / "var" / name, f"/var/{name}")
    for private in ("/run", "/dev/shm"):
        _mount("--types=tmpfs", "tmpfs", private)
    # Devices can still be opened, but none can be made or removed.
    _mount("--options=remount,bind,ro", "/dev")
    if Path("/etc/resolv.conf").exists():
        _show_instead("/etc/resolv.conf", f"nameserver {ADDRESS}\n")
    # The kubelet follows the machine's kernel log.
    _mount("--bind", "/dev/null", "/dev/kmsg")
    replaced = ("/proc", "/sys", "/dev", "/run", "/var/lib", "/var/log")
    for target in mounts:
        if not any(map(Path(target).is_relative_to, replaced)):
            _mount("--options=remount,bind,ro", target)


def _confine_cgroups(own: list[Path]) -> None:
    """Afterwards the node's own cgroups look like the roots, and the rest of /sys is read-only."""
    is_v2 = cgroups.is_v2()
    for cgroup in own:
        (cgroup / "cgroup.procs").write_text("0")
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWCGROUP):
        raise LabError(f"cannot make a cgroup namespace: {os.strerror(ctypes.get_errno())}")
    staged = Path("/run/cgroup")
    staged.mkdir()
    if is_v2:
        _mount("--bind", own[0], staged)
        _hand_controllers_down(staged)
    else:
        _mount("--types=tmpfs", "--options=mode=755", "tmpfs", staged)
        for cgroup in own:
            # A bind mount, since mounting a hierarchy anew could change its options for the machine.
            _mount("--bind", "--mkdir", cgroup, staged / cgroup.relative_to(cgroups.MOUNT).parts[0])
    output_of("umount", "--no-mtab", "--lazy", "/sys")
    _mount("--types=sysfs", "--read-only", "sysfs", "/sys")
    _mount("--move", staged, cgroups.MOUNT)


def _hand_controllers_down(root: Path) -> None:
    """A cgroup of v2 may do so only while it holds no process itself. Untested."""
    (root / "init").mkdir()
    (root / "init/cgroup.procs").write_text("0")
    controllers = (root / "cgroup.controllers").read_text().split()
    (root / "cgroup.subtree_control").write_text(" ".join(f"+{each}" for each in controllers))


def _confine_sysctls() -> None:
    """Those under net belong to the sandbox's network namespace, and stay writable."""
    _mount("--bind", "/proc/sys", "/proc/sys")
    _mount("--bind", "/proc/sys/net", "/proc/sys/net")
    _mount("--options=remount,bind,ro", "/proc/sys")
    for controls in filter(os.path.exists, ("/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs")):
        _mount("--bind", "--read-only", controls, controls)
    for name, value in _KUBELET_SYSCTLS.items():
        _show_instead(f"/proc/sys/{name}", f"{value}\n")


def _invent_cpus() -> None:
    """The kubelet counts the folders of the processors."""
    system = Path("/run/system")
    for cpu in range(CPUS):
        topology = system / f"cpu/cpu{cpu}/topology"
        topology.mkdir(parents=True)
        (topology / "core_id").write_text(f"{cpu}\n")
        (topology / "physical_package_id").write_text("0\n")
    (system / "cpu/online").write_text(f"0-{CPUS - 1}\n")
    _mount("--bind", system, "/sys/devices/system")
