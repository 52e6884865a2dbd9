"""Each way to install Gangway gives a program that, outside the checkout, does the main job."""

import gzip
import hashlib
import json
import shlex
import subprocess
import tarfile
import tempfile

import pytest

from image import build
from lab import ROOT, StandInCluster, demo
from lab.tools import gangway_binary, output_of, program

# They share the build folder with test_dist.py.
pytestmark = pytest.mark.xdist_group("real")


def only(paths):
    [path] = paths
    return path


@pytest.fixture
def image(tmp_path):
    """The configuration and unpacked files of the Dockerfile's image, read as a runtime would read them."""
    with tarfile.open(build(gangway_binary(), tmp_path)[1]) as archive:
        manifest = only(json.load(archive.extractfile("manifest.json")))
        described = json.load(archive.extractfile(manifest["Config"]))
        layer = gzip.decompress(archive.extractfile(only(manifest["Layers"])).read())
    assert described["rootfs"]["diff_ids"] == [f"sha256:{hashlib.sha256(layer).hexdigest()}"]
    rootfs = tmp_path / "rootfs"
    rootfs.mkdir()
    subprocess.run(["tar", "-x", "-C", rootfs], input=layer, check=True)
    return described["config"], rootfs


def contained(config, rootfs):
    """A script that runs the entrypoint as the image's user, in the image's files and the clusters' folders."""
    user, group = config["User"].split(":")
    shared = tempfile.gettempdir()
    (rootfs / shared.lstrip("/")).mkdir(parents=True)
    mount = shlex.join(["mount", "--no-mtab", "--rbind", shared, f"{rootfs}{shared}"])
    enter = shlex.join(
        ["unshare", f"--map-user={user}", f"--map-group={group}", f"--root={rootfs}", *config["Entrypoint"]]
    )
    inner = shlex.quote(f'{mount} && exec {enter} "$@"')
    script = rootfs.with_name("contained")
    script.write_text(f'#!/bin/sh\nexec unshare --map-root-user --mount sh -c {inner} sh "$@"\n')
    script.chmod(0o755)
    return script


@pytest.fixture
def assert_does_main_job(monkeypatch):
    def check(binary, chart):
        monkeypatch.setenv("GANGWAY_BIN", str(binary))
        monkeypatch.setenv("GANGWAY_CHART", str(chart))
        with StandInCluster(demo.OPTIONS) as cluster:
            cluster.gangway.install()
            outcome = demo.run_gangs(cluster, with_gangway=True)
        assert outcome.finished == demo.RUNS
        assert demo.WORKERS <= outcome.most_running <= demo.QUOTA

    return check


def test_the_installed_program_is_a_kubectl_plugin(tmp_path):
    output_of("cmake", "--install", ROOT / "build", "--prefix", tmp_path)
    assert "serve" in output_of("env", f"PATH={tmp_path}/bin", program("kubectl"), "gangway", "--help")


def test_the_image_is_small_has_no_shell_and_runs_as_a_user(image):
    config, rootfs = image
    assert config["User"] == "65532:65532"
    assert [path.name for path in rootfs.glob("**/bin/*")] == ["gangway"]
    assert sum(path.stat().st_size for path in rootfs.rglob("*")) < 40e6
    assert "serve" in output_of(contained(config, rootfs), "--help")


def test_the_image_reads_a_file_that_was_saved_as_utf_16(image, tmp_path):
    saved = tmp_path / "gang.yaml"
    saved.write_text((ROOT / "examples/gang.yaml").read_text(), encoding="utf-16")
    assert "as a gang of 5" in output_of("sh", "-c", '"$0" plan - <"$1"', contained(*image), saved)


@pytest.mark.slow
def test_from_the_image(image, assert_does_main_job):
    assert_does_main_job(contained(*image), ROOT / "charts/gangway")


@pytest.mark.slow
def test_from_the_deb(dist, tmp_path, assert_does_main_job):
    deb = only(dist.glob("*.deb"))
    assert "libssl3" in output_of("dpkg-deb", "--field", deb, "Depends")
    assert "Inst gangway" in output_of("apt-get", "install", "--simulate", deb)
    output_of("dpkg-deb", "--extract", deb, tmp_path)
    assert_does_main_job(tmp_path / "usr/bin/gangway", only(dist.glob("*.tgz")))


@pytest.mark.slow
def test_from_a_clone(tmp_path, assert_does_main_job):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    output_of("git", "clone", ROOT.as_uri(), clone)
    subprocess.run(["make", "-C", clone, "install", f"PREFIX={prefix}"], check=True)
    (clone / "charts/gangway").rename(tmp_path / "chart")
    clone.rename(tmp_path / "out-of-reach")
    assert_does_main_job(prefix / "bin/gangway", tmp_path / "chart")
