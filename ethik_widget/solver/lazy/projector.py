"""The projection of partitioned rows, in about two passes.

The ordinary solver runs on a pool of rows in the kernel, at first the excerpt. That settles
whether the target can be met and on which face, and gives ξ to within sampling error. Where the
pool may mislead, a pass fetches the rows that could prove it wrong. Newton's method on all the
rows then does the rest, with the pool standing in for the third derivatives.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.solver.joint.curvature import Curvature, Goal
from ethik_widget.solver.joint.design import Design
from ethik_widget.solver.joint.newton import Waypoint
from ethik_widget.solver.joint.projector import Projector, Tilt
from ethik_widget.solver.joint.tilting import Optimum, Weigh
from ethik_widget.solver.lazy.design import LazyDesign, moment_sums
from ethik_widget.solver.lazy.picks import joined, rows_of_largest
from ethik_widget.solver.lazy.vectors import (
    is_lazy,
    itself,
    on_excerpt,
    ones_like,
    rowwise,
    together,
    total,
)
from ethik_widget.solver.sums import add, tilt

_FETCHED, _MOST_ROUNDS, _MOST_STEPS = 500, 40, 80
# A step from a miss of m standard deviations that changes log weights by r leaves under m·r / 2.
_LAST_STEP = 2e-9
_MOST_BEND = 0.1


class _Sums(NamedTuple):
    """Σw, Σwz and Σwzzᵀ; Σw² and Σw²z; and the largest w."""

    total: float
    first: Floats
    second: Floats
    squares: float
    squared_first: Floats
    heaviest: float


class _Pool:
    """Rows of Φ in the kernel, and how many of the table's each stands for."""

    def __init__(self, values: Floats, counts: Floats) -> None:
        self.values, self.counts = values[:, counts > 0], counts[counts > 0]
        self.projector = Projector(self.values, self.counts)

    def bend(self, found: Optimum, xi: Floats, step: Floats, target: Floats) -> Floats:
        """What a step does to the means of Φ beyond its linear part."""
        design = self.projector.design
        weights = _weights(design, self.counts * (found.weights > 0), xi, target)
        moves = np.minimum(design.along(step, target), 1)
        return design.moments(weights * (np.expm1(moves) - moves), target).sums / weights.sum()


def projector_of(columns: Sequence[Any], weights: Any, like: Any, n_jobs: int = 1) -> Any:
    """The solver for rows that are held as the vector `like` is."""
    if is_lazy(like):
        return LazyProjector(columns, weights, ones_like(like))
    return Projector(columns, weights, n_rows=len(like), n_jobs=n_jobs)


