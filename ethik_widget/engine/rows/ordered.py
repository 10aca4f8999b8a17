"""Exact order statistics of a lazy vector, with no sort of it and few of its values at hand.

The range is cut into cells, whose rows are counted. A cell that holds a wanted rank is cut again,
until it has one value, or so few rows that they can be fetched.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.diagnostics import mean_excess
from ethik_widget.engine.rows.picks import rows_where
from ethik_widget.engine.rows.vectors import on_subsample, reduce, rowwise
from ethik_widget.engine.summaries.quantiles import ROUNDING, Spread, weighted_tail

MOST_FETCHED = 1 << 17
_NEW_EDGES = 1 << 16
# Up to this many intervals, comparing with each is quicker than a search among them.
_FEW_INTERVALS = 6


class _Cells(NamedTuple):
    """The rows from `low` to `high`: how many, their weight, and Σ weight·(value − pivot)."""

    low: Floats
    high: Floats
    rows: Floats
    weight: Floats
    moment: Floats


class LazyOrdered:
    """The known values that have a weight. `near` are the shares that will be asked for."""

    def __init__(self, values: Any, weights: Any, near: Sequence[float] = ()) -> None:
        self._values, self._weights = values, weights
        some, counts = on_subsample((values, weights))
        counts = values.source.stands_for * (1.0 if counts is None else counts)
        known = np.flatnonzero(~np.isnan(some) & (counts > 0))
        known = known[np.argsort(some[known])]
        self._probes, counts = some[known], counts[known]
        self._reached = counts.cumsum() / (counts.sum() or 1.0)
        self._effective = counts.sum() ** 2 / (counts @ counts or 1.0)
        self._pivot = float(self._probes[len(known) // 2]) if len(known) else 0.0
        self._split(np.r_[self._around(np.array([0.0, *near, 1.0]))])
        self.n, self.weight = int(self._cells.rows.sum()), float(self._cells.weight.sum())

    @property
    def mean(self) -> float:
        return self._pivot + float(self._cells.moment.sum()) / self.weight

    @property
    def sd(self) -> float:
        return math.sqrt(max(self._squares / self.weight - (self.mean - self._pivot) ** 2, 0.0))

    def at(self, ranks: Any) -> Any:
        """The values at these places in the order, from 0."""
        self.resolve(ranks=ranks)
        return self._cells.high[self._holding("rows", np.add(ranks, 0.5))]

    def quantile(self, share: Any) -> Any:
        """The least value with this share of the weight at or below it; or one for each share."""
        self.resolve(shares=share)
        return self._cells.high[self._holding("weight", share * self.weight)]

    def rows_up_to(self, edges: Any) -> Any:
        return self._up_to("rows", edges).astype(np.intp)

    def weight_up_to(self, edges: Any) -> Any:
        return self._up_to("weight", edges)

    def sum_of_least(self, counts: Any) -> Any:
        """Of so many of the smallest values, which have no weights."""
        last = self.at(np.maximum(np.subtract(counts, 1), 0))
        spare = self._up_to("rows", last) - counts
        return self._up_to("moment", last) - spare * (last - self._pivot) + self._pivot * counts

    def distinct(self) -> Floats:
        """All the values; or if they are very many, enough to stand for the rest."""
        self.resolve(ranks=np.linspace(0, self.n - 1, 4096).astype(np.intp))
        if 0 < self._cells.rows[open := self._cells.low < self._cells.high].sum() <= MOST_FETCHED:
            self._fetch(np.flatnonzero(open))
        return self._cells.high[self._cells.low == self._cells.high]

    def resolve(self, ranks: Any = (), shares: Any = ()) -> None:
        """Go on until each of these ranks, and shares of the weight, is in a cell of one value."""
        ranks, shares = np.ravel(ranks) + 0.5, np.ravel(shares)
        while True:
            cells = self._cells
            held = np.r_[
                self._holding("rows", ranks), self._holding("weight", shares * self.weight)
            ]
            if not len(open := np.unique(held[cells.low[held] < cells.high[held]])):
                return
            if cells.rows[open].sum() <= max(MOST_FETCHED, 4 * len(held)):
                self._fetch(open)
            else:
                self._split(self._cuts(open, np.r_[ranks / self.n, shares]), cells)

    def pseudo_rows(self) -> tuple[Floats, Floats]:
        """Each cell's mean and weight."""
        low, high, _, weight, moment = self._cells
        return np.clip(self._pivot + moment / weight, low, high), weight

    def _holding(self, field: str, amounts: Any) -> Ints:
        reached = getattr(self._cells, field).cumsum()
        return np.minimum(np.searchsorted(reached, amounts), len(reached) - 1)

    def _up_to(self, field: str, edges: Any) -> Any:
        cells = self._cells
        whole = np.searchsorted(cells.high, edges, side="right")
        if (np.append(cells.low, np.inf)[whole] <= edges).any():
            self._split(np.ravel(edges), cells)
            whole = np.searchsorted(self._cells.high, edges, side="right")
        return np.append(0.0, getattr(self._cells, field).cumsum())[whole]

    def _around(self, shares: Floats) -> Floats:
        """Edges at the subsample's values, as far from each share as chance could put it."""
        count, places = len(self._probes), np.searchsorted(self._reached, shares)
        errors = np.sqrt(np.clip(shares * (1 - shares), 0, 1) / max(self._effective, 1))
        reach = (6 * count * errors).astype(np.intp) + 40
        starts, stops = (np.clip(places + side * reach, 0, count) for side in (-1, 1))
        open = np.bincount(starts, None, count + 1) - np.bincount(stops, None, count + 1)
        chosen = self._probes[open.cumsum()[:-1] > 0]
        tied = np.r_[chosen[1:][chosen[1:] == chosen[:-1]], self._probes[:1], self._probes[-1:]]
        return np.r_[chosen, np.nextafter(np.unique(tied), -np.inf)]

    def _cuts(self, open: Ints, shares: Floats) -> Floats:
        """New edges in these cells: the subsample's values, or even steps where it has none."""
        low, high = self._cells.low[open], self._cells.high[open]
        near = np.unique(self._around(shares))
        is_bare = np.searchsorted(near, low) == np.searchsorted(near, high)
        steps = np.linspace(0, 1, max(_NEW_EDGES // len(open), 4), endpoint=False)
        return np.r_[near, (low[is_bare, None] + np.outer((high - low)[is_bare], steps)).ravel()]

    def _split(self, new: Floats, cells: _Cells | None = None) -> None:
        old = [cells.high, np.nextafter(cells.low, -np.inf)] if cells else []
        edges = np.unique(np.r_[-np.inf, new[~np.isnan(new)], *old, np.inf])
        widest = int(np.diff(np.searchsorted(self._probes, edges, side="right")).argmax())
        arguments = self._values, self._weights, edges, widest, self._pivot
        sums, self._squares, least, most = reduce(_count, *arguments, merge=_merged, keep=False)
        low, high = np.maximum(just_above(edges[:-1]), least), np.minimum(edges[1:], most)
        self._cells = _Cells(*np.vstack([low, high, sums])[:, sums[0] > 0])

    def _fetch(self, open: Ints) -> None:
        cells = self._cells
        # Neighbours make one interval.
        firsts, lasts = open[np.diff(open, prepend=-2) > 1], open[np.diff(open, append=-1) != 1]
        marks = rowwise(_within, self._values, self._weights, cells.low[firsts], cells.high[lasts])
        values, weights = rows_where(marks, self._values, self._weights)
        distinct, codes = np.unique(values, return_inverse=True)
        count, weight = np.bincount(codes), np.bincount(codes, weights)
        fetched = [distinct, distinct, count, weight, weight * (distinct - self._pivot)]
        both = np.hstack([np.delete(np.array(cells), open, axis=1), fetched])
        self._cells = _Cells(*both[:, np.argsort(both[0])])


def just_above(values: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.nextafter(values, np.inf)


def _count(values: Floats, weights: Any, edges: Floats, widest: int, pivot: float) -> Any:
    """Between each two edges, a cell's sums. The `widest` has most rows, and takes no search."""
    if np.isnan(values.max()) or (weights is not None and not weights.all()):
        known = np.flatnonzero(~np.isnan(values) & (True if weights is None else weights > 0))
        values, weights = values.take(known), None if weights is None else weights.take(known)
    deviations = values - pivot
    weighted = deviations if weights is None else weights * deviations
    rows = ((values <= edges[widest]) | (values > edges[widest + 1])).nonzero()[0]
    codes = np.searchsorted(edges, values.take(rows)) - 1
    parts = None, weights, weighted
    sums = np.array(
        [
            np.bincount(codes, part if part is None else part.take(rows), len(edges) - 1)
            for part in parts
        ],
        float,
    )
    if len(rows) < len(values):
        whole = [len(values) if part is None else part.sum() for part in parts]
        sums[:, widest] = whole - sums.sum(axis=1)
    ends = values.min(initial=np.inf), values.max(initial=-np.inf)
    return sums, float(np.einsum("i,i", weighted, deviations)), *ends


def _merged(a: Any, b: Any) -> Any:
    return a[0] + b[0], a[1] + b[1], min(a[2], b[2]), max(a[3], b[3])


def _within(values: Floats, weights: Any, lows: Floats, highs: Floats) -> Any:
    if len(lows) <= _FEW_INTERVALS:
        marks = np.zeros(len(values), bool)
        for low, high in zip(lows, highs, strict=True):
            marks |= (values >= low) & (values <= high)
    else:
        marks = values >= np.append(lows, np.inf)[np.searchsorted(highs, values)]
    return marks if weights is None else marks & (weights > 0)


class Description(NamedTuple):
    spread: Spread
    # The mean excess of the low tail and of the high one.
    excesses: tuple[float, float]
    n_rows: int  # that have a value and a weight


def describe(values: Any, weights: Any, alpha: float) -> Description | None:
    """What `spread` and `mean_excess` say of an array, in two passes; None if no row counts."""
    key = values.recipe.token, weights is None or weights.recipe.token, alpha
    if key not in values.source.facts:
        values.source.facts[key] = _described(values, weights, alpha)
    return values.source.facts[key]  # type: ignore[no-any-return]


def _described(values: Any, weights: Any, alpha: float) -> Description | None:
    outermost = min(2 / math.sqrt(len(values)), 1.0)
    ordered = LazyOrdered(values, weights, [outermost, alpha, 1 - alpha, 1 - outermost])
    if not (n := ordered.n):
        return None
    outer = np.arange(min(2 * math.isqrt(n) + 1, n))
    position = alpha * (n - 1)
    beside = np.minimum(int(position) + np.arange(2), n - 1)
    shares = np.add.outer([alpha, 1 - alpha], [-2 * ROUNDING, 0, 2 * ROUNDING])
    ordered.resolve(np.r_[outer, beside, n - 1 - beside, n - 1 - outer], shares)
    rows = ordered.pseudo_rows()
    tails, ends = [], []
    for sign, first in ((-1, 0), (1, n - 1)):
        tail = weighted_tail(*rows, alpha, upper=sign > 0)
        if weights is None:
            nearer, further = ordered.at(first - sign * beside)
            tail = tail._replace(quantile=float(nearer + position % 1 * (further - nearer)))
        tails.append(tail)
        ends.append(mean_excess(sign * ordered.at(first - sign * outer), n))
    low, high = tails
    mean = min(max(ordered.mean, low.extreme), high.extreme)
    sd = ordered.sd if low.extreme < high.extreme else 0.0
    return Description(Spread(mean, sd, low, high, len(rows[0]) == 2), (ends[0], ends[1]), n)
