"""What a run of 10,000 tasks costs, beside one of 1,000. On the fake API server."""

import itertools
import resource
import statistics
import subprocess
from collections.abc import Callable, Iterator

from lab import Json
from lab.tools import gangway_binary

from . import graphs, samples
from .meter import cpu_seconds
from .replay import NAMESPACE, Replay, replay
from .row import Row

_TASKS, _ROUNDS = 10_000, 5
# For ten times the tasks. Quadratic growth would be 100.
_MOST_GROWTH = 20
_ENGINES = {"Argo": graphs.workflow, "Tekton": graphs.pipeline_run}


def measure(scale: float) -> Iterator[Row]:
    count = max(1000, round(_TASKS * scale))
    with replay() as lab:
        lab.start()
        for engine, shape, reserve in itertools.product(_ENGINES, graphs.SHAPES, (False, True)):
            small, large = (
                samples.stored(_ENGINES[engine]("large", shape, size, reserve), NAMESPACE)
                for size in (count // 10, count)
            )
            what = f"{count:,} tasks of {engine} in {shape}{', reserved' if reserve else ''}"
            for verb, cost in (("plan", _plan), ("submit", _submit)):
                baseline, value = _in_turn(lab, cost, small, large)
                yield Row(f"CPU to {verb} {what}", value * 1e3, "ms", "a tenth", baseline * 1e3, at_most=_MOST_GROWTH)


def _in_turn(lab: Replay, cost: Callable[[Replay, Json], float], *runs: Json) -> list[float]:
    rounds = [[cost(lab, run) for run in runs] for _ in range(_ROUNDS)]
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def _plan(lab: Replay, run: Json) -> float:
    """Without what the program takes to start, which would flatter the ratio."""

    def spent(*arguments: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([gangway_binary(), *arguments], check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    file = lab.folder / "run.json"
    file.write_bytes(samples.compact(run))
    return spent("plan", str(file)) - spent("--version")


def _submit(lab: Replay, run: Json) -> float:
    before = cpu_seconds(lab.gangway)
    lab.submit(run)
    return cpu_seconds(lab.gangway) - before
