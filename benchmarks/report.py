"""Markdown tables."""

from collections.abc import Callable, Iterable, Sequence
from statistics import geometric_mean
from typing import NamedTuple

# For one call, by contender.
Seconds = dict[str, float]


class Speed(NamedTuple):
    """A column that gives one contender's speed relative to another's."""

    subject: str
    baseline: str

    @property
    def title(self) -> str:
        return f"{self.subject}: speed / {self.baseline}"

    def of(self, seconds: Seconds) -> float:
        return seconds[self.baseline] / seconds[self.subject]


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    body = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    return f"## {title}\n\n{body}\n"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.2f}"


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:.1f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x"


def summary(ratios: Sequence[float]) -> str:
    return f"{times(geometric_mean(ratios))} ({times(min(ratios))})"


def speed_table(
    title: str,
    measured: dict[str, Seconds],
    speeds: Sequence[Speed],
    unit: Callable[[float], str] = milliseconds,
    summarized: bool = False,
) -> str:
    names = list(next(iter(measured.values())))
    rows = [
        [cell, *(unit(seconds[name]) for name in names), *(times(s.of(seconds)) for s in speeds)]
        for cell, seconds in measured.items()
    ]
    if summarized:
        means = [summary([speed.of(seconds) for seconds in measured.values()]) for speed in speeds]
        rows.append(["**geometric mean (lowest cell)**", *[""] * len(names), *means])
    return table(title, ["", *names, *(speed.title for speed in speeds)], rows)
