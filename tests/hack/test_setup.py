"""`hack/setup` on a machine where it has installed nothing yet."""

import shutil
import subprocess

from lab import ROOT


def test_the_engines_source_is_set_up_without_their_controllers(tmp_path, monkeypatch):
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT / "hack/tools", checkout / "hack/tools")
    setup = shutil.copy(ROOT / "hack/setup", checkout / "hack")
    monkeypatch.setenv("GANGWAY_CACHE", str(tmp_path / "cache"))

    subprocess.run([setup, "examples"], check=True)

    for engine in ("argo", "tekton"):
        assert (checkout / ".tools/src" / engine / "examples").is_dir()
    assert not (checkout / ".tools/bin").exists()
