"""A stand-in for the kubelet of every node. It runs nothing, and writes the status that a pod's annotations ask for.

docs/development.md lists the annotations. One thread does all the work, woken by watches and by its own timers.
"""

import heapq
import ipaddress
import math
import re
import threading
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ..api import UNREACHABLE, Api, ApiError, kind_of
from ..objects import (
    NODE_ID,
    Json,
    annotations,
    controller,
    ended,
    finalizers,
    labels,
    manifest,
    name,
    now,
    terminating,
    uid,
)
from ..tools import LabError
from ..watch import Watch
from . import argo_executor, containers, pod_status
from .containers import MISSING, NEVER, Exit, Life
from .pod_status import CREATING, DEADLINE_EXCEEDED, MAKES_ROOM, Failure

_BIG_NODE = {"cpu": "100000", "memory": "1000Ti", "ephemeral-storage": "1000Ti", "nvidia.com/gpu": "10000"}
_RETRY_SECONDS = 0.5


@dataclass
class _Run:
    """A pod that has been started."""

    life: Life
    started_at: str
    address: str
    peers: tuple[str, str]
    template: Json
    # The code and the time of each exit that has been reported.
    reported: dict[str, tuple[int, str]] = field(default_factory=dict)
    failure: Failure | None = None
    # What a `resource` step has created.
    resource: Json | None = None
    # The pod, while Argo's executor in it has a report open.
    reporting: Json | None = None
    over: bool = False


