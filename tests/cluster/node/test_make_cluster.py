"""The cluster that `make cluster` starts, used by the commands that it prints."""

import itertools
import json
import os
import signal
import subprocess
import sys

import pytest

from lab import ROOT
from lab.tools import output_of

pytestmark = [pytest.mark.lab_node, pytest.mark.slow]


def test_the_doctor_finds_no_fault_and_ctrl_c_stops_it():
    env = os.environ | {"PYTHONPATH": str(ROOT / "hack")}
    # A shell's background job ignores SIGINT, and so do its children.
    command = ["env", "--default-signal=INT", sys.executable, "-m", "lab.up"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as up:
        try:
            greeting = itertools.takewhile(lambda line: "Ctrl-C" not in line, up.stdout)
            exports = "".join(line for line in greeting if line.lstrip().startswith("export"))
            assert "KUBECONFIG=" in exports
            checks = json.loads(output_of("sh", "-c", f"{exports}gangway doctor -o json"))["checks"]
        finally:
            up.send_signal(signal.SIGINT)
    findings = {each["code"]: each["severity"] for check in checks for each in check["findings"]}
    assert findings == {"transient-errors": "note"}
    assert up.returncode == 0
