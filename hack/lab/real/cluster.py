"""What clusters with real kubelets have in common."""

import contextlib
from collections.abc import Iterator

from ..behaviour import EXIT_FILE
from ..cluster import Cluster
from ..objects import Json, dig, load, manifest, name, uid
from ..tools import ROOT, LabError
from .release import Release


class RealCluster(Cluster):
    gangway: Release

    def step_permissions(self, namespace: str) -> list[Json]:
        """Only what any step of Argo needs, so that an example that needs more has to bring it."""
        return load(ROOT / "examples/executor.yaml")

    def finish(self, pod: Json, exit_code: int) -> None:
        """For a pod whose last container runs `behaviour.command`."""
        namespace, container = pod["metadata"]["namespace"], pod["spec"]["containers"][-1]["name"]
        # The container may end, and take this shell with it, before the shell has answered.
        write = ("sh", "-c", f"echo told && echo {exit_code} >{EXIT_FILE}")
        command = ("exec", f"--namespace={namespace}", name(pod), f"--container={container}", "--", *write)
        self.wait(lambda: "told" in self.kubectl(*command).stdout, f"{name(pod)} to run, so that it can be finished")

    def evict_on_node(self, pod: Json) -> None:
        """A critical pod that needs a GPU makes the kubelet evict one that holds some."""
        container = {"name": "main", "image": "busybox", "command": ["true"]}
        spec = {
            "nodeName": pod["spec"]["nodeName"],
            "priorityClassName": "system-node-critical",
            "restartPolicy": "Never",
        }
        spec["containers"] = [container | {"resources": {"limits": {"nvidia.com/gpu": 1}}}]
        self.api.create(manifest("v1", "Pod", f"critical-{uid(pod)}", spec=spec), pod["metadata"]["namespace"])

    def wait_until_working(self, pod: Json, container: str) -> None:
        """A container counts as running a moment before its `behaviour.command` handles SIGTERM."""
        command = ("logs", f"--namespace={pod['metadata']['namespace']}", name(pod), f"--container={container}")
        self.wait(lambda: "working" in self.kubectl(*command).stdout, f"{container} in {name(pod)} to work")

    @contextlib.contextmanager
    def without_argo(self) -> Iterator[None]:
        found = [each for each in self.api.list("deployments") if name(each).endswith("workflow-controller")]
        if len(found) != 1:
            raise LabError(f"{len(found)} Deployments are named workflow-controller, and there must be one")
        [argo] = found
        selector = ",".join(f"{key}={value}" for key, value in argo["spec"]["selector"]["matchLabels"].items())
        self.api.patch(argo, {"spec": {"replicas": 0}})
        try:
            self.wait(lambda: not self.api.list("pods", argo["metadata"]["namespace"], selector), "Argo to stop")
            yield
        finally:
            self.api.patch(argo, {"spec": {"replicas": argo["spec"]["replicas"]}})
        self._wait_until_available(argo)

    def check_gangway(self) -> None:
        self.gangway.check_restarts()

    def _wait_until_available(self, deployment: Json) -> None:
        def is_available() -> bool:
            current = self.api.get("deployments", name(deployment), deployment["metadata"]["namespace"])
            return bool(dig(current, "status", "availableReplicas"))

        self.wait(is_available, f"the Deployment {name(deployment)} to be available")
