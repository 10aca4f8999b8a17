"""What needs a vector in order: by a sort in memory, and by counting on partitions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.ordered import LazyOrdered, describe
from ethik_widget.engine.rows.vectors import each, is_lazy, together
from ethik_widget.engine.summaries.quantiles import Spread, spread

HALF = 0.5 - 1e-12


class Ordered:
    """A column's known values that have a weight, in order. `LazyOrdered` has the same members."""

    def __init__(self, values: Floats, weights: Floats | None) -> None:
        self._before: Floats | None = None
        if weights is None:
            ordered = np.sort(values)
            self._values = ordered[: np.searchsorted(ordered, np.nan)]
        else:
            known = ~np.isnan(values) & (weights > 0)
            order = np.argsort(values[known])
            self._values = values[known][order]
            self._before = np.append(0.0, weights[known][order].cumsum())
        self.n = len(self._values)
        self.weight = float(self.n if self._before is None else self._before[-1])

    @cached_property
    def mean(self) -> float:
        middle = self._values[self.n // 2]
        offsets = self._values - middle
        total = (
            offsets.sum(dtype=float) if self._before is None else offsets @ np.diff(self._before)
        )
        return float(middle + total / self.weight)

    def at(self, ranks: Any) -> Any:
        return self._values[ranks]

    def quantile(self, share: Any) -> Any:
        """The least value with this share of the weight at or below it; or one for each share."""
        reached = np.arange(1, self.n + 1) if self._before is None else self._before[1:]
        return self._values[np.minimum(np.searchsorted(reached, share * self.weight), self.n - 1)]

    def rows_up_to(self, edges: Any) -> Any:
        return np.searchsorted(self._values, edges, side="right")

    def weight_up_to(self, edges: Any) -> Any:
        rows = self.rows_up_to(edges)
        return rows if self._before is None else self._before[rows]

    def distinct(self) -> Floats:
        return self._values[np.r_[self._values[1:] != self._values[:-1], True]]


def in_order(values: Any, weights: Any) -> Any:
    if is_lazy(values):
        return LazyOrdered(values, weights, np.linspace(0, 1, 256).tolist())
    return Ordered(values, weights)


def spread_of(values: Any, weights: Any, alpha: float, has_missing: bool) -> Spread | None:
    """That of the known values that have a weight; None if there are none."""
    if is_lazy(values):
        return found.spread if (found := describe(values, weights, alpha)) else None
    if has_missing or (weights is not None and not weights.all()):
        counted = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
        values, weights = values[counted], None if weights is None else weights[counted]
    return spread(values, weights, alpha) if len(values) else None


def weight_carried(weights: Any, marks: Any, near: Any) -> tuple[Callable[[Any], Floats], int]:
    """The share of the weight on any number of the heaviest rows, and how many have half of it."""
    if not is_lazy(weights):
        reached = np.r_[0.0, np.cumsum(np.sort(weights[marks])[::-1])]
        reached = reached / (reached[-1] or 1.0)
        return reached.take, min(int(np.searchsorted(reached, HALF)), len(reached) - 1)
    values = np.where(marks, -weights, np.nan)
    # The weighted median of the weights is where half of their sum is reached.
    ordered, by_weight = each(
        lambda own: LazyOrdered(values, *own),
        [(None, near / near.max()), (weights, [0.5])],
        weights,
    )
    if not (whole := by_weight.weight):
        return np.zeros_like, ordered.n
    together(weights, lambda: ordered.resolve(near), lambda: by_weight.resolve(shares=HALF))
    middle = by_weight.quantile(HALF)
    above = np.nextafter(middle, -np.inf)
    half = by_weight.rows_up_to(above) + np.ceil(
        (by_weight.weight_up_to(above) - HALF * whole) / middle
    )
    return lambda rows: -ordered.sum_of_least(rows) / whole, int(half)
