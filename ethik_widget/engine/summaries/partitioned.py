"""The summary of a lazy column: one pass gives its nodes, its faces and its tails."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.diagnostics import LONG_TAIL, outer_count
from ethik_widget.engine.rows.ordered import Description
from ethik_widget.engine.rows.picks import keep_largest, rows_of_largest
from ethik_widget.engine.rows.vectors import reduce, rowwise
from ethik_widget.engine.summaries.bins import Grid
from ethik_widget.engine.summaries.columns import (
    HEAVIEST,
    SUSPECTS,
    Column,
    EndRows,
    Extent,
    Suspects,
    TailRows,
    first_grid,
    moved_rows,
)
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.summaries.summaries import Summary, of_values
from ethik_widget.engine.sums import add, largest_rows


class LazyStatistics(Statistics):
    """On each block, `rows` is the `Statistics` of that block, with the same channels."""

    def __init__(
        self, columns: Sequence[Any], supports: Sequence[Any], weights: Any, ones: Any
    ) -> None:
        self.n_rows, self.weights, self._ones = len(ones), weights, ones
        self._columns = list(columns)
        self._lay_out(columns, supports)
        self.heaviest = 1.0 if weights is None else float(weights.max())
        self.lightest = 1.0 if weights is None else float(weights.min())
        self.rows = rowwise(_on_block, ones, self.channels)

    def _add(self, quantity: Any) -> int:
        self.channels.append(quantity if self.weights is None else self.weights * quantity)
        return len(self.channels) - 1

    def _add_support(self, support: Any, columns: Any) -> int:
        tokens = [column.recipe.token for column in columns]
        is_column = support.recipe.token in tokens
        return (
            self.mean_channels[tokens.index(support.recipe.token)]
            if is_column
            else self._add(support)
        )

    @property
    def totals(self) -> Floats:  # type: ignore[override]
        return self.ranges[0]

    @property
    def lowest(self) -> Floats:  # type: ignore[override]
        return self.ranges[1]

    @property
    def highest(self) -> Floats:  # type: ignore[override]
        return self.ranges[2]

    @property
    def ranges(self) -> list[Floats]:
        if "_ranges" not in vars(self):
            self._ranges: list[Floats] = reduce(_ranges, self.rows, self._columns, merge=_wider)
        return self._ranges

    def weighted_by(self, factors: Any) -> Floats:
        return np.array(reduce(Statistics.weighted_by, self.rows, factors))

    def by_level(self, codes: Any, levels: int) -> Floats:
        return np.array(reduce(Statistics.by_level, self.rows, codes, levels))

    def where(self, marks: Any) -> "LazyStatistics":
        """The same channels, with no weight on the other rows."""
        weights = (self._ones if self.weights is None else self.weights) * marks
        other = object.__new__(LazyStatistics)
        vars(other).update(vars(self), weights=weights, rows=rowwise(_masked, self.rows, marks))
        return other


class LazyColumn(Column):
    """Without a `description`, it is a level, and comes with its summary."""

    def __init__(
        self,
        extent: Extent,
        values: Any,
        stats: LazyStatistics,
        *,
        summary: Summary | None = None,
        description: Description | None = None,
    ) -> None:
        super().__init__(extent, summary, self._rows)
        self._values, self._stats = values, stats
        if description is None:
            return
        spread, excesses, n = description
        # Twice as fine as in memory, since a second try would cost a pass.
        usual = first_grid(extent)
        grid = (
            None
            if spread.two_valued
            else replace(usual, panels=2 * usual.panels, bins=2 * usual.bins)
        )
        count = 1 if stats.weights is None else HEAVIEST
        # A long tail's rows are fetched now, so that no later move takes a pass for them.
        is_long = [excess > LONG_TAIL * extent.sd for excess in excesses]
        counts = [max(count, outer_count(n) * own) for own in is_long] + [count]
        arguments = values, stats.rows, extent, grid, counts
        (masses, rest, faces), picked = reduce(
            _summarise, *arguments, merge=partial(_merged, counts)
        )
        self.rest = rest if rest[0] else None
        self._faces = dict(enumerate(faces))
        self.summary = of_values(np.array([0.0, 1.0]), faces.T)
        if grid:
            self.summary = Summary(grid.distances, masses, grid)
        for end, (_, outer) in enumerate(picked[:2]):
            found = excesses[end], end, EndRows(outer[:, 0], outer[:, 1:]), stats, n
            self._tails[end] = TailRows.of(*found) if is_long[end] else TailRows()
        rows = np.vstack([one[:count] for _, one in picked])
        rows = np.resize(rows, (len(picked) * count, rows.shape[1]))
        self._end_rows = EndRows(rows[:, 0], rows[:, 1:])

    def _rows(self) -> tuple[Any, Statistics]:
        """All the rows; those that a tilt does not move have no weight."""
        missing = np.isnan(self._values)
        return np.where(missing, self.extent.minimum, self._values), self._stats.where(~missing)

    def suspects(self) -> Suspects:
        values, stats = self.rows()
        weights: Any = stats.weights
        orders = [np.where(weights > 0, order, -np.inf) for order in (-values, values, weights)]
        picked = [rows_of_largest(order, SUSPECTS, values, weights)[1:] for order in orders]
        (low, *_), (high, *_), (_, heaviest) = picked
        others = np.array([low[-1], high[-1]])
        return Suspects(
            np.hstack([own[0] for own in picked]),
            np.hstack([own[1] for own in picked]),
            others,
            heaviest[-1],
        )

    def on_grid(self, grid: Grid) -> Summary:
        masses = reduce(_masses, self._values, self._stats.rows, self.extent, grid)
        return Summary(grid.distances, masses, grid)


def _on_block(ones: Floats, channels: list[Any]) -> Statistics:
    stats = Statistics([], np.empty((0, len(ones)), bool), channels[0])
    stats.channels = [None if one is None else np.asarray(one, float) for one in channels]
    return stats


def _masked(stats: Statistics, marks: Any) -> Statistics:
    return _on_block(marks, [marks * (1.0 if one is None else one) for one in stats.channels])


def _ranges(stats: Statistics, columns: list[Floats]) -> list[Floats]:
    ends = ([end(column) for column in columns] for end in (np.min, np.max))
    return [stats.totals, *(np.array(own, float) for own in ends)]


def _wider(a: list[Floats], b: list[Floats]) -> list[Floats]:
    return [a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])]


def _masses(values: Floats, stats: Statistics, extent: Extent, grid: Grid) -> Floats:
    values, stats = moved_rows(values, stats, has_missing=bool(np.isnan(values).any()))
    if not len(values):
        return np.zeros((len(stats.channels), grid.distances.shape[1]))
    # A value that has changed since the extent was taken must not fall outside the bins.
    if values.min() < extent.minimum or values.max() > extent.maximum:
        values = np.clip(values, extent.minimum, extent.maximum)
    return grid.masses(values, stats, extent.minimum, extent.maximum)


def _summarise(
    values: Floats, stats: Statistics, extent: Extent, grid: Grid | None, counts: list[int]
) -> Any:
    def sums(marks: Any) -> Floats:
        return stats.take(marks.nonzero()[0]).totals

    missing = np.isnan(values)
    rest = sums(missing)
    values, stats = moved_rows(values, stats, has_missing=bool(missing.any()))
    masses = _masses(values, stats, extent, grid) if grid else None
    faces = np.array([sums(values == end) for end in (extent.minimum, extent.maximum)])
    picked = []
    orders = [-values, values] + ([] if stats.weights is None else [stats.weights])
    for order, count in zip(orders, counts, strict=False):
        rows = largest_rows(order, count)
        picked.append([order[rows], np.c_[values[rows], stats.take(rows).dense().T]])
    return (masses, rest, faces), picked


def _merged(counts: list[int], a: Any, b: Any) -> Any:
    return add(a[0], b[0]), list(map(keep_largest, counts, a[1], b[1]))
