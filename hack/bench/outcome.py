"""How a mix of runs fared."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Outcome:
    # Each run's seconds from its submission until it finished, or until the end of the trial.
    finished: list[float] = field(default_factory=list)
    unfinished: list[float] = field(default_factory=list)
    # CPU-seconds of work done, and of quota held.
    useful: float = 0
    held: float = 0

    def __add__(self, other: "Outcome") -> "Outcome":
        times = self.finished + other.finished, self.unfinished + other.unfinished
        return Outcome(*times, self.useful + other.useful, self.held + other.held)

    @property
    def runs(self) -> int:
        return len(self.finished) + len(self.unfinished)

    @property
    def mean_seconds(self) -> float:
        """A lower bound, if some runs did not finish."""
        return statistics.mean(self.finished + self.unfinished)

    @property
    def useful_percent(self) -> float:
        return 100 * self.useful / self.held


def integral(levels: Sequence[tuple[float, float]], end: float) -> float:
    """The area up to `end` under a level that is given as (time, new level)."""
    steps = itertools.pairwise([*(each for each in levels if each[0] < end), (end, 0)])
    return sum(level * (until - since) for (since, level), (until, _) in steps)
