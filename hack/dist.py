"""Packs a release from the programs that `make dist` has built."""

import argparse
import gzip
import hashlib
import json
import shutil
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import yaml

import image
from lab.chart import NAMESPACE
from lab.objects import Json, load, manifest
from lab.tools import ROOT, output_of, program

ARCHITECTURES = ("amd64", "arm64")
VERSION = image.version()
_SUMMARY = "Puts Argo Workflows and Tekton under Kueue"


@dataclass(frozen=True)
class Library:
    """One of Debian's, which the static programs contain."""

    package: str
    source: str
    version: str


def libraries(architecture: str) -> list[Library]:
    lines = (ROOT / f".tools/sysroot-{architecture}/libraries").read_text().splitlines()
    return [Library(*line.split()) for line in lines]


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def pack(folder: Path, path: Path) -> Path:
    path.write_bytes(gzip.compress(image.tar_of(folder), mtime=0))
    return path


def command_line(architecture: str, folder: Path) -> Path:
    """Fills the folder with the static program, and the licences of all that is in it."""
    folder.mkdir()
    shutil.copy(ROOT / f"build-{architecture}/gangway", folder)
    shutil.copy(ROOT / "LICENSE", folder)
    notices = [
        f"======== {each.source} {each.version}\n\n{Path('/usr/share/doc', each.package, 'copyright').read_text()}"
        for each in libraries(architecture)
    ]
    (folder / "NOTICES").write_text("\n".join(notices))
    return folder


def rootfs_of(command_line: Path) -> Path:
    rootfs = command_line.with_name(f"rootfs-{command_line.name}")
    subprocess.run([ROOT / "hack/rootfs", command_line / "gangway", rootfs], check=True)
    shutil.copy(command_line / "NOTICES", rootfs / "usr/share/doc/gangway")
    return rootfs


def package_chart(repository: str, work: Path, dist: Path) -> Path:
    chart = shutil.copytree(ROOT / "charts/gangway", work / "chart")
    values = chart / "values.yaml"
    values.write_text(values.read_text().replace("repository: gangway", f"repository: {json.dumps(repository)}"))
    output_of(program("helm"), "package", chart, "--destination", dist)
    return dist / f"gangway-{VERSION}.tgz"


def install_yaml(chart: Path) -> str:
    objects = load(output_of(program("helm"), "template", "gangway", chart, f"--namespace={NAMESPACE}"))
    for each in objects:
        for holder in (each, each.get("spec", {}).get("template", each)):
            holder["metadata"].get("labels", {}).pop("app.kubernetes.io/managed-by", None)
    return yaml.safe_dump_all([manifest("v1", "Namespace", NAMESPACE), *objects], sort_keys=False)


def kustomize_base(install: Path, folder: Path) -> Path:
    base = folder / "gangway"
    base.mkdir(parents=True)
    shutil.copy(install, base)
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": [install.name],
    }
    (base / "kustomization.yaml").write_text(yaml.safe_dump(kustomization))
    return folder


def krew_manifest(archives: dict[str, Path], download_url: str) -> Json:
    platforms = [
        {
            "selector": {"matchLabels": {"os": "linux", "arch": architecture}},
            "uri": f"{download_url.rstrip('/')}/{path.name}" if download_url else path.name,
            "sha256": sha256(path),
            "bin": "gangway",
        }
        for architecture, path in archives.items()
    ]
    spec = {"version": f"v{VERSION}", "shortDescription": _SUMMARY, "platforms": platforms}
    return manifest("krew.googlecontainertools.github.com/v1alpha2", "Plugin", "gangway", spec=spec)


def sbom(archives: dict[str, Path]) -> Json:
    """In SPDX 2.3. The image holds the same programs."""
    packages: list[Json] = []
    relationships: list[Json] = []

    def add(name: str, version: str, parent: str, relation: str, **fields: object) -> str:
        key = f"SPDXRef-{len(packages)}"
        packages.append(
            {
                "SPDXID": key,
                "name": name,
                "versionInfo": version,
                "downloadLocation": "NOASSERTION",
                "filesAnalyzed": False,
                **fields,
            }
        )
        relationships.append({"spdxElementId": parent, "relationshipType": relation, "relatedSpdxElement": key})
        return key

    for architecture, path in archives.items():
        checksums = [{"algorithm": "SHA256", "checksumValue": sha256(path)}]
        ours = add(
            "gangway",
            VERSION,
            "SPDXRef-DOCUMENT",
            "DESCRIBES",
            packageFileName=path.name,
            checksums=checksums,
            licenseDeclared="Apache-2.0",
        )
        for each in libraries(architecture):
            purl = f"pkg:deb/debian/{each.source}@{quote(each.version)}?arch=source&distro=debian-12"
            reference = {"referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": purl}
            add(each.source, each.version, ours, "STATIC_LINK", externalRefs=[reference])
    return {
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": "SPDXRef-DOCUMENT",
        "name": f"gangway-{VERSION}",
        "documentNamespace": uuid.uuid4().urn,
        "creationInfo": {
            "created": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            "creators": [f"Tool: gangway-dist-{VERSION}"],
        },
        "packages": packages,
        "relationships": relationships,
    }


def make_release(dist: Path, work: Path, registry: str, download_url: str) -> list[Path]:
    repository = f"{registry.rstrip('/')}/gangway" if registry else "gangway"
    prefix = f"gangway-{VERSION}"
    folders = {each: command_line(each, work / each) for each in ARCHITECTURES}
    archives = {each: pack(folder, dist / f"{prefix}-linux-{each}.tar.gz") for each, folder in folders.items()}

    image_file = dist / f"{prefix}-image.tar"
    config = image.settings((ROOT / "Dockerfile").read_text())
    image.save_index(
        {each: rootfs_of(folder) for each, folder in folders.items()}, config, f"{repository}:{VERSION}", image_file
    )

    chart = package_chart(repository, work, dist)
    texts = {
        dist / "install.yaml": install_yaml(chart),
        dist / "krew.yaml": yaml.safe_dump(krew_manifest(archives, download_url), sort_keys=False),
        dist / f"{prefix}.spdx.json": json.dumps(sbom(archives), indent=2) + "\n",
    }
    for path, text in texts.items():
        path.write_text(text)
    base = pack(kustomize_base(dist / "install.yaml", work / "kustomize"), dist / f"{prefix}-kustomize.tar.gz")
    debs = [Path(shutil.copy(each, dist)) for each in (ROOT / "build/cpack").glob(f"gangway_{VERSION}_*.deb")]
    return [*archives.values(), image_file, chart, *texts, base, *debs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--registry", default="", help="where the image will be pushed")
    parser.add_argument("--download-url", default="", help="where the files will be served, for krew")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work:
        files = sorted(make_release(args.folder, Path(work), args.registry, args.download_url))
    (args.folder / "SHA256SUMS").write_text("".join(f"{sha256(each)}  {each.name}\n" for each in files))
    for each in files:
        print(f"{each.stat().st_size / 1e6:6.1f} MB  {each}")


if __name__ == "__main__":
    main()
