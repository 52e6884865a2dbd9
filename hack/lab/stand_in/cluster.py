"""Starts every controller as a plain process, beside the stand-in kubelet."""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .. import controllers, manifests, postgres
from ..injector import Injector
from ..local import LocalCluster
from ..objects import Json, manifest
from ..options import Options
from ..sandbox import Process
from .gangway import Gangway
from .kubelet import Kubelet

_RBAC = "rbac.authorization.k8s.io"


class StandInCluster(LocalCluster):
    """Its components also include kueue, each of `controllers`, tekton-webhook, and gangway-0 and so on."""

    gangway: Gangway

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self.kubelet = Kubelet(self.api, self.watch, self.folder / "kubelet.log")
        self.gangway = Gangway(self.plane, self.components, self._closed)
        self._injector: Injector | None = None
        self._injector_lock = threading.Lock()

    def injector(self) -> Injector:
        """It is started when it is first wanted."""
        with self._injector_lock:
            self._injector = self._injector or Injector(self.plane, self._closed)
            return self._injector

    def install(self, controller: str) -> None:
        """Adds an engine or an operator to the running cluster."""
        self._define(manifests.crds(controller))
        self.controllers.append(controller)
        # Kueue reads its frameworks at start-up, and the garbage collector looks for new kinds only twice a minute.
        for component in ("kueue", "controller-manager"):
            self[component].kill()
        kueue = controllers.kueue(self.plane, self.controllers)
        self._run(kueue, self["controller-manager"], *self._processes_of([controller]))
        self.kubelet.follow_engines(self.controllers)

    def add_node(
        self, node: str, capacity: Mapping[str, object], labels: Mapping[str, str], taints: Sequence[Json]
    ) -> Json:
        return self.kubelet.add_node(node, capacity, labels, taints)

    def step_permissions(self, namespace: str) -> list[Json]:
        """Enough for a `resource` step to create any job."""
        role = {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
        steps = [{"kind": "ServiceAccount", "name": "default", "namespace": namespace}]
        return [manifest(f"{_RBAC}/v1", "RoleBinding", "steps", roleRef=role, subjects=steps)]

    def finish(self, pod: Json, exit_code: int) -> None:
        self.kubelet.finish(pod, exit_code)

    def evict_on_node(self, pod: Json) -> None:
        self.kubelet.evict(pod)

    @contextlib.contextmanager
    def without_argo(self) -> Iterator[None]:
        self["argo"].kill()
        yield
        self["argo"].start()

    def check(self) -> None:
        super().check()
        self.kubelet.check()

    def check_gangway(self) -> None:
        self.gangway.check_logs()

    def restore(self) -> None:
        self.gangway.restore_config()
        super().restore()
        self.kubelet.start()

    def _start(self) -> None:
        self._run(self.plane.etcd())
        self._run(self.plane.apiserver(), *([postgres.server(self.plane)] if self.options.offload else []))
        self._define(crd for owner in ("kueue", *self.controllers) for crd in manifests.crds(owner))
        self._run(
            controllers.kueue(self.plane, self.controllers),
            self.plane.scheduler(),
            self.plane.controller_manager(),
            *self._processes_of(self.controllers),
        )
        self.api.apply(manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", self.flavor))
        self.kubelet.register(self.controllers)
        if self.options.replicas != 0:
            self.gangway.install(self.options.replicas or 1)

    def _processes_of(self, owners: Iterable[str]) -> list[Process]:
        return [make(self.plane) for owner in owners for make in controllers.OPTIONAL[owner]]

    def _shut_down(self) -> None:
        # A clean exit is part of what is tested, and is when LeakSanitizer reports.
        self.gangway.stop()

    def _close(self) -> None:
        self.kubelet.close()
        super()._close()
