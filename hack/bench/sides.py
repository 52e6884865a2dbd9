"""Gangway and Kueue alone take turns, and the whole control plane's CPU is counted for each."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from lab import Json, LabError, StandInCluster, StandInTeam, Team
from lab.objects import QUEUE, finalizers, holds, labels, merged, phase, uid

from .meter import cpu_seconds, settle

ALONE, GANGWAY = "Kueue alone", "gangway-0"
_PLANE = ("apiserver", "etcd", "kueue", "scheduler", "controller-manager")
_LONGEST_TURN = 1800
_COMPLETED = "workflows.argoproj.io/completed"


@dataclass(frozen=True)
class Cost:
    # From submitting the runs until they have succeeded.
    seconds: float
    # By component, from then until their quota is given back and their pods have no finalizer.
    cpu: Counter[str]
    # How many Workloads Kueue was asked to admit.
    workloads: int


def new_side(cluster: StandInCluster, with_gangway: bool, quota: Json | None = None) -> StandInTeam:
    # Left running, Gangway would watch the other side's objects, and that side would pay for sending them.
    if with_gangway:
        cluster.gangway.start()
    else:
        cluster.gangway.stop()
    team = Team(cluster, quota, labels={} if with_gangway else {"gangway.dev/enabled": None})
    team.history.close()
    return team


def queued(run: Json) -> Json:
    """With the label by which Kueue alone queues each of its pods."""
    marks = {"labels": {QUEUE: "main"}}
    return merged(run, {"spec": {"podMetadata": marks}} if run["kind"] == "Workflow" else {"metadata": marks})


def cost_of(team: StandInTeam, runs: Sequence[Json], until_at_rest: bool = False) -> Cost:
    """Argo goes on labelling a wide run's pods for minutes, at a few a second. `until_at_rest` counts that too."""
    cluster, kind = team.cluster, runs[0]["kind"]
    with_gangway = "gangway.dev/enabled" in labels(team.get("namespaces", team.namespace))
    engine = "argo" if kind == "Workflow" else "tekton"
    names = [*_PLANE, engine, *([GANGWAY] if with_gangway else [])]
    processes = [cluster[each] for each in names]
    workloads: set[str] = set()
    succeeded: dict[str, float] = {}

    def note(_: str, obj: Json) -> None:
        if obj["metadata"]["namespace"] != team.namespace:
            return
        if obj["kind"] == "Workload":
            workloads.add(uid(obj))
        elif phase(obj) == "Succeeded":
            succeeded.setdefault(uid(obj), time.monotonic())

    for each in ("workloads", kind):
        cluster.watch(each).follow(note)
    settle(*processes, share=0.1)
    before, began = [cpu_seconds(each) for each in processes], time.monotonic()
    for run in runs:
        team.create(run)
    team.wait(lambda: len(succeeded) == len(runs), f"{len(runs)} runs to succeed", _LONGEST_TURN)
    team.wait(lambda: _is_given_back(team), "their quota to be given back", _LONGEST_TURN)
    if until_at_rest:
        team.wait(lambda: all(labels(pod)[_COMPLETED] == "true" for pod in team.watched("pods")), "Argo's labels")
        settle(*processes, share=0.1)
    cpu = {each.name: cpu_seconds(each) - start for each, start in zip(processes, before, strict=True)}
    if any(("gangway.dev/managed" in labels(pod)) != with_gangway for pod in team.watched("pods")):
        raise LabError(f"Gangway's hook {'missed' if with_gangway else 'saw'} a pod of {team.namespace}")
    return Cost(max(succeeded.values()) - began, Counter(cpu), len(workloads))


def _is_given_back(team: StandInTeam) -> bool:
    return not any(map(finalizers, team.watched("pods"))) and all(
        holds(workload, "Finished") for workload in team.watched("workloads")
    )
