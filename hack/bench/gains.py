"""What users gain: the same seeded mixes of gangs and multi-step runs, under Kueue alone and with Gangway."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass

from lab import ROOT, Json, Options, StandInCluster, Team
from lab.history import requested, usage
from lab.objects import QUEUE, annotations, merged, name, phase

from . import picture, samples
from .outcome import Outcome, integral
from .row import Row

_SEEDS = (1, 2, 3)
_QUOTA, _GANGS, _CHAINS = 12, 6, 8
# Runs come in two waves, as from schedules.
_WAVES = (0, 8)
# Longer than any step, so that a queue in which nothing has changed for this long is stuck for good.
_STUCK_SECONDS = 12
_PICTURE = ROOT / "docs/gains.svg"


@dataclass(frozen=True)
class _Job:
    arrival: float
    width: int
    stages: int
    cpu: int
    seconds: int

    def workflow(self, run: str, with_gangway: bool) -> Json:
        # A gang gets nothing done until all its members run.
        notes = {"lab/seconds": str(self.seconds), "lab/needs": str(self.width)}
        marks = {QUEUE: "main"} | (samples.GANG if with_gangway and self.width > 1 else {})
        own = {"gangway.dev/keep-place": "true"} if with_gangway and self.stages > 1 else {}
        made = samples.workflow(run, self.width, marks, notes, self.cpu, self.stages)
        return merged(made, {"metadata": {"labels": own}})


def _mix(seed: int) -> list[_Job]:
    chance = random.Random(seed)
    jobs = [_Job(chance.choice(_WAVES), chance.randint(4, 8), 1, 1, chance.randint(4, 6)) for _ in range(_GANGS)]
    jobs += [_Job(chance.choice(_WAVES), 1, 3, 2, chance.randint(2, 4)) for _ in range(_CHAINS)]
    chance.shuffle(jobs)
    return sorted(jobs, key=lambda job: job.arrival)


class _Side:
    """A namespace with a quota of its own, and when what happened in it."""

    def __init__(self, cluster: StandInCluster, with_gangway: bool) -> None:
        self.with_gangway = with_gangway
        self.team = Team(cluster, {"cpu": _QUOTA}, {"gangway.dev/enabled": "true" if with_gangway else None})
        self.submitted: dict[str, float] = {}
        self.finished: dict[str, float] = {}
        self.last_change = time.monotonic()
        self._usage: dict[str, float] = {}
        self._held: list[tuple[float, float]] = []
        for kind in ("workflows", "workloads"):
            cluster.watch(kind).follow(self._note)

    def submit(self, job: _Job) -> None:
        run = f"run-{len(self.submitted)}"
        self.submitted[run] = time.monotonic()
        self.team.create(job.workflow(run, self.with_gangway))

    def is_over(self) -> bool:
        return len(self.finished) == len(self.submitted) or time.monotonic() - self.last_change > _STUCK_SECONDS

    def outcome(self, end: float) -> Outcome:
        done = self.team.pods(where=lambda pod: phase(pod) == "Succeeded")
        return Outcome(
            finished=[self.finished[run] - since for run, since in self.submitted.items() if run in self.finished],
            unfinished=[end - since for run, since in self.submitted.items() if run not in self.finished],
            useful=sum(requested(pod) * float(annotations(pod)["lab/seconds"]) for pod in done),
            held=integral(self._held, end),
        )

    def _note(self, change: str, obj: Json) -> None:
        if obj["metadata"]["namespace"] != self.team.namespace:
            return
        self.last_change = time.monotonic()
        if obj["kind"] == "Workload":
            self._usage[name(obj)] = 0 if change == "DELETED" else usage(obj)
            self._held.append((self.last_change, sum(self._usage.values())))
        elif phase(obj) == "Succeeded":
            self.finished.setdefault(name(obj), self.last_change)


def _play(cluster: StandInCluster, jobs: list[_Job]) -> list[Outcome]:
    """Both sides run at the same time, and so on an equally busy control plane."""
    sides = [_Side(cluster, with_gangway) for with_gangway in (False, True)]
    began = time.monotonic()
    for job in jobs:
        time.sleep(max(0, began + job.arrival - time.monotonic()))
        for side in sides:
            side.submit(job)
    cluster.wait(lambda: all(side.is_over() for side in sides), "the runs to finish or to get stuck")
    end = max(moment for side in sides for moment in side.finished.values())
    return [side.outcome(end) for side in sides]


def measure(scale: float) -> Iterator[Row]:
    alone = gangway = Outcome()
    with StandInCluster(Options(controllers=["argo"])) as cluster:
        for seed in _SEEDS[: max(1, round(len(_SEEDS) * scale))]:
            without, with_it = _play(cluster, _mix(seed))
            yield Row(f"Runs of mix {seed} that finished under Kueue alone", len(without.finished))
            alone, gangway = alone + without, gangway + with_it
    if scale == 1:
        _PICTURE.write_text(picture.draw(alone, gangway))
    yield Row(f"Runs finished of {gangway.runs}", len(gangway.finished), "", "Kueue alone", len(alone.finished))
    yield Row("Mean time to finish", gangway.mean_seconds, "s", "Kueue alone", alone.mean_seconds)
    yield Row("Held quota that does useful work", gangway.useful_percent, "%", "Kueue alone", alone.useful_percent)
