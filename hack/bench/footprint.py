"""What it costs Gangway to hold all that the fake API server has."""

import random
import statistics
import time
from dataclasses import dataclass

from lab import LabError

from .meter import cpu_seconds, peak_megabytes, settle
from .replay import POSITIONS_A_SECOND, POSITIONS_AT_ONCE, Replay, paced

_STARTS = 3
_EVENTS, _EVENTS_A_SECOND = 2000, 500


@dataclass(frozen=True)
class Footprint:
    start_seconds: float
    megabytes: float
    event_microseconds: float


def footprint(lab: Replay, plural: str, in_line: bool = False) -> Footprint:
    """An event is a change to a random object of that kind. Runs in line are told their positions meanwhile."""
    starts = []
    for _ in range(_STARTS):
        lab.stop()
        began = time.monotonic()
        starts.append(lab.start())
    keys = random.Random(1).choices(list(lab.store.objects[plural]), k=_EVENTS)
    before = cpu_seconds(lab.gangway)
    for key in paced(keys, _EVENTS_A_SECOND):
        lab.store.touch(plural, key)
    settle(lab.gangway)
    positions = POSITIONS_AT_ONCE + POSITIONS_A_SECOND * (time.monotonic() - began) if in_line else 0
    if lab.writes() > positions:
        raise LabError(f"Gangway found fault with runs at rest: {lab.store.requests}\n{lab.gangway.tail(5)}")
    spent = cpu_seconds(lab.gangway) - before
    return Footprint(statistics.median(starts), peak_megabytes(lab.gangway), spent / _EVENTS * 1e6)
