"""The lab's node reaches nothing outside itself, changes nothing of the machine, and leaves nothing behind."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lab import ROOT
from lab.objects import dig, ended, manifest, name
from lab.real import cgroups
from lab.real.confinement import MACHINE_FILES
from lab.real.network import ADDRESS, BRIDGE
from lab.tools import output_of
from lab.waiting import PATIENCE, wait_for

pytestmark = pytest.mark.lab_node

# A node with one pod and no controllers. It says its warden's PID and its folder, and ends with its standard input.
OWNER = """
import signal, sys
from lab import Options
from lab.objects import manifest, running
from lab.real.local import NodeCluster
from lab.script import run_script

def main():
    with NodeCluster(Options(controllers=[], replicas=0), with_kueue=False) as cluster:
        spec = {"containers": [{"name": "main", "image": "busybox", "command": ["sleep", "1d"]}]}
        cluster.api.create(manifest("v1", "Pod", "sleeper", "default", spec=spec))
        cluster.wait(lambda: running(cluster.api.get("pods", "sleeper", "default")), "the pod to run")
        print(cluster.node.pid, cluster.folder, flush=True)
        sys.stdin.read()

# In a background job it would be ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
run_script(main)
"""
# These count or describe what goes on, and are no settings.
NOT_SETTINGS = (
    *("fs.aio-nr", "fs.dentry-", "fs.file-nr", "fs.inode-", "fs.quota.", "kernel.ns_last_pid", "kernel.pty.nr"),
    *("kernel.random.", "kernel.perf_event_max_sample_rate", "net.netfilter.nf_conntrack_count"),
)


def machine_settings():
    files = [Path(folder, each) for folder, _, names in os.walk("/proc/sys") for each in names]
    settings = {"hostname": os.uname().nodename, "interfaces": sorted(os.listdir("/sys/class/net"))}
    for file in files:
        key = ".".join(file.parts[3:])
        if file.stat().st_mode & 0o400 and not key.startswith(NOT_SETTINGS) and not key.endswith("stable_secret"):
            settings[key] = file.read_bytes() if key != "vm.stat_refresh" else None
    return settings


def processes_in(own_cgroups):
    """Containers' cgroups come and go as they are read."""
    found = set()
    for folder, _, _ in (level for each in own_cgroups for level in os.walk(each)):
        with contextlib.suppress(OSError):
            found.update(map(int, Path(folder, "cgroup.procs").read_text().split()))
    return found


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def programs_of(processes):
    """By PID. Some end as they are read."""
    found = {}
    for pid in processes:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found[pid] = Path(f"/proc/{pid}/comm").read_text().strip()
    return found


def output_of_pod(team, script):
    spec = {"containers": [{"name": "main", "image": "busybox", "command": ["sh", "-c", script]}]}
    pod = team.create(manifest("v1", "Pod", "look", spec=spec | {"restartPolicy": "Never"}))
    team.wait(lambda: ended(team.get(pod)), "the pod to end")
    return team.cluster.kubectl("logs", "-n", team.namespace, name(pod)).stdout


def test_neither_the_node_nor_a_pod_has_a_route_out(team, cluster):
    def destinations(routes):
        return sorted(line.split()[0] for line in routes.splitlines())

    inside = ["10.244.0.0/24", "10.96.0.0/16"]
    assert destinations(cluster.sandbox.output_of("ip", "route")) == inside
    assert destinations(output_of_pod(team, "ip route")) == inside
    links = cluster.sandbox.output_of("ip", "-brief", "link").splitlines()
    assert {each.split()[0] for each in links if not each.startswith("veth")} == {"lo", BRIDGE}


def test_dns_knows_the_cluster_and_nothing_else(team):
    answers = output_of_pod(
        team, "cat /etc/resolv.conf; nslookup kubernetes.default.svc.cluster.local; nslookup a.invalid"
    )
    assert [line for line in answers.splitlines() if line.startswith("nameserver")] == [f"nameserver {ADDRESS}"]
    assert "10.96.0.1" in answers
    assert "a.invalid: NXDOMAIN" in answers


def test_no_image_is_pulled_even_if_a_pod_asks(team, cluster):
    container = {"name": "main", "image": "missing", "imagePullPolicy": "Always", "command": ["true"]}
    pod = team.create(manifest("v1", "Pod", "wants-a-pull", spec={"containers": [container]}))

    def reasons():
        statuses = dig(team.get(pod), "status", "containerStatuses", default=[])
        return {dig(each, "state", "waiting", "reason") for each in statuses} - {"ContainerCreating"}

    assert team.wait(reasons, "the kubelet to give up") == {"ErrImageNeverPull"}
    log = (cluster.node.folder / "containerd.log").read_text()
    assert "RunPodSandbox" in log
    assert "PullImage" not in log


def test_the_machine_is_read_only_inside(cluster):
    processes = processes_in(cgroups.named_for(cluster.node.pid))
    [kubelet] = [pid for pid, program in programs_of(processes).items() if program == "kubelet"]

    def is_writable(path):
        return not subprocess.run(["nsenter", f"--target={kubelet}", "--all", "test", "-w", path]).returncode

    assert is_writable(cluster.node.folder)
    assert [path for path in (*MACHINE_FILES, ROOT, cluster.folder) if is_writable(path)] == []


@pytest.mark.parametrize("how", [None, signal.SIGINT, signal.SIGKILL], ids=["a normal end", "Ctrl-C", "a kill"])
def test_it_changes_no_setting_and_leaves_nothing(how):
    before = machine_settings()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER], cwd=ROOT / "hack", process_group=0, **pipes) as owner:
        warden, folder = owner.stdout.readline().split()
        own_cgroups = cgroups.named_for(int(warden))
        processes = {
            int(warden),
            *processes_in(own_cgroups),
            *map(int, output_of("pgrep", "-P", str(owner.pid)).split()),
        }
        assert "sleep" in programs_of(processes).values()
        assert all(each.exists() for each in own_cgroups)
        assert machine_settings() == before
        assert folder not in Path("/proc/self/mountinfo").read_text()
        if how:
            # As a terminal does, to the whole foreground group.
            os.killpg(owner.pid, how)
            owner.wait(PATIENCE)

    if how == signal.SIGKILL:
        wait_for(lambda: not any(map(is_alive, processes)), "the node's processes to end")
        assert not Path(folder, "node/var/lib").exists()
        output_of("rm", "-r", folder)
    assert not any(map(is_alive, processes))
    assert not any(each.exists() for each in (*own_cgroups, Path(folder)))
    assert folder not in Path("/proc/self/mountinfo").read_text()
    assert machine_settings() == before
