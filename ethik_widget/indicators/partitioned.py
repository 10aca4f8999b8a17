"""`Measures` on rows in partitions. Ranks and tails are read off a fine histogram."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import on_subsample, ones_like, reduce, rowwise, together
from ethik_widget.engine.sums import products
from ethik_widget.indicators import ranks, terms
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.layout import Layout
from ethik_widget.indicators.measures import Measures
from ethik_widget.indicators.terms import ModelRows
from ethik_widget.inputs.sample import Sample

# A histogram has so many bins of about equal weight, as many for the positives, and of equal width.
_BINS = 8192


def measures_of(sample: Sample, entries: Sequence[tuple[Key, Indicator]]) -> Measures:
    return (Measures if sample.table.has_all_rows else LazyMeasures)(sample, entries)


class _LazyLayout(Layout):
    def _view(self, rows: ModelRows) -> ModelRows:
        # Without the other models, whose columns then need not be read.
        rows = replace(rows, outcomes=replace(rows.outcomes, models={}))
        return replace(rows, agreed=on_subsample(rows).typical)

    def _stack(self, columns: list[Any], dtype: type) -> Any:
        # A mask stays one, so that a support and an equal column are the same vector.
        is_scaled = dtype is np.bool_ and self._sample.exposure is not None
        return [one != 0 if is_scaled else one for one in map(self._build, columns)]


class LazyMeasures(Measures):
    """Its `columns` and `supports` are lists of lazy vectors."""

    _layout_type = _LazyLayout

    def prepare(self, weights: Any) -> None:
        base: Any = self._base_weights
        steps: list[Any] = [partial(self.means, weights), partial(self.support_ess, weights)]
        steps += [partial(one, weights) for parts in self._scorers.values() for one in parts]
        if weights.base.recipe.token == base.base.recipe.token and not self.is_coded:
            steps.append(lambda: self._products)
        if self.sample.clusters:
            steps.append(lambda: self._clusters_by_group)
        together(weights, *steps)

    def evaluate(self, weights: Floats, means: Floats | None = None) -> Floats:
        self.prepare(weights)
        return super().evaluate(weights, means)

    def means(self, weights: Any) -> Floats:
        def sums() -> Any:
            if self.is_coded:
                return self._layout.column_sums(weights.base)
            return reduce(products, weights.base, self.columns)

        found, mass = together(weights, sums, weights.base.sum)
        return np.asarray(found / mass)

    def support_sums(self, weights: Floats) -> Floats:
        if self.is_coded:
            return super().support_sums(weights)
        return np.array(reduce(products, weights, self.supports))

    def support_ess(self, weights: Any) -> Floats:
        return super().support_ess(weights.base)

    def _spread(self, k: int) -> float:
        if self.is_coded or k in self._scorers:
            return super()._spread(k)
        means = self._unstressed[1]
        if not (operands := self.linearised(k, means)):
            return np.nan
        slopes = self.combined_influence(k, operands)
        return float(np.sqrt(np.abs(slopes @ self._products @ slopes - (slopes @ means) ** 2)))

    @property
    def _products(self) -> Floats:
        """The unstressed mean of each product of two columns."""
        return reduce(_outer, self._base_weights, self.columns) / self.sample.table.n_rows  # type: ignore[no-any-return]

    def _scorer(self, key: Key, indicator: Indicator) -> Any:
        rows, ones = self._layout.rows(key, indicator), ones_like(self.sample.table.index)
        factors = self._layout.row_weights(key, indicator, ones)
        if indicator.scorer is ranks.LorenzGini:
            return _Lorenz(rows, factors)
        return _Histogram(indicator, rows, factors)


class _Lorenz:
    """A regression's Gini, with the rows of each fine bin of the predictions pooled."""

    def __init__(self, rows: ModelRows, factors: Any) -> None:
        self._outcomes, self._factors = rows.of(terms.actual), factors
        edges = _edges(on_subsample(rows.score), None)
        self._bins, self._count = rowwise(_cells, rows.score, edges, None), len(edges) + 1

    def __call__(self, weights: Any) -> float:
        return self._of_bins(weights)[0]

    def gradient(self, shares: Any) -> Any:
        by_weight, by_outcome = (
            rowwise(np.take, own * shares.base.sum(), self._bins)
            for own in self._of_bins(shares)[1:]
        )
        return (by_weight + by_outcome * self._outcomes) * self._factors

    def _of_bins(self, weights: Any) -> tuple[float, Floats, Floats]:
        own = weights.base * self._factors
        masses, moments, _ = reduce(_count, own, self._bins, self._outcomes, self._count)
        return ranks.LorenzGini.of_masses(masses, moments)


