"""What a process has used, as the kernel counts it."""

import ctypes
import os
import re
import time
from pathlib import Path

from lab import LabError
from lab.sandbox import Process
from lab.waiting import wait_for


def cpu_seconds(process: Process) -> float:
    """User and system time of all its threads. /proc/PID/stat has only hundredths."""
    clock = ctypes.c_int()
    if not process.pid or ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)):
        raise LabError(f"{process.name} is not running")
    return time.clock_gettime(clock.value)


def peak_megabytes(process: Process) -> float:
    """The most resident memory that it has had."""
    return int(_field(f"/proc/{process.pid}/status", "VmHWM").split()[0]) * 1024 / 1e6


def settle(*processes: Process, window: float = 0.5, share: float = 0.02) -> None:
    """Returns after a window in which they used less than that share of a core."""

    def is_calm() -> bool:
        before = sum(map(cpu_seconds, processes))
        time.sleep(window)
        return sum(map(cpu_seconds, processes)) - before < window * share

    wait_for(is_calm, f"{', '.join(each.name for each in processes)} to come to rest")


def machine() -> str:
    return f"{len(os.sched_getaffinity(0))} cores of {_field('/proc/cpuinfo', 'model name') or os.uname().machine}"


def _field(file: str, key: str) -> str:
    found = re.search(rf"^{key}\s*:\s*(.*)$", Path(file).read_text(), re.MULTILINE)
    return found[1] if found else ""
