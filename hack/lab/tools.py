"""Finds what hack/setup installed and what make built."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_PARTS = {
    "helm": "helm",
    "training-operator": "kubeflow",
    "mpi-operator": "kubeflow",
    "nginx": "nginx",
    "prometheus": "prometheus",
    "promtool": "prometheus",
}


class LabError(Exception):
    """The cluster, or something that it needs, is not as it should be."""


def _installed(path: str, part: str) -> Path:
    link = ROOT / ".tools" / path
    if not link.exists():
        raise LabError(f"{link} is missing: run hack/setup {part}")
    return link.resolve()


def program(name: str, kubernetes: str | None = None) -> Path:
    if kubernetes:
        return _installed(f"kubernetes-{kubernetes}/{name}", f"kubernetes-{kubernetes}")
    return _installed(f"bin/{name}", _PARTS.get(name, "cluster"))


def source(name: str) -> Path:
    """The Go module that a controller was built from, with its manifests and examples."""
    return _installed(f"src/{name}", _PARTS.get(name, "cluster"))


def gangway_binary() -> Path:
    path = Path(os.environ.get("GANGWAY_BIN") or ROOT / "build/gangway").absolute()
    if not path.exists():
        raise LabError(f"{path} is missing: run make, or set GANGWAY_BIN")
    return path


def output_of(*command: str | Path, stdin: str = "") -> str:
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    if result.returncode:
        raise LabError(f"{Path(command[0]).name} exited with {result.returncode}: {result.stderr.strip()}")
    return result.stdout
