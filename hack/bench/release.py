"""The time from opening a queue until the last pod of a wide gang has lost its gates, on the real cluster."""

import statistics
import threading
import time
from collections.abc import Iterator

from lab import Cluster, Json, LabError, Team
from lab.objects import QUEUE, gates, uid
from lab.waiting import PATIENCE

from . import samples
from .meter import settle
from .row import Row
from .writes import audited_cluster, pod_writes

_WIDTH = 300
# In turns, so that a drift in the machine's speed favours neither.
_ORDER = ("by hand", "gangway", "gangway", "by hand", "by hand", "gangway", "singly")


def measure(scale: float) -> Iterator[Row]:
    width = max(2, round(_WIDTH * scale))
    times: dict[str, list[float]] = {way: [] for way in _ORDER}
    with audited_cluster() as cluster:
        teams = [(way, _queue_up(cluster, way, width)) for way in _ORDER]
        # What follows a release would take processor time from it, and hide any difference.
        for component in ("argo", "scheduler", "controller-manager"):
            cluster[component].kill()
        for way, team in teams:
            settle(cluster["apiserver"], cluster["kueue"], share=0.1)
            times[way].append(_release(team, width))
        writes = statistics.mean(pod_writes(team) / width for way, team in teams if way == "gangway")
    gangway, by_hand, singly = (statistics.median(times[way]) for way in ("gangway", "by hand", "singly"))
    what = f"Releasing a gang of {width}"
    yield Row(what, gangway, "s", "a pod group written by hand", by_hand, at_most=1.25)
    yield Row(what, gangway, "s", "pod by pod", singly)
    yield Row("Writes to each of its pods", writes)


def _queue_up(cluster: Cluster, way: str, width: int) -> Team:
    team = Team(cluster, labels={} if way == "gangway" else {"gangway.dev/enabled": None})
    team.history.close()
    team.queue(stopPolicy="Hold")
    run = {
        "gangway": samples.workflow("wide", width, samples.GANG),
        "by hand": samples.workflow("wide", width, {QUEUE: "main", samples.GROUP: "wide"}, {samples.COUNT: str(width)}),
        "singly": samples.workflow("wide", width, {QUEUE: "main"}),
    }[way]
    team.create(run)

    def count(kind: str) -> int:
        return sum(each["metadata"]["namespace"] == team.namespace for each in cluster.watch(kind).objects())

    wanted = (width, width if way == "singly" else 1)
    team.wait(lambda: (count("pods"), count("workloads")) == wanted, f"{width} pods to be queued")
    return team


def _release(team: Team, width: int) -> float:
    free: set[str] = set()
    done = threading.Event()

    def note(_: str, pod: Json) -> None:
        if pod["metadata"]["namespace"] == team.namespace and not gates(pod):
            free.add(uid(pod))
            if len(free) == width:
                done.set()

    team.cluster.watch("pods").follow(note)
    if free:
        raise LabError(f"{len(free)} pods were released while their queue was closed")
    queue = team.get("clusterqueues", team.scoped("main"))
    opened = time.monotonic()
    team.patch(queue, {"spec": {"stopPolicy": "None"}})
    if not done.wait(PATIENCE):
        raise LabError(f"only {len(free)} of {width} pods were released")
    return time.monotonic() - opened
