"""A feature made ready for tilting: its summary, with its rows held in reserve."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.marginal.bins import Grid, grid_for
from ethik_widget.solver.marginal.summaries import Summary, by_value
from ethik_widget.solver.marginal.tallies import Tallies

Rows = tuple[Floats, Tallies]
SUSPECTS = 256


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


class Column:
    """`rows()` gives the values and tallies of the rows that a tilt moves.

    `rest` is the channels' sums over the others, where the feature is missing. A constant column
    has no `summary`.
    """

    def __init__(
        self,
        extent: Extent,
        summary: Summary | None,
        rows: Callable[[], Rows],
        rest: Floats | None = None,
    ) -> None:
        self.extent = extent
        self.summary = summary
        self.rows = rows
        self.rest = rest
        self._faces: dict[int, Floats] = {}
        self._finer: dict[Grid, Summary] = {}
        self._suspects: Suspects | None = None

    def face(self, end: int) -> Floats:
        """The channels' sums over the rows at the minimum (0) or the maximum (1)."""
        if self.summary is not None and self.summary.grid is None:
            return self.summary.masses[:, -end]
        if end not in self._faces:
            values, tallies = self.rows()
            extreme = self.extent.maximum if end else self.extent.minimum
            self._faces[end] = tallies.weighted_by(values == extreme)
        return self._faces[end]

    def bin(self, values: Floats, tallies: Tallies) -> None:
        """Summarise many-valued rows, and with them the faces that the slider reaches."""
        minimum, lo, _, hi, maximum, _ = self.extent
        grid, at_anchor = _first_grid(self.extent, len(values)), None
        others = None
        for end, extreme, target in ((0, minimum, lo), (1, maximum, hi)):
            if target == extreme:
                on_face = values == extreme
                self._faces[end] = tallies.weighted_by(on_face)
                # The zeros of a zero-inflated column are added up already.
                if end == grid.anchor and 3 * np.count_nonzero(on_face) > len(values):
                    at_anchor, others = self._faces[end], np.flatnonzero(~on_face)
        if others is not None:
            values, tallies = values.take(others), tallies.take(others)
        self.summary = grid.summarise(values, tallies, minimum, maximum, at_anchor)

    def suspects(self) -> Suspects:
        """The rows that are likeliest to dominate a tilt, picked once."""
        if self._suspects is None:
            values, tallies = self.rows()
            weights, last = tallies.weights, min(SUSPECTS, len(values)) - 1
            orders = [values, -values] + ([] if weights is None else [-weights])
            picked = np.array([np.argpartition(order, last)[: last + 1] for order in orders])
            self._suspects = Suspects(
                values[picked.ravel()],
                None if weights is None else weights[picked.ravel()],
                values[picked[:2, -1]],
                1.0 if weights is None else float(weights[picked[2, -1]]),
            )
        return self._suspects

    def on_grid(self, grid: Grid) -> Summary:
        """Another summary of the same rows, made once."""
        if grid not in self._finer:
            extent = self.extent
            self._finer[grid] = grid.summarise(*self.rows(), extent.minimum, extent.maximum)
        return self._finer[grid]


def moved_rows(values: Floats, tallies: Tallies, *, has_missing: bool) -> Rows:
    """The rows that have a value and a weight."""
    if not has_missing and tallies.lightest > 0:
        return values, tallies
    moved = ~np.isnan(values)
    if tallies.weights is not None:
        moved &= tallies.weights > 0
    rows = np.flatnonzero(moved)
    return values.take(rows), tallies.take(rows)


def summarise(
    read: Callable[[], Floats],
    tallies: Tallies,
    extent: Extent,
    *,
    has_missing: bool = False,
    values: Floats | None = None,
) -> Column:
    """Reduce the values that `read` gives (NaN where missing), keeping none of them.

    A caller that has just read them passes them as `values` too.
    """

    def rows() -> Rows:
        return moved_rows(read(), tallies, has_missing=has_missing)

    if extent.minimum == extent.maximum:
        return Column(extent, None, rows)
    values = read() if values is None else values
    rest = tallies.weighted_by(np.isnan(values)) if has_missing else None
    values, moved = moved_rows(values, tallies, has_missing=has_missing)
    column = Column(extent, by_value(values, moved, extent.minimum, extent.maximum), rows, rest)
    if column.summary is None:
        column.bin(values, moved)
    return column


def _first_grid(extent: Extent, n_rows: int) -> Grid:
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
    return grid_for(anchor, steepness[anchor], n_rows)
