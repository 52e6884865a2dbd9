"""A real kubelet with containerd, DNS and kube-proxy, in the sandbox's network and in namespaces of its own."""

import subprocess
import sys
from pathlib import Path

from ..api import Api
from ..control_plane import NODE, ControlPlane
from ..objects import Json, holds
from ..tools import ROOT, LabError, output_of, program
from ..waiting import wait_for
from . import node_config

# The kubelet lets a container have a resource that no device plugin manages, as long as the node lists it.
_GPUS = {"nvidia.com/gpu": "8"}


class Node:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._warden: subprocess.Popen[bytes] | None = None
        # It has the programs' logs, and the pods' under var/log.
        self.folder = plane.folder / "node"
        self._log = plane.folder / "node.log"

    @property
    def pid(self) -> int | None:
        """That of the warden, after which the cgroups are named."""
        return self._warden.pid if self._warden else None

    def start(self) -> None:
        """Returns once it is Ready. It has no image yet."""
        sandbox, api = self._plane.sandbox, self._plane.api
        node_config.write(self.folder, self._plane)
        self._plane.kubeconfig(f"system:node:{NODE}", file="kubelet.kubeconfig")
        env = sandbox.environment({"PYTHONPATH": str(ROOT / "hack"), "TMPDIR": "/run", "GOGC": "300"})
        env["PATH"] = f"{ROOT}/.tools/bin:{env['PATH']}"
        command = sandbox.inside([sys.executable, "-m", f"{__package__}.warden", self.folder])
        with self._log.open("ab") as log:
            self._warden = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=env, start_new_session=True
            )
        node = wait_for(lambda: self._ready(api), f"the node to be Ready (see {self.folder})")
        api.patch(node, {"status": {"capacity": _GPUS, "allocatable": _GPUS}}, "status")

    def load(self, image: Path) -> None:
        address = f"--address={self.folder}/containerd.sock"
        output_of(program("ctr"), address, "--namespace=k8s.io", "images", "import", image)

    def check(self) -> None:
        if self._warden and self._warden.poll() is not None:
            raise LabError(f"the node has ended; {self._log} says:\n{self._log.read_text(errors='replace')[-4000:]}")

    def close(self) -> None:
        """Returns once no process, mount or cgroup of the node is left."""
        warden, self._warden = self._warden, None
        if warden:
            warden.communicate()

    def _ready(self, api: Api) -> Json | None:
        self.check()
        node = api.find("nodes", NODE)
        return node if node and holds(node, "Ready") and not node["spec"].get("taints") else None
