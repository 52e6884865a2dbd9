"""The cluster as a whole: starts everything in order, and stops it again."""

import contextlib
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self, TypeVar

from . import controllers, manifests
from .control_plane import ControlPlane
from .gangway import Gangway
from .kubelet import Kubelet
from .objects import manifest, name
from .options import Options
from .sandbox import Process, Sandbox
from .tools import LabError, program
from .waiting import PATIENCE, wait_for
from .watch import Watch

T = TypeVar("T")


class Cluster:
    """Use it in a `with` statement. Its folder, with a log for each component, is removed unless `keep` is set."""

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        if unknown := set(self.options.controllers) - controllers.OPTIONAL.keys():
            raise LabError(f"no such controller: {', '.join(sorted(unknown))}")
        self.keep = False
        self.controllers: list[str] = []
        # etcd, apiserver, scheduler, controller-manager, kueue, each of `controllers`, and gangway-0 and so on.
        self.components: dict[str, Process] = {}
        self._watches: dict[str, Watch] = {}
        self._watches_lock = threading.Lock()
        self._closed = threading.Event()
        self.folder = Path(tempfile.mkdtemp(prefix="gangway-lab-"))
        self.sandbox = Sandbox(self.folder)
        self.plane = ControlPlane(self.sandbox, self.options)
        self.api = self.plane.api
        self.kubeconfig = self.plane.kubeconfig("admin")
        self.kubelet = Kubelet(self.api, self.watch, self.folder / "kubelet.log")
        self.gangway = Gangway(self.plane, self.components, self._closed)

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
                # A clean exit is part of what is tested, and is when LeakSanitizer reports.
                self.gangway.stop()
        except LabError:
            self.keep = True
            raise
        finally:
            self._close()

    def __getitem__(self, component: str) -> Process:
        return self.components[component]

    def install(self, controller: str) -> None:
        """Adds an engine or an operator to the running cluster."""
        self._define([controller])
        self.controllers.append(controller)
        # Kueue reads its frameworks at start-up, and the garbage collector looks for new kinds only twice a minute.
        for component in ("kueue", "controller-manager"):
            self[component].kill()
        kueue = controllers.kueue(self.plane, self.controllers)
        self._run(kueue, self["controller-manager"], controllers.OPTIONAL[controller](self.plane))
        self.kubelet.follow_engines(self.controllers)

    def watch(self, kind: str) -> Watch:
        with self._watches_lock:
            resource = self.api.resource(kind)
            key = f"{resource.plural}.{resource.group}"
            if key not in self._watches:
                self._watches[key] = Watch(self.api, key, self._closed)
            return self._watches[key]

    def run(self, *command: str | Path, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        """Runs a program to its end, where it can reach the cluster as its administrator."""
        return subprocess.run(
            self.sandbox.inside(command),
            env=self.sandbox.environment({"KUBECONFIG": str(self.kubeconfig)}),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    def kubectl(self, *args: str | Path, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        return self.run(program("kubectl"), *args, stdin=stdin)

    def wait(self, look: Callable[[], T | None], what: str, timeout: float | None = None) -> T:
        """Returns the first true value that `look` gives. Gives up at once if a component dies."""

        def look_while_healthy() -> T | None:
            self.check()
            return look()

        return wait_for(look_while_healthy, what, timeout)

    def check(self) -> None:
        for process in list(self.components.values()):
            process.check()
        self.kubelet.check()

    def restore(self) -> None:
        """Undoes what a test may have done: starts what is stopped, and puts Gangway's config file back."""
        self.gangway.restore_config()
        for process in self.components.values():
            if process.pid is None:
                process.start()
        self.kubelet.start()

    def _start(self) -> None:
        self._run(self.plane.etcd())
        self._run(self.plane.apiserver())
        self.controllers = list(self.options.controllers)
        self._define(["kueue", *self.controllers])
        self._run(
            controllers.kueue(self.plane, self.controllers),
            self.plane.scheduler(),
            self.plane.controller_manager(),
            *(controllers.OPTIONAL[each](self.plane) for each in self.controllers),
        )
        self.api.apply(manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", "default"))
        self.kubelet.register(self.controllers)
        if self.options.replicas:
            self.gangway.install(self.options.replicas)

    def _run(self, *processes: Process) -> None:
        for process in processes:
            self.components[process.name] = process
            process.start(wait=False)
        for process in processes:
            process.start()

    def _define(self, owners: Iterable[str]) -> None:
        crds = [crd for owner in owners for crd in manifests.crds(owner)]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.api.create, crds))
        self.wait(lambda: all(self.api.serves(name(crd)) for crd in crds), "the CRDs to be served")

    def _close(self) -> None:
        self._closed.set()
        self.kubelet.close()
        for process in reversed(self.components.values()):
            with contextlib.suppress(LabError):
                process.kill()
        self.sandbox.close()
        self.api.close()
        shutil.rmtree(self.folder / "etcd" if self.keep else self.folder, ignore_errors=True)
