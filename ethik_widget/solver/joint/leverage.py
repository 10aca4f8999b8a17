"""The weighted regression on (1, Φ) behind the bands: leverages and standard errors."""

from functools import cached_property

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.joint.curvature import Curvature
from ethik_widget.solver.joint.projector import Projector, Tilt

_FULL_LEVERAGE = 1 - 1e-8


class Fit:
    """The regression on (1, Φ) under a tilt's weights. Nothing is computed until asked."""

    def __init__(self, projector: Projector, tilt: Tilt) -> None:
        self._projector, self._tilt = projector, tilt
        self._design = projector.design

    @cached_property
    def leverages(self) -> Floats:
        """hᵢ, the diagonal of the hat matrix: how much of its own fitted value each row sets."""
        centre, curvature = self._geometry
        distances = self._design.squares(curvature.basis, centre)
        distances += 1
        distances *= self._shares
        return np.minimum(distances, 1.0, out=distances)

    @cached_property
    def largest_leverage(self) -> float:
        return float(self.leverages.max())

    @cached_property
    def leverage_bound(self) -> float:
        """No leverage exceeds that of the heaviest weight at the farthest corner of Φ's range."""
        (centre, curvature), weights = self._geometry, self._tilt.weights
        farthest = np.abs(self._design.bounds - centre).max(axis=0) @ np.abs(curvature.basis)
        return float(weights.max() / weights.sum() * (1 + farthest @ farthest))

    def standard_errors(self, columns: Floats) -> Floats:
        """√Σ(pᵢ rᵢ / (1 − hᵢ))² for each of the (m, n) columns, with p the weights' shares.

        NaN if a leverage is 1: that row's residual is 0 whatever its noise.
        """
        if self._is_blind():
            return np.full(len(columns), np.nan)
        return np.array([np.linalg.norm(self._influences(column)) for column in columns])

    def _is_blind(self) -> bool:
        return self.largest_leverage > _FULL_LEVERAGE

    def _influences(self, column: Floats) -> Floats:
        return self._regress(column)[0]

    def _regress(self, column: Floats) -> tuple[Floats, Floats]:
        """Each row's pᵢ rᵢ / (1 − hᵢ), and the regression's slopes."""
        (centre, curvature), residuals = self._geometry, column - column @ self._shares
        with np.errstate(all="ignore"):
            slopes = curvature.solve(self._design.moments(residuals * self._shares, centre).sums)
        residuals -= self._design.along(slopes, centre)
        residuals *= self._inflated_shares
        return residuals, slopes

    @cached_property
    def _inflated_shares(self) -> Floats:
        return self._shares / (1 - self.leverages)

    @cached_property
    def _shares(self) -> Floats:
        return self._tilt.weights / self._tilt.weights.sum()

    @cached_property
    def _geometry(self) -> tuple[Floats, Curvature]:
        """The mean of Φ under the weights, and its covariance."""
        return self._tilt.waypoint.target, self._tilt.waypoint.curvature
