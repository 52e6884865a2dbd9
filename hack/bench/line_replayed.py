"""The line on the real control plane: two mixes of workflows under each order, and a gang behind a stream of steps."""

import random
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

from lab import Json, LabError, Options, StandInCluster, Team
from lab.objects import gates, labels, merged, name, phase

from . import mixes, samples
from .line_simulated import LIMIT, ORDER
from .mixes import Run
from .row import Row

_CPUS = 12
_QUOTA = {"cpu": _CPUS, "memory": "48Gi"}
_BY_HAND = "priorities set by hand"
_LEAST_GAIN = {"fair": 0.5, "shortest": 0.9}
_SEED = 1
# The sweep alone would fill the quota for this long.
_SWEEP_SECONDS, _SHORT_RUNS = 450, 5
# The lab shortens this to 1 s for its tests. The replay has what users have.
_ARGO_AS_SHIPPED = {"argo": {"DEFAULT_REQUEUE_TIME": "10s"}}
_SIMILAR_RUNS, _MOST_TASKS = 10, 60

_WIDTH, _LIMIT_SECONDS, _STREAM_STEPS, _A_FEW_SECONDS = 8, 10, 96, 4
_STEP_SECONDS = (3, 4, 5, 6)


@dataclass(frozen=True)
class _Mix:
    title: str
    runs: list[Run]
    seconds_apart: float
    # The gains have targets only where runs differ in size. Equal shares cannot speed up equal runs.
    has_targets: bool


def _sweep_and_short_runs(scale: float) -> _Mix:
    """The workflow with the most steps, and then those with the fewest that have at most a tenth of its work."""
    pool = sorted(mixes.workflows(), key=lambda run: len(run.tasks))
    sweep = pool[-1]
    short = [run for run in pool if run.work() <= sweep.work() / 10][: max(2, round(_SHORT_RUNS * scale))]
    random.Random(_SEED).shuffle(short)
    seconds = _SWEEP_SECONDS * scale
    speed = sweep.work() / (_CPUS * seconds)
    runs = [mixes.sped_up(run, speed, shortest=1) for run in (sweep, *short)]
    return _Mix("A sweep and short runs", runs, seconds_apart=seconds / 10, has_targets=True)


def _similar_runs(scale: float) -> _Mix:
    """Cutting all steps to between 2 and 10 s takes away most of the difference in size."""
    pool = [run for run in mixes.workflows() if len(run.tasks) <= _MOST_TASKS]
    drawn = random.Random(_SEED).choices(pool, k=max(3, round(_SIMILAR_RUNS * scale)))
    runs = [mixes.sped_up(run, speed=30, shortest=2, longest=10) for run in drawn]
    return _Mix("Runs of similar size", runs, seconds_apart=3, has_targets=False)


def _team(cluster: StandInCluster, quota: Json, annotations: Json) -> "Team[StandInCluster]":
    team = Team(cluster, quota)
    team.history.close()
    team.patch(team.get("clusterqueues", team.scoped("main")), {"metadata": {"annotations": annotations}})
    return team


class _Side:
    """A namespace with a quota of its own, and how long each of its runs took."""

    def __init__(self, cluster: StandInCluster, way: str) -> None:
        self.team = _team(cluster, _QUOTA, {} if way == _BY_HAND else {ORDER: way})
        self._way = way
        self._submitted: dict[str, float] = {}
        self.finished: dict[str, float] = {}
        cluster.watch("workflows").follow(self._note)

    def submit(self, title: str, run: Run) -> None:
        marks = {}
        if self._way == _BY_HAND:
            marks["kueue.x-k8s.io/priority-class"] = self.team.priority(title, 1_000_000 - round(run.work()))
        self._submitted[title] = time.monotonic()
        self.team.create(merged(samples.dag(title, run), {"metadata": {"labels": marks}}))

    def took(self, title: str) -> float:
        return self.finished[title] - self._submitted[title]

    def mean(self) -> float:
        return statistics.fmean(map(self.took, self._submitted))

    def span(self) -> float:
        return max(self.finished.values()) - min(self._submitted.values())

    def _note(self, _: str, run: Json) -> None:
        if run["metadata"]["namespace"] == self.team.namespace and phase(run) == "Succeeded":
            self.finished.setdefault(name(run), time.monotonic())


