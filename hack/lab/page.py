"""`gangway ui` in headless Chromium. Both run on this machine's loopback, outside the cluster's namespaces."""

import contextlib
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, expect, sync_playwright

from .tools import gangway_binary
from .waiting import PATIENCE


@dataclass(frozen=True)
class Served:
    url: str
    process: "subprocess.Popen[str]"


@contextlib.contextmanager
def served(kubeconfig: Path, *args: str) -> Iterator[Served]:
    command = [str(gangway_binary()), "ui", f"--kubeconfig={kubeconfig}", "--listen=127.0.0.1:0", *args]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = process.stdout.readline() if process.stdout else ""
            address = re.search(r"http://\S+", said)
            if not address:
                raise AssertionError(f"gangway ui gave no address: {said!r}")
            yield Served(address[0], process)
        finally:
            process.terminate()


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        # No name resolves, so the browser reaches nothing but the page.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])