class _Histogram:
    """An indicator's own scorer, on one row for each bin of what it sorts, and for each class."""

    def __init__(self, indicator: Indicator, rows: ModelRows, factors: Any) -> None:
        assert indicator.sorts is not None
        self._indicator, self._rows, self._factors = indicator, rows, factors
        self._by_class, self._values = indicator.family == "Ranking", rows.of(indicator.sorts)
        positive: Any = rows.of(terms.actual) if self._by_class else None
        self._edges = _edges(*on_subsample((self._values, positive)))
        self._cells = rowwise(_cells, self._values, self._edges, positive)

    def __call__(self, weights: Any) -> float:
        masses, _, scorer = self._binned(weights)
        return float(scorer(masses)) if masses.any() else np.nan

    def gradient(self, shares: Any) -> Any:
        masses, ess, scorer = self._binned(shares)
        # By the weight of a row, where the shares add up to 1.
        slopes = scorer.gradient(masses / shares.base.sum(), ess)
        return rowwise(np.take, slopes, self._cells) * self._factors

    def _binned(self, weights: Any) -> tuple[Floats, float, Any]:
        count = (len(self._edges) + 1) * (1 + self._by_class)
        values = None if self._by_class else self._values
        masses, moments, squares = reduce(
            _count, weights.base * self._factors, self._cells, values, count
        )
        ess = masses.sum() ** 2 / squares if squares else 0.0
        return (
            masses,
            ess,
            self._ranker if self._by_class else self._scorer(self._means(masses, moments)),
        )

    def _means(self, masses: Floats, moments: Floats) -> Floats:
        """Each bin's mean, kept within it, so that a value that many rows share is exact."""
        low, high = np.nextafter(np.r_[-np.inf, self._edges], np.inf), np.r_[self._edges, np.inf]
        means = np.divide(moments, masses, out=np.r_[self._edges, low[-1]], where=masses > 0)
        return np.asarray(np.clip(means, low, high))

    @cached_property
    def _ranker(self) -> Any:
        return self._scorer(np.repeat(np.arange(len(self._edges) + 1.0), 2))

    def _scorer(self, values: Floats) -> Any:
        sorts, truth = self._indicator.sorts, cast(Any, np.zeros(len(values)))
        if self._by_class or sorts is terms.actual:
            truth = np.arange(len(values)) % 2.0 if self._by_class else values
        prediction = replace(self._rows.prediction, scores=values, predicted=None)
        rows = ModelRows(
            replace(self._rows.outcomes, truth=truth), prediction, 1 if self._by_class else None
        )
        assert self._indicator.scorer is not None
        return self._indicator.scorer(rows, slice(None))


def _edges(values: Floats, positive: Any) -> Floats:
    parts = [values] if positive is None else [values, values[positive]]
    ordered = [np.sort(part) for part in parts]
    edges = np.concatenate([part[:: -(-len(part) // _BINS)] for part in ordered if len(part)])
    # A value that several rows share has a bin of its own.
    tied = np.intersect1d(edges, ordered[0][1:][ordered[0][1:] == ordered[0][:-1]])
    even = np.linspace(ordered[0][0], ordered[0][-1], _BINS)
    return np.unique(np.r_[edges, even, np.nextafter(tied, -np.inf)])


def _cells(values: Floats, edges: Floats, positive: Any) -> Ints:
    bins = np.searchsorted(edges, values)
    return bins if positive is None else 2 * bins + positive


def _count(weights: Floats, cells: Ints, values: Any, count: int) -> Any:
    moments = None if values is None else np.bincount(cells, weights * values, count)
    return np.bincount(cells, weights, count), moments, weights @ weights


def _outer(weights: Floats, columns: list[Floats]) -> Floats:
    rooted = np.array(columns, float).reshape(len(columns), len(weights)) * np.sqrt(weights)
    return np.asarray(rooted @ rooted.T)
