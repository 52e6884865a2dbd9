"""A namespace and a run as plain values. Pools and priority classes have short names, which a team makes its own."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from lab import Json

Mode = Literal["step", "slot", "reserve"]
MODES: tuple[Mode, ...] = ("step", "slot", "reserve")
SLOT = "gangway.dev/runs"
# On each pod: the name of its step. It means nothing to Gangway.
STEP = "differential/step"

# No two have the same value, so a value tells which one counted.
WORKLOAD_CLASSES = {"low": 10, "high": 20}
POD_CLASSES = {"batch": 30, "urgent": 40}
DEFAULT_PRIORITY = 1000
# The pool that is topology-aware, the one that has GPUs and devices, and a flavor that covers all pools.
RACKED, FITTED, GENERAL = "racked", "fitted", "general"
# How a refusal names each cause. Kueue's "supports only TopologyAwareScheduling" tells an author nothing, and is none.
_CAUSES = {"claim": r"resourceClaims|\bclaims?\b", "topology": r"\btopology\b", "priority": r"\bpriorit"}


@dataclass(frozen=True)
class Pool:
    name: str
    taint: str = ""
    tolerated_by: Literal["pods", "flavor"] = "pods"


@dataclass(frozen=True)
class Namespace:
    # In the order of the queue's flavors.
    pools: tuple[Pool, ...]
    # CPU and memory come from the flavor GENERAL, and the other resources from a resource group of their own.
    split_groups: bool = False
    pods_quota: bool = False
    slot_queue: bool = False
    container_limits: Json = field(default_factory=dict)
    pod_limits: Json = field(default_factory=dict)
    resource_quota: Mapping[str, object] = field(default_factory=dict)
    sidecar: Literal["", "native", "plain"] = ""
    default_priority: bool = False


@dataclass(frozen=True)
class Priority:
    workload_class: str = ""
    pod_class: str = ""


@dataclass(frozen=True)
class Placement:
    # `pool` is the one that the selector or the affinity names.
    by: Literal["", "selector", "affinity", "anti-affinity"] = ""
    pool: str = ""
    # The key of a taint.
    tolerates: str = ""
    # Where the engine gets the pool's name and the taint's key from, if they are not written out.
    variables: Literal["", "run", "step"] = ""


@dataclass(frozen=True)
class Step:
    name: str
    resources: Json
    after: tuple[str, ...] = ()
    kind: Literal["single", "loop", "gang", "daemon", "exit handler"] = "single"
    pods: int = 1
    placement: Placement = Placement()
    priority: Priority = Priority()
    # A second container, which requests nothing.
    second_container: bool = False
    runtime_class: bool = False
    in_one_rack: bool = False
    devices: int = 0
    fails: Literal["", "once", "always"] = ""


@dataclass(frozen=True)
class Run:
    engine: Literal["argo", "tekton"]
    # In `steps`, those with the same `after` are one group.
    graph: Literal["steps", "dag"]
    steps: tuple[Step, ...]
    priority: Priority = Priority()
    # The key of a taint that the run tolerates for its steps.
    tolerates: str = ""

    @property
    def ending(self) -> str:
        return "Failed" if any(step.fails == "always" for step in self.steps) else "Succeeded"


@dataclass(frozen=True)
class Case:
    seed: int
    namespace: Namespace
    run: Run

    def priority_of(self, own: Priority) -> int:
        """By Kueue's rules, for a step that names `own`."""
        if chosen := own.workload_class or self.run.priority.workload_class:
            return WORKLOAD_CLASSES[chosen]
        if chosen := own.pod_class or self.run.priority.pod_class:
            return POD_CLASSES[chosen]
        return DEFAULT_PRIORITY if self.namespace.default_priority else 0

    def causes_to_refuse(self, mode: Mode) -> list[str]:
        """What the draw has that the mode need not honour."""
        steps = self.run.steps
        causes = {
            "claim": any(step.devices for step in steps),
            "topology": any(step.in_one_rack for step in steps) or self.namespace.pools == (Pool(RACKED),),
            "priority": len({self.priority_of(step.priority) for step in steps}) > 1,
        }
        return [cause for cause, applies in causes.items() if applies and mode == "reserve"]

    def justified_refusal(self, mode: Mode, said: str) -> str:
        """The one of those causes that the text names, if any."""
        return next((cause for cause in self.causes_to_refuse(mode) if re.search(_CAUSES[cause], said)), "")
