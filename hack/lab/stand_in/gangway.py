"""Gangway in the cluster: registered by its rendered chart, and holding only the chart's permissions.

The replicas are plain processes. The hooks name a loopback URL in place of the Service: the replica itself if there
is one, and otherwise a forwarder that follows their readiness.
"""

import itertools
import re
import shutil
import socket
import threading
from collections.abc import Iterable
from pathlib import Path

import yaml

from .. import chart
from ..control_plane import ControlPlane
from ..forwarder import forward
from ..objects import Json, manifest, merged, name
from ..probes import gangway_answers, make_probe_namespace
from ..sandbox import Process
from ..tools import LabError, gangway_binary
from ..waiting import wait_for

_SERVICE_PORT, _FIRST_PORT, _FIRST_METRICS_PORT = 8443, 8500, 8600
_PROBE_PERIOD = 0.2
_PROBE_NAMESPACE = "lab-probe"
# What the API server acts on, and the config that the commands read. The rest of the chart is about running pods.
_REGISTRATION = re.compile(r"ConfigMap|ServiceAccount|(Cluster)?Role(Binding)?|\w+WebhookConfiguration|Validating\w+")
_SANITIZER_REPORT = re.compile(r"^.*(\w+Sanitizer|: runtime error: |terminate called).*$", re.MULTILINE)


