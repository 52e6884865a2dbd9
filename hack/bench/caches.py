"""Full caches beside caches a tenth as full, and reviews while the loop is busy. On the fake API server."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator

from lab import Json
from lab.objects import labels, merged

from . import samples
from .footprint import footprint
from .meter import peak_megabytes, settle
from .replay import BIG_KINDS, NAMESPACE, Replay, paced, replay
from .row import Row

_RUNS, _WIDTH = 5000, 10
_ROUNDS, _SECONDS = 3, 3
_STATUS_BYTES, _STATUSES_A_SECOND = 1_000_000, 20
_RUNNING = {"spec": {"schedulingGates": None, "nodeName": "lab"}, "status": {"phase": "Running"}}


def measure(scale: float) -> Iterator[Row]:
    runs = max(10, round(_RUNS * scale))
    with replay() as lab:
        _fill(lab, runs // 10)
        small = footprint(lab, "pods")
    with replay() as lab:
        _fill(lab, runs)
        full = footprint(lab, "pods")
        yield Row(f"Peak memory with {runs:,} runs and {runs * _WIDTH:,} pods", full.megabytes, "MB", at_most=200)
        yield Row("Peak memory", full.megabytes, "MB", "a tenth", small.megabytes, at_most=12)
        yield Row("Start-up", full.start_seconds, "s", "a tenth", small.start_seconds, at_most=12)
        yield Row("CPU for an event", full.event_microseconds, "µs", "a tenth", small.event_microseconds, at_most=1.5)
        yield from _busy_reviews(lab)
        yield Row("Peak memory after all that", peak_megabytes(lab.gangway), "MB")


def _fill(lab: Replay, count: int) -> None:
    """Running gangs. Gangway's own hook marks the first member of each, and the others are copies of that."""
    runs = [samples.stored(samples.workflow(f"run-{each}", _WIDTH, samples.GANG), NAMESPACE) for each in range(count)]
    for run in runs:
        lab.store.put("workflows", run)
    lab.start()
    firsts = [merged(lab.hook.admit(samples.pod(run, 0)), _RUNNING) for run in runs]
    lab.stop()
    for run, first in zip(runs, firsts, strict=True):
        pods = [_sibling(first, run, index) for index in range(_WIDTH)]
        for pod in pods:
            lab.store.put("pods", pod)
        lab.store.put("workloads", merged(samples.workload(pods), samples.verdict(admitted=True)))
        lab.store.put("workflows", samples.under_way(run, ["Running"] * _WIDTH))


def _sibling(pod: Json, run: Json, index: int) -> Json:
    own = merged(samples.identity(run, index), {"annotations": {"gangway.dev/rank": str(index)}})
    return samples.stored(merged(pod, {"metadata": own}), NAMESPACE)


def _busy_reviews(lab: Replay) -> Iterator[Row]:
    fresh = samples.stored(samples.workflow("fresh", 100, samples.GANG), NAMESPACE)
    pods = [samples.pod(fresh, index) for index in range(100)]
    lab.store.put("workflows", _large_run())
    lab.store.put("workflows", fresh)
    lab.wait(lambda: samples.GROUP in labels(lab.hook.admit(pods[0])), "Gangway to know the run")
    lab.hook.prepare(pods)
    with _loop_on_one_core(lab) as others:
        rounds = [_p99s(lab, others) for _ in range(_ROUNDS)]
    idle, digesting, listing = map(statistics.median, zip(*rounds, strict=True))
    yield Row("p99 of a review while 1 MB statuses arrive", digesting, "ms", "idle", idle, at_most=2)
    yield Row("p99 of a review during a full relist", listing, "ms", "idle", idle, at_most=2)
    idle, digesting, listing = _p99s(lab, [])
    yield Row("With all threads on any core, statuses", digesting, "ms", "idle", idle)
    yield Row("With all threads on any core, a relist", listing, "ms", "idle", idle)


def _p99s(lab: Replay, cores: list[int]) -> tuple[float, float, float]:
    """When idle, while statuses arrive, and during a relist."""

    def p99(during: Callable[[], object]) -> float:
        return lab.hook.load(during, connections=1, pause_ms=1, cores=cores).p99_ms

    def send_statuses() -> None:
        for _ in paced(range(_SECONDS * _STATUSES_A_SECOND), _STATUSES_A_SECOND):
            lab.store.touch("workflows", "large")

    def see_relist_through() -> None:
        lab.wait(lambda: all(lab.store.watchers[each] for each in BIG_KINDS), "the relist to end")

    settle(lab.gangway)
    idle, digesting = p99(lambda: time.sleep(_SECONDS)), p99(send_statuses)
    lists = lab.requests("GET")
    with lab.store.list_gate:
        lab.store.expire(*BIG_KINDS)
        lab.wait(lambda: lab.requests("GET") == lists + len(BIG_KINDS), "each watch's backoff to end")
    return idle, digesting, p99(see_relist_through)


@contextlib.contextmanager
def _loop_on_one_core(lab: Replay) -> Iterator[list[int]]:
    """With the fake API server. Yields the other cores, on which a review can wait only for Gangway itself."""
    cores = sorted(os.sched_getaffinity(0))
    first, others = cores[:1], cores[1:] or cores

    def confine(process: int | None, main: list[int], rest: list[int]) -> None:
        for thread in map(int, os.listdir(f"/proc/{process}/task")):
            with contextlib.suppress(ProcessLookupError):
                # The loop reads large runs on threads of a lower priority.
                is_nicer = os.getpriority(os.PRIO_PROCESS, thread) > os.getpriority(os.PRIO_PROCESS, 0)
                os.sched_setaffinity(thread, main if thread == process or is_nicer else rest)

    confine(os.getpid(), first, first)
    confine(lab.gangway.pid, first, others)
    yield others
    for process in (os.getpid(), lab.gangway.pid):
        confine(process, cores, cores)


def _large_run() -> Json:
    def of_width(width: int) -> Json:
        run = samples.stored(samples.workflow("large", width, {}), NAMESPACE)
        return samples.under_way(run, ["Succeeded"] * width)

    return of_width(_STATUS_BYTES * 1000 // len(samples.compact(of_width(1000))))
