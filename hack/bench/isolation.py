"""What one team's large runs do to another team's small ones. On the fake API server."""

import contextlib
import itertools
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from lab import Json, LabError
from lab.objects import labels, merged, name

from . import graphs, samples
from .load import Hook
from .meter import settle
from .replay import NAMESPACE, Replay, paced, replay
from .row import Row

_TASKS, _SMALL_TASKS = 10_000, 5
_ROUNDS, _SECONDS = 5, 2
_CHANGES_A_SECOND, _PODS_A_SECOND = 10, 37
_OTHER = "other"


def measure(scale: float) -> Iterator[Row]:
    count = max(1000, round(_TASKS * scale))
    with replay() as lab:
        lab.opt_in(_OTHER)
        lab.start()
        yield from _reviews(lab, count)
        yield from _enqueueing(lab, count)


@contextlib.contextmanager
def _meanwhile(steps: Iterator[object]) -> Iterator[None]:
    """Takes steps on another thread for as long as the block lasts."""
    done = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        taken = pool.submit(lambda: sum(1 for _ in itertools.takewhile(lambda _: not done.is_set(), steps)))
        try:
            yield
        finally:
            done.set()
    if not taken.result():
        raise LabError("nothing happened meanwhile")


def _in_turn(lab: Replay, figure: Callable[[], float], disturb: Callable[[], Iterator[object]]) -> list[float]:
    """The medians of `figure` when idle, and when disturbed."""
    rounds = []
    for _ in range(_ROUNDS):
        settle(lab.gangway)
        idle = figure()
        with _meanwhile(disturb()):
            rounds.append((idle, figure()))
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def _reviews(lab: Replay, count: int) -> Iterator[Row]:
    large = [
        samples.compact(samples.review(samples.stored(graphs.workflow("large", shape, count, reserve), _OTHER)))
        for shape, reserve in itertools.product(graphs.SHAPES, (False, True))
    ]
    hooks = [lab.hook_at(path) for path in ("/mutate", "/validate")]

    def submit_large_runs() -> Iterator[object]:
        return (hook.send(review) for review in itertools.cycle(large) for hook in hooks)

    def p99(what: str, hook: Hook, objects: list[Json]) -> Row:
        hook.prepare(objects)
        idle, busy = _in_turn(
            lab, lambda: hook.load(lambda: time.sleep(_SECONDS), connections=1, pause_ms=1).p99_ms, submit_large_runs
        )
        return Row(f"p99 of {what} while runs of {count:,} tasks are submitted", busy, "ms", "idle", idle, at_most=3)

    gang = samples.stored(samples.workflow("gang", 100, samples.GANG), NAMESPACE)
    pods = [samples.pod(gang, index) for index in range(100)]
    lab.store.put("workflows", gang)
    lab.wait(lambda: samples.GROUP in labels(lab.hook.admit(pods[0])), "Gangway to know the run")
    yield p99("a pod's review", lab.hook, pods)
    small = samples.stored(graphs.workflow("small", "a chain", _SMALL_TASKS), NAMESPACE)
    yield p99("a small run's review", lab.hook_at("/validate"), [small])


def _enqueueing(lab: Replay, count: int) -> Iterator[Row]:
    store = lab.store
    store.put("workflows", lab.hook.admit(samples.stored(graphs.workflow("large", "layers", count, True), _OTHER)))
    store.change("workflows", "large", {"status": {"phase": "Running"}})
    lab.wait(lambda: store.objects["workloads"], "the large run's reservation")
    numbers = itertools.count()

    def change_large_run() -> Iterator[object]:
        for _ in paced(itertools.count(), _CHANGES_A_SECOND):
            store.touch("workflows", "large")
            yield None

    def mean_ms() -> float:
        return 1e3 * statistics.mean(
            _seconds_to_enqueue(lab, f"small-{next(numbers)}")
            for _ in paced(range(_SECONDS * _PODS_A_SECOND), _PODS_A_SECOND)
        )

    alone, beside = _in_turn(lab, mean_ms, change_large_run)
    what = f"From pod to enqueued, while a run of {count:,} steps changes {_CHANGES_A_SECOND} times a second"
    yield Row(what, beside, "ms", "alone", alone, at_most=1.5)


def _seconds_to_enqueue(lab: Replay, title: str) -> float:
    """The pod is ahead of its run, so the hook leaves it to the loop."""
    run = samples.stored(samples.workflow(title, 1, {}), NAMESPACE)
    pod = samples.pod(run, 0)
    pod = merged(pod, {"metadata": {"annotations": {"workflows.argoproj.io/node-name": f"{title}[0].stage-0"}}})
    pod = samples.stored(lab.hook.admit(pod), NAMESPACE)
    lab.store.put("workflows", run)
    began = time.monotonic()
    lab.store.put("pods", pod)
    with lab.store.changed:
        lab.store.changed.wait_for(lambda: b"kueue.x-k8s.io/managed" in lab.store.objects["pods"][name(pod)], 60)
    took = time.monotonic() - began
    if "kueue.x-k8s.io/managed" not in labels(lab.store.get("pods", name(pod))):
        raise LabError(f"{name(pod)} was not enqueued")
    lab.store.delete("pods", name(pod))
    lab.store.delete("workflows", title)
    return took
