"""A stand-in for the kubelet of every node. It runs nothing, and writes the status that a pod's annotations ask for.

docs/development.md lists the annotations. One thread does all the work, woken by watches and by its own timers.
"""

import heapq
import ipaddress
import re
import threading
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import argo_executor, pod_status
from .api import UNREACHABLE, Api, ApiError, kind_of
from .objects import Json, annotations, controller, dig, ended, labels, manifest, name, now, terminating, uid
from .pod_status import DEADLINE_EXCEEDED, TERMINATED, Ending
from .tools import LabError
from .watch import Watch

_BIG_NODE = {"cpu": "100000", "memory": "1000Ti", "ephemeral-storage": "1000Ti", "nvidia.com/gpu": "10000"}


@dataclass
class _Run:
    """A pod that has been started. Times are of the monotonic clock."""

    started_at: str
    started: float
    peers: tuple[str, str]
    template: Json
    exit_code: int
    working_since: float | None = None
    deleted: float | None = None
    resource: Json | None = None
    over: bool = False


class Kubelet:
    def __init__(self, api: Api, watch: Callable[[str], Watch], log: Path) -> None:
        self._api, self._watch, self._log = api, watch, log
        self._changed = threading.Condition()
        self._due: list[tuple[float, str]] = []
        self._paused = self._closed = False
        self._failure = ""
        self._runs: dict[str, _Run] = {}
        self._finishes: dict[str, Ending] = {}
        self._peers: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._attempts: Counter[tuple[str, str]] = Counter()
        # By the UID of a workflow or of a step's resource: the pods whose end depends on it.
        self._dependents: defaultdict[str, set[str]] = defaultdict(set)
        self._followed: set[Watch] = set()
        self._address = ipaddress.IPv4Address("127.1.0.0")

    def register(self, controllers: Iterable[str]) -> None:
        self.add_node("lab", _BIG_NODE)
        self.follow_engines(controllers)
        self._pods = self._watch("pods")
        self._pods.follow(lambda _, pod: self._wake(uid(pod)) if pod["spec"].get("nodeName") else None)
        threading.Thread(target=self._work, name="kubelet", daemon=True).start()

    def follow_engines(self, controllers: Iterable[str]) -> None:
        if "argo" in controllers:
            self._follow("workflows")

    def add_node(
        self,
        node: str,
        capacity: Mapping[str, object],
        labels: Mapping[str, str] | None = None,
        taints: Sequence[Json] = (),
    ) -> Json:
        room = {"pods": "100000", "memory": "1Ti"} | {key: str(value) for key, value in capacity.items()}
        status = {
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        metadata = {"labels": {"kubernetes.io/hostname": node, "kubernetes.io/os": "linux", **(labels or {})}}
        return self._api.create(manifest("v1", "Node", node, metadata=metadata, spec={"taints": taints}, status=status))

    def finish(self, pod: Json, exit_code: int = 0) -> None:
        """Ends the pod as soon as it runs, whatever its annotations say."""
        self._finishes[uid(pod)] = Ending(exit_code)
        self._wake(uid(pod))

    def stop(self) -> None:
        """Until start(), pods are bound to nodes but neither start nor end."""
        with self._changed:
            self._paused = True

    def start(self) -> None:
        with self._changed:
            self._paused = False
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def check(self) -> None:
        failure, self._failure = self._failure, ""
        if failure:
            raise LabError(f"the stand-in kubelet failed:\n{failure}")

    def _wake(self, key: str, at: float | None = None) -> None:
        with self._changed:
            heapq.heappush(self._due, (at or time.monotonic(), key))
            self._changed.notify()

    def _follow(self, kind: str) -> Watch:
        def wake_dependents(_: str, obj: Json) -> None:
            for key in tuple(self._dependents.get(uid(obj), ())):
                self._wake(key)

        watch = self._watch(kind)
        if watch not in self._followed:
            self._followed.add(watch)
            watch.follow(wake_dependents)
        return watch

    def _next(self) -> str | None:
        with self._changed:
            while not self._closed:
                delay = self._due[0][0] - time.monotonic() if self._due and not self._paused else None
                if delay is not None and delay <= 0:
                    return heapq.heappop(self._due)[1]
                self._changed.wait(delay)
        return None

    def _work(self) -> None:
        while key := self._next():
            try:
                self._sync(key)
            except (ApiError, *UNREACHABLE) as error:
                if not self._closed:
                    with self._log.open("a") as log:
                        print(now(), key, repr(error), file=log)
                    self._wake(key, time.monotonic() + 0.5)
            except Exception:
                self._failure = traceback.format_exc()

    def _sync(self, key: str) -> None:
        pod = self._pods.get(key)
        if pod is None:
            self._forget(key)
        elif not pod["spec"].get("nodeName"):
            return
        elif terminating(pod):
            self._remove(pod)
        elif ended(pod):
            self._forget(key)
        else:
            run = self._runs.get(key) or self._begin(pod)
            if not run.over and (ending := self._ending(pod, run)):
                self._end(pod, ending)

    def _begin(self, pod: Json) -> _Run:
        self._address += 1
        started_at = now()
        self._write(pod, pod_status.started(pod, started_at, str(self._address)))
        template = argo_executor.template(pod)
        run = _Run(started_at, time.monotonic(), _peers_of(pod, template), template, self._exit_code(pod))
        self._runs[uid(pod)] = run
        self._dependents[controller(pod).get("uid", "")].add(uid(pod))
        peers = self._peers[run.peers]
        peers.add(uid(pod))
        if len(peers) >= int(annotations(pod).get("lab/needs", 1)):
            for key in peers if "lab/needs" in annotations(pod) else [uid(pod)]:
                if self._runs[key].working_since is None:
                    self._runs[key].working_since = run.started
                    self._wake(key)
        return run

    def _exit_code(self, pod: Json) -> int:
        """lab/exit has a code for each attempt at a step, and the last one repeats."""
        step = controller(pod).get("uid", ""), re.sub(r"\(\d+\)", "", annotations(pod).get(argo_executor.NODE_NAME, ""))
        codes = annotations(pod).get("lab/exit", "0").split(",")
        self._attempts[step] += 1
        return int(codes[min(self._attempts[step], len(codes)) - 1])

    def _ending(self, pod: Json, run: _Run) -> Ending | None:
        """How the pod ends, if it ends now."""
        if uid(pod) in self._finishes:
            return self._finishes[uid(pod)]
        if self._is_killed_by_argo(pod):
            return TERMINATED
        limit = pod["spec"].get("activeDeadlineSeconds")
        if limit and self._has_come(pod, run.started + limit):
            return DEADLINE_EXCEEDED
        if run.working_since is None or run.template.get("daemon") or _is_held(pod):
            return None
        if not self._has_come(pod, run.working_since + float(annotations(pod).get("lab/seconds", 0))):
            return None
        return self._resource_ending(pod, run) if "resource" in run.template else Ending(run.exit_code)

    def _has_come(self, pod: Json, moment: float) -> bool:
        """If it has not, the pod is looked at again then."""
        if moment > time.monotonic():
            self._wake(uid(pod), moment)
            return False
        return True

    def _is_killed_by_argo(self, pod: Json) -> bool:
        """Argo kills through pods/exec, which only a real kubelet serves."""
        owner = controller(pod)
        cached = self._watch("workflows").get(owner["uid"]) if owner.get("kind") == "Workflow" else None
        if not cached or not argo_executor.would_kill(cached, pod):
            return False
        # After `argo retry`, the cache may still show how the previous attempt ended.
        current = self._api.find("workflows", owner["name"], pod["metadata"]["namespace"])
        return current is not None and argo_executor.would_kill(current, pod)

    def _resource_ending(self, pod: Json, run: _Run) -> Ending | None:
        if run.resource is None:
            try:
                run.resource = argo_executor.create_resource(self._api, pod, run.template["resource"])
            except (ApiError, LabError) as error:
                return Ending(1, message=str(error))
            self._dependents[uid(run.resource)].add(uid(pod))
        kind = kind_of(run.resource)
        current = self._follow(kind).get(uid(run.resource))
        current = current or self._api.find(kind, name(run.resource), run.resource["metadata"].get("namespace"))
        return argo_executor.resource_ending(run.template["resource"], current)

    def _end(self, pod: Json, ending: Ending) -> None:
        run = self._runs.get(uid(pod))
        if ending.exit_code == 0 and controller(pod).get("kind") == "Workflow":
            argo_executor.report_outputs(self._api, pod)
        self._write(pod, pod_status.finished(pod, dig(pod, "status", "startTime", default=now()), ending))
        if run:
            run.over = True
            self._peers[run.peers].discard(uid(pod))

    def _remove(self, pod: Json) -> None:
        run = self._runs.get(uid(pod))
        if not ended(pod) and not (run and run.over):
            if run:
                run.deleted = run.deleted or time.monotonic()
                grace = float(annotations(pod).get("lab/grace", 0))
                if uid(pod) not in self._finishes and not self._has_come(pod, run.deleted + grace):
                    return
            self._end(pod, self._finishes.get(uid(pod), TERMINATED))
        # As a real one, it goes by the phase that was stored, which a webhook may have changed.
        if ended(pod) and pod["metadata"].get("deletionGracePeriodSeconds"):
            self._api.delete(pod, gracePeriodSeconds=0, preconditions={"uid": uid(pod)})

    def _forget(self, key: str) -> None:
        self._finishes.pop(key, None)
        if run := self._runs.pop(key, None):
            self._peers[run.peers].discard(key)

    def _write(self, pod: Json, status: Json) -> None:
        self._api.patch(pod, {"metadata": {"uid": uid(pod)}, "status": status}, "status", "strategic-merge")


def _peers_of(pod: Json, template: Json) -> tuple[str, str]:
    """The run and the step whose pods count towards lab/needs."""
    run = labels(pod).get("tekton.dev/pipelineRunUID") or controller(pod).get("uid", pod["metadata"]["namespace"])
    step = annotations(pod).get("lab/group") or labels(pod).get("tekton.dev/pipelineTask") or template.get("name", "")
    return run, step


def _is_held(pod: Json) -> bool:
    serves_until_deleted = (
        labels(pod).get("workflows.argoproj.io/component") == "agent"
        or labels(pod).get("app.kubernetes.io/component") == "affinity-assistant"
    )
    return serves_until_deleted or annotations(pod).get("lab/hold") == "true"
