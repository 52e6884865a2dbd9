"""The node's first process. It confines itself, runs the node's programs, and ends with any of them."""

import os
import subprocess
import sys
from pathlib import Path

from ..tools import LabError, program
from ..waiting import wait_for
from .confinement import confine
from .network import ADDRESS


def main(folder: Path, own_cgroups: list[Path]) -> None:
    if os.getpid() != 1:
        raise LabError("this runs only as the first process of a PID namespace")
    confine(folder, own_cgroups)
    os.chdir(folder)
    programs: dict[int, subprocess.Popen[bytes]] = {}

    def start(name: str, *flags: str) -> None:
        with (folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen([program(name), *flags], stdout=log, stderr=log)
        programs[process.pid] = process

    start("containerd", "--config=containerd.toml")
    wait_for((folder / "containerd.sock").exists, "containerd to listen")
    start("kubelet", "--config=kubelet.json", "--kubeconfig=../kubelet.kubeconfig", f"--node-ip={ADDRESS}")
    start("coredns", "-conf", "Corefile")
    start("kube-proxy", "--config=kube-proxy.json")
    # This also reaps the orphans that containers leave.
    while (pid := os.wait()[0]) not in programs:
        pass
    raise LabError(f"{programs[pid].args!r} has exited; its log is in {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(each) for each in sys.argv[2:]])
