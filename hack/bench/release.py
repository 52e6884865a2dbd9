"""The time from opening a queue until the last pod of a wide gang has lost its gates, on the real cluster."""

import statistics
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

from lab import Json, LabError, StandInCluster, StandInTeam, Team
from lab.objects import QUEUE, gates, running, uid
from lab.waiting import PATIENCE

from . import samples
from .meter import cpu_seconds, settle
from .row import Row
from .writes import audited_cluster, pod_writes

_WIDTH = 300
# In turns, so that a drift in the machine's speed favours neither.
_TURNS = ("by hand", "gangway", "gangway", "by hand") * 2 + ("by hand", "gangway")
_HOLD = {"lab/hold": "true"}
_BY_HAND = "a pod group written by hand"


@dataclass(frozen=True)
class _Release:
    seconds: float
    # CPU-seconds.
    api_server: float
    gangway: float


def measure(scale: float) -> Iterator[Row]:
    width = max(2, round(_WIDTH * scale))
    what = f"Releasing a gang of {width}"
    with audited_cluster() as cluster:
        took = _release_in_turn([(way, _queue_up(cluster, way, width)) for way in (*_TURNS, "singly")], width, True)
    yield Row(what, took["gangway"].seconds, "s", _BY_HAND, took["by hand"].seconds, at_most=1.25)
    yield Row(what, took["gangway"].seconds, "s", "pod by pod", took["singly"].seconds)

    with audited_cluster() as cluster:
        teams = [(way, _queue_up(cluster, way, width)) for way in _TURNS]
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


def _queue_up(cluster: StandInCluster, way: str, width: int) -> StandInTeam:
    team = Team(cluster, labels={} if way == "gangway" else {"gangway.dev/enabled": None})
    team.history.close()
    team.queue(stopPolicy="Hold")
    marks, notes = {
        "gangway": (samples.GANG, {}),
        "by hand": ({QUEUE: "main", samples.GROUP: "wide"}, {samples.COUNT: str(width)}),
        "singly": ({QUEUE: "main"}, {}),
    }[way]
    team.create(samples.workflow("wide", width, marks, notes | _HOLD))
    wanted = (width, width if way == "singly" else 1)
    team.wait(lambda: (len(_own(team, "pods")), len(_own(team, "workloads"))) == wanted, f"{width} pods to be queued")
    return team


def _own(team: StandInTeam, kind: str) -> list[Json]:
    return [each for each in team.cluster.watch(kind).objects() if each["metadata"]["namespace"] == team.namespace]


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
    team.wait(lambda: all(map(running, _own(team, "pods"))), "the released pods to run")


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
        raise LabError(f"{len(free)} pods were released while their queue was closed")
    queue = team.get("clusterqueues", team.scoped("main"))
    opened = clocks()
    team.patch(queue, {"spec": {"stopPolicy": "None"}})
    if not done.wait(PATIENCE):
        raise LabError(f"only {len(free)} of {width} pods were released")
    return _Release(*(after - before for before, after in zip(opened, clocks(), strict=True)))
