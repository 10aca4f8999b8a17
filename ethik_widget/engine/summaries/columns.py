"""A feature prepared for tilting: its summary, and a way to read its rows if that is not enough."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.diagnostics import mean_excess, outer_count, outer_cut
from ethik_widget.engine.summaries.bins import Grid, grid_for
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.summaries.summaries import Summary, by_value
from ethik_widget.engine.sums import largest_rows

MovedRows = tuple[Floats, Statistics]
SUSPECTS = 256
HEAVIEST = 8


class Extent(NamedTuple):
    """Where a column's values lie, and how far its targets are expected to go (`lo`, `hi`)."""

    minimum: float
    lo: float
    mean: float
    hi: float
    maximum: float
    sd: float


class Suspects(NamedTuple):
    """The smallest, largest and heaviest rows, and the limits of all the others."""

    values: Floats
    weights: Floats | None
    others_range: Floats
    others_heaviest: float


class EndRows(NamedTuple):
    """The few rows that may dominate a tilt, with their channels (rows, channels)."""

    values: Floats
    channels: Floats


class TailRows(NamedTuple):
    """A tail's mean excess, 0 if there is none; its rows' values, and their columns' values."""

    excess: float = 0.0
    values: Floats = np.empty(0)
    columns: Floats = np.empty((0, 0))

    @classmethod
    def of(cls, excess: float, end: int, rows: EndRows, stats: Statistics, n: int) -> "TailRows":
        """From the `outer_count` rows at that end of n, the outermost first."""
        outwards = rows.values if end else -rows.values
        kept = outwards > outer_cut(outwards, n)
        channels = rows.channels[kept].T
        return cls(excess, rows.values[kept], channels[stats.mean_channels] / channels[0])


class Column:
    """One feature's summary, with finer ones made on demand.

    `rows()` gives the values and statistics of the rows that a tilt moves, and `rest` the channels'
    sums over the others, where the feature is missing. A constant column has no `summary`.
    A tail that is known to be short counts as none.
    """

    def __init__(
        self,
        extent: Extent,
        summary: Summary | None,
        rows: Callable[[], MovedRows],
        rest: Floats | None = None,
        short_tails: tuple[bool, bool] = (False, False),
    ) -> None:
        self.extent = extent
        self.summary = summary
        self.rows = rows
        self.rest = rest
        self._short_tails = short_tails
        self._faces: dict[int, Floats] = {}
        self._finer: dict[Grid, Summary] = {}
        self._suspects: Suspects | None = None
        self._end_rows: EndRows | None = None
        self._tails: dict[int, TailRows] = {}

    @property
    def has_two_values(self) -> bool:
        summary = self.summary
        return bool(summary and not summary.grid and not summary.masses[0, 1:-1].any())

    def face(self, end: int) -> Floats:
        """The channels' sums over the rows at the minimum (0) or the maximum (1)."""
        if self.summary is not None and self.summary.grid is None:
            return self.summary.masses[:, -end]
        if end not in self._faces:
            values, stats = self.rows()
            extreme = self.extent.maximum if end else self.extent.minimum
            self._faces[end] = stats.weighted_by(values == extreme)
        return self._faces[end]

    def bin(self, values: Floats, stats: Statistics) -> None:
        """Summarise many-valued rows, and with them the faces that the slider reaches."""
        minimum, lo, _, hi, maximum, _ = self.extent
        grid, at_anchor = first_grid(self.extent), None
        others = None
        for end, extreme, target in ((0, minimum, lo), (1, maximum, hi)):
            if target == extreme:
                on_face = values == extreme
                self._faces[end] = stats.weighted_by(on_face)
                # The zeros of a zero-inflated column are added up already.
                if end == grid.anchor and 3 * np.count_nonzero(on_face) > len(values):
                    at_anchor, others = self._faces[end], np.flatnonzero(~on_face)
        if others is not None:
            values, stats = values.take(others), stats.take(others)
        masses = grid.masses(values, stats, minimum, maximum, at_anchor)
        self.summary = Summary(grid.distances, masses, grid)

    def suspects(self) -> Suspects:
        """The rows that are likeliest to dominate a tilt, picked once."""
        if self._suspects is None:
            values, stats = self.rows()
            weights, last = stats.weights, min(SUSPECTS, len(values)) - 1
            orders = [values, -values] + ([] if weights is None else [-weights])
            picked = np.array([np.argpartition(order, last)[: last + 1] for order in orders])
            self._suspects = Suspects(
                values[picked.ravel()],
                None if weights is None else weights[picked.ravel()],
                values[picked[:2, -1]],
                1.0 if weights is None else float(weights[picked[2, -1]]),
            )
        return self._suspects

    def end_rows(self) -> EndRows:
        """The smallest and the largest row; with weights, a few of each and the heaviest too."""
        if self._end_rows is None:
            values, stats = self.rows()
            picked = np.array([values.argmin(), values.argmax()])
            if stats.weights is not None:
                last = min(HEAVIEST, len(values)) - 1
                orders = values, -values, -stats.weights
                picked = np.ravel([np.argpartition(order, last)[: last + 1] for order in orders])
                picked = np.resize(picked, len(orders) * HEAVIEST)
            self._end_rows = EndRows(values[picked], stats.take(picked).dense().T)
        return self._end_rows

    def tail(self, end: int) -> TailRows:
        """The tail at the minimum (0) or the maximum (1), found once."""
        if self._short_tails[end]:
            return TailRows()
        if not self._tails:
            # Both at once, so that a drag reads the rows no second time.
            values, stats = self.rows()
            self._tails = {side: _tail_of(values, stats, side) for side in (0, 1)}
        return self._tails[end]

    def on_grid(self, grid: Grid) -> Summary:
        """Another summary of the same rows, made once."""
        if grid not in self._finer:
            masses = grid.masses(*self.rows(), self.extent.minimum, self.extent.maximum)
            self._finer[grid] = Summary(grid.distances, masses, grid)
        return self._finer[grid]


