"""What an event costs with 10,000 runs in line, beside 1,000. On the fake API server."""

import random
import time
from collections.abc import Iterator

from lab import LabError
from lab.objects import labels

from . import samples
from .line_simulated import LIMIT, ORDER
from .meter import cpu_seconds
from .replay import NAMESPACE, POSITIONS_A_SECOND, POSITIONS_AT_ONCE, Replay, paced, replay
from .row import Row

_RUNS, _RUNS_A_SECOND = 10_000, 500
_EVENTS, _EVENTS_A_SECOND = 4000, 200
_QUOTA, _CPUS = 8, (1, 2, 4, 8)
_MOST_NOTICES_A_SECOND = 1.1 * POSITIONS_A_SECOND


def measure(scale: float) -> Iterator[Row]:
    count = max(100, round(_RUNS * scale))
    (small, _), (large, notices) = (_cost(size) for size in (count // 10, count))
    yield Row(f"CPU for an event with {count:,} runs in line", large, "µs", "a tenth", small, at_most=2)
    yield Row("Positions written a second meanwhile, beyond one burst", notices, at_most=_MOST_NOTICES_A_SECOND)


def fill_line(lab: Replay, count: int) -> None:
    """Another's Workload holds all of the quota, and each run has one step that waits for it."""
    store = lab.store
    store.change("clusterqueues", "main", {"metadata": {"annotations": {ORDER: "fair", LIMIT: "1h"}}})
    lab.fill_queue("cpu", _QUOTA)
    lab.start()
    for number in paced(range(count), _RUNS_A_SECOND):
        notes = {"gangway.dev/expected-duration": f"{10 + number % 50}s"}
        run = samples.stored(samples.workflow(f"run-{number}", 1, {}, notes, _CPUS[number % len(_CPUS)]), NAMESPACE)
        store.put("workflows", samples.under_way(run, ["Pending"]))
        store.put("pods", samples.stored(lab.hook.admit(samples.pod(run, 0)), NAMESPACE))
    lab.wait(lambda: lab.all_have("workflows", b"gangway.dev/waiting"), "every run to say why it waits")
    lab.wait(lambda: lab.all_have("pods", b"gangway.dev/Admitted"), "every pod to say so")
    enqueued = sum("kueue.x-k8s.io/managed" in labels(store.get("pods", each)) for each in store.objects["pods"])
    if not 0 < enqueued < max(count / 10, 2 * _QUOTA):
        raise LabError(f"{enqueued} of {count} steps were enqueued, so they are not in a line")


def _cost(count: int) -> tuple[float, float]:
    """An event is a change to a random pod. Forecasts and their writes go on meanwhile, and count too."""
    with replay() as lab:
        fill_line(lab, count)
        keys = random.Random(1).choices(list(lab.store.objects["pods"]), k=_EVENTS)
        cpu, writes, began = cpu_seconds(lab.gangway), lab.store.requests["PATCH", "workflows"], time.monotonic()
        for key in paced(keys, _EVENTS_A_SECOND):
            lab.store.touch("pods", key)
        written = lab.store.requests["PATCH", "workflows"] - writes
        rate = max(0, written - POSITIONS_AT_ONCE) / (time.monotonic() - began)
        return (cpu_seconds(lab.gangway) - cpu) / _EVENTS * 1e6, rate
