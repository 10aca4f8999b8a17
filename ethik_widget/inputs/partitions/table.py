"""A Dask DataFrame as `Partitions`, and its columns as lazy vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.cache import MB, Cache, Shared
from ethik_widget.engine import fast
from ethik_widget.engine.rows.passes import Sum, Watch
from ethik_widget.engine.rows.picks import row_ids
from ethik_widget.engine.rows.recipes import Block, OneColumn, Recipe, evaluate
from ethik_widget.engine.rows.vectors import Lazy, cells_of, rowwise
from ethik_widget.engine.sums import add, blocks
from ethik_widget.inputs.partitions.census import Counter, Labels, without_empty_rows
from ethik_widget.inputs.partitions.graph import Runner
from ethik_widget.inputs.partitions.keys import (
    MOST_VALUES,
    Keys,
    changed,
    checksum_of,
    holds_numbers,
    known_keys,
    looked_up,
    numbers_of,
)
from ethik_widget.inputs.schema import Schema
from ethik_widget.inputs.table.columns import CategoricalColumn, Column
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.encoding import Encoded
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import LazyTable, Table
from ethik_widget.messages import say
from ethik_widget.progress import meter

# The kernel's random sample: this many rows, or fewer of a wide table.
DRAWN_ROWS, _DRAWN_CELLS, _FEWEST_DRAWN = 50_000, 5_000_000, 5000
BLOCK_ROWS = 1 << 18
_KEPT_SUMS = 128 * MB
TOO_MANY = (
    f"it has over {MOST_VALUES:,} different values that are not numbers; if they are numbers or "
    "dates, convert them in Dask first"
)


class DaskTable(Shared):
    """Takes the first pass. `roles` and `crossed` are the columns of the other arguments."""

    def __init__(self, frame: Any, roles: Sequence[Any] = (), crossed: Labels = ()) -> None:
        self.frame, self._runner = frame, Runner()
        self._numeric = [label for label, dtype in frame.dtypes.items() if holds_numbers(dtype)]
        counted = [
            (label,) for label in frame.columns if label not in self._numeric or label in roles
        ]
        drawn = min(max(_DRAWN_CELLS // max(len(frame.columns), 1), _FEWEST_DRAWN), DRAWN_ROWS)
        counter = Counter(
            self._numeric, counted + [crossed] * (len(crossed) > 1), list(roles), drawn
        )
        with meter("Reading the table") as show:
            census = self._runner.run(frame, counter, show)
            self.empty_rows = census.empty_rows
            if self.empty_rows:
                # Only then, since every later pass must read all the columns to find them.
                self.frame = frame.map_partitions(without_empty_rows, enforce_metadata=False)
                census = self._runner.run(self.frame, counter, show)
        self.n_rows, self.block_rows, self.drawn = (
            census.n_rows,
            BLOCK_ROWS,
            min(drawn, census.n_rows),
        )
        order = np.argsort(-census.tickets, kind="stable")
        order = np.r_[np.sort(order[: self.drawn]), order[self.drawn :]]
        self.subsample = Block(census.rows.iloc[order])
        self.stands_for = np.ones(len(order))
        self.stands_for[: self.drawn] = (self.n_rows - len(order)) / max(self.drawn, 1) + 1
        self._census = census._replace(rows=census.rows.iloc[:0])
        self.sums, self.facts = Cache(_KEPT_SUMS), dict[Any, Any]()
        self.progress: float | None = None

    def run(self, sums: Sequence[Sum], watch: Watch) -> list[Any]:
        labels = self._labels(frozenset[Any]().union(*(one.recipe.columns for one in sums)))
        checked = {
            own: self._checksum(own) for own in labels if self._census.checksums[own] is not None
        }
        job = _Pass(list(sums), checked, self.block_rows, self.n_rows)
        n_rows, checksums, results = self._runner.run(self.frame[labels], job, watch)
        if n_rows != self.n_rows:
            raise changed([])
        pairs = zip(checked, checksums, strict=True)
        if others := [label for label, own in pairs if own != self._census.checksums[label]]:
            raise changed(others)
        return results  # type: ignore[no-any-return]

    def _checksum(self, label: Any) -> Recipe:
        if self.is_numeric(label):
            return Recipe(checksum_of, self.numbers(label, None).recipe)
        return Recipe(Keys.checksum, self._keys((label,)).recipe)

    def _keys(self, labels: Labels) -> Any:
        return rowwise(known_keys, *(Lazy(self, OneColumn(label)) for label in labels))

    def series(self, vector: Any, name: str) -> Any:
        """A lazy vector as a Dask series."""
        labels = self._labels(vector.recipe.columns)
        return self.frame[labels].map_partitions(_AsSeries(vector.recipe, name), meta=(name, float))

    def _labels(self, needed: frozenset[Any]) -> list[Any]:
        """At least one, by which to count the rows."""
        labels = [label for label in self.frame.columns if label in needed]
        return labels or self._numeric[:1] or list(self.frame.columns[:1])

    def source(self, labels: list[Any]) -> Source:
        """These columns of the subsample, with the rows that each of its cells stands for."""
        source = copy_table(self.subsample.frame[labels])
        names = dict(zip(labels, source.names, strict=True))
        counts = {
            names[own]: self.counts((own,)) for own in labels if (own,) in self._census.counts
        }
        unread = {
            names[own]: TOO_MANY
            for own in labels
            if own not in self._numeric and counts[names[own]] is None
        }
        return replace(
            source, counts={n: c for n, c in counts.items() if c is not None}, unread=unread
        )

    def counts(self, labels: Labels) -> Any:
        """For each row of the subsample, its part of the rows that have the same cells."""
        if (counts := self._census.counts.get(labels)) is None:
            return None
        hashes = self._hashes(labels)
        return (
            counts.loc[hashes].to_numpy() / pd.Series(hashes).value_counts().loc[hashes].to_numpy()
        )

    def sum_of(self, label: Any, values: Any) -> float:
        """The sum of a column that is read as these `values` on the subsample."""
        known = self._census.sums.get(label)
        return float(self.counts((label,)) @ values) if known is None else known

    def cells(self, label: Any) -> Any:
        """A column as it is: a series on each block."""
        return Lazy(self, OneColumn(label))

    def is_numeric(self, label: Any) -> bool:
        return label in self._numeric

    def numbers(self, label: Any, values: Any) -> Any:
        """A column of numbers, that has these `values` on the subsample."""
        if not self.is_numeric(label):
            return self.like((label,), values)
        return witnessed(rowwise(numbers_of, Lazy(self, OneColumn(label))))

    def like(self, labels: Labels, results: Any) -> Any:
        """On each row, the result of the subsample's row that has the same cells."""
        if self._census.counts.get(labels) is None:
            raise ValueError(f"{' / '.join(map(repr, labels))} cannot be read because {TOO_MANY}")
        known, rows = np.unique(self._hashes(labels), return_index=True)
        return witnessed(rowwise(looked_up, self._keys(labels), labels, known, results[rows]))

    def lazy(self, table: Table, labels: list[Any]) -> LazyTable:
        """The whole table, read as its subsample was."""
        columns = {
            name: self._column(table.label_of(name), own) for name, own in table.columns.items()
        }
        cells = cells_of(self, labels)
        return LazyTable(table, columns, row_ids(cells), cells)

    def encoded(self, audited: Schema, own: LazyTable) -> Encoded:
        """These rows, in the units and with the levels of the `audited` table."""
        small, known = audited.encoded(own.subsample.source), audited.columns
        columns, unreadable = {}, dict(small.unreadable)
        for name, values in small.columns.items():
            label, like = own.label_of(name), known[name]
            if self.is_numeric(label) and not isinstance(like, CategoricalColumn):
                columns[name] = self.numbers(label, values)
            elif self._census.counts.get((label,)) is not None:
                columns[name] = self.like((label,), values)
            else:
                unreadable[name] = say(
                    "left out",
                    "it holds numbers, and levels in X" if self.is_numeric(label) else TOO_MANY,
                )
        return replace(small, n_rows=self.n_rows, columns=columns, unreadable=unreadable)

    def _column(self, label: Any, column: Column) -> Column:
        if not isinstance(column, CategoricalColumn):
            return replace(column, stored=self.numbers(label, column.values()))
        if self.is_numeric(label):  # One value, and gaps.
            return replace(
                column, codes=witnessed(np.where(np.isnan(self.numbers(label, None)), -1, 0))
            )
        return replace(column, codes=self.like((label,), column.codes))

    def _hashes(self, labels: Labels) -> Any:
        keys = Keys.of(map(self.subsample.frame.__getitem__, labels))
        assert keys is not None
        return keys.by_row