class LazyProjector:
    """As `Projector`. The sample weights have a mean of 1."""

    def __init__(self, columns: Sequence[Any], weights: Any, ones: Any) -> None:
        self._base = ones if weights is None else weights
        self.prior = None if weights is None else weights / weights.max()
        counts = ones.source.stands_for * self._base.excerpt
        self._units = Projector(on_excerpt(list(columns)), counts).units
        scaled = zip(columns, self._units.tolist(), strict=True)
        self.design = LazyDesign([c if unit == 1 else c / unit for c, unit in scaled], ones)
        self._pool = _Pool(self.design.rows.excerpt.values(slice(None)), counts)

    def means(self, shares: Any) -> Floats:
        return self.design.moments(shares, np.zeros(self.design.k)).first * self._units

    def in_design_units(self, target: Floats) -> Floats:
        return target / self._units

    def explain(self, target: ArrayLike) -> tuple[int, tuple[float, float]]:
        """On the pool, which has each column's extremes, and the rows nearest to the target."""
        position, (low, high) = self._pool.projector.explain(np.asarray(target) / self._units)
        return position, (low * self._units[position], high * self._units[position])

    def solve(self, target: ArrayLike, *, start: Any = None) -> Tilt:
        target = np.asarray(target, float) / self._units
        if not self.design.k:
            goal, found = self._pool.projector.optimum(target)
            ess = self.design.n**2 / (
                self.design.n if self.prior is None else self._base @ self._base
            )
            waypoint = Waypoint(target, found.xi, found.curvature)
            return Tilt(found.xi, 0.0, ess, waypoint, None, partial(itself, self._base))
        for _ in range(_MOST_ROUNDS):
            pool = self._pool
            try:
                goal, found = pool.projector.optimum(target)
            except InfeasibleStress:
                if self._fetch_toward(target):
                    continue
                raise
            prior = self._base
            if found.normal.any():
                prior = rowwise(_on_face, self.design.rows, prior, found.weigh)
            sums, holds, _ = together(
                prior,
                partial(self._sums, prior, found.xi, target),
                partial(self._confirms, goal, found),
                lambda: self.design.bounds,
            )
            if holds:
                return self._descend(pool, goal, found, prior, sums)
        raise _too_hard()

    def _descend(self, pool: _Pool, goal: Goal, found: Optimum, prior: Any, sums: _Sums) -> Tilt:
        xi, target = found.xi, goal.target
        last, least = 0 * xi, self.design.n * (1 + 1e-12)
        farthest = np.abs(self.design.bounds - target).max(axis=0)
        for _ in range(_MOST_STEPS):
            if not 0 < sums.total <= least or not np.isfinite(sums.second).all():
                xi = (xi + last) / 2
            else:
                last, least = xi, sums.total * (1 + 1e-12)
                curvature = Curvature(sums.second / sums.total, goal)
                step = -curvature.solve(sums.first / sums.total)
                miss = np.sqrt(np.abs(step @ sums.first) / sums.total)
                reach = np.abs(step) @ farthest
                bend = pool.bend(found, xi, step, target)
                # A heavy row that stands for many in the pool can make its bend far too large.
                if np.linalg.norm(bend @ curvature.basis) < _MOST_BEND * miss:
                    step -= curvature.solve(bend)
                if miss * reach <= _LAST_STEP:
                    waypoint = Waypoint(target, xi + step, curvature)
                    return self._tilt(waypoint, found.normal, prior, sums, step)
                xi = xi + step / max(1 - miss**2, 0.5)
            sums = self._sums(prior, xi, target)
        raise _too_hard()

    def _tilt(self, at: Waypoint, normal: Floats, prior: Any, sums: _Sums, step: Floats) -> Tilt:
        """From the sums one short `step` before."""
        n, whole = self.design.n, sums.total + step @ (sums.first + sums.second @ step / 2)
        weights = rowwise(_weights, self.design.rows, prior, at.xi, at.target, n / whole)
        weights.recipe.found_family()
        weights.known = {"sum": float(n), "max": sums.heaviest * n / whole}
        ess = whole**2 / (sums.squares + 2 * step @ sums.squared_first)
        xi = np.where(normal, np.copysign(np.inf, normal), at.xi / self._units)
        kl = max(float(np.log(n / whole)), 0.0)
        return Tilt(xi, kl, float(ess), at, None, partial(itself, weights))

    def _sums(self, prior: Any, xi: Floats, target: Floats) -> _Sums:
        return total(_sums, self.design.rows, prior, xi, target, merge=_merged, keep=False)  # type: ignore[no-any-return]

    def _fetch_toward(self, target: Floats) -> bool:
        """Add the rows that lie farthest towards a target that the pool cannot reach.

        False if none of them is beyond it, which proves that no weights meet it.
        """
        from scipy.optimize import nnls

        z = self._pool.values - target[:, None]
        scale = np.where((spread := np.sqrt((z * z).mean(axis=1))) > 0, spread, 1.0)
        z = np.unique(z / scale[:, None], axis=1)
        # The point of the pool's hull that is nearest to the target.
        shares = nnls(
            np.vstack([z, np.ones(z.shape[1])]), np.eye(len(z) + 1)[-1], maxiter=50 * z.shape[1]
        )[0]
        nearest = z @ shares / shares.sum()
        scores = np.where(self._base > 0, self.design.along(-nearest / scale, target), -np.inf)
        found, values, weights = rows_of_largest(scores, _FETCHED, self.design.rows, self._base)
        if not found[0] > -(nearest @ nearest) / 2 or nearest @ nearest < 1e-24:
            return False
        self._extend(values, weights)
        return True

    def _confirms(self, goal: Goal, found: Optimum) -> bool:
        """Whether what is flat among the pool's rows that keep a weight is so among all the rows.

        A few rows of each kind that lies off that face are fetched, and must not change it.
        """
        flat = found.curvature.flat
        probe = flat @ np.sqrt(np.arange(2, flat.shape[1] + 2)) + 1e-3 * found.normal / _sizes(
            found
        )
        if not probe.any():
            return True
        scores = self.design.along(probe, goal.target)
        arguments = scores, self.design.rows, self._base
        _, values, weights = total(_of_each_kind, *arguments, merge=_kinds_joined, keep=False)
        self._extend(values, weights)
        again = self._pool.projector.optimum(goal.target)[1]
        same_rank = again.curvature.basis.shape == found.curvature.basis.shape
        return same_rank and np.array_equal(again.normal != 0, found.normal != 0)

    def _extend(self, values: Floats, weights: Floats) -> None:
        pool = self._pool
        self._pool = _Pool(np.hstack([pool.values, values.T]), np.r_[pool.counts, weights])


def _sizes(found: Optimum) -> Floats:
    return np.where(found.curvature.spread > 0, found.curvature.spread, 1.0)


def _too_hard() -> ArithmeticError:
    return ArithmeticError(
        "this stress lies so near the edge of what the rows allow that it could not be solved "
        "partition by partition; ease it a little"
    )


def _on_face(phi: Design, prior: Floats, weigh: Weigh) -> Floats:
    return np.where(weigh(replace(phi, prior=None)) > 0, prior, 0.0)


def _weights(phi: Design, prior: Floats, xi: Floats, centre: Floats, scale: float = 1.0) -> Floats:
    scores = phi.along(xi, centre)
    if not prior.all():
        scores[prior == 0] = 0  # or an overflow there would make a NaN
    return tilt(scores[None], np.ones(1), prior, np.log(scale))


def _sums(phi: Design, prior: Floats, xi: Floats, centre: Floats) -> _Sums:
    weights = _weights(phi, prior, xi, centre)
    squares, squared_first, _ = phi.moments(weights * weights, centre)
    return _Sums(*moment_sums(phi, weights, centre, True), squares, squared_first, weights.max())  # type: ignore[call-arg]


def _merged(a: _Sums, b: _Sums) -> _Sums:
    return add(a, b)._replace(heaviest=max(a.heaviest, b.heaviest))  # type: ignore[no-any-return]


def _of_each_kind(scores: Floats, phi: Any, weights: Floats) -> list[Any]:
    """A row for each of the lowest and the highest distinct scores."""
    rows = np.flatnonzero(weights > 0)
    keys = scores.take(rows).astype(np.float32)
    keys[np.abs(keys) < 1e-9] = 0
    rows = rows[np.unique(keys, return_index=True)[1]]
    rows = np.delete(rows, slice(_FETCHED, -_FETCHED))
    return [scores[rows], phi[rows], weights[rows]]


def _kinds_joined(a: list[Any], b: list[Any]) -> list[Any]:
    return _of_each_kind(*map(joined, a, b))
