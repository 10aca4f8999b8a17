"""The population stability index: Σ (q − p)·ln(q / p) over ten bins of the unstressed values."""

from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.sorting import in_order
from ethik_widget.engine.rows.vectors import rowwise
from ethik_widget.engine.summaries.quantiles import ROUNDING

_BINS = 10


class Deciles(NamedTuple):
    """The inner `edges` of bins (a, b], and each bin's share of the weight before any stress."""

    edges: Floats
    shares: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "Deciles":
        """Of the values that are known. Tied ones share a bin."""
        if not (ordered := in_order(values, weights)).n:
            return cls(np.empty(0), np.full(1, np.nan))
        found = ordered.quantile(np.arange(1, _BINS + 1) / _BINS * (1 - ROUNDING))
        edges, largest = found[:-1], found[-1]
        # A largest value that most rows share would otherwise take all the others into its bin.
        edges = np.unique(np.where(edges == largest, np.nextafter(edges, -np.inf), edges))
        reached = np.r_[0, ordered.weight_up_to(edges), ordered.weight]
        return cls(edges, np.diff(reached) / ordered.weight)

    def shares_under(self, values: Floats, weights: Floats) -> Floats:
        masses = np.bincount(np.searchsorted(self.edges, values), weights, len(self.edges) + 1)
        with np.errstate(invalid="ignore"):
            return np.asarray(masses / masses.sum())


def stability_index(before: Floats, after: Floats) -> float:
    """Infinite if a bin is emptied."""
    return float(np.sum((after - before) * _log_ratios(before, after)))


def stability_by_chance(risk: float) -> float:
    """The index that chance passes with this `risk`, in units of a tilt's χ² over its rows.

    With no stress the index has no slope, so its noise is a chi-square, not a sum of influences.
    """
    from scipy.special import chdtri

    return float(chdtri(_BINS - 1, risk))


def _log_ratios(before: Floats, after: Floats) -> Floats:
    """0 for a bin that has not changed but for rounding, or that is empty both times."""
    with np.errstate(all="ignore"):
        return np.where(np.isclose(after, before, 1e-9, 0), 0.0, np.log(after / before))


class Stability:
    """The scorer of `psi`. `factors` take the rows' weights to those that it counts.

    `base` has the weights that the `deciles` came from, if they came from these rows.
    """

    def __init__(self, values: Floats, factors: Floats, deciles: Deciles, base: Any) -> None:
        self._values, self._factors, self._deciles, self._base = values, factors, deciles, base

    def __call__(self, weights: Floats) -> float:
        return stability_index(self._deciles.shares, self._shares(weights))

    def gradient(self, shares: Floats) -> Floats:
        return self._slopes(self._shares(shares), self._deciles.shares, shares)

    def baseline_effects(self, shares: Floats) -> Any:
        """What each row adds to its error through the unstressed shares, which err too."""
        if self._base is None:
            return 0.0
        return self._base * self._slopes(self._deciles.shares, self._shares(shares), self._base)

    def _shares(self, weights: Floats) -> Floats:
        return self._deciles.shares_under(self._values, weights * self._factors)

    def _slopes(self, own: Floats, other: Floats, weights: Floats) -> Floats:
        """∂ index / ∂ each of the `weights` that give the shares `own`. The index is symmetric."""
        logs = _log_ratios(other, own)
        with np.errstate(all="ignore"):
            by_bin = logs - np.expm1(-logs)
            by_bin = (by_bin - own @ by_bin) / (weights @ self._factors)
        bins = np.searchsorted(self._deciles.edges, self._values)
        return rowwise(np.take, by_bin, bins) * self._factors  # type: ignore[no-any-return]
