"""A cluster that the caller names by a kubeconfig. It has Kueue and the engines, and the lab installs Gangway."""

import contextlib
import itertools
import json
import os
import secrets
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import chart
from ..api import Api, kind_of
from ..history import RUN_KINDS
from ..objects import Json, manifest, name, uid
from ..options import Options
from ..tools import LabError, output_of, program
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
        view = ("config", "view", "--minify", "--output=json")
        [current] = json.loads(output_of(program("kubectl"), f"--kubeconfig={self.kubeconfig}", *view))["contexts"]
        self._context = current["context"]
        self._start_proxy(current["name"])
        self._refuse_unless_suitable()
        self._made.append(self.api.create(manifest("v1", "Namespace", chart.NAMESPACE)))
        self._made.append(self.api.create(manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", self.flavor)))
        self.gangway.install()

    def _start_proxy(self, context: str) -> None:
        """kubectl knows every kind of credential. The socket is in a folder that only this user can enter."""
        flags = [f"--kubeconfig={self.kubeconfig}", f"--context={context}", f"--unix-socket={self._socket}"]
        command = [program("kubectl"), "proxy", *flags]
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
        """Each step is tried, whatever became of those before it."""
        with contextlib.ExitStack() as later:
            later.callback(self._remove, self._made)
            later.callback(self.gangway.uninstall)
            # Gangway must still be there to take its finalizers off the teams' pods.
            self._remove(list(self.owned.values()))

    def _remove(self, objects: list[Json]) -> None:
        def is_there(obj: Json) -> bool:
            found = self.api.find(kind_of(obj), name(obj))
            return found is not None and uid(found) == uid(obj)

        left = list(filter(is_there, objects))
        for obj in left:
            self.api.delete(obj)
        self.wait(lambda: not any(map(is_there, left)), f"{', '.join(map(name, left))} to be deleted")
