"""Several indicators at once: one matrix of per-row columns, and the values that its means give."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.keys import Key
from ethik_widget.indicators.layout import Layout, Part
from ethik_widget.indicators.status import STATUSES, status_codes
from ethik_widget.inputs.limits import check_indicator_columns
from ethik_widget.inputs.sample import Sample
from ethik_widget.solver.arrays import Floats, Mask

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
        scores = {}
        for k, (kept, scorer) in self._scorers.items():
            inside = weights[kept]
            scores[k] = scorer(inside) if inside.any() else np.nan
        return scores

    def gradient(self, means: Floats) -> Floats:
        """∂ value / ∂ mean, shape (keys, columns), exact to rounding by the complex step."""
        steps = _COMPLEX_STEP * np.where(means == 0, 1.0, np.maximum(np.abs(means), 1e-200))
        nudged = means + np.diag(1j * steps)
        slopes = [self._value(k, nudged).imag / steps for k in range(len(self.keys))]
        return np.array(slopes).reshape(len(self.keys), len(means))

    def influence(self, k: int, shares: Floats) -> Floats:
        """∂ value / ∂ the share of each row, for a key that has it."""
        if k not in self._scorers:
            return self.gradient(self.means(shares))[k] @ self.columns
        kept, scorer = self._scorers[k]
        slopes = np.zeros(len(shares))
        slopes[kept] = scorer.gradient(shares[kept])
        return slopes

    def groups_compared(self, k: int, means: Floats) -> int:
        """How many groups have a value for a key that compares them; 0 for any other key."""
        indicator = self.indicators[k]
        if not indicator.across_groups:
            return 0
        return int(np.isfinite(_part_values(indicator, self._parts[k], means)).sum())

    def rests_on(self, means: Floats, support_ess: Floats, ess: Any) -> Floats:
        """The ESS of the rows behind each value; for a gap, of the smaller deciding group."""
        found = []
        for parts, indicator in zip(self._parts, self.indicators, strict=True):
            sizes = [
                support_ess[..., part.supports].min(axis=-1) if part.supports else np.asarray(ess)
                for part in parts
            ]
            if indicator.across_groups:
                deciding = _extremes(_part_values(indicator, parts, means), np.stack(sizes, -1))
                sizes = [np.nan_to_num(np.minimum(*deciding))]
            found.append(sizes[0])
        return np.stack(found, axis=-1)

    def status_codes(
        self, means: Floats, support_ess: Floats, ess: Any, kl: Any, leverage: Any
    ) -> NDArray[np.int8]:
        rests_on = self.rests_on(means, support_ess, ess)
        return status_codes(rests_on, np.asarray(kl)[..., None], np.asarray(leverage)[..., None])

    def status(self, means: Floats, support_ess: Floats, ess: Any, kl: Any, leverage: Any) -> Any:
        return STATUSES[self.status_codes(means, support_ess, ess, kl, leverage)]

    def _value(self, k: int, means: Any) -> Any:
        indicator = self.indicators[k]
        if indicator.scorer:
            return np.full(means.shape[:-1], np.nan)
        values = _part_values(indicator, self._parts[k], means)
        if not indicator.across_groups:
            return values[..., 0]
        with np.errstate(all="ignore"):
            return indicator.across_groups(*_extremes(values, values))

    @cached_property
    def _scorers(self) -> dict[int, tuple[Any, Any]]:
        scorers = {}
        for k, (key, indicator) in enumerate(zip(self.keys, self.indicators, strict=True)):
            if indicator.scorer:
                kept = self._layout.kept_rows(key, indicator)
                scorers[k] = kept, indicator.scorer(self._layout.rows(key), kept)
        return scorers


def _part_values(indicator: Indicator, parts: list[Part], means: Any) -> Any:
    """The formula on each part's rows; 0/0 is the NaN of an undefined value."""
    values = []
    with np.errstate(all="ignore"):
        for part in parts:
            size = 1.0 if part.size is None else means[..., part.size]
            values.append(indicator.formula(*(means[..., j] / size for j in part.terms)))
    return np.stack(values, axis=-1)


def _extremes(values: Any, picked: Any) -> tuple[Any, Any]:
    """`picked` at the groups with the lowest and highest value; NaN unless two have a value."""
    defined = np.isfinite(values.real)
    lowest = np.where(defined, values.real, np.inf).argmin(axis=-1)[..., None]
    # From the far end, so that tied groups are two groups and the gap keeps its variance.
    from_end = np.where(defined, values.real, -np.inf)[..., ::-1].argmax(axis=-1)[..., None]
    enough = defined.sum(axis=-1) >= 2
    low, high = (
        np.where(enough, np.take_along_axis(picked, at, axis=-1)[..., 0], np.nan)
        for at in (lowest, values.shape[-1] - 1 - from_end)
    )
    return low, high
