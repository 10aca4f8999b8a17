"""Each column cut into bins at round values, so that a condition is a set of bins."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inputs.floats import as_stored, float_type_of
from ethik_widget.inputs.table.columns import CategoricalColumn, Column, NumericColumn
from ethik_widget.inputs.table.sparse import SparseColumn
from ethik_widget.inputs.table.table import Table

_BINS, _ROWS_FOR_EDGES = 20, 4000
# An edge may leave its quantile by this much of a bin, to be round.
_SLACK = 0.35
# A value that this share of the rows have is an edge too.
_COMMON = 0.02


@dataclass(frozen=True, eq=False)
class Binned:
    """A column's bins, of which the last is that of missing values. `edges` are the user's own."""

    table: Table
    column: Column
    edges: list[Any]

    @classmethod
    def of(cls, table: Table, name: str, rows: Ints) -> "Binned":
        """With edges that are chosen on these `rows`."""
        column = table.columns[name]
        if isinstance(column, CategoricalColumn):
            return cls(table, column, [])
        some = np.asarray(column.stored[rows[:: -(-len(rows) // _ROWS_FOR_EDGES)]], float)
        return cls(table, column, _edges(table, column, np.sort(some[~np.isnan(some)])))

    @property
    def is_ordered(self) -> bool:
        return isinstance(self.column, NumericColumn)

    @property
    def size(self) -> int:
        if isinstance(self.column, CategoricalColumn):
            return len(self.column.levels) + 1
        return len(self.edges) + 2

    @property
    def pool(self) -> int | None:
        """The bin of "(other)", which no other table has, and so no rule may name."""
        is_pooled = isinstance(self.column, CategoricalColumn) and self.column.merged
        return self.size - 2 if is_pooled else None

    def codes(self, rows: Ints) -> Ints:
        if isinstance(self.column, CategoricalColumn):
            return self.column.codes[rows].astype(np.intp) % self.size
        return self._of_values(np.asarray(self.column.stored[rows], float))

    def off_the_usual(self, rows: Ints) -> tuple[int, Ints, Ints]:
        """A bin that many of the `rows` are in; and the places and the bins of the others."""
        if isinstance(stored := getattr(self.column, "stored", None), SparseColumn):
            places = np.searchsorted(rows, stored.rows)
            kept = rows[np.minimum(places, len(rows) - 1)] == stored.rows
            places, codes = places[kept], self._of_values(stored.entries[kept].astype(float))
            usual = int(self._of_values(np.array([stored.fill], float))[0])
        else:
            places, codes = np.arange(len(rows)), self.codes(rows)
            usual = int(np.bincount(codes).argmax())
        return usual, places[codes != usual], codes[codes != usual]

    def condition(self, bins: tuple[int, ...]) -> Any:
        """As a `Segment` takes it."""
        if isinstance(self.column, CategoricalColumn):
            levels = [*self.column.originals, None]
            return [levels[at] for at in bins]
        if bins == (self.size - 1,):
            return [None]
        if self.column.unit == "share" and len(bins) == 1:
            return [bool(bins[0])]
        ends = [None, *self.edges, None]
        return ends[bins[0]], ends[bins[-1] + 1]

    def _of_values(self, values: Floats) -> Ints:
        edges = [_number(self.table, self.column, edge) for edge in self.edges]
        return np.where(np.isnan(values), self.size - 1, np.searchsorted(edges, values))


def _number(table: Table, column: Any, edge: Any) -> float:
    if column.unit in ("date", "duration"):
        return table.to_number(column.name, edge)
    return as_stored(float(edge), float_type_of(column.stored))


def _edges(table: Table, column: NumericColumn, ordered: Floats) -> list[Any]:
    if column.unit == "share":
        return [0]
    if not len(ordered):
        return []
    places = (np.arange(1, _BINS)[:, None] + [-_SLACK, _SLACK]) / _BINS
    windows = {*map(tuple, ordered[(places * len(ordered)).astype(int)].tolist())}
    values, counts = np.unique(ordered, return_counts=True)
    windows |= {(one, one) for one in values[counts >= max(_COMMON * len(ordered), 5)].tolist()}
    edges = {_roundest(table, column, *window) for window in windows}
    return sorted(one for one in edges if _number(table, column, one) < column.maximum)


def _roundest(table: Table, column: NumericColumn, low: float, high: float) -> Any:
    """The value with the fewest digits from `low` to `high`."""
    if column.unit != "number":
        floors = _floors_of_time(table.to_user(column.name, high))
        return next(one for one in floors if table.to_number(column.name, one) >= low - 1e-6)
    if low <= 0 <= high:
        return 0
    first = -math.floor(math.log10(max(abs(low), abs(high))))
    for digits in range(first, first + 16):
        for step in (10.0**-digits, 10.0**-digits / 2):
            edge = round(round((low + high) / 2 / step) * step, digits + 1)
            if low <= _number(table, column, edge) <= high:
                return int(edge) if edge.is_integer() else edge
    return high


def _floors_of_time(moment: Any) -> Iterator[Any]:
    """Ever finer. A date is in its column's own zone, which it leaves unsaid."""
    if isinstance(moment, pd.Timestamp):
        local = moment.tz_localize(None)
        yield from (local.normalize().replace(month=1, day=1), local.normalize().replace(day=1))
    else:
        local = moment
    yield from (local.floor(step) for step in ("D", "h", "min", "s"))
    yield moment