def measure(scale: float) -> Iterator[Row]:
    with StandInCluster(Options(controllers=["argo"], env=_ARGO_AS_SHIPPED)) as cluster:
        yield from _orders(cluster, _sweep_and_short_runs(scale))
    with StandInCluster(Options(controllers=["argo"])) as cluster:
        yield from _orders(cluster, _similar_runs(scale))
        yield from _behind_a_stream(cluster)


def _orders(cluster: StandInCluster, mix: _Mix) -> Iterator[Row]:
    """All sides run at the same time, and so on an equally busy control plane."""
    runs = {f"run-{number}": run for number, run in enumerate(mix.runs)}
    count = len(runs)
    sides = {way: _Side(cluster, way) for way in ("step", _BY_HAND, *_LEAST_GAIN)}
    began = time.monotonic()
    for number, (title, run) in enumerate(runs.items()):
        time.sleep(max(0, began + number * mix.seconds_apart - time.monotonic()))
        for side in sides.values():
            side.submit(title, run)
    cluster.wait(lambda: all(len(side.finished) == count for side in sides.values()), "the runs to succeed", 1500)

    step, by_hand = sides["step"], sides[_BY_HAND]
    steps = sum(len(run.tasks) for run in runs.values())
    what = f"{mix.title}: mean time to finish of {count} runs with {steps} steps, from {mixes.source()}"
    yield Row(f"{what}, with {_BY_HAND}", by_hand.mean(), "s", "`step`", step.mean())
    largest = max(runs, key=lambda title: runs[title].work())
    for order, least in _LEAST_GAIN.items():
        side = sides[order]
        yield Row(f"`{order}`: mean time to finish", side.mean(), "s", "`step`", step.mean())
        gains = step.mean() - side.mean(), step.mean() - by_hand.mean()
        yield Row(
            f"`{order}`: its gain", gains[0], "s", _BY_HAND, gains[1], at_least=least if mix.has_targets else None
        )
        yield Row(f"`{order}`: the largest run", side.took(largest), "s", "`step`", step.took(largest))
        yield Row(f"`{order}`: time until all is done", side.span(), "s", "`step`", step.span(), at_most=1.05)


def _behind_a_stream(cluster: StandInCluster) -> Iterator[Row]:
    """The steps take different times, so the quota is never free by chance."""
    teams = [_team(cluster, {"cpu": _WIDTH}, notes) for notes in ({LIMIT: f"{_LIMIT_SECONDS}s"}, {})]
    for team in teams:
        for seconds in _STEP_SECONDS:
            count = _STREAM_STEPS // len(_STEP_SECONDS)
            team.create(samples.workflow(f"stream-{seconds}", count, {}, {"lab/seconds": str(seconds)}))
    for team in teams:
        team.wait_pods(_WIDTH, lambda pod: phase(pod) == "Running")
    made: dict[str, float] = {}
    started: dict[str, float] = {}

    def note(_: str, pod: Json) -> None:
        if labels(pod).get("workflows.argoproj.io/workflow") == "gang":
            (made if gates(pod) else started).setdefault(pod["metadata"]["namespace"], time.monotonic())

    cluster.watch("pods").follow(note)
    for team in teams:
        team.create(samples.workflow("gang", _WIDTH, samples.GANG, {"lab/seconds": "1"}))
    cluster.wait(lambda: len(started) == len(teams), "both gangs to start", 300)
    ours, theirs = (started[team.namespace] - made[team.namespace] for team in teams)
    bound = _LIMIT_SECONDS + max(_STEP_SECONDS) + _A_FEW_SECONDS
    if theirs <= bound:
        raise LabError(f"the stream starved no gang: without a limit it waited {theirs:.0f} s")
    what = f"Wait of a gang as wide as the quota, behind steps of up to {max(_STEP_SECONDS)} s"
    yield Row(f"{what}, with a limit of {_LIMIT_SECONDS} s", ours, "s", at_most=bound)
    yield Row(f"{what}, with no limit", theirs, "s")
