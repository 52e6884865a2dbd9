"""How long the commands and the page take with 5,000 runs in line, beside 50. On the fake API server."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from .line_events import fill_line
from .replay import Replay, replay
from .row import Row

_RUNS, _TURNS = 5000, 5
_COMMANDS = ("status", "status run-7", "queue", "usage")
_VIEWS = ("queues", "runs", "usage/queue/ever")
# A hundred times the runs. Quadratic growth would give 10,000.
_MOST_GROWTH = 200


def measure(scale: float) -> Iterator[Row]:
    count = max(1000, round(_RUNS * scale))
    small, large = _times(count // 100), _times(count)
    for what, took in large.items():
        yield Row(f"{what} with {count:,} runs", took, "ms", "a hundredth", small[what], at_most=_MOST_GROWTH)


def _times(count: int) -> dict[str, float]:
    with replay() as lab:
        fill_line(lab, count)
        lab.stop()
        turns = [_one_turn(lab) for _ in range(_TURNS)]
    return {what: statistics.median(each[what] for each in turns) for what in turns[0]}


def _one_turn(lab: Replay) -> dict[str, float]:
    times = {f"gangway {each}": _milliseconds(partial(lab.command, *each.split())) for each in _COMMANDS}
    for view in _VIEWS:
        # A page that has answered before would answer from what it has worked out then.
        with lab.page() as get:
            times[f"The page's {view}"] = _milliseconds(partial(get, f"/api/{view}"))
    return times


def _milliseconds(call: Callable[[], object]) -> float:
    began = time.monotonic()
    call()
    return (time.monotonic() - began) * 1000
