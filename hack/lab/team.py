"""A namespace with queues of its own, and short ways to work in it."""

import builtins
import contextlib
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from .api import kind_of
from .argo_verbs import ArgoVerbs
from .cluster import Cluster
from .history import History
from .objects import (
    ENDED,
    QUEUE,
    Json,
    condition,
    dig,
    ended,
    finalizers,
    gates,
    holds,
    load,
    manifest,
    merged,
    name,
    phase,
    quantity,
    running,
    terminating,
    uid,
)
from .tools import gangway_binary

T = TypeVar("T")
C_co = TypeVar("C_co", bound=Cluster, covariant=True)
Quota = Mapping[str, object]
Manifest = Json | str | Path

_KUEUE = "kueue.x-k8s.io/v1beta2"
_AMPLE = {"cpu": 1000, "memory": "10Ti"}
_RUN_LABELS = {
    "Workflow": "workflows.argoproj.io/workflow",
    "PipelineRun": "tekton.dev/pipelineRun",
    "TaskRun": "tekton.dev/taskRun",
}


class Team(Generic[C_co]):
    """The namespace is opted in, and its label names the LocalQueue `main`. `labels` changes that: None removes one."""

    def __init__(self, cluster: C_co, quota: Quota | None = None, labels: Json | None = None) -> None:
        self.cluster, self.api = cluster, cluster.api
        self.namespace = cluster.new_namespace_name()
        self.argo = ArgoVerbs(self.api)
        self.history = History(cluster, self.namespace)
        self._cluster_scoped: dict[str, Json] = {}
        own_labels = merged({"gangway.dev/enabled": "true", QUEUE: "main"}, labels or {})
        self.create(manifest("v1", "Namespace", self.namespace, metadata={"labels": own_labels}))
        self.apply(manifest("v1", "ServiceAccount", "default"))
        for permission in cluster.step_permissions(self.namespace):
            self.create(permission)
        self.queue("main", quota)

    def close(self) -> None:
        self.history.close()
        for obj in self._cluster_scoped.values():
            self.api.delete(obj)
        # The next team may want these names.
        shared = [obj for obj in self._cluster_scoped.values() if not name(obj).startswith(self.namespace)]
        self.wait(lambda: not any(map(self.find, shared)), f"{', '.join(map(name, shared))} to be deleted")

    # Queues, priorities and nodes. What is cluster-wide is named "<namespace>-<name>".

    def scoped(self, short_name: str) -> str:
        return f"{self.namespace}-{short_name}"

    def cluster_scoped(self) -> builtins.list[Json]:
        """Every cluster-wide object that it has made, its Namespace too, as it was made."""
        return [*self._cluster_scoped.values()]

    def queue(
        self,
        queue: str = "main",
        quota: Quota | None = None,
        *,
        flavors: Mapping[str, Quota] | None = None,
        preemption: bool = False,
        **spec: Any,
    ) -> Json:
        """Makes or redefines a LocalQueue and its ClusterQueue, and returns the latter once Kueue has taken it in.

        CPU and memory are ample unless the quota names them. `flavors` has a quota for each name given to flavor().
        `spec` has more fields of the ClusterQueue.
        """
        quotas = {self.scoped(key): value for key, value in (flavors or {}).items()} or {
            self.cluster.flavor: quota or {}
        }
        covered = sorted({key for each in quotas.values() for key in each} | _AMPLE.keys())

        def resources(given: Quota) -> builtins.list[Json]:
            return [{"name": key, "nominalQuota": str(given.get(key, _AMPLE.get(key, 0)))} for key in covered]

        offers = [{"name": flavor, "resources": resources(given)} for flavor, given in quotas.items()]
        own: Json = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": covered, "flavors": offers}]}
        if preemption:
            own["preemption"] = {"withinClusterQueue": "LowerPriority"}
        cluster_queue = self.apply(manifest(_KUEUE, "ClusterQueue", self.scoped(queue), spec=own | spec))
        local_queue = self.apply(manifest(_KUEUE, "LocalQueue", queue, spec={"clusterQueue": self.scoped(queue)}))

        def is_taken_in(obj: Json) -> bool:
            return bool(condition(self.get(obj), "Active").get("observedGeneration") == obj["metadata"]["generation"])

        self.wait(lambda: is_taken_in(cluster_queue) and is_taken_in(local_queue), f"Kueue to take in queue {queue}")
        return self.get(cluster_queue)

    def flavor(self, flavor: str, **spec: Any) -> Json:
        return self.apply(manifest(_KUEUE, "ResourceFlavor", self.scoped(flavor), spec=spec))

    def priority(self, priority: str, value: int) -> str:
        """Makes a WorkloadPriorityClass, and returns its name."""
        return name(self.apply(manifest(_KUEUE, "WorkloadPriorityClass", self.scoped(priority), value=value)))

    def node(self, node: str, capacity: Quota, labels: Mapping[str, str], taints: Sequence[Json] = ()) -> Json:
        return self._own(self.cluster.add_node(self.scoped(node), capacity, labels, taints))

    # Objects. A manifest is a dictionary, YAML text or a file, and is put in this namespace whichever it names.

    def create(self, source: Manifest, dry_run: bool = False) -> Json:
        """Creates every document, and returns the last."""
        made = (self.api.create(each, self.namespace, dry_run) for each in _documents(source))
        return [each if dry_run else self._own(each) for each in made][-1]

    def apply(self, source: Manifest) -> Json:
        return [self._own(self.api.apply(each, self.namespace)) for each in _documents(source)][-1]

    def submit(
        self, source: Manifest, name: str = "", labels: Json | None = None, annotations: Json | None = None
    ) -> Json:
        """Creates a run, the last document, with these changes to its metadata. It need not have a name."""
        *others, run = _documents(source)
        for other in others:
            self.apply(other)
        metadata = merged(run["metadata"], {"labels": labels or {}, "annotations": annotations or {}})
        if name:
            metadata["name"] = name
        elif "name" not in metadata:
            metadata.setdefault("generateName", "run-")
        return self.create(run | {"metadata": metadata})

    def get(self, kind: str | Json, object_name: str = "") -> Json:
        """get("pods", name), or get(obj) for an object's present state."""
        return self.api.get(*_identity(kind, object_name), self.namespace)

    def find(self, kind: str | Json, object_name: str = "") -> Json | None:
        """As get(), but None if there is no such object."""
        return self.api.find(*_identity(kind, object_name), self.namespace)

    def list(self, kind: str, selector: str = "") -> builtins.list[Json]:
        return self.api.list(kind, self.namespace, selector)

    def watched(self, kind: str) -> builtins.list[Json]:
        """As list(), but from a watch, so that looking costs the API server nothing. It may be a moment behind."""
        return [each for each in self.cluster.watch(kind).objects() if each["metadata"]["namespace"] == self.namespace]

    def patch(self, obj: Json, patch: Json | builtins.list[Json], subresource: str = "") -> Json:
        return self.api.patch(obj, patch, subresource)

    def delete(self, obj: Json, **options: Any) -> None:
        self.api.delete(obj, **options)

    def evict(self, pod: Json) -> None:
        """As `kubectl drain` does."""
        path = self.api.resource("pods").path(self.namespace, name(pod))
        self.api.request("POST", f"{path}/eviction", manifest("policy/v1", "Eviction", name(pod), self.namespace))

    def evict_on_node(self, pod: Json) -> None:
        self.cluster.evict_on_node(pod)

    def disrupt(self, pod: Json, reason: str, **status: Any) -> None:
        """Writes the condition that Kubernetes' own controllers write before they take a pod away."""
        target = {"type": "DisruptionTarget", "status": "True", "reason": reason, "message": "by the lab"}
        self.api.patch(pod, {"status": {"conditions": [target], **status}}, "status", "strategic-merge")

    def pods(self, run: Json | None = None, where: Callable[[Json], object] | None = None) -> builtins.list[Json]:
        """Those of one run or of all, that pass `where`: pods(run, running), pods(where=gates)."""
        found = self.list("pods", f"{_RUN_LABELS[run['kind']]}={name(run)}" if run else "")
        return [pod for pod in found if not where or where(pod)]

    def workloads(self, where: Callable[[Json], object] | None = None) -> builtins.list[Json]:
        return [workload for workload in self.list("workloads") if not where or where(workload)]

    def events(self, about: Json | None = None, reason: str | None = None) -> builtins.list[Json]:
        """In the core API's form, with `reason` and `message`."""
        found = [each for each in self.list("events") if not about or each["involvedObject"].get("uid") == uid(about)]
        return [each for each in found if reason in (None, each.get("reason"))]

    def finish(self, pods: Json | Sequence[Json], exit_code: int = 0) -> None:
        """Ends pods as soon as they run, and waits until they have ended."""
        chosen = [pods] if isinstance(pods, dict) else pods
        for pod in chosen:
            self.cluster.finish(pod, exit_code)
        keys = {uid(pod) for pod in chosen}
        self.wait(lambda: all(ended(pod) for pod in self.pods() if uid(pod) in keys), "the finished pods to end")

    def gangway(self, *args: str | Path, stdin: str = "") -> "subprocess.CompletedProcess[str]":
        """Runs the command line as the administrator, with this namespace as the context's."""
        return self.cluster.run(gangway_binary(), *args, stdin=stdin, namespace=self.namespace)

    # Waiting.

    def wait(self, look: Callable[[], T | None], what: str, timeout: float | None = None) -> T:
        return self.cluster.wait(look, what, timeout)

    def wait_phase(self, obj: Json, *phases: str, timeout: float | None = None) -> Json:
        """Waits for one of the phases, by default Succeeded. Fails at once if the object ends in another."""
        wanted = phases or ("Succeeded",)

        def look() -> Json | None:
            current = self.get(obj)
            if phase(current) in ENDED and phase(current) not in wanted:
                message = dig(current, "status", "message") or condition(current, "Succeeded").get("message", "")
                raise AssertionError(f"{name(obj)} ended {phase(current)}, not {' or '.join(wanted)}: {message}")
            # Tekton ends a task with its last container, and a kubelet ends the pod in a later write.
            is_ahead = obj["kind"] in ("PipelineRun", "TaskRun") and ended(current) and self.pods(obj, _is_about_to_end)
            return current if phase(current) in wanted and not is_ahead else None

        return self.wait(look, f"{name(obj)} to be {' or '.join(wanted)}", timeout)

    def wait_pods(
        self, count: int, where: Callable[[Json], object] | None = None, run: Json | None = None
    ) -> builtins.list[Json]:
        """Waits until exactly `count` pods pass `where`, and returns them."""
        what = f"{count} pods" + (f" that pass {where.__name__}" if where else "")
        return self.wait(lambda: [found] if len(found := self.pods(run, where)) == count else None, what)[0]

    def leaks(self, paused: bool = False) -> builtins.list[str]:
        """Whatever holds quota, waits for it, or is held by Kueue or Gangway.

        `paused` allows inactive Workloads, and Gangway's finalizer on a step that still runs to watch its job.
        """
        found = []
        for pod in self.pods():
            owners = ("kueue.x-k8s.io/",) if paused and running(pod) else ("kueue.x-k8s.io/", "gangway.dev/")
            ours = [each for each in finalizers(pod) if each.startswith(owners)]
            if marks := [*gates(pod), *ours, *(["Terminating"] if terminating(pod) else [])]:
                found.append(f"pod {name(pod)}: {', '.join(marks)}")
        for workload in self.workloads():
            is_over = holds(workload, "Finished") or (paused and workload["spec"].get("active") is False)
            if terminating(workload) or not is_over:
                found.append(f"Workload {name(workload)}: {'Terminating' if terminating(workload) else 'not finished'}")
        for queue in (self.get(each) for each in self._cluster_scoped.values() if each["kind"] == "ClusterQueue"):
            status = queue.get("status", {})
            counts = {key: status.get(key) for key in ("pendingWorkloads", "reservingWorkloads", "admittedWorkloads")}
            for flavor in (*status.get("flavorsReservation", []), *status.get("flavorsUsage", [])):
                counts |= {each["name"]: each["total"] for each in flavor["resources"] if quantity(each["total"])}
            found += [f"ClusterQueue {name(queue)}: {key} is {count}" for key, count in counts.items() if count]
        return found

    def assert_clean(self, paused: bool = False, timeout: float | None = None) -> None:
        with contextlib.suppress(TimeoutError):
            self.wait(lambda: not self.leaks(paused), "everything to be given back", timeout)
            return
        raise AssertionError("left behind:\n  " + "\n  ".join(self.leaks(paused)))

    def _own(self, obj: Json) -> Json:
        if "namespace" not in obj["metadata"]:
            self._cluster_scoped[uid(obj)] = self.cluster.owned[uid(obj)] = obj
        return obj


def _documents(source: Manifest) -> list[Json]:
    documents = [source] if isinstance(source, dict) else load(source)
    return [each | {"metadata": merged(each.get("metadata", {}), {"namespace": None})} for each in documents]


def _identity(kind: str | Json, object_name: str) -> tuple[str, str]:
    return (kind, object_name) if isinstance(kind, str) else (kind_of(kind), name(kind))


def _is_about_to_end(pod: Json) -> bool:
    statuses = dig(pod, "status", "containerStatuses", default=[])
    return phase(pod) == "Running" and bool(statuses) and all("terminated" in each["state"] for each in statuses)
