"""What runs cost whose single steps do not all fit, with default settings, beside Kueue alone."""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from lab import Json, Options, StandInCluster, StandInTeam
from lab.objects import QUEUE, manifest, merged, name, phase, running
from lab.waiting import PATIENCE

from . import mixes, samples
from .line_simulated import ORDER
from .row import Row
from .sides import ALONE, GANGWAY, Cost, cost_of, new_side, queued

_ROOM, _STEPS, _MANY_STEPS = 20, 300, 2000
# Tekton refuses a larger matrix as it ships.
_MATRIX = 256
_DAGS, _DAG_SPEED = 6, 100
_NEWCOMERS = 5
_SECOND = {"lab/seconds": "1"}
# With Gangway or not. In turns, so that a drift in the machine's speed favours neither side.
_TURNS = (False, True, True, False, False, True)


@dataclass(frozen=True)
class _Load:
    what: str
    runs: list[Json]
    cpu_at_most: float | None
    time_at_most: float | None = None
    order: str = ""
    # Half of the room is another queue's.
    borrows: bool = False
    # The same work with no queue, which shows how much of the cost no queue could save.
    unqueued: Json | None = None


def _sweep(steps: float, title: str = "sweep") -> Json:
    return samples.workflow(title, max(2, round(steps)), {}, _SECOND)


def measure(scale: float) -> Iterator[Row]:
    sweep = _sweep(_STEPS * scale)
    paced = merged(sweep, {"spec": {"parallelism": _ROOM}})
    yield from _compare(_Load(f"A sweep of {_STEPS * scale:,.0f} steps", [sweep], 0.5, 0.6, unqueued=paced))


def measure_large(scale: float) -> Iterator[Row]:
    yield from _compare(_Load(f"A sweep of {_MANY_STEPS * scale:,.0f} steps", [_sweep(_MANY_STEPS * scale)], 0.5))


def measure_borrowing(scale: float) -> Iterator[Row]:
    what = f"A sweep of {_STEPS * scale:,.0f} steps that borrows half of its quota"
    yield from _compare(_Load(what, [_sweep(_STEPS * scale)], None, borrows=True))


def measure_matrix(scale: float) -> Iterator[Row]:
    width = max(2, round(_MATRIX * scale))
    matrix = samples.matrix("sweep", width, _SECOND)
    yield from _compare(_Load(f"A Tekton matrix of {width}", [matrix], 0.7, unqueued=matrix))


def measure_shared(scale: float) -> Iterator[Row]:
    runs = [_sweep(_STEPS * scale / 3, f"sweep-{each}") for each in range(3)]
    yield from _compare(_Load(f"Three sweeps of {_STEPS * scale / 3:.0f} steps under `fair`", runs, 0.7, order="fair"))


