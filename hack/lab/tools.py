"""Finds what hack/setup installed and what make built."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_PARTS = {
    "helm": "helm",
    "jobset": "jobs",
    "training-operator": "jobs",
    "mpi-operator": "kubeflow",
    "nginx": "nginx",
    "docker-registry": "release-tests",
    "prometheus": "prometheus",
    "promtool": "prometheus",
    "pytorch": "pytorch",
    "argoexec": "argo-pods",
    **dict.fromkeys(("tekton-entrypoint", "tekton-nop", "tekton-workingdirinit"), "tekton-pods"),
    **dict.fromkeys(("containerd", "ctr", "runc", "nft", "bridge", "busybox", "kubelet", "coredns"), "node"),
    **dict.fromkeys(("kueue-0.17", "argo-3.7", "tekton-1.16", "tekton-1.16-webhook"), "older-versions"),
}
_OLDER = {"kueue": "kueue-0.17", "argo": "argo-3.7", "tekton": "tekton-1.16", "tekton-webhook": "tekton-1.16-webhook"}
_VERSIONS = {"": {}, "older": _OLDER}


class LabError(Exception):
    """The cluster, or something that it needs, is not as it should be."""


def set_up(*parts: str) -> None:
    """Installs what is missing of these parts of hack/setup, and shows its progress."""
    if subprocess.run([ROOT / "hack/setup", *parts], check=False).returncode:
        raise LabError(f"hack/setup {' '.join(parts)} failed")


def _installed(folder: str, name: str, part: str = "") -> Path:
    chosen = os.environ.get("LAB_VERSIONS", "")
    if chosen not in _VERSIONS:
        raise LabError(f"LAB_VERSIONS is {chosen!r}; it must be 'older' or empty")
    name = _VERSIONS[chosen].get(name, name)
    link = ROOT / ".tools" / folder / name
    if not link.exists():
        raise LabError(f"{link} is missing: run hack/setup {part or _PARTS.get(name, 'cluster')}")
    return link.resolve()


def program(name: str, kubernetes: str | None = None) -> Path:
    if kubernetes:
        return _installed(f"kubernetes-{kubernetes}", name, f"kubernetes-{kubernetes}")
    return _installed("bin", name)


def source(name: str) -> Path:
    """The Go module that a controller was built from, with its manifests and examples."""
    return _installed("src", name)


def sdk_python(part: str) -> Path:
    """The interpreter of that part of hack/setup. It finds its SDKs by its own path, so that link is not followed."""
    return _installed("", part, part) / "bin/python"


def release_of(name: str) -> str:
    """A controller's version, such as v0.19.2."""
    return source(name).name.rpartition("@")[2]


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
