"""The cost of a pod's review in today's image, beside that of 0.2.0. On the fake API server."""

import contextlib
import statistics
import time
from collections.abc import Iterator

from lab.objects import labels
from lab.releases import build_release, build_static

from . import samples
from .meter import cpu_seconds, peak_megabytes, settle
from .replay import NAMESPACE, Replay, replay
from .row import Row

_RELEASE = "fab6017"
_RUNS, _WIDTH, _CONNECTIONS, _ROUNDS, _SECONDS = 40, 8, 16, 9, 2
# Two copies of one build differ by about this much.
_NOISE = 0.05


def measure(scale: float) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        labs = [stack.enter_context(replay(binary)) for binary in (build_static(), build_release(_RELEASE))]
        for lab in labs:
            _prepare(lab)
        rounds = [[_round(lab) for lab in labs] for _ in range(max(1, round(_ROUNDS * scale)))]
        memory, old_memory = (peak_megabytes(lab.gangway) for lab in labs)
    (rate, p99), (old_rate, old_p99) = (
        map(statistics.median, zip(*own, strict=True)) for own in zip(*rounds, strict=True)
    )
    yield Row("Reviews per CPU-second", rate, "", _RELEASE, old_rate, at_least=1 - _NOISE)
    yield Row("p99 latency", p99, "ms", _RELEASE, old_p99, at_most=1 + _NOISE)
    yield Row("Peak memory", memory, "MB", _RELEASE, old_memory, at_most=1 + _NOISE)


def _prepare(lab: Replay) -> None:
    runs = [samples.stored(samples.workflow(f"run-{each}", _WIDTH, samples.GANG), NAMESPACE) for each in range(_RUNS)]
    for run in runs:
        lab.store.put("workflows", run)
    lab.start()
    pods = [samples.pod(run, index) for index in range(_WIDTH) for run in runs]
    lab.wait(lambda: all(samples.GROUP in labels(lab.hook.admit(pod)) for pod in pods), "Gangway to enqueue each pod")
    lab.hook.prepare(pods)


def _round(lab: Replay) -> tuple[float, float]:
    """Reviews per CPU-second, and their p99."""
    settle(lab.gangway)
    before = cpu_seconds(lab.gangway)
    load = lab.hook.load(lambda: time.sleep(_SECONDS), _CONNECTIONS)
    return load.answered / (cpu_seconds(lab.gangway) - before), load.p99_ms