def measure_dags(scale: float) -> Iterator[Row]:
    """The workflows in the middle by their number of steps, which take from 1 to 3 s each."""
    pool = sorted(mixes.workflows(), key=lambda run: len(run.tasks))
    count = max(1, round(_DAGS * scale))
    chosen = [mixes.sped_up(run, _DAG_SPEED, 1, 3) for run in pool[(len(pool) - count) // 2 :][:count]]
    what = f"{count} DAGs with {sum(len(run.tasks) for run in chosen)} steps, from {mixes.source()}"
    yield from _compare(_Load(what, [samples.dag(f"run-{number}", run) for number, run in enumerate(chosen)], 0.8))


def _take_turn(load: _Load, with_gangway: bool, runs: list[Json]) -> Cost:
    """On a cluster of its own, so that no turn pays for what the last has left."""
    is_argo = runs[0]["kind"] == "Workflow"
    with StandInCluster(Options(controllers=["argo" if is_argo else "tekton"])) as cluster:
        # The first of each kind of request fills caches and compiles match conditions, which is no step's cost.
        cost_of(new_side(cluster, with_gangway), [queued(_sweep(2) if is_argo else samples.matrix("sweep", 2, {}))])
        team = new_side(cluster, with_gangway, {"cpu": _ROOM})
        if load.borrows:
            _owed(team)
        if load.order:
            team.patch(
                team.get("clusterqueues", team.scoped("main")), {"metadata": {"annotations": {ORDER: load.order}}}
            )
        return cost_of(team, runs)


def _compare(load: _Load) -> Iterator[Row]:
    turns = [(it, _take_turn(load, it, load.runs if it else list(map(queued, load.runs)))) for it in _TURNS]

    def row(what: str, unit: str, figure: Callable[[Cost], float], at_most: float | None = None) -> Row:
        ours, alone = (statistics.median(figure(cost) for it, cost in turns if it == side) for side in (True, False))
        return Row(what, ours, unit, ALONE, alone, at_most=at_most)

    what = f"{load.what} on room for {_ROOM} CPUs: the whole control plane's CPU"
    yield row(what, "s", lambda cost: cost.cpu.total(), load.cpu_at_most)
    yield row("Its time", "s", lambda cost: cost.seconds, load.time_at_most)
    yield row("Workloads", "", lambda cost: cost.workloads)
    yield row("The API server's and etcd's CPU", "s", lambda cost: cost.cpu["apiserver"] + cost.cpu["etcd"])
    yield row("Kueue's CPU", "s", lambda cost: cost.cpu["kueue"])
    yield row("The engine's CPU", "s", lambda cost: cost.cpu["argo"] + cost.cpu["tekton"])
    yield Row("Gangway's CPU", statistics.median(cost.cpu[GANGWAY] for it, cost in turns if it), "s")
    if load.unqueued:
        free = _take_turn(load, False, [load.unqueued])
        alone = statistics.median(cost.cpu.total() for it, cost in turns if not it)
        yield Row("One turn with no queue: CPU", free.cpu.total(), "s", ALONE, alone)
        yield Row("Its time", free.seconds, "s")


def measure_newcomers(scale: float) -> Iterator[Row]:
    with StandInCluster(Options(controllers=["argo"])) as cluster:
        for what, prepare in (("of higher priority", _outranking), ("of a queue that is owed its quota", _owed)):
            waits: dict[bool, list[float]] = {False: [], True: []}
            for with_gangway in _TURNS:
                team = new_side(cluster, with_gangway)
                waits[with_gangway].append(_wait_beside_sweep(team, prepare(team), with_gangway, scale))
            ours, alone = statistics.median(waits[True]), statistics.median(waits[False])
            yield Row(f"The time until a Job {what} starts beside a sweep", ours, "s", ALONE, alone, at_most=1.1)


def _outranking(team: StandInTeam) -> Json:
    """Makes the queues, and returns the Job's labels."""
    team.queue("main", {"cpu": _ROOM}, preemption=True)
    return {QUEUE: "main", "kueue.x-k8s.io/priority-class": team.priority("high", 100)}


def _owed(team: StandInTeam) -> Json:
    """Nothing is preempted, so the Job gets its quota only when a step that has borrowed it ends."""
    for queue in ("main", "owed"):
        team.queue(queue, {"cpu": _ROOM // 2}, cohortName=team.namespace)
    return {QUEUE: "owed"}


def _wait_beside_sweep(team: StandInTeam, marks: Json, with_gangway: bool, scale: float) -> float:
    """The mean of a few Jobs, each from its creation until its pod runs. They stay, so each finds the queue full."""
    sweep = _sweep(max(_STEPS * scale, 6 * _ROOM))
    run = team.create(sweep if with_gangway else queued(sweep))
    team.wait(lambda: sum(phase(pod) == "Succeeded" for pod in team.watched("pods")) >= 2 * _ROOM, "a second wave")
    started: dict[str, float] = {}

    def note(_: str, pod: Json) -> None:
        if pod["metadata"]["namespace"] == team.namespace and name(pod).startswith("job-") and running(pod):
            started.setdefault(name(pod), time.monotonic())

    team.cluster.watch("pods").follow(note)
    container = {"name": "main", "image": "lab", "command": ["true"], "resources": {"requests": {"cpu": "1"}}}
    pod = {
        "metadata": {"annotations": {"lab/hold": "true"}},
        "spec": {"restartPolicy": "Never", "containers": [container]},
    }
    created: list[float] = []
    for number in range(_NEWCOMERS):
        created.append(time.monotonic())
        team.create(manifest("batch/v1", "Job", f"job-{number}", metadata={"labels": marks}, spec={"template": pod}))
        team.wait(lambda: len(started) == len(created), "the Job to start", 3 * PATIENCE)
    team.delete(run)
    team.wait(lambda: len(team.watched("pods")) == _NEWCOMERS, "the sweep's pods to go", 3 * PATIENCE)
    return statistics.fmean(started.values()) - statistics.fmean(created)
