"""What every kind of cluster offers to the tests."""

import itertools
import json
import shutil
import subprocess
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol, Self, TypeVar

from .api import Api
from .objects import Json, name
from .options import Options
from .tools import LabError, program
from .waiting import PATIENCE, wait_for
from .watch import Watch

T = TypeVar("T")


class Installation(Protocol):
    """Gangway, however it runs."""

    def install(self) -> None: ...

    def logs(self) -> dict[str, str]:
        """The end of each replica's log."""


class Cluster(ABC):
    """Use it in a `with` statement. Its folder, with a log for each component, is removed unless `keep` is set."""

    api: Api
    gangway: Installation
    # The administrator's, and the cluster and user of its context.
    kubeconfig: Path
    _context: Json

    def __init__(self, options: Options) -> None:
        self.options = options
        self.keep = False
        self.controllers = list(options.controllers)
        # The ResourceFlavor of queues that name no other.
        self.flavor = "default"
        self.folder = Path(tempfile.mkdtemp(prefix="gangway-lab-"))
        self._namespaces = (f"team-{number}" for number in itertools.count(1))
        # Every cluster-wide object that a test has made, by UID.
        self.owned: dict[str, Json] = {}
        self._watches: dict[str, Watch] = {}
        self._watches_lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, error: type[BaseException] | None = None, *_: object) -> None:
        self.keep = self.keep or (error is not None and issubclass(error, Exception))
        try:
            if error is None:
                self._shut_down()
        except LabError:
            self.keep = True
            raise
        finally:
            self._closed.set()
            self._close()
            shutil.rmtree(self.folder / "etcd" if self.keep else self.folder, ignore_errors=True)

    def new_namespace_name(self) -> str:
        return next(self._namespaces)

    def watch(self, kind: str) -> Watch:
        with self._watches_lock:
            resource = self.api.resource(kind)
            key = f"{resource.plural}.{resource.group}"
            if key not in self._watches:
                self._watches[key] = Watch(self.api, key, self._closed)
            return self._watches[key]

    def run(self, *command: str | Path, stdin: str = "", namespace: str = "") -> "subprocess.CompletedProcess[str]":
        """Runs a program to its end, as the administrator. `namespace` becomes that of the kubeconfig's context."""
        kubeconfigs = [self._context_in(namespace or "default"), self.kubeconfig]
        arguments, env = self._within_reach(command, {"KUBECONFIG": ":".join(map(str, kubeconfigs))})
        return subprocess.run(
            arguments, env=env, input=stdin, capture_output=True, text=True, timeout=PATIENCE, check=False
        )

    def kubectl(self, *args: str | Path, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        return self.run(program("kubectl"), *args, stdin=stdin)

    def wait(self, look: Callable[[], T | None], what: str, timeout: float | None = None) -> T:
        """Returns the first true value that `look` gives. Gives up at once if a component dies."""

        def look_while_healthy() -> T | None:
            self.check()
            return look()

        return wait_for(look_while_healthy, what, timeout)

    def add_node(
        self, node: str, capacity: Mapping[str, object], labels: Mapping[str, str], taints: Sequence[Json]
    ) -> Json:
        raise LabError("only the stand-in kubelet can add a node")

    @abstractmethod
    def step_permissions(self, namespace: str) -> list[Json]:
        """What a team's ServiceAccount `default` is granted."""

    @abstractmethod
    def finish(self, pod: Json, exit_code: int) -> None:
        """Ends the pod's work as soon as it runs."""

    @abstractmethod
    def evict_on_node(self, pod: Json) -> None:
        """Has the kubelet stop the pod for its node's sake. On a real node, the pod must hold the last free GPU."""

    @abstractmethod
    def without_argo(self) -> AbstractContextManager[None]:
        """Argo's controller is stopped within the block."""

    @abstractmethod
    def check(self) -> None:
        """Raises if a component has died. It is cheap enough to call in a loop."""

    @abstractmethod
    def check_gangway(self) -> None:
        """Raises if Gangway has crashed, or a sanitizer has reported, since the last call."""

    @abstractmethod
    def restore(self) -> None:
        """Undoes what a test may have done to the components."""

    @abstractmethod
    def _within_reach(self, command: Sequence[str | Path], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        """The arguments and environment with which `command` can reach the API server."""

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _shut_down(self) -> None:
        """The part of stopping that can fail a test. It is left out after an error."""

    @abstractmethod
    def _close(self) -> None:
        """Ends whatever has been started, however far `_start` got."""

    def _define(self, crds: Iterable[Json]) -> None:
        with ThreadPoolExecutor(4) as pool:
            names = [name(crd) for crd in pool.map(self.api.create, crds)]
        self.wait(lambda: all(map(self.api.serves, names)), "the CRDs to be served")

    def _context_in(self, namespace: str) -> Path:
        """Listed before the kubeconfig, this file holds the context fast, whichever the caller makes current later."""
        path, context = self.folder / f"context-{namespace}", f"lab-in-{namespace}"
        contexts = [{"name": context, "context": self._context | {"namespace": namespace}}]
        if not path.exists():
            config = {"apiVersion": "v1", "kind": "Config", "contexts": contexts, "current-context": context}
            path.write_text(json.dumps(config))
        return path
