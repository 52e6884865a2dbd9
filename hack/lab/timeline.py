"""Draws, for each run, how many of its pods waited and ran as time went by."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_GREEN, _YELLOW, _DIM = "32", "33", "2"


@dataclass(frozen=True)
class Sample:
    waiting: int = 0
    running: int = 0
    finished: bool = False


@dataclass(frozen=True)
class Timeline:
    seconds_per_sample: float
    width: int
    colour: bool

    def legend(self) -> str:
        waiting, some, all_of = map(self._cell, (Sample(1, 0), Sample(1, 2), Sample(0, 1)))
        return f"{waiting} waiting   {some} that many run while the others queue   {all_of} running, and none queues"

    def draw(self, runs: Mapping[str, Sequence[Sample]]) -> list[str]:
        """A line for each run, and one for the time. Samples are left out evenly if they do not fit."""
        length = max(map(len, runs.values()))
        stride = math.ceil(length / self.width)
        lines = []
        for run, samples in runs.items():
            cells = [self._cell(sample) for sample in samples[::stride]]
            lines.append(f"  {run:<8} {''.join(cells)}{' ' * (self.width - len(cells))} {self._outcome(samples)}")
        ticks = "".join(f"{f'{at * stride * self.seconds_per_sample:g}s':<10}" for at in range(0, self.width, 10))
        return [*lines, self._paint(f"  {'':<8} {ticks.rstrip()}", _DIM)]

    def _cell(self, sample: Sample) -> str:
        if sample.running and not sample.waiting:
            return self._paint("█", _GREEN)
        if sample.running:
            return self._paint(str(sample.running), _YELLOW)
        return self._paint("·", _DIM) if sample.waiting else " "

    def _outcome(self, samples: Sequence[Sample]) -> str:
        last = samples[-1]
        if last.finished:
            seconds = sum(not sample.finished for sample in samples) * self.seconds_per_sample
            return self._paint(f"finished at {seconds:.0f} s", _GREEN)
        return f"{last.running} running, {last.waiting} waiting"

    def _paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.colour else text
