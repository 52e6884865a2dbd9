"""Makes the node's cgroups and namespaces, runs its first process there, and removes them again.

It has a session of its own, so Ctrl-C does not reach it. Its standard input is a pipe from its owner, which closes
however the owner ends.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from . import cgroups


def main(folder: Path) -> int:
    # Whatever ends a whole tree of processes, such as a CI runner, also ends the owner. That is the signal to go by.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: None)
    cgroups.remove_abandoned()
    own = cgroups.named_for(os.getpid())
    try:
        for cgroup in own:
            cgroups.make(cgroup)
        return _run_node(folder, own)
    finally:
        for cgroup in own:
            cgroups.remove(cgroup)
        shutil.rmtree(folder / "var/lib", ignore_errors=True)


def _run_node(folder: Path, own: list[Path]) -> int:
    # Each link of the chain dies with the one before it, and every process of a PID namespace with the first.
    chain = ["setpriv", "--pdeathsig=KILL", "unshare", "--kill-child", "--propagation=private"]
    chain += ["--mount", "--pid", "--mount-proc", "--uts", "--ipc"]
    command: list[str | Path] = [*chain, sys.executable, "-B", "-m", f"{__package__}.init", folder, *own]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as node:
        try:
            select.select([sys.stdin, os.pidfd_open(node.pid)], [], [])
            return node.poll() or 0
        finally:
            node.kill()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
