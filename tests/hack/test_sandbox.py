"""The local cluster reaches nothing outside itself, and nothing outlives it."""

import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from lab import ROOT, LabError
from lab.sandbox import Process, Sandbox
from lab.waiting import wait_for

OWNER = """
import signal, sys
from pathlib import Path
from lab.sandbox import Sandbox
# Under nohup it would be ignored.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
folder = Path(sys.argv[1])
sandbox = Sandbox(folder)
print(sandbox.spawn(["sleep", "600"], {}, folder / "log").pid, flush=True)
signal.pause()
"""


@pytest.fixture
def sandbox(tmp_path):
    made = Sandbox(tmp_path)
    yield made
    made.close()


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_its_ports_are_its_own(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as outside, sandbox.new_socket() as inside:
        port = outside.getsockname()[1]
        assert not sandbox.listens(port)
        inside.bind(("127.0.0.1", port))
        inside.listen()
        assert sandbox.listens(port)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_its_processes_end_with_its_owner(tmp_path, how):
    with subprocess.Popen([sys.executable, "-c", OWNER, tmp_path], cwd=ROOT / "hack", stdout=subprocess.PIPE) as owner:
        pid = int(owner.stdout.readline())
        assert is_alive(pid)
        owner.send_signal(how)
    wait_for(lambda: not is_alive(pid), "the process to end")


def test_a_component_that_dies_is_reported_with_its_last_words(sandbox):
    process = Process(sandbox, "doomed", ["sh", "-c", "echo bad flag; exit 3"], ready=lambda: False)
    with pytest.raises(LabError, match=r"(?s)doomed exited with 3.*bad flag"):
        process.start()
