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


def layer_of(binary: Path) -> bytes:
    """The same files always give the same bytes."""
    with tempfile.TemporaryDirectory() as rootfs:
        subprocess.run([ROOT / "hack/rootfs", binary, rootfs], check=True)
        plain = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--numeric-owner"]
        tops = sorted(each.name for each in Path(rootfs).iterdir())
        return subprocess.check_output(["tar", "--create", *plain, f"--directory={rootfs}", *tops])


def image_files(layer: bytes, config: dict[str, Any], repository: str, tag: str) -> dict[str, bytes]:
    architecture = _ARCHITECTURES[subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()]
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    described = json.dumps({"architecture": architecture, "os": "linux", "config": config, "rootfs": rootfs}).encode()
    config_path, layer_path = f"{hashlib.sha256(described).hexdigest()}.json", "layer.tar.gz"
    manifest = {"Config": config_path, "RepoTags": [f"{repository}:{tag}"], "Layers": [layer_path]}
    return {
        config_path: described,
        layer_path: gzip.compress(layer, compresslevel=6, mtime=0),
        "manifest.json": json.dumps([manifest]).encode(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    version = yaml.safe_load((ROOT / "charts/gangway/Chart.yaml").read_text())["appVersion"]
    files = image_files(layer_of(args.binary), settings((ROOT / "Dockerfile").read_text()), "gangway", version)
    path = args.folder / f"gangway-{version}-image.tar"
    with tarfile.open(path, "w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    print(f"Wrote the image gangway:{version} to {path} ({path.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
