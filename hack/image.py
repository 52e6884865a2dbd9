"""Builds the Dockerfile's image from a binary, with no Docker engine and no network.

The result is in the format of `docker save`. From an OCI layout, containerd would not take the image's name.
"""

import argparse
import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parents[1]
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


def save(rootfs: Path, config: dict[str, Any], reference: str, path: Path, compress: bool = True) -> None:
    """Writes an image of one layer. The same files always give the same bytes."""
    plain = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"]
    tops = sorted(each.name for each in rootfs.iterdir())
    layer = subprocess.check_output(["tar", "--create", *plain, f"--directory={rootfs}", *tops])
    architecture = _ARCHITECTURES[subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()]
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    described = json.dumps({"architecture": architecture, "os": "linux", "config": config, "rootfs": layers}).encode()
    config_path = f"{hashlib.sha256(described).hexdigest()}.json"
    layer_path = "layer.tar.gz" if compress else "layer.tar"
    manifest = {"Config": config_path, "RepoTags": [reference], "Layers": [layer_path]}
    files = {
        config_path: described,
        layer_path: gzip.compress(layer, compresslevel=6, mtime=0) if compress else layer,
        "manifest.json": json.dumps([manifest]).encode(),
    }
    with tarfile.open(path, "w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def build(binary: Path, folder: Path) -> tuple[str, Path]:
    """Returns the image's name, which is the chart's default, and its file."""
    version = yaml.safe_load((ROOT / "charts/gangway/Chart.yaml").read_text())["appVersion"]
    reference, path = f"gangway:{version}", folder / f"gangway-{version}-image.tar"
    with tempfile.TemporaryDirectory() as rootfs:
        subprocess.run([ROOT / "hack/rootfs", binary, rootfs], check=True)
        save(Path(rootfs), settings((ROOT / "Dockerfile").read_text()), reference, path)
    return reference, path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    reference, path = build(args.binary, args.folder)
    print(f"Wrote the image {reference} to {path} ({path.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
