"""The first pass: a random sample, the rows that decide how a column is read, and counts.

Reading those rows in memory settles every choice as reading the whole table would: they have each
column's least and greatest value, its gaps, and every one of its levels.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.sums import add
from ethik_widget.inputs import limits
from ethik_widget.inputs.partitions.keys import MOST_VALUES, Keys, checksum_of, numbers_of
from ethik_widget.inputs.table.source import are_blank

Labels = tuple[Any, ...]
_HEAD = 1024


class Census(NamedTuple):
    n_rows: int
    rows: pd.DataFrame
    # Each of those rows' ticket in the draw; the highest win.
    tickets: Floats
    # For a column, or several together, the rows with each hash; None if the values are too many.
    counts: dict[Labels, pd.Series | None]
    checksums: dict[Any, Any]
    sums: dict[Any, float]
    empty_rows: int


@dataclass(frozen=True)
class Counter:
    """`numeric` columns are read as numbers. The values of those that are `counted` are listed."""

    numeric: list[Any]
    counted: list[Labels]
    # The columns of predictions, outcomes and weights.
    roles: list[Any]
    drawn: int

    def of(self, partition: pd.DataFrame) -> Census:
        numbers = {label: numbers_of(partition[label]) for label in self.numeric}
        checksums: dict[Any, Any] = {label: checksum_of(own) for label, own in numbers.items()}
        sums = {label: float(numbers[label].sum()) for label in self.roles if label in numbers}
        keys = {
            labels: Keys.of(map(partition.__getitem__, labels), self._most(labels))
            for labels in self.counted
        }
        for (label, *others), own in keys.items():
            if not others and label not in numbers:
                checksums[label] = None if own is None else own.checksum()
        # Seeded by the content, so that the same table gives the same subsample.
        seed = [len(partition), *(int(one[0]) for one in checksums.values() if one is not None)]
        first = pd.util.hash_array(np.array([str(partition.index[:1].tolist())], object))
        tickets = np.random.default_rng([*seed, int(first[0])]).random(len(partition))
        kept = self._telling(tickets, numbers, keys)
        counts = {labels: None if own is None else own.counts for labels, own in keys.items()}
        empty = int(_are_empty(partition).sum())
        rows = partition.iloc[kept]
        return Census(len(partition), rows, tickets[kept], counts, checksums, sums, empty)

    def merge(self, a: Census, b: Census) -> Census:
        counts: dict[Labels, pd.Series | None] = dict.fromkeys(self.counted)
        for labels in self.counted:
            if (ours := a.counts[labels]) is not None and (theirs := b.counts[labels]) is not None:
                both = ours.add(theirs, fill_value=0)
                counts[labels] = both if len(both) <= self._most(labels) else None
        rows, tickets = _stacked(a.rows, b.rows), np.r_[a.tickets, b.tickets]
        numbers = {label: numbers_of(rows[label]) for label in self.numeric}
        keys = {
            own: Keys.of(map(rows.__getitem__, own)) for own in counts if counts[own] is not None
        }
        kept = self._telling(tickets, numbers, keys)
        checksums = {
            label: None if b.checksums[label] is None else add(own, b.checksums[label])
            for label, own in a.checksums.items()
        }
        sums = {label: own + b.sums[label] for label, own in a.sums.items()}
        n_rows, empty = a.n_rows + b.n_rows, a.empty_rows + b.empty_rows
        return Census(n_rows, rows.iloc[kept], tickets[kept], counts, checksums, sums, empty)

    def _most(self, labels: Labels) -> int:
        return (
            limits.MAX_CLASSES + 1
            if labels[1:] == () and labels[0] in self.numeric
            else MOST_VALUES
        )

    def _telling(self, tickets: Floats, numbers: dict[Any, Floats], keys: dict[Labels, Any]) -> Any:
        """The rows to keep, in their order."""
        kept = np.zeros(len(tickets), bool)
        if not len(tickets):
            return np.flatnonzero(kept)
        last = max(len(tickets) - self.drawn, 0)
        kept |= tickets >= np.partition(tickets, last)[last]
        for label, values in numbers.items():
            kept[_witnesses(values, label in self.roles)] = True
        for own in filter(None, keys.values()):
            holders = np.full(len(own.distinct), -1)
            holders[own.codes] = np.arange(len(tickets))
            kept[holders[holders >= 0]] = True
        return np.flatnonzero(kept)


def without_empty_rows(partition: pd.DataFrame) -> pd.DataFrame:
    return partition[~_are_empty(partition)]


def _are_empty(partition: pd.DataFrame) -> Mask:
    """In a lone column, a blank is a missing value."""
    empty = np.full(len(partition), partition.shape[1] > 1)
    # Numbers go first: they are quick to test, and leave few rows.
    for _, cells in sorted(partition.items(), key=lambda item: item[1].dtype.kind not in "biuf"):
        if empty.any():
            empty[empty] = are_blank(cells.array[empty])
    return empty


def _stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Ordered categories that differ get an order that keeps those of both."""
    dtypes = {}
    for label, ours in first.dtypes.items():
        theirs = second[label].dtype
        if not (isinstance(ours, pd.CategoricalDtype) and isinstance(theirs, pd.CategoricalDtype)):
            continue
        if ours != theirs and (ours.ordered or theirs.ordered):
            order = _merged_order(list(ours.categories), list(theirs.categories))
            dtypes[label] = pd.CategoricalDtype(order, ordered=True)
    return concat([first.astype(dtypes), second.astype(dtypes)])  # type: ignore[no-any-return]


def _merged_order(first: list[Any], second: list[Any]) -> list[Any]:
    """Each new one goes before the next that both have, or else last."""
    merged, at = list(first), len(first)
    for category in reversed(second):
        if category in first:
            at = merged.index(category)
        else:
            merged.insert(at, category)
    return merged


def _witnesses(values: Floats, has_role: bool) -> list[Any]:
    """The extremes; a gap; a fraction; a value that is neither an extreme nor 0; and a 0."""
    rows = [values.argmin(), values.argmax()]
    if np.isnan(values[rows[0]]):
        if np.isnan(values).all():
            return rows
        rows += [np.nanargmin(values), np.nanargmax(values)]
    low, high = values[rows[-2:]]
    tests = [lambda x: np.floor(x) < x, lambda x: (x > low) & (x < high) & (x != 0)]
    for test in tests + [lambda x: x == 0] * has_role:
        marks = test(values[:_HEAD])
        rows.append((marks if marks.any() else test(values)).argmax())
    return rows
