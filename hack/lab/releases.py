"""Builds the program of a release: today's, or an earlier one from the repository's history."""

import fcntl
import os
import subprocess
from pathlib import Path

from .tools import ROOT, output_of


def build_static() -> Path:
    architecture = output_of("dpkg", "--print-architecture").strip()
    subprocess.run(["make", "-C", ROOT, f"static-{architecture}"], stdout=subprocess.DEVNULL, check=True)
    return ROOT / f"build-{architecture}/gangway"


def folder_of(release: str) -> Path:
    """It is kept, since a commit never changes and takes minutes to build."""
    return ROOT / f"build-{release}"


def build_release(release: str) -> Path:
    """Unpacks the commit into its folder, and returns its program."""
    folder = folder_of(release)
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "build/gangway").exists():
            archive = subprocess.check_output(["git", "-C", ROOT, "archive", release])
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
            for step in (["-B", "build", "-G", "Ninja"], ["--build", "build", "--parallel", str(os.cpu_count())]):
                subprocess.run(["cmake", *step], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return folder / "build/gangway"
