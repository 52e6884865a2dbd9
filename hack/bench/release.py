"""The time from when a full queue empties until the last pod of a wide gang has lost its gates, on the real cluster."""

import statistics
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from lab import Json, LabError, StandInCluster, StandInTeam, Team
from lab.objects import QUEUE, admitted, gates, manifest, running, uid
from lab.waiting import PATIENCE

from . import samples
from .meter import cpu_seconds, settle
from .row import Row
from .writes import audited_cluster, pod_writes

_WIDTH = 300
# In turns, so that a drift in the machine's speed favours neither.
_TURNS = ("by hand", "gangway", "gangway", "by hand") * 2 + ("by hand", "gangway")
# The burst is the one that Kueue ships with this rate. With a small one, both sides could be waiting for its limiter.
_QPS, _BURST = 300, 500
_KUEUE = {"clientConnection": {"qps": _QPS, "burst": _BURST}}
_HOLD = {"lab/hold": "true"}
_FILLER = "filler"
_BY_HAND = "a pod group written by hand"


@dataclass(frozen=True)
class _Release:
    seconds: float
    # CPU-seconds.
    api_server: float
    gangway: float


def measure(scale: float) -> Iterator[Row]:
    width = max(2, round(_WIDTH * scale))
    what = f"Releasing a gang of {width}, with Kueue's client at {_QPS} requests a second"
    with audited_cluster(_KUEUE) as cluster:
        took = _release_in_turn([(way, _queue_up(cluster, way, width)) for way in (*_TURNS, "singly")], width, True)
    yield Row(what, took["gangway"].seconds, "s", _BY_HAND, took["by hand"].seconds, at_most=1.15)
    yield Row(what, took["gangway"].seconds, "s", "pod by pod", took["singly"].seconds)

    with audited_cluster(_KUEUE) as cluster:
        teams = [(way, _queue_up(cluster, way, width)) for way in (*_TURNS, *["validated"] * 3)]
        _validate_updates(cluster, [team.namespace for way, team in teams if way == "validated"])
        # What follows a release takes processor time from both sides, and hides where they differ.
        for component in ("argo", "scheduler", "controller-manager"):
            cluster[component].kill()
        took = _release_in_turn(teams, width, False)
        writes = statistics.mean(pod_writes(team) / width for way, team in teams if way == "gangway")
    ours, by_hand = took["gangway"], took["by hand"]
    yield Row("With the scheduler and Argo stopped", ours.seconds, "s", _BY_HAND, by_hand.seconds)
    yield Row("The API server's CPU in that time", ours.api_server, "s", _BY_HAND, by_hand.api_server)
    yield Row("Gangway's CPU in that time", ours.gangway, "s", _BY_HAND, by_hand.gangway)
    yield Row("Writes to each of its pods", writes)
    validated = took["validated"]
    yield Row("By hand, with a validating hook on each update", validated.seconds, "s", _BY_HAND, by_hand.seconds)
    yield Row("The API server's CPU in that time", validated.api_server, "s", _BY_HAND, by_hand.api_server)


def _validate_updates(cluster: StandInCluster, namespaces: list[str]) -> None:
    """The least that a validating hook in place of Gangway's gate could cost: this one allows everything."""
    own = cluster.api.get("validatingwebhookconfigurations", "gangway")["webhooks"][0]
    selector = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": namespaces}
    hook = own | {
        "namespaceSelector": {"matchExpressions": [selector]},
        "matchConditions": [],
        "rules": [{"operations": ["UPDATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    }
    kind = "ValidatingWebhookConfiguration"
    cluster.api.create(manifest("admissionregistration.k8s.io/v1", kind, "bench", webhooks=[hook]))


def _fill_queue(team: StandInTeam, cpus: int) -> None:
    container = {"name": "main", "image": "lab", "resources": {"requests": {"cpu": str(cpus)}}}
    sets = [{"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}}]
    filler = team.create(manifest(samples.KUEUE, "Workload", _FILLER, spec={"queueName": "main", "podSets": sets}))
    team.wait(lambda: admitted(team.get(filler)), "the queue to be full")


def _queue_up(cluster: StandInCluster, way: str, width: int) -> StandInTeam:
    team = Team(cluster, {"cpu": width}, labels={} if way == "gangway" else {"gangway.dev/enabled": None})
    team.history.close()
    _fill_queue(team, width)
    by_hand = ({QUEUE: "main", samples.GROUP: "wide"}, {samples.COUNT: str(width)})
    marks, notes = {
        "gangway": (samples.GANG, {}),
        "by hand": by_hand,
        "validated": by_hand,
        "singly": ({QUEUE: "main"}, {}),
    }[way]
    team.create(samples.workflow("wide", width, marks, notes | _HOLD))
    wanted = (width, 1 + (width if way == "singly" else 1))
    team.wait(lambda: (len(team.watched("pods")), len(team.watched("workloads"))) == wanted, "the pods to be queued")
    return team


def _release_in_turn(teams: list[tuple[str, StandInTeam]], width: int, scheduled: bool) -> dict[str, _Release]:
    """The middle one of each way's releases."""
    releases: dict[str, list[_Release]] = {way: [] for way, _ in teams}
    for way, team in teams:
        settle(team.cluster["apiserver"], team.cluster["kueue"], share=0.1)
        releases[way].append(_release(team, width))
        if scheduled:
            _wait_until_running(team)
    return {way: sorted(all_, key=lambda each: each.seconds)[len(all_) // 2] for way, all_ in releases.items()}


def _wait_until_running(team: StandInTeam) -> None:
    team.wait(lambda: all(map(running, team.watched("pods"))), "the released pods to run")


def _release(team: StandInTeam, width: int) -> _Release:
    free: set[str] = set()
    done = threading.Event()

    def note(_: str, pod: Json) -> None:
        if pod["metadata"]["namespace"] == team.namespace and not gates(pod):
            free.add(uid(pod))
            if len(free) == width:
                done.set()

    def clocks() -> tuple[float, float, float]:
        return time.monotonic(), cpu_seconds(team.cluster["apiserver"]), cpu_seconds(team.cluster["gangway-0"])

    team.cluster.watch("pods").follow(note)
    if free:
        raise LabError(f"{len(free)} pods were released while their queue was full")
    filler = team.get("workloads", _FILLER)
    opened = clocks()
    team.delete(filler)
    if not done.wait(PATIENCE):
        raise LabError(f"only {len(free)} of {width} pods were released")
    return _Release(*(after - before for before, after in zip(opened, clocks(), strict=True)))
