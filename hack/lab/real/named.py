"""A cluster that the caller names by a kubeconfig. It has Kueue and the engines, and the lab installs Gangway."""

import itertools
import json
import os
import secrets
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import chart
from ..api import Api
from ..history import RUN_KINDS
from ..objects import Json, manifest, name
from ..options import Options
from ..tools import LabError, program
from .cluster import RealCluster
from .release import Release


class NamedCluster(RealCluster):
    """All that it makes is removed at the end. Of the options, only those for Gangway apply."""

    def __init__(self, kubeconfig: Path, options: Options, image: str = "") -> None:
        if not kubeconfig.is_file():
            raise LabError(f"the kubeconfig {kubeconfig} does not exist")
        super().__init__(options)
        self.kubeconfig = kubeconfig.resolve()
        # Names that no object of the cluster's owner has.
        self.flavor = self._prefix = f"lab-{secrets.token_hex(2)}"
        self._namespaces = (f"{self._prefix}-{number}" for number in itertools.count(1))
        self._socket = self.folder / "proxy.sock"
        self._proxy: subprocess.Popen[bytes] | None = None
        self._made: list[Json] = []
        self.api = Api(self._dial)
        repository, _, tag = image.rpartition(":")
        self.gangway = Release(self, {"image": {"repository": repository, "tag": tag}} if image else {})

    def check(self) -> None:
        if self._proxy and self._proxy.poll() is not None:
            raise LabError(f"kubectl proxy has exited: {(self.folder / 'proxy.log').read_text().strip()}")

    def restore(self) -> None:
        self.gangway.restore()

    def _within_reach(self, command: Sequence[str | Path], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        # A plugin for credentials may need any of the caller's environment.
        return list(map(str, command)), {**os.environ, **env}

    def _start(self) -> None:
        config = self.kubectl("config", "view", "--minify", "--output=json")
        if config.returncode:
            raise LabError(f"cannot read {self.kubeconfig}: {config.stderr.strip()}")
        self._context = json.loads(config.stdout)["contexts"][0]["context"]
        self._start_proxy()
        self._refuse_unless_suitable()
        self._made.append(self.api.create(manifest("v1", "Namespace", chart.NAMESPACE)))
        self._made.append(self.api.create(manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", self.flavor)))
        self.gangway.install()

    def _start_proxy(self) -> None:
        """kubectl knows every kind of credential. The socket is in a folder that only this user can enter."""
        command = [program("kubectl"), f"--kubeconfig={self.kubeconfig}", "proxy", f"--unix-socket={self._socket}"]
        with (self.folder / "proxy.log").open("wb") as log:
            self._proxy = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *map(str, command)], stdout=log, stderr=log, start_new_session=True
            )
        self.wait(self._socket.exists, "kubectl proxy to listen")

    def _dial(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(self._socket))
        return connection

    def _refuse_unless_suitable(self) -> None:
        kinds = ["clusterqueues", *(kind for engine in self.controllers for kind in RUN_KINDS[engine])]
        if missing := [kind for kind in kinds if not self.api.serves(kind)]:
            raise LabError(f"the cluster does not serve {', '.join(missing)}: install Kueue, Argo and Tekton first")
        installed = self.api.list("mutatingwebhookconfigurations", selector="app.kubernetes.io/name=gangway")
        if installed or self.api.find("namespaces", chart.NAMESPACE):
            raise LabError(f"the cluster has Gangway or {chart.NAMESPACE} already, and the tests would uninstall it")

    def _shut_down(self) -> None:
        self.check_gangway()

    def _close(self) -> None:
        try:
            if self._made:
                self._remove_what_was_made()
        finally:
            self.api.close()
            if self._proxy:
                self._proxy.kill()
                self._proxy.wait()

    def _remove_what_was_made(self) -> None:
        def remove(objects: list[Json]) -> None:
            for obj in objects:
                self.api.delete(obj)
            names = ", ".join(map(name, objects))
            self.wait(lambda: not any(self.api.find(x["kind"], name(x)) for x in objects), f"{names} to be deleted")

        kinds = ("namespaces", "clusterqueues", "workloadpriorityclasses")
        # Gangway must still be there to take its finalizers off the teams' pods.
        remove([each for kind in kinds for each in self.api.list(kind) if name(each).startswith(f"{self._prefix}-")])
        if self.gangway.is_installed:
            self.gangway.uninstall()
        remove(self._made)
