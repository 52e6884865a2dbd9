"""One line of the results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """The target applies to the ratio of `value` to `baseline`, or to `value` itself if there is no baseline."""

    what: str
    value: float
    unit: str = ""
    beside: str = ""
    baseline: float | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def figure(self) -> float:
        if self.baseline is None:
            return self.value
        return self.value / self.baseline if self.baseline else float("nan")

    @property
    def holds(self) -> bool:
        return (self.at_least is None or self.figure >= self.at_least) and (
            self.at_most is None or self.figure <= self.at_most
        )

    def __str__(self) -> str:
        text = f"{self.what}: {_number(self.value)} {self.unit}".rstrip()
        if self.baseline is not None:
            text += f"; {self.beside}: {_number(self.baseline)}; ratio {_number(self.figure)}"
        for words, limit in (("at least", self.at_least), ("at most", self.at_most)):
            if limit is not None:
                text += f" [{words} {_number(limit)}: {'holds' if self.holds else 'MISSED'}]"
        return text


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