def _tail_of(values: Floats, stats: Statistics, end: int) -> TailRows:
    outwards, n = values if end else -values, len(values)
    rows = largest_rows(outwards, outer_count(n))
    if not (excess := mean_excess(outwards[rows], n)):
        return TailRows()
    return TailRows.of(excess, end, EndRows(values[rows], stats.take(rows).dense().T), stats, n)


def moved_rows(values: Floats, stats: Statistics, *, has_missing: bool) -> MovedRows:
    """The rows that have a value and a weight."""
    if not has_missing and stats.lightest > 0:
        return values, stats
    moved = ~np.isnan(values)
    if stats.weights is not None:
        moved &= stats.weights > 0
    rows = np.flatnonzero(moved)
    return values.take(rows), stats.take(rows)


def summarise(
    read: Callable[[], Floats],
    stats: Statistics,
    extent: Extent,
    *,
    has_missing: bool = False,
    values: Floats | None = None,
    short_tails: tuple[bool, bool] = (False, False),
) -> Column:
    """Reduce the values that `read` gives (NaN where missing), keeping none of them.

    A caller that has just read them passes them as `values` too.
    """

    def rows() -> MovedRows:
        return moved_rows(read(), stats, has_missing=has_missing)

    if extent.minimum == extent.maximum:
        return Column(extent, None, rows)
    values = read() if values is None else values
    rest = stats.weighted_by(np.isnan(values)) if has_missing else None
    values, moved = moved_rows(values, stats, has_missing=has_missing)
    summary = by_value(values, moved, extent.minimum, extent.maximum)
    column = Column(extent, summary, rows, rest, short_tails)
    if column.summary is None:
        column.bin(values, moved)
    return column


def first_grid(extent: Extent) -> Grid:
    """Guess how steep the tilts will be. A wrong guess costs a second pass, never accuracy."""
    width = extent.maximum - extent.minimum
    sd = max(extent.sd / width, 1e-100)
    steepness = []
    for extreme, target in ((extent.minimum, extent.lo), (extent.maximum, extent.hi)):
        room = max(abs(extent.mean - extreme) / width, 1e-100)
        # A slider reaches an extreme only if many rows lie on it, which keeps its tilts gentle.
        gap = abs(target - extreme) / width or room / 3
        as_normal, as_exponential = (room - gap) / sd**2, 1 / gap - 1 / room
        # Both fall short on a skewed column, whose mean is close to one end.
        steepness.append(max(as_normal, as_exponential) * (4 if room < 0.35 else 1))
    anchor = int(steepness[1] > steepness[0])
    return grid_for(anchor, steepness[anchor])
