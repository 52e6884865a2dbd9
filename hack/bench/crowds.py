"""A cluster full of runs that are not Gangway's, and one full of runs that wait. On the fake API server."""

from collections.abc import Iterator

from lab.objects import manifest, merged

from . import samples
from .footprint import Footprint, footprint
from .meter import peak_megabytes
from .replay import NAMESPACE, Replay, paced, replay
from .row import Row

_FOREIGN_RUNS, _WIDTH, _NAMESPACES = 5000, 10, 50
_WAITING_RUNS, _RUNS_A_SECOND = 50_000, 1000


def measure(scale: float) -> Iterator[Row]:
    runs = max(10, round(_FOREIGN_RUNS * scale))
    with replay() as lab:
        lab.start()
        empty = peak_megabytes(lab.gangway)
        lab.stop()
        _fill_other_namespaces(lab, runs)
        lab.start()
        what = f"Peak memory beside {runs:,} runs and {runs * _WIDTH:,} pods that have not opted in"
        yield Row(what, peak_megabytes(lab.gangway), "MB", "an empty cluster", empty, at_most=1.5)

    runs = max(100, round(_WAITING_RUNS * scale))
    small, full = map(_footprint_of_waiting, (runs // 10, runs))
    yield Row(f"Peak memory with {runs:,} waiting runs", full.megabytes, "MB", "a tenth", small.megabytes, at_most=12)
    yield Row("Start-up", full.start_seconds, "s", "a tenth", small.start_seconds, at_most=12)
    yield Row("CPU for an event", full.event_microseconds, "µs", "a tenth", small.event_microseconds, at_most=1.5)


def _fill_other_namespaces(lab: Replay, count: int) -> None:
    for number in range(_NAMESPACES):
        lab.store.put("namespaces", manifest("v1", "Namespace", f"other-{number}"))
    for number in range(count):
        run = samples.stored(samples.workflow(f"run-{number}", _WIDTH, {}), f"other-{number % _NAMESPACES}")
        lab.store.put("workflows", samples.under_way(run, ["Running"] * _WIDTH))
        for index in range(_WIDTH):
            lab.store.put("pods", samples.stored(samples.pod(run, index), run["metadata"]["namespace"]))


def _footprint_of_waiting(count: int) -> Footprint:
    with replay() as lab:
        _line_up(lab, count)
        return footprint(lab, "workflows", in_line=True)


def _line_up(lab: Replay, count: int) -> None:
    """Runs that are held for a slot of a full queue."""
    store = lab.store
    lab.fill_queue("gangway.dev/runs", 1)
    lab.start()
    first = merged(samples.workflow("run", _WIDTH, {}), {"metadata": {"labels": {"gangway.dev/admit": "run"}}})
    held = lab.hook.admit(samples.stored(first, NAMESPACE)) | {"status": {"phase": "Running"}}
    runs = [samples.stored(merged(held, {"metadata": {"name": f"run-{each}"}}), NAMESPACE) for each in range(count)]
    for run in paced(runs, _RUNS_A_SECOND):
        store.put("workflows", run)
    lab.wait(lambda: lab.all_have("workflows", b"gangway.dev/waiting"), "every run to say why it waits")
