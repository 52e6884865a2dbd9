"""Builds the program of a release: today's, or an earlier one from the repository's history."""

import os
import subprocess
from pathlib import Path

from .tools import ROOT, output_of


def build_static() -> Path:
    architecture = output_of("dpkg", "--print-architecture").strip()
    subprocess.run(["make", "-C", ROOT, f"static-{architecture}"], stdout=subprocess.DEVNULL, check=True)
    return ROOT / f"build-{architecture}/gangway"


def build_release(release: str, folder: Path) -> Path:
    """Unpacks the commit into `folder`, and returns its program."""
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", release])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for command in (["-S", ".", "-B", "build", "-G", "Ninja"], ["--build", "build", "--parallel", str(os.cpu_count())]):
        subprocess.run(["cmake", *command], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return folder / "build/gangway"
