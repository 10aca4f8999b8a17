"""The design matrix Φ of lazy columns. On each block it is a `Design`, which does the work."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.joint.design import Design, Moments
from ethik_widget.solver.lazy.vectors import rowwise, total


class LazyDesign:
    def __init__(self, columns: Sequence[Any], ones: Any) -> None:
        self.n, self.k, self._columns = len(ones), len(columns), list(columns)
        self.rows = rowwise(_on_block, ones, self._columns)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        if all(column.witnessed for column in self._columns):
            return self.rows.excerpt.bounds  # type: ignore[no-any-return]
        return total(_bounds, self.rows, merge=_wider)  # type: ignore[no-any-return]

    @property
    def is_numeric(self) -> Mask:
        """The excerpt has a third value of each column that has any."""
        return self.rows.excerpt.has_third_value(self.bounds)  # type: ignore[no-any-return]

    def along(self, direction: Floats, centre: Floats) -> Any:
        return rowwise(Design.along, self.rows, direction, centre)

    def squares(self, basis: Floats, centre: Floats) -> Any:
        return rowwise(Design.squares, self.rows, basis, centre)

    def moments(self, weights: Any, centre: Floats, *, second: bool = False) -> Moments:
        whole, sums, products = total(moment_sums, self.rows, weights, centre, second)
        return Moments(whole, sums, None if products is None else products / whole)

    def covariances(self, column: Any, shares: Any, centre: Floats) -> tuple[float, Floats]:
        mean, crossed, own = total(_crossed, self.rows, column, shares, centre)
        return mean, crossed - mean * own


def moment_sums(phi: Design, weights: Floats, centre: Floats, second: bool) -> Any:
    """`Design.moments` in a form that adds up."""
    whole, sums, products = phi.moments(weights, centre, second=second)
    if products is not None:
        products = products * whole if whole else np.zeros_like(products)
    return whole, sums, products


def _on_block(ones: Floats, columns: list[Any]) -> Design:
    return Design.of(columns, len(ones))


def _bounds(phi: Design) -> tuple[Floats, Floats]:
    return phi.bounds


def _wider(a: Any, b: Any) -> tuple[Floats, Floats]:
    return np.minimum(a[0], b[0]), np.maximum(a[1], b[1])


def _crossed(phi: Design, column: Floats, shares: Floats, centre: Floats) -> Any:
    weighted = column * shares
    return weighted.sum(), phi.moments(weighted, centre).sums, phi.moments(shares, centre).sums
