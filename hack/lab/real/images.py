"""The images that the node is given, made from what hack/setup installed. They are kept in .tools/images."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import image

from ..tools import ROOT, output_of, program, release_of, source

_NOT_ROOT = "65532"
_TEKTON_HELPERS = ("entrypoint", "nop", "workingdirinit")


@dataclass(frozen=True)
class Image:
    reference: str
    # What to copy to each path.
    files: Mapping[str, Path] = field(default_factory=dict)
    entrypoint: Sequence[str] = ()
    user: str = ""
    # Adds more to the root folder.
    extras: Sequence[Callable[[Path], None]] = ()

    def archive(self) -> Path:
        """hack/setup names its folders after their pins, so the paths stand for the contents."""
        recipe = f"{self.reference} {self.files}".encode() + Path(__file__).read_bytes()
        name = self.reference.partition(":")[0].replace("/", "-")
        path = ROOT / ".tools/images" / f"{name}-{hashlib.sha256(recipe).hexdigest()[:12]}.tar"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as work:
                rootfs, draft = Path(work, "rootfs"), Path(work, "image.tar")
                self._fill(rootfs)
                config = {"User": self.user, "Entrypoint": list(self.entrypoint), "Env": ["PATH=/opt/conda/bin:/bin"]}
                image.save(rootfs, config, self.reference, draft, compress=False)
                draft.replace(path)
        return path

    def _fill(self, rootfs: Path) -> None:
        for folder, mode in (("bin", 0o755), ("etc", 0o755), ("tmp", 0o1777)):
            (rootfs / folder).mkdir(parents=True)
            (rootfs / folder).chmod(mode)
        for path, origin in self.files.items():
            target = rootfs / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            if origin.is_dir():
                shutil.copytree(origin, target, symlinks=True, ignore=shutil.ignore_patterns("*.a", "*.h", "*.cuh"))
            else:
                shutil.copy(origin, target)
        for add in self.extras:
            add(rootfs)


def reference(name: str, controller: str) -> str:
    """The doctor reads a controller's version from its tag."""
    return f"{name}:{release_of(controller)}"


def base() -> list[Image]:
    pause = _with_busybox("pause:latest", entrypoint=["/bin/sleep", "2147483647"], user=_NOT_ROOT)
    return [pause, _with_busybox("busybox:latest")]


def kueue() -> list[Image]:
    return [_program(reference("kueue", "kueue"), "kueue", "/manager")]


def argo() -> list[Image]:
    executor = {"/bin/argoexec": program("argoexec")}
    return [
        _program(reference("workflow-controller", "argo"), "argo", "/bin/workflow-controller"),
        Image(reference("argoexec", "argo"), executor, ["argoexec"], extras=[_add_mime_types]),
    ]


def tekton() -> list[Image]:
    programs = {"controller": "tekton", **{each: f"tekton-{each}" for each in ("webhook", *_TEKTON_HELPERS)}}
    return [
        *(_program(reference(f"tekton-{each}", "tekton"), name, f"/ko-app/{each}") for each, name in programs.items()),
        _with_busybox(reference("tekton-shell", "tekton"), user=_NOT_ROOT),
    ]


def pytorch() -> Image:
    """Under the name that examples/pytorch.yaml gives. A conda environment brings all libraries but the C library."""
    libraries = output_of("dpkg-query", "--listfiles", "libc6").splitlines()
    files = {path: Path(path) for path in libraries if ".so." in path and "gconv" not in path and os.path.isfile(path)}
    files["/opt/conda"] = source("pytorch")
    return _with_busybox("pytorch/pytorch:latest", files, extras=[_add_torchrun])


def _program(name: str, installed_as: str, path: str) -> Image:
    return Image(name, {path: program(installed_as)}, [path], _NOT_ROOT)


def _with_busybox(
    name: str,
    files: Mapping[str, Path] | None = None,
    entrypoint: Sequence[str] = (),
    user: str = "",
    extras: Sequence[Callable[[Path], None]] = (),
) -> Image:
    files = {"/bin/busybox": program("busybox"), **(files or {})}
    return Image(name, files, entrypoint, user, [_add_commands, *extras])


def _add_commands(rootfs: Path) -> None:
    for command in set(output_of(program("busybox"), "--list").split()) - {"busybox"}:
        (rootfs / "bin" / command).symlink_to("busybox")
    (rootfs / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\n")


def _add_mime_types(rootfs: Path) -> None:
    """Argo's executor does not start without this file."""
    (rootfs / "etc/mime.types").write_text("application/json json\n")


def _add_torchrun(rootfs: Path) -> None:
    """Conda's own script names Python by the path that it has outside the image."""
    (rootfs / "opt/conda/bin/torchrun").write_text('#!/bin/sh\nexec python -m torch.distributed.run "$@"\n')
