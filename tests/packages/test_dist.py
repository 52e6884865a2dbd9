"""A release, tried outside the checkout as a new user would."""

import json
import shutil
import tarfile

import pytest
import yaml

import image
from lab import ROOT, Options
from lab.manual import script, type_in
from lab.objects import annotations, load, name, phase
from lab.real.local import NodeCluster
from lab.sandbox import Process
from lab.tools import output_of, program

# One worker runs every test that has a real node, and every test that builds a release.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("real")]

VERSION = image.version()
EMULATORS = {"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"}


def unpacked(archive, folder):
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder


def test_the_checksums_cover_every_file(dist):
    checked = output_of("env", f"--chdir={dist}", "sha256sum", "--check", "SHA256SUMS").splitlines()
    assert {line.removesuffix(": OK") for line in checked} == {each.name for each in dist.iterdir()} - {"SHA256SUMS"}


def test_one_version_is_in_all_of_it(dist, registry):
    [deb] = dist.glob("*.deb")
    [deployment] = [each for each in load(dist / "install.yaml") if each["kind"] == "Deployment"]
    chart = yaml.safe_load(output_of(program("helm"), "show", "chart", dist / f"gangway-{VERSION}.tgz"))
    packages = json.loads((dist / f"gangway-{VERSION}.spdx.json").read_text())["packages"]
    assert {
        output_of("dpkg-deb", "--field", deb, "Version").strip(),
        deployment["spec"]["template"]["spec"]["containers"][0]["image"].removeprefix(f"{registry}/gangway:"),
        chart["version"],
        chart["appVersion"],
        load(dist / "krew.yaml")[0]["spec"]["version"].removeprefix("v"),
        *(each["versionInfo"] for each in packages if each["name"] == "gangway"),
    } == {VERSION}
    assert {"openssl", "simdjson", "boost1.81"} <= {each["name"] for each in packages}


@pytest.mark.parametrize("architecture", EMULATORS)
def test_the_command_line_is_static_and_plans(dist, tmp_path, architecture):
    platforms = load(dist / "krew.yaml")[0]["spec"]["platforms"]
    [platform] = [each for each in platforms if each["selector"]["matchLabels"]["arch"] == architecture]
    assert output_of("sha256sum", dist / platform["uri"]).startswith(platform["sha256"])
    gangway = unpacked(dist / platform["uri"], tmp_path) / platform["bin"]
    assert "NEEDED" not in output_of("readelf", "--dynamic", gangway)
    assert "OpenSSL" in (tmp_path / "NOTICES").read_text()
    assert output_of(EMULATORS[architecture], gangway, "version") == f"gangway {VERSION}\n"
    saved = tmp_path / "gang.yaml"
    saved.write_text((ROOT / "examples/gang.yaml").read_text(), encoding="utf-16")
    assert "as a gang of 5" in output_of(EMULATORS[architecture], gangway, "plan", saved)


def test_the_kustomize_base_is_install_yaml(dist, tmp_path):
    base = unpacked(dist / f"gangway-{VERSION}-kustomize.tar.gz", tmp_path) / "gangway"

    def by_name(objects):
        return {(each["kind"], name(each)): each for each in objects}

    assert by_name(load(output_of(program("kubectl"), "kustomize", base))) == by_name(load(dist / "install.yaml"))


@pytest.mark.lab_node
@pytest.mark.parametrize("heading", ["With Helm", "With kubectl"])
def test_the_install_page_leads_from_a_registry_to_a_gang(dist, registry, tmp_path, heading):
    native = output_of("dpkg", "--print-architecture").strip()
    on_path = script("install.md", "The command line").replace("amd64", native)
    shutil.copytree(dist, tmp_path / "dist")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    storage = {"filesystem": {"rootdirectory": str(tmp_path / "registry")}}
    (tmp_path / "registry.yaml").write_text(
        yaml.safe_dump({"version": 0.1, "storage": storage, "http": {"addr": registry}})
    )
    (settings := tmp_path / ".config/containers").mkdir(parents=True)
    (settings / "registries.conf").write_text(f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n')
    env = {"REGISTRY": registry, "HOME": str(tmp_path)}

    options = Options(controllers=["argo"], replicas=0)
    with NodeCluster(options) as cluster:

        def run(commands):
            return type_in(cluster, on_path + commands, tmp_path, **env)

        command = [program("docker-registry"), "serve", tmp_path / "registry.yaml"]
        server = Process(
            cluster.sandbox, "registry", command, lambda: cluster.sandbox.listens(int(registry.split(":")[1]))
        )
        server.start()
        assert run("command -v gangway") == f"{tmp_path}/dist/gangway\n"
        # The fixture has run the first line.
        run(script("install.md", "Get a release").split("\n", 1)[1])
        index = json.loads(run(f"skopeo inspect --raw docker://{registry}/gangway:{VERSION}"))
        assert {each["platform"]["architecture"] for each in index["manifests"]} == EMULATORS.keys()

        run(script("install.md", heading))
        run(script("install.md", "Run a first gang"))
        cluster.wait(lambda: list(map(phase, cluster.api.list("workflows"))) == ["Succeeded"], "the gang to end")
        assert [annotations(each)["gangway.dev/size"] for each in cluster.api.list("pods", "default")] == ["5"] * 5
        assert {each["status"]["containerStatuses"][0]["imageID"].split("@")[0] for each in cluster.gangway.pods()} == {
            f"{registry}/gangway"
        }
        checks = json.loads(run("gangway doctor -o json"))["checks"]
        assert [finding["severity"] for each in checks for finding in each["findings"]] == ["note"]
        server.kill()
