"""The real Gangway in front of the fake API server, with one ClusterQueue."""

import contextlib
import socket
import ssl
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from lab import Json, LabError, Options
from lab.control_plane import API_PORT, ControlPlane
from lab.objects import QUEUE, manifest, merged
from lab.sandbox import Sandbox
from lab.tools import gangway_binary
from lab.waiting import PATIENCE

from . import fake_api
from .load import Hook
from .meter import settle
from .samples import KUEUE, stored, verdict

T = TypeVar("T")
NAMESPACE = "team"
BIG_KINDS = ("workflows", "pods", "workloads")
# The most that Gangway writes, however long its lines are.
POSITIONS_AT_ONCE, POSITIONS_A_SECOND = 50, 5
_PORT, _METRICS_PORT, _PAGE_PORT = 8500, 8600, 8420


def _queue_spec(limited: dict[str, str]) -> Json:
    amounts = dict.fromkeys(("cpu", "memory", "gangway.dev/runs"), "1Pi") | limited
    quotas = [{"name": resource, "nominalQuota": amount} for resource, amount in amounts.items()]
    return {"resourceGroups": [{"flavors": [{"name": "default", "resources": quotas}]}]}


class Replay:
    def __init__(self, plane: ControlPlane, binary: Path) -> None:
        self.store = fake_api.Store()
        self._plane, self._sandbox = plane, plane.sandbox
        self.folder = plane.sandbox.folder
        self.hook = self.hook_at("/mutate")
        self._validator = self.hook_at("/validate")
        self._binary, self._login = binary, f"--kubeconfig={plane.kubeconfig('admin', namespace=NAMESPACE)}"
        flags = [self._login, "--namespace=default", f"--tls-dir={plane.certs}", "--drain-delay=0s"]
        flags += [f"--listen=127.0.0.1:{_PORT}", f"--metrics-listen=127.0.0.1:{_METRICS_PORT}"]
        self.gangway = plane.process("gangway", [binary, "serve", *flags], self._is_ready, env={})
        self.opt_in(NAMESPACE)
        self.store.put("clusterqueues", manifest(KUEUE, "ClusterQueue", "main", spec=_queue_spec({})))

    def fill_queue(self, resource: str, quota: int) -> None:
        """The ClusterQueue gets that much of the resource, and another's Workload holds all of it."""
        amounts = {resource: str(quota)}
        self.store.change("clusterqueues", "main", {"spec": _queue_spec(amounts)})
        held = [{"name": "main", "count": 1, "flavors": {resource: "default"}, "resourceUsage": amounts}]
        admission = {"status": {"admission": {"clusterQueue": "main", "podSetAssignments": held}}}
        holder = stored(manifest(KUEUE, "Workload", "holder"), NAMESPACE)
        self.store.put("workloads", merged(merged(holder, verdict(admitted=True)), admission))

    def opt_in(self, namespace: str) -> None:
        """The store has one object of a name, so each namespace's LocalQueue is named after it."""
        queue = "main" if namespace == NAMESPACE else namespace
        marks = {"gangway.dev/enabled": "true", QUEUE: queue}
        self.store.put("namespaces", manifest("v1", "Namespace", namespace, metadata={"labels": marks}))
        local = manifest(KUEUE, "LocalQueue", queue, spec={"clusterQueue": "main"})
        self.store.put("localqueues", stored(local, namespace))

    def hook_at(self, path: str) -> Hook:
        """On a connection of its own."""
        return Hook(self._sandbox, _PORT, path)

    def submit(self, run: Json) -> Json:
        """Through both hooks."""
        return self._validator.admit(self.hook.admit(run))

    def command(self, *args: str) -> str:
        return self._sandbox.output_of(self._binary, *args, self._login)

    @contextlib.contextmanager
    def page(self) -> Iterator[Callable[[str], str]]:
        """Yields what asks `gangway ui` for a path."""

        def get(path: str) -> str:
            if (answer := self._sandbox.get(_PAGE_PORT, path)) is None:
                raise LabError(f"gangway ui did not answer {path}")
            return answer

        ui = self._plane.process("ui", [self._binary, "ui", self._login], lambda: self._sandbox.listens(_PAGE_PORT))
        try:
            ui.start()
            yield get
        finally:
            ui.kill()

    def start(self) -> float:
        """Returns once it leads and is at rest, with the seconds that it took to be ready."""
        began = time.monotonic()
        self.gangway.start(wait=False)
        self.wait(self._is_ready, "Gangway to be ready")
        took = time.monotonic() - began
        self.wait(lambda: "\ngangway_leader 1" in (self._sandbox.get(_METRICS_PORT, "/metrics") or ""), "it to lead")
        settle(self.gangway)
        return took

    def stop(self) -> None:
        self.gangway.stop()
        self.store.watchers.clear()
        self.store.requests.clear()

    def wait(self, look: Callable[[], object], what: str) -> None:
        """Looks far more often than the cluster's tests do, since the wait may be what is timed."""
        deadline = time.monotonic() + PATIENCE
        while not look():
            self.gangway.check()
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {PATIENCE:g} s for {what}; the log ends:\n{self.gangway.tail(10)}")
            time.sleep(0.004)

    def all_have(self, plural: str, mark: bytes) -> bool:
        with self.store.lock:
            return all(mark in each for each in self.store.objects[plural].values())

    def requests(self, *verbs: str) -> int:
        """Gangway's, apart from those for its Lease and for kinds that are not served."""
        with self.store.lock:
            counts = self.store.requests.items()
            return sum(count for (verb, plural), count in counts if verb in verbs and plural not in ("leases", ""))

    def writes(self) -> int:
        return self.requests("POST", "PUT", "PATCH", "DELETE")

    def _is_ready(self) -> bool:
        return self._sandbox.get(_METRICS_PORT, "/readyz") is not None


@contextlib.contextmanager
def replay(binary: Path | None = None) -> Iterator[Replay]:
    with tempfile.TemporaryDirectory(prefix="gangway-bench-") as folder, contextlib.ExitStack() as stack:
        sandbox = stack.enter_context(contextlib.closing(Sandbox(Path(folder))))
        plane = ControlPlane(sandbox, Options())
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(plane.certs / "tls.crt", plane.certs / "tls.key")
        listener = stack.enter_context(sandbox.new_socket())
        listener.bind(("127.0.0.1", API_PORT))
        listener.listen(256)
        stack.callback(listener.shutdown, socket.SHUT_RDWR)
        made = Replay(plane, binary or gangway_binary())
        stack.callback(made.store.objects.clear)
        stack.callback(made.gangway.kill)
        threading.Thread(target=fake_api.serve, args=(made.store, listener, tls), daemon=True).start()
        yield made


def paced(items: Iterable[T], per_second: float) -> Iterator[T]:
    began = time.monotonic()
    for count, item in enumerate(items):
        time.sleep(max(0, began + count / per_second - time.monotonic()))
        yield item
