"""Several indicators at once: one matrix of per-row columns, and the values that its means give."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.layout import Layout
from ethik_widget.indicators.status import STATUSES, status_codes
from ethik_widget.inputs.limits import check_indicator_columns
from ethik_widget.inputs.sample import Sample
from ethik_widget.solver.arrays import Floats, Ints, Mask

_BLOCK = 1 << 14
# Columns held at once, in cells: many classes or groups are worked through in pieces.
_PIECE_CELLS = 1 << 25
_COMPLEX_STEP = 1e-60


class Measures:
    """The indicators named by `keys`. The last axis of an array of values runs over them."""

    def __init__(self, sample: Sample, entries: Sequence[tuple[Key, Indicator]]) -> None:
        self.sample = sample
        self.keys = [key for key, _ in entries]
        self.indicators = [indicator for _, indicator in entries]
        self.additive = self.smooth = all(indicator.scorer is None for indicator in self.indicators)
        self._layout = Layout(sample)
        self._parts = [self._layout.parts(key, indicator) for key, indicator in entries]
        self.width = self._layout.width
        check_indicator_columns(self.width, sample.table.n_rows, held=False)
        self.lowest, self.highest = np.array([i.bounds for i in self.indicators]).T

    @cached_property
    def columns(self) -> Floats:
        return self._layout.build_columns()

    @cached_property
    def supports(self) -> Mask:
        return self._layout.build_supports()

    @cached_property
    def baseline(self) -> Floats:
        weights = self.sample.weights
        weights = np.ones(self.sample.table.n_rows) if weights is None else weights
        return np.concatenate([piece.evaluate(weights) for piece in self.pieces()])

    def pieces(self) -> Iterator["Measures"]:
        """The same keys in order, cut so that no piece's columns take much memory."""
        most = max(_PIECE_CELLS // self.sample.table.n_rows, 1)
        count = min(-(-self.width // most), len(self.keys))
        if count <= 1:
            yield self
            return
        entries = list(zip(self.keys, self.indicators, strict=True))
        size = -(-len(entries) // count)
        for first in range(0, len(entries), size):
            yield Measures(self.sample, entries[first : first + size])

    def means(self, weights: Floats) -> Floats:
        return self.columns @ weights / weights.sum()

    def support_ess(self, weights: Floats) -> Floats:
        totals, squares = np.zeros((2, len(self.supports)))
        for first in range(0, len(weights) if len(totals) else 0, _BLOCK):
            block = weights[first : first + _BLOCK]
            inside = self.supports[:, first : first + _BLOCK].astype(np.float64)
            totals += inside @ block
            squares += inside @ block**2
        return np.divide(totals**2, squares, out=np.zeros_like(totals), where=squares > 0)

    def values(self, means: Floats) -> Floats:
        """From the columns' means, of any leading shape. Keys that are not additive give NaN."""
        values = np.stack([self._value(k, means) for k in range(len(self.keys))], axis=-1)
        values[np.isinf(values)] = np.nan
        return np.clip(values, self.lowest, self.highest)

    def evaluate(self, weights: Floats, means: Floats | None = None) -> Floats:
        """From the rows' weights, for every key."""
        values = self.values(self.means(weights) if means is None else means)
        for k, value in self.score(weights).items():
            values[k] = value
        return values

    def score(self, weights: Floats) -> dict[int, float]:
        """The values of the keys that are not additive, by position."""
        scores = {k: float(self._combine(k, self._scored(k, weights))) for k in self._scorers}
        return {k: value if math.isfinite(value) else math.nan for k, value in scores.items()}

    def gradient(self, means: Floats) -> Floats:
        """∂ value / ∂ mean, shape (keys, columns)."""
        slopes = [_slopes(partial(self._value, k), means) for k in range(len(self.keys))]
        return np.array(slopes).reshape(len(self.keys), len(means))

    def influence(self, k: int, shares: Floats) -> Floats:
        """∂ value / ∂ the share of each row, for a key that needs no bootstrap."""
        if k not in self._scorers:
            return _slopes(partial(self._value, k), self.means(shares)) @ self.columns
        outer = np.ones(1)
        if comparison := self.indicators[k].comparison:
            outer = _slopes(comparison, self._scored(k, shares))
        slopes, exposed = np.zeros(len(shares)), self._exposed(shares)
        for factor, (kept, scorer) in zip(outer, self._scorers[k], strict=True):
            if factor and exposed[kept].any():
                slopes[kept] += factor * scorer.gradient(exposed[kept])
        return self._exposed(slopes)

    def groups_compared(self, k: int, means: Floats) -> int:
        """Among how many groups a key takes the highest and the lowest; 0 if it does not."""
        if not self.indicators[k].across_groups:
            return 0
        if k in self._scorers:
            return len(self._parts[k])
        return int(np.isfinite(self._part_values(k, means)).sum())

    def deciding(self, means: Floats, weights: Floats | None = None) -> Ints:
        """For each key that compares groups, the two that decide it, as a code for `between`.

        −1 for any other key, and for one that is not additive if there are no `weights`.
        """
        codes = np.full((*means.shape[:-1], len(self.keys)), -1)
        for k, indicator in enumerate(self.indicators):
            if indicator.comparison and (weights is not None or k not in self._scorers):
                scored = weights is not None and k in self._scorers
                values = self._scored(k, weights) if scored else self._part_values(k, means)
                first, second = indicator.comparison.deciding(values)
                codes[..., k] = np.where(first < 0, -1, first * len(self._parts[k]) + second)
        return codes

    def between(self, k: int, code: int) -> str | None:
        """The groups that decide a gap, as in "Black − White"."""
        comparison, parts = self.indicators[k].comparison, self._parts[k]
        if comparison is None or code < 0:
            return None
        first, second = (parts[at].group for at in divmod(code, len(parts)))
        return f"{first} {'÷' if comparison.ratio else '−'} {second}"

    def rests_on(self, means: Floats, support_ess: Floats, ess: Any) -> Floats:
        """The ESS of the rows behind each value; for a gap, of the smaller deciding group."""
        found = []
        for k, (parts, indicator) in enumerate(zip(self._parts, self.indicators, strict=True)):
            sizes = [
                support_ess[..., part.supports].min(axis=-1) if part.supports else np.asarray(ess)
                for part in parts
            ]
            if indicator.comparison and k not in self._scorers:
                values = self._part_values(k, means)
                sizes = np.nan_to_num(indicator.comparison.operands(values, np.stack(sizes, -1)))
            found.append(np.min(sizes, axis=0) * indicator.tail)
        return np.stack(found, axis=-1)

    def status_codes(
        self, means: Floats, support_ess: Floats, ess: Any, kl: Any, leverage: Any
    ) -> NDArray[np.int8]:
        rests_on = self.rests_on(means, support_ess, ess)
        return status_codes(rests_on, np.asarray(kl)[..., None], np.asarray(leverage)[..., None])

    def status(self, means: Floats, support_ess: Floats, ess: Any, kl: Any, leverage: Any) -> Any:
        return STATUSES[self.status_codes(means, support_ess, ess, kl, leverage)]

    def _value(self, k: int, means: Any) -> Any:
        if self.indicators[k].scorer:
            return np.full(means.shape[:-1], np.nan)
        return self._combine(k, self._part_values(k, means))

    def _combine(self, k: int, values: Any) -> Any:
        comparison = self.indicators[k].comparison
        return comparison(values) if comparison else values[..., 0]

    def _part_values(self, k: int, means: Any) -> Any:
        """The formula on each part's rows; 0/0 is the NaN of an undefined value."""
        indicator, values = self.indicators[k], []
        with np.errstate(all="ignore"):
            for part in self._parts[k]:
                size: Any = 1 / self.sample.total_weight if indicator.summed else 1.0
                if part.size is not None:
                    size = means[..., [part.size] if indicator.over_classes else part.size]
                values.append(indicator.formula(*(means[..., j] / size for j in part.terms)))
        return np.stack(values, axis=-1)

    def _scored(self, k: int, weights: Any) -> Floats:
        """The scorer on each part's rows."""
        exposed = self._exposed(weights)
        parts = ((scorer, exposed[kept]) for kept, scorer in self._scorers[k])
        return np.array([scorer(inside) if inside.any() else np.nan for scorer, inside in parts])

    def _exposed(self, weights: Floats) -> Floats:
        return weights if self.sample.exposure is None else weights * self.sample.exposure

    @cached_property
    def _scorers(self) -> dict[int, list[tuple[Any, Any]]]:
        """For each key that is not additive, each part's rows and their scorer."""
        scorers = {}
        for k, (key, indicator) in enumerate(zip(self.keys, self.indicators, strict=True)):
            if indicator.scorer:
                rows = self._layout.rows(key)
                kept = [self._layout.kept_rows(part.group, indicator) for part in self._parts[k]]
                scorers[k] = [(own, indicator.scorer(rows, own)) for own in kept]
        return scorers


def _slopes(function: Callable[[Any], Any], at: Floats) -> Floats:
    """The gradient, exact to rounding by the complex step."""
    steps = _COMPLEX_STEP * np.where(np.abs(at) > 0, np.maximum(np.abs(at), 1e-200), 1.0)
    return np.asarray(function(at + np.diag(1j * steps)).imag / steps)
