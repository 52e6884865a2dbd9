"""The lab's own cluster of one real node."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import image

from .. import controllers, manifests
from ..api import ApiError
from ..local import LocalCluster
from ..objects import dig, manifest
from ..options import Options
from ..tools import gangway_binary
from . import images, installs, network
from .cluster import RealCluster
from .control_plane import NodeControlPlane, never_pull
from .node import Node
from .release import Release


class NodeCluster(LocalCluster, RealCluster):
    """Kueue, the engines and Gangway are pods. The control plane and Kubeflow's operators are plain processes."""

    _plane_type = NodeControlPlane

    def __init__(self, options: Options | None = None, with_kueue: bool = True) -> None:
        super().__init__(options)
        self._with_kueue = with_kueue
        self.node = Node(self.plane)
        self.gangway = Release(self)

    def check(self) -> None:
        super().check()
        self.node.check()

    def restore(self) -> None:
        super().restore()
        if self.options.replicas != 0:
            self.gangway.restore()

    def prepare_kueue(self) -> Callable[[], None]:
        """For a cluster without Kueue. Loads its image, and returns what installs it."""
        kueue = installs.kueue(self.options)
        self._load_images(kueue.images)

        def install() -> None:
            self._define(each for each in kueue.objects if each["kind"] == manifests.CRD)
            self._install([kueue])

        return install

    def _start(self) -> None:
        names = ["kueue", *self.controllers] if self._with_kueue else self.controllers
        wanted = [installs.AS_PODS[each](self.options) for each in names if each in installs.AS_PODS]
        operators = [each for each in self.controllers if each not in installs.AS_PODS]
        network.make_bridge(self.sandbox)
        self._run(self.plane.etcd())
        self._run(self.plane.apiserver())
        for policy in never_pull():
            self.api.create(policy)
        crds = [each for install in wanted for each in install.objects if each["kind"] == manifests.CRD]
        self._define([*crds, *(crd for operator in operators for crd in manifests.crds(operator))])
        # The garbage collector finds the kinds that are there when it starts, and others only after half a minute.
        self._run(self.plane.scheduler(), self.plane.controller_manager())
        self.node.start()
        self._load_images([*images.base(), *(each for install in wanted for each in install.images)])
        self.wait(self._forbids_pulls, "the API server to apply the policy against pulls")
        self._install(wanted)
        self._run(*(make(self.plane) for operator in operators for make in controllers.OPTIONAL[operator]))
        if self._with_kueue:
            self.api.apply(manifest("kueue.x-k8s.io/v1beta2", "ResourceFlavor", self.flavor))
        if self.options.replicas != 0:
            self.gangway.install()

    def _load_images(self, wanted: list[images.Image]) -> None:
        with ThreadPoolExecutor(2) as pool:
            gangway = pool.submit(lambda: self.node.load(image.build(gangway_binary(), self.folder)[1]))
            list(pool.map(lambda each: self.node.load(each.archive()), wanted))
            gangway.result()

    def _forbids_pulls(self) -> bool:
        spec = {"containers": [{"name": "main", "image": "probe", "command": ["true"]}]}
        try:
            pod = self.api.create(manifest("v1", "Pod", "probe", "default", spec=spec), dry_run=True)
        except ApiError:
            # The namespace has no ServiceAccount yet, or the policy cannot be compiled yet.
            return False
        return bool(dig(pod["spec"]["containers"][0], "imagePullPolicy") == "Never")

    def _install(self, wanted: list[installs.Install]) -> None:
        objects = [each for install in wanted for each in install.objects if each["kind"] != manifests.CRD]
        # A webhook refuses what it matches until its server is up, so their configurations come last.
        order = {"Namespace": 0, "Deployment": 2, **dict.fromkeys(manifests.WEBHOOKS, 3)}
        deployments = [each for each in objects if each["kind"] == "Deployment"]
        for obj in sorted(objects, key=lambda each: order.get(each["kind"], 1)):
            self.api.apply(obj)
        for deployment in deployments:
            self._wait_until_available(deployment)
        self.wait(lambda: all(each.answers(self.api) for each in wanted), "the controllers' webhooks to answer")

    def _shut_down(self) -> None:
        self.check_gangway()

    def _close(self) -> None:
        self.node.close()
        super()._close()