class Gangway:
    def __init__(self, plane: ControlPlane, components: dict[str, Process], closed: threading.Event) -> None:
        self._plane, self._components, self._closed = plane, components, closed
        self._api, self._sandbox = plane.api, plane.sandbox
        self._endpoints: list[int] = []
        self._turn = itertools.count()
        self._checked: dict[Path, int] = {}
        self._installed_config = ""
        self.config_file = plane.folder / "gangway.yaml"
        self.tls_dir = plane.folder / "gangway-tls"
        self.replicas: list[Process] = []
        # Where the API server sends its reviews.
        self.port = _FIRST_PORT

    def install(self, replicas: int = 1) -> None:
        if self._plane.options.tls_dir:
            shutil.copytree(self._plane.certs, self.tls_dir)
        rendered = self._render()
        by_kind = {each["kind"]: each for each in rendered}
        self._installed_config = by_kind["ConfigMap"]["data"]["config.yaml"]
        self.write_config(self._installed_config)
        self.port = _SERVICE_PORT if replicas > 1 else _FIRST_PORT
        self._register(rendered)
        token = self._api.token(chart.NAMESPACE, name(by_kind["ServiceAccount"]))
        kubeconfig = self._plane.kubeconfig("gangway", token)
        self.replicas = [self._replica(each, name(by_kind["Service"]), kubeconfig) for each in range(replicas)]
        self._components |= {replica.name: replica for replica in self.replicas}
        if replicas > 1:
            listener = self._sandbox.new_socket()
            listener.bind(("127.0.0.1", _SERVICE_PORT))
            forward(listener, self._dial, self._closed)
            threading.Thread(target=self._probe, name="readiness probe", daemon=True).start()
        self.start()

    def upgrade_chart(self) -> None:
        """Registers the chart again, as it is now, and leaves the replicas running."""
        self._register(self._render())
        self.start()

    def start(self) -> None:
        """Starts every replica that is stopped, and returns once the API server gets answers from them."""
        for replica in self.replicas:
            replica.start(wait=False)
        for replica in self.replicas:
            replica.start()
        wait_for(lambda: gangway_answers(self._api, _PROBE_NAMESPACE), "the API server to call Gangway")

    def stop(self) -> None:
        """Stops every replica with SIGTERM. Raises unless each ends cleanly."""
        for replica in self.replicas:
            if status := replica.stop():
                raise LabError(f"{replica.name} exited with {status} on SIGTERM; {replica.log} ends:\n{replica.tail()}")
        self.check_logs()

    def kill(self) -> None:
        for replica in self.replicas:
            replica.kill()

    def restart(self) -> None:
        self.stop()
        self.start()

    def write_config(self, config: Json | str) -> None:
        """Replaces the config file in one step, as a kubelet does, and leaves Gangway to notice."""
        draft = self.config_file.with_suffix(".new")
        draft.write_text(config if isinstance(config, str) else yaml.safe_dump(config))
        draft.replace(self.config_file)

    def configure(self, changes: Json) -> None:
        """Lays `changes` over the installed config, and restarts so that they are certain to be in force."""
        self.stop()
        self.write_config(merged(yaml.safe_load(self._installed_config) or {}, changes))
        self.start()

    def restore_config(self) -> None:
        if self.replicas and self.config_file.read_text() != self._installed_config:
            self.stop()
            self.write_config(self._installed_config)

    def get(self, path: str, replica: int = 0) -> str | None:
        """/metrics, /healthz or /readyz. None unless it answers 200."""
        return self._sandbox.get(_FIRST_METRICS_PORT + replica, path)

    def metric(self, metric: str, replica: int = 0, **labels: str) -> float:
        """The sum of that metric's samples that have these labels."""
        samples = re.findall(rf"^{metric}(\{{.*\}})? (\S+)$", self.get("/metrics", replica) or "", re.MULTILINE)
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        return sum(float(value) for found, value in samples if all(each in found for each in wanted))

    def logs(self) -> dict[str, str]:
        return {replica.name: replica.tail() for replica in self.replicas}

    def check_logs(self) -> None:
        """Raises if a sanitizer has reported since the last call."""
        for log in (replica.log for replica in self.replicas if replica.log.exists()):
            with log.open(errors="replace") as file:
                file.seek(self._checked.get(log, 0))
                text = file.read()
                self._checked[log] = file.tell()
            if report := _SANITIZER_REPORT.search(text):
                raise LabError(f"{log} has a report:\n{text[report.start() :][:8000]}")

    def _render(self) -> list[Json]:
        options = self._plane.options
        values: Json = {"config": options.config}
        if options.tls_dir:
            values["certificates"] = {"source": "secret", "secretName": "tls", "caBundle": self._plane.ca_bundle}
        return chart.render(merged(values, options.values))

    def _register(self, objects: Iterable[Json]) -> None:
        self._api.apply(manifest("v1", "Namespace", chart.NAMESPACE))
        make_probe_namespace(self._api, _PROBE_NAMESPACE)
        for obj in (each for each in objects if _REGISTRATION.fullmatch(each["kind"])):
            for hook in obj.get("webhooks", []):
                path = hook["clientConfig"].pop("service")["path"]
                hook["clientConfig"]["url"] = f"https://127.0.0.1:{self.port}{path}"
            self._api.apply(obj, chart.NAMESPACE)

    def _replica(self, index: int, fullname: str, kubeconfig: Path) -> Process:
        flags = {
            "--kubeconfig": str(kubeconfig),
            "--config": str(self.config_file),
            "--listen": f"127.0.0.1:{_FIRST_PORT + index}",
            "--metrics-listen": f"127.0.0.1:{_FIRST_METRICS_PORT + index}",
            "--namespace": chart.NAMESPACE,
            "--name": fullname,
            # A lone replica has nobody to hand over to.
            "--drain-delay": "3s" if self.port == _SERVICE_PORT else "0s",
        }
        if self._plane.options.tls_dir:
            flags["--tls-dir"] = str(self.tls_dir)
        extra = self._plane.options.args.get("gangway", ())
        overridden = {each.partition("=")[0] for each in extra}
        own = [f"{flag}={value}" for flag, value in flags.items() if flag not in overridden]

        def is_ready() -> bool:
            return self.get("/readyz", index) is not None and (self.port != _SERVICE_PORT or index in self._endpoints)

        env = self._plane.options.env.get("gangway", {})
        return Process(self._sandbox, f"gangway-{index}", (gangway_binary(), "serve", *own, *extra), is_ready, env)

    def _probe(self) -> None:
        while not self._closed.wait(_PROBE_PERIOD):
            self._endpoints = [each for each in range(len(self.replicas)) if self.get("/readyz", each) is not None]

    def _dial(self) -> socket.socket:
        endpoints = self._endpoints
        if not endpoints:
            raise ConnectionRefusedError("no replica is ready")
        return self._sandbox.connect(_FIRST_PORT + endpoints[next(self._turn) % len(endpoints)])