def witnessed(vector: Any) -> Any:
    vector.witnessed = True
    return vector


@dataclass(frozen=True)
class _AsSeries:
    recipe: Recipe
    name: str

    def __call__(self, partition: pd.DataFrame) -> pd.Series:
        values = self.recipe.on(Block(partition)) if len(partition) else []
        return pd.Series(values, partition.index, float, self.name)

    def __dask_tokenize__(self) -> Any:
        return self.recipe.token, self.name


@dataclass(frozen=True)
class _Pass:
    sums: list[Sum]
    checksums: dict[Any, Recipe]
    block_rows: int
    n_rows: int

    def of(self, partition: pd.DataFrame) -> Any:
        fast.load_for(self.n_rows, len(partition.columns))
        whole: Any = 0, None, None
        count = -(-len(partition) // self.block_rows)
        runs = blocks(len(partition), -(-len(partition) // count)) if count else []
        frames = [partition.iloc[run] for run in runs]
        recipes = [*self.checksums.values(), *(one.recipe for one in self.sums)]
        for rows, values in zip(frames, evaluate(recipes, frames), strict=True):
            checksums, results = values[: len(self.checksums)], values[len(self.checksums) :]
            whole = self.merge(whole, (len(rows), checksums, results))
        return whole

    def merge(self, first: Any, second: Any) -> Any:
        if not (first[0] and second[0]):
            return first if first[0] else second
        with np.errstate(all="ignore"):
            results = [
                one.merge(*pair) for one, *pair in zip(self.sums, first[2], second[2], strict=True)
            ]
        return *add(first[:2], second[:2]), results
