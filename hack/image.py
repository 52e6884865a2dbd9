"""Builds the Dockerfile's image from a binary, with no Docker engine and no network."""

import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
_OCI = "application/vnd.oci.image"
_ARCHITECTURES = {"amd64": "amd64", "arm64": "arm64", "ppc64el": "ppc64le", "s390x": "s390x"}


def settings(dockerfile: str) -> dict[str, Any]:
    """The image's configuration, from the last stage. Anything that only an engine could do there is an error."""
    found: dict[str, Any] = {}
    for line in dockerfile.partition("\nFROM scratch\n")[2].splitlines():
        match line.split(maxsplit=1):
            case ["USER", user]:
                found["User"] = user
            case ["EXPOSE", ports]:
                found["ExposedPorts"] = {f"{port}/tcp": {} for port in ports.split()}
            case ["ENTRYPOINT" | "CMD" as instruction, words]:
                found[instruction.title()] = json.loads(words)
            case ["COPY", "--from=build /rootfs /"] | [] | ["#", *_]:
                pass
            case _:
                raise SystemExit(f"Dockerfile: cannot build this without an engine: {line}")
    if not found:
        raise SystemExit("Dockerfile: the last stage must be FROM scratch")
    return found


def version() -> str:
    return str(yaml.safe_load((ROOT / "charts/gangway/Chart.yaml").read_text())["appVersion"])


def tar_of(folder: Path) -> bytes:
    """The same files always give the same bytes."""
    plain = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"]
    tops = sorted(each.name for each in folder.iterdir())
    return subprocess.check_output(["tar", "--create", *plain, f"--directory={folder}", *tops])


def save(rootfs: Path, config: dict[str, Any], reference: str, path: Path, compress: bool = True) -> None:
    """Writes an image of one layer for this machine, in the format of `docker save`."""
    layer = tar_of(rootfs)
    architecture = _ARCHITECTURES[subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()]
    described = _describe(architecture, config, layer)
    config_path = f"{hashlib.sha256(described).hexdigest()}.json"
    layer_path = "layer.tar.gz" if compress else "layer.tar"
    manifest = {"Config": config_path, "RepoTags": [reference], "Layers": [layer_path]}
    files = {
        config_path: described,
        layer_path: gzip.compress(layer, compresslevel=6, mtime=0) if compress else layer,
        "manifest.json": json.dumps([manifest]).encode(),
    }
    _write_archive(files, path)


def save_index(rootfs_by_architecture: Mapping[str, Path], config: dict[str, Any], reference: str, path: Path) -> None:
    """Writes one image for several architectures, as an OCI layout."""
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(kind: str, content: bytes) -> dict[str, Any]:
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    def document(kind: str, **fields: object) -> bytes:
        return json.dumps({"schemaVersion": 2, "mediaType": f"{_OCI}.{kind}", **fields}).encode()

    manifests = []
    for architecture, rootfs in rootfs_by_architecture.items():
        layer = tar_of(rootfs)
        described = blob("config.v1+json", _describe(architecture, config, layer))
        layers = [blob("layer.v1.tar+gzip", gzip.compress(layer, mtime=0))]
        manifest = blob("manifest.v1+json", document("manifest.v1+json", config=described, layers=layers))
        manifests.append(manifest | {"platform": {"architecture": architecture, "os": "linux"}})
    index = blob("index.v1+json", document("index.v1+json", manifests=manifests))
    index["annotations"] = dict.fromkeys(("org.opencontainers.image.ref.name", "io.containerd.image.name"), reference)
    _write_archive(files | {"index.json": document("index.v1+json", manifests=[index])}, path)


def build(binary: Path, folder: Path) -> tuple[str, Path]:
    """Returns the image's name, which is the chart's default, and its file."""
    reference, path = f"gangway:{version()}", folder / f"gangway-{version()}-image.tar"
    with tempfile.TemporaryDirectory() as rootfs:
        subprocess.run([ROOT / "hack/rootfs", binary, rootfs], check=True)
        save(Path(rootfs), settings((ROOT / "Dockerfile").read_text()), reference, path)
    return reference, path


def _describe(architecture: str, config: dict[str, Any], layer: bytes) -> bytes:
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    return json.dumps({"architecture": architecture, "os": "linux", "config": config, "rootfs": layers}).encode()


def _write_archive(files: Mapping[str, bytes], path: Path) -> None:
    with tarfile.open(path, "w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