class Kubelet:
    def __init__(self, api: Api, watch: Callable[[str], Watch], log: Path) -> None:
        self._api, self._watch, self._log = api, watch, log
        self._changed = threading.Condition()
        self._due: list[tuple[float, str]] = []
        self._paused = self._closed = False
        self._failure = ""
        self._runs: dict[str, _Run] = {}
        # By pod, the containers that have been reported as unable to start.
        self._blocked: dict[str, list[str]] = {}
        self._finishes: dict[str, int] = {}
        self._evicted: set[str] = set()
        # By node, the reason for which it rejects each of its next pods.
        self._rejections: defaultdict[str, list[str]] = defaultdict(list)
        self._silent_nodes: set[str] = set()
        # The UIDs of the pods whose work it has stopped before its end.
        self.cut_short: set[str] = set()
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
        self._finishes[uid(pod)] = exit_code
        self._wake(uid(pod))

    def evict(self, pod: Json) -> None:
        """Stops the pod for its node's sake. The API server hears of that only once every container has exited."""
        self._evicted.add(uid(pod))
        self._wake(uid(pod))

    def reject_next(self, node: str, reason: str = "OutOfcpu") -> None:
        """The next pod that reaches the node fails before any container is made."""
        self._rejections[node].append(reason)

    def silence(self, node: str) -> None:
        """The node's kubelet is gone for good: its pods neither start nor end, and it confirms no deletion."""
        self._silent_nodes.add(node)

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
                    self._wake(key, time.monotonic() + _RETRY_SECONDS)
            except Exception:
                self._failure = traceback.format_exc()

    def _sync(self, key: str) -> None:
        pod, run = self._pods.get(key), self._runs.get(key)
        if pod and pod["spec"].get("nodeName") in self._silent_nodes:
            return
        if pod is None or ended(pod):
            self._forget(key)
            # As a real one, it goes by the phase that was stored, which a webhook may have changed.
            # An API server that dies between the two writes of a deletion leaves a pod with no grace and no finalizer.
            if pod and terminating(pod) and (pod["metadata"].get("deletionGracePeriodSeconds") or not finalizers(pod)):
                self._api.delete(pod, gracePeriodSeconds=0, preconditions={"uid": key})
        elif not pod["spec"].get("nodeName") or (run and run.over):
            return
        elif run:
            self._advance(pod, run)
        elif terminating(pod):
            # A real one first forgets why it could not make them.
            if key in self._blocked:
                self._write(pod, pod_status.blocked(pod, dict.fromkeys(self._blocked[key], CREATING)))
                del self._blocked[key]
            self._write(pod, pod_status.never_started(pod))
        elif rejections := self._rejections.get(pod["spec"]["nodeName"]):
            self._write(pod, pod_status.rejected(rejections[0]))
            rejections.pop(0)
            self._runs[key] = _Run(Life({}, 0, 0), "", "", ("", ""), {}, over=True)
        elif key in self._blocked and _is_past_deadline(pod):
            self._write(pod, pod_status.never_started(pod, DEADLINE_EXCEEDED))
        elif failures := self._cannot_be_made(pod):
            if key not in self._blocked:
                self._write(pod, pod_status.blocked(pod, failures))
                self._blocked[key] = list(failures)
            self._wake(key, time.monotonic() + _RETRY_SECONDS)
        else:
            self._advance(pod, self._begin(pod))

    def _cannot_be_made(self, pod: Json) -> dict[str, Failure]:
        failures = {}
        for container in pod["spec"]["containers"]:
            for secret in _required_secrets(container):
                if not self._api.find("secrets", secret, pod["metadata"]["namespace"]):
                    failures[container["name"]] = Failure("CreateContainerConfigError", f'secret "{secret}" not found')
            if container["image"] == MISSING:
                reason = "ErrImageNeverPull" if container["imagePullPolicy"] == "Never" else "ImagePullBackOff"
                failures[container["name"]] = Failure(reason, f'image "{MISSING}" is not present')
        return failures

    def _begin(self, pod: Json) -> _Run:
        self._address += 1
        started_at, address = now(), str(self._address)
        if not all(map(containers.cannot_start, pod["spec"]["containers"])):
            self._write(pod, pod_status.running(pod, started_at, address, {}))
        template = argo_executor.template(pod)
        # Nothing can stop work that ends at once, and a report would only double the writes of a large test.
        lasts = any(key.startswith(("lab/hold", "lab/seconds", "lab/needs")) for key in annotations(pod))
        if reports := lasts and NODE_ID in annotations(pod):
            argo_executor.open_report(self._api, pod)
        life = Life(containers.roles_of(pod, template), time.monotonic(), self._count_attempt(pod))
        run = self._runs[uid(pod)] = _Run(life, started_at, address, _peers_of(pod, template), template)
        run.reporting = pod if reports else None
        self._dependents[controller(pod).get("uid", "")].add(uid(pod))
        peers = self._peers[run.peers]
        peers.add(uid(pod))
        if len(peers) >= int(annotations(pod).get("lab/needs", 1)):
            for key in peers if "lab/needs" in annotations(pod) else [uid(pod)]:
                peer = self._runs[key]
                has_no_clock = peer.template.get("daemon") or "resource" in peer.template
                if peer.life.working_since is None and not has_no_clock:
                    peer.life.working_since = life.started
                    self._wake(key)
        return run

    def _count_attempt(self, pod: Json) -> int:
        step = controller(pod).get("uid", ""), re.sub(r"\(\d+\)", "", annotations(pod).get(argo_executor.NODE_NAME, ""))
        self._attempts[step] += 1
        return self._attempts[step] - 1

    def _advance(self, pod: Json, run: _Run) -> None:
        """Reports the next exits that are due. As on a real node, the phase ends in a later write than the last."""
        life = run.life
        self._take_signals(pod, run)
        ahead = containers.exits(pod, life)
        if not ahead:
            last = pod_status.running(pod, run.started_at, run.address, run.reported)
            self._write(pod, pod_status.finished(pod, last, run.failure))
            run.over = True
            return
        soonest = min(each.at for each in ahead.values())
        if soonest > time.monotonic():
            if soonest < math.inf:
                self._wake(uid(pod), soonest)
            return
        due = {container: each for container, each in ahead.items() if each.at == soonest}
        if soonest >= life.sigterm and due.keys() & life.working():
            self.cut_short.add(uid(pod))
        work = [(life.exited | due).get(container) for container in life.working()]
        if due.keys() & life.working() and all(work):
            self._peers[run.peers].discard(uid(pod))
            if NODE_ID in annotations(pod):
                succeeded = not any(each and each.code for each in work)
                argo_executor.close_report(self._api, pod, succeeded, run.reporting is not None)
                run.reporting = None
        reported = run.reported | {container: (each.code, now()) for container, each in due.items()}
        # A kubelet that kills a pod by itself reports nothing until it has also removed the sandbox.
        is_killing = run.failure in (MAKES_ROOM, DEADLINE_EXCEEDED)
        if not is_killing or len(reported) == len(life.roles):
            self._write(pod, pod_status.running(pod, run.started_at, run.address, reported, has_sandbox=not is_killing))
        run.reported = reported
        life.exited |= due
        self._wake(uid(pod))

    def _take_signals(self, pod: Json, run: _Run) -> None:
        """Notes what ends the pod's work from outside its containers."""
        life, moment = run.life, time.monotonic()
        grace = pod["metadata"].get("deletionGracePeriodSeconds", pod["spec"]["terminationGracePeriodSeconds"])
        left = argo_executor.seconds_left(pod)
        if terminating(pod) or left <= 0 or self._is_killed_by_argo(pod):
            life.stop(moment, grace)
        elif left < math.inf:
            self._wake(uid(pod), moment + left)
        if uid(pod) in self._evicted and not run.failure and len(life.exited) < len(life.roles):
            self._write(pod, pod_status.running(pod, run.started_at, run.address, run.reported, given_up=True))
            run.failure = MAKES_ROOM
            life.stop(moment, grace)
        if (limit := pod["spec"].get("activeDeadlineSeconds")) and len(life.exited) < len(life.roles):
            if life.started + limit > moment:
                self._wake(uid(pod), life.started + limit)
            elif not run.failure:
                self._write(pod, pod_status.running(pod, run.started_at, run.address, run.reported, given_up=True))
                run.failure = DEADLINE_EXCEEDED
                life.stop(moment, grace)
        if life.finish is not NEVER:
            return
        if uid(pod) in self._finishes:
            life.finish = Exit(moment, self._finishes[uid(pod)])
        elif "resource" in run.template and life.sigterm == math.inf and annotations(pod).get("lab/hold") != "true":
            code = self._resource_exit_code(pod, run)
            life.finish = NEVER if code is None else Exit(moment, code)

    def _is_killed_by_argo(self, pod: Json) -> bool:
        """Argo kills through pods/exec, which only a real kubelet serves."""
        owner = controller(pod)
        cached = self._watch("workflows").get(owner["uid"]) if owner.get("kind") == "Workflow" else None
        if not cached or not argo_executor.would_kill(cached, pod):
            return False
        # After `argo retry`, the cache may still show how the previous attempt ended.
        current = self._api.find("workflows", owner["name"], pod["metadata"]["namespace"])
        return current is not None and argo_executor.would_kill(current, pod)

    def _resource_exit_code(self, pod: Json, run: _Run) -> int | None:
        if run.resource is None:
            try:
                run.resource = argo_executor.create_resource(self._api, pod, run.template["resource"])
            except (ApiError, LabError) as error:
                run.failure = Failure("Error", str(error))
                return 1
            self._dependents[uid(run.resource)].add(uid(pod))
        kind = kind_of(run.resource)
        current = self._follow(kind).get(uid(run.resource))
        current = current or self._api.find(kind, name(run.resource), run.resource["metadata"].get("namespace"))
        if failure := argo_executor.resource_failure(run.template["resource"], current):
            run.failure = Failure("Error", failure)
            return 1
        return 0 if argo_executor.resource_succeeded(run.template["resource"], current) else None

    def _forget(self, key: str) -> None:
        self._finishes.pop(key, None)
        self._blocked.pop(key, None)
        self._evicted.discard(key)
        # The containers of a pod whose deletion was forced still get their signal.
        if (
            (run := self._runs.get(key))
            and run.reporting
            and run.reporting["spec"]["nodeName"] not in self._silent_nodes
        ):
            self.cut_short.add(key)
            argo_executor.close_report(self._api, run.reporting, succeeded=False, is_open=True)
        if run := self._runs.pop(key, None):
            self._peers[run.peers].discard(key)

    def _write(self, pod: Json, status: Json) -> None:
        self._api.patch(pod, {"metadata": {"uid": uid(pod)}, "status": status}, "status", "strategic-merge")


def _is_past_deadline(pod: Json) -> bool:
    limit, since = pod["spec"].get("activeDeadlineSeconds"), pod["status"].get("startTime")
    return bool(limit and since and datetime.fromisoformat(since).timestamp() + limit <= time.time())


def _peers_of(pod: Json, template: Json) -> tuple[str, str]:
    """The run and the step whose pods count towards lab/needs."""
    run = labels(pod).get("tekton.dev/pipelineRunUID") or controller(pod).get("uid", pod["metadata"]["namespace"])
    step = annotations(pod).get("lab/group") or labels(pod).get("tekton.dev/pipelineTask") or template.get("name", "")
    return run, step


def _required_secrets(container: Json) -> list[str]:
    references = [each.get("valueFrom", {}).get("secretKeyRef") for each in container.get("env", [])]
    references += [each.get("secretRef") for each in container.get("envFrom", [])]
    return [each["name"] for each in references if each and not each.get("optional")]
