"""One measurement beside its yardstick, and the Markdown table that a run prints."""

import time
from collections.abc import Callable
from typing import Literal, NamedTuple

HEADER = """\
| Work | Ours | Beside | Theirs | Ratio | Goal | Note |
|---|--:|---|--:|--:|--:|---|"""


class Row(NamedTuple):
    """`faster` wants theirs / ours to reach the goal; `cost` wants ours / theirs to stay within."""

    work: str
    beside: str
    ours: float
    theirs: float
    goal: float | None
    kind: Literal["faster", "cost"] = "faster"
    unit: Literal["s", "B"] = "s"
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours if self.kind == "faster" else self.ours / self.theirs

    @property
    def met(self) -> bool:
        if self.goal is None:
            return True
        return self.ratio >= self.goal if self.kind == "faster" else self.ratio <= self.goal


def fastest(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The best of a few runs, in seconds: noise only ever adds time."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def line(row: Row) -> str:
    faster = row.kind == "faster"
    ratio = f"{_figure(row.ratio)}× {'as fast' if faster else 'as much'}"
    goal = "" if row.goal is None else f"{'≥' if faster else '≤'} {row.goal:g}×"
    cells = [
        row.work,
        amount(row.ours, row.unit),
        row.beside,
        amount(row.theirs, row.unit),
        f"**{ratio}**",
        goal if row.met else f"{goal}, missed",
        row.note,
    ]
    return f"| {' | '.join(cells)} |"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value: float, unit: str = "s") -> str:
    if unit == "B":
        return f"{_figure(value / 1e6)} MB"
    return f"{_figure(value)} s" if value >= 1 else f"{_figure(value * 1e3)} ms"
