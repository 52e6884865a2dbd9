"""A cluster whose control plane runs on this machine, in a sandbox."""

import contextlib
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import controllers
from .cluster import Cluster
from .control_plane import API_PORT, ControlPlane
from .forwarder import forward
from .options import Options
from .sandbox import Process, Sandbox
from .tools import LabError


class LocalCluster(Cluster):
    _plane_type = ControlPlane

    def __init__(self, options: Options | None = None) -> None:
        options = options or Options()
        if unknown := set(options.controllers) - controllers.OPTIONAL.keys():
            raise LabError(f"no such controller: {', '.join(sorted(unknown))}")
        super().__init__(options)
        # Those that run as plain processes, by name: etcd, apiserver, scheduler, controller-manager and so on.
        self.components: dict[str, Process] = {}
        self.sandbox = Sandbox(self.folder)
        self.plane = self._plane_type(self.sandbox, options)
        self.api = self.plane.api
        self.kubeconfig = self.plane.kubeconfig("admin")
        self._context = {"cluster": "lab", "user": "admin"}

    def __getitem__(self, component: str) -> Process:
        return self.components[component]

    def expose(self, token: str | None = None) -> Path:
        """Forwards a port of this machine's loopback to the API server, and returns a kubeconfig for it.

        That is the administrator's, or else has the token.
        """
        listener = socket.create_server(("127.0.0.1", 0))
        forward(listener, lambda: self.sandbox.connect(API_PORT), self._closed)
        return self.plane.kubeconfig("admin", token, listener.getsockname()[1], "kubeconfig")

    def check(self) -> None:
        for process in list(self.components.values()):
            process.check()

    def restore(self) -> None:
        for process in self.components.values():
            if process.pid is None:
                process.start()

    def _within_reach(self, command: Sequence[str | Path], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        return self.sandbox.inside(command), self.sandbox.environment(env)

    def _run(self, *processes: Process) -> None:
        for process in processes:
            self.components[process.name] = process
            process.start(wait=False)
        for process in processes:
            process.start()

    def _close(self) -> None:
        for process in reversed(self.components.values()):
            with contextlib.suppress(LabError):
                process.kill()
        self.sandbox.close()
        self.api.close()
