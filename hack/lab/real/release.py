"""Gangway as Helm installs it: from its chart and its image."""

import contextlib
import json
from collections.abc import Iterator

from .. import chart
from ..cluster import Cluster
from ..objects import Json, dig, merged, name, terminating, uid
from ..probes import gangway_answers, make_probe_namespace
from ..tools import LabError, program
from ..waiting import PATIENCE

NAME = "gangway"


class Release:
    def __init__(self, cluster: Cluster, values: Json | None = None) -> None:
        self._cluster = cluster
        options = cluster.options
        replicas = {"replicas": options.replicas} if options.replicas else {}
        self._values = merged({"config": options.config, **replicas, **(values or {})}, options.values)
        # What has been laid over those values. None while it is not installed.
        self._changes: Json | None = None
        self._probe_namespace = ""
        self._reported: set[tuple[str, int]] = set()

    @property
    def is_installed(self) -> bool:
        return self._changes is not None

    def install(self) -> None:
        self._apply("install", {}, "--create-namespace")

    def upgrade(self, changes: Json) -> None:
        """Returns once every old replica is gone."""
        self._apply("upgrade", changes)

    def uninstall(self) -> None:
        self._helm("uninstall", NAME, "--wait", "--ignore-not-found")
        self.wait_until_gone()

    def wait_until_gone(self) -> None:
        """Follows an uninstall, by whomever."""
        self._changes = None
        self._cluster.wait(lambda: not self.pods(), "Gangway's pods to be gone")

    def restore(self) -> None:
        if not self.is_installed:
            self.install()
        elif self._changes:
            self.upgrade({})

    @contextlib.contextmanager
    def down(self) -> Iterator[None]:
        """No replica runs within the block, and the hooks stay registered."""
        api = self._cluster.api
        deployment = api.get("deployments", NAME, chart.NAMESPACE)
        api.patch(deployment, {"spec": {"replicas": 0}})
        try:
            self._cluster.wait(lambda: not self.pods(), "Gangway's pods to be gone")
            yield
        finally:
            api.patch(deployment, {"spec": {"replicas": deployment["spec"]["replicas"]}})
            self._wait_for_answers()

    def pods(self) -> list[Json]:
        return self._cluster.api.list("pods", chart.NAMESPACE, f"app.kubernetes.io/instance={NAME}")

    def logs(self) -> dict[str, str]:
        command = ("logs", f"--namespace={chart.NAMESPACE}", "--tail=40")
        return {name(pod): self._cluster.kubectl(*command, name(pod)).stdout for pod in self.pods()}

    def check_restarts(self) -> None:
        for pod in self.pods():
            for status in dig(pod, "status", "containerStatuses", default=[]):
                restart = uid(pod), status["restartCount"]
                if status["restartCount"] and restart not in self._reported:
                    self._reported.add(restart)
                    raise LabError(f"{name(pod)} has restarted: {status['lastState']}")

    def _apply(self, verb: str, changes: Json, *flags: str) -> None:
        self._changes = changes
        values = json.dumps(merged(self._values, changes))
        self._helm(verb, NAME, str(chart.location()), "--values=-", "--wait", *flags, stdin=values)
        self._cluster.wait(lambda: not any(map(terminating, self.pods())), "the old replicas to be gone")
        if not self._probe_namespace:
            self._probe_namespace = f"{self._cluster.new_namespace_name()}-probe"
            made = make_probe_namespace(self._cluster.api, self._probe_namespace)
            self._cluster.owned[uid(made)] = made
        self._wait_for_answers()

    def _wait_for_answers(self) -> None:
        api = self._cluster.api
        self._cluster.wait(lambda: gangway_answers(api, self._probe_namespace), "the API server to call Gangway")

    def _helm(self, *args: str, stdin: str = "") -> None:
        flags = f"--namespace={chart.NAMESPACE}", f"--timeout={PATIENCE * 0.9:g}s"
        result = self._cluster.run(program("helm"), *args, *flags, stdin=stdin)
        if result.returncode:
            raise LabError(f"helm {args[0]} failed: {result.stderr.strip()}")
