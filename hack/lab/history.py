"""Every state that a namespace's pods, Workloads and runs have been in, in the order of the writes.

A restart of the API server can leave a gap: what happened while the watches were down shows as one change.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .charges import held
from .cluster import Cluster
from .objects import Json, dig, quantity, uid, version

RUN_KINDS = {"argo": ["workflows"], "tekton": ["pipelineruns", "taskruns"]}


@dataclass(frozen=True)
class Change:
    type: str  # ADDED, MODIFIED or DELETED
    object: Json

    @property
    def kind(self) -> str:
        return str(self.object["kind"])


class History:
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._cluster, self._namespace = cluster, namespace
        self._changes: list[Change] = []
        self._kinds: list[str] = []
        for kind in ("pods", "workloads", *(each for name in cluster.controllers for each in RUN_KINDS.get(name, []))):
            self.record(kind)

    def record(self, kind: str) -> None:
        """Records another kind from now on."""
        self._kinds.append(kind)
        self._cluster.watch(kind).follow(self._note)

    def close(self) -> None:
        for kind in self._kinds:
            self._cluster.watch(kind).unfollow(self._note)

    def changes(self, kind: str | None = None) -> list[Change]:
        """Everything up to this call, oldest first."""
        cut = min(self._catch_up(each) for each in self._kinds)
        wanted = self._cluster.api.resource(kind).kind if kind else None
        found = [each for each in self._changes if version(each.object) <= cut and wanted in (None, each.kind)]
        return sorted(found, key=lambda each: version(each.object))

    def objects(self, kind: str) -> list[Json]:
        """The last state of every object that there has been, deleted ones too, in the order of their creation."""
        return list({uid(each.object): each.object for each in self.changes(kind)}.values())

    def order(self, kind: str, test: Callable[[Json], object]) -> list[Json]:
        """Each object as it was when it first passed `test`, in the order in which they did."""
        first: dict[str, Json] = {}
        for change in self.changes(kind):
            if change.type != "DELETED" and test(change.object):
                first.setdefault(uid(change.object), change.object)
        return list(first.values())

    def states(self, kind: str | None = None) -> Iterator[list[Json]]:
        """The objects that existed together, after each change."""
        present: dict[str, Json] = {}
        for change in self.changes(kind):
            present[uid(change.object)] = change.object
            if change.type == "DELETED":
                del present[uid(change.object)]
            yield list(present.values())

    def peak(self, kind: str, measure: Callable[[Json], float]) -> float:
        """The most that `measure` ever added up to: peak("pods", running) is the most pods that ran at once."""
        return max((sum(map(measure, state)) for state in self.states(kind)), default=0)

    def _catch_up(self, kind: str) -> int:
        snapshot, at = self._cluster.api.snapshot(kind)
        self._cluster.wait(lambda: self._cluster.watch(kind).has_seen(snapshot, at), f"the watch on {kind} to catch up")
        return at

    def _note(self, change: str, obj: Json) -> None:
        if obj["metadata"].get("namespace") == self._namespace:
            self._changes.append(Change(change, obj))


class CpuMeter:
    """Adds up, as Workloads change, the CPU-seconds that Kueue has charged a namespace."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._namespace = namespace
        # By the Workload's UID: its CPUs and since when it has had them, and what it had been charged by then.
        self._held: dict[str, tuple[float, float]] = {}
        self.by_workload: defaultdict[str, float] = defaultdict(float)
        cluster.watch("workloads").follow(self._note)

    @property
    def seconds(self) -> float:
        return sum(self.by_workload.copy().values())

    def _note(self, change: str, workload: Json) -> None:
        if workload["metadata"]["namespace"] == self._namespace:
            now = time.monotonic()
            cpus, since = self._held.get(uid(workload), (0, now))
            self.by_workload[uid(workload)] += cpus * (now - since)
            self._held[uid(workload)] = (0 if change == "DELETED" else usage(workload), now)


def requested(pod: Json, resource: str = "cpu") -> float:
    """What a pod's containers request together. lab.charges has the whole pod's figure."""
    return sum(quantity(dig(each, "resources", "requests", resource, default=0)) for each in pod["spec"]["containers"])


def usage(workload: Json, resource: str = "cpu") -> float:
    """The quota that a Workload holds, less what it has given back."""
    return sum(amount for (_, each), amount in held(workload).items() if each == resource) / 1000
