"""A set of constraints Φ, prepared once and solved for many targets."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ethik_widget.memo import cached_property
from ethik_widget.solver.arrays import Floats, Ints, Mask
from ethik_widget.solver.errors import InfeasibleStress
from ethik_widget.solver.joint import tilting
from ethik_widget.solver.joint.curvature import EPS, Goal, Unreachable, goal_at, grain
from ethik_widget.solver.joint.design import Design
from ethik_widget.solver.joint.faces import THICKNESS
from ethik_widget.solver.joint.newton import Waypoint, guesses
from ethik_widget.solver.joint.reach import reachable

_SUSPECTS = 8  # how many constraints `explain` tries to lift, one at a time


class Projection(NamedTuple):
    """The reweighting nearest to the sample, in KL divergence, that meets a target.

    `weights` have mean 1 and are proportional to sample weight × exp⟨`xi`, Φ⟩; `xi` is ±inf for a
    target on the edge of what the rows allow. `kl` is the divergence, in nats, and `ess` the
    effective number of rows.

    >>> weights, xi, kl, ess = ew.project([0, 1], 0.75)
    >>> weights.round(6).tolist(), round(ess, 6)
    ([0.5, 1.5], 1.6)
    """

    weights: Floats
    xi: Floats
    kl: float
    ess: float


@dataclass(eq=False)
class Tilt:
    """A projection held as its ξ and its face. The weights come on demand.

    `waypoint` and the one `earlier` predict ξ for a nearby target.
    """

    xi: Floats
    kl: float
    ess: float
    waypoint: Waypoint
    earlier: Waypoint | None
    weigh: Callable[[], Floats]

    @cached_property
    def weights(self) -> Floats:
        return self.weigh()

    @property
    def projection(self) -> Projection:
        return Projection(self.weights, self.xi, self.kl, self.ess)


class Projector:
    """Projects a sample onto E[Φ] = t. Safe to share between threads.

    `columns` are the k finite columns of Φ; a (k, n) float array is used without a copy. With no
    columns, `n_rows` or the sample weights give n.
    """

    def __init__(
        self,
        columns: Sequence[np.ndarray] | np.ndarray,
        sample_weight: Floats | None = None,
        *,
        n_rows: int | None = None,
        n_jobs: int = 1,
    ) -> None:
        if len(columns):
            n_rows = len(columns[0])
        elif sample_weight is not None:
            n_rows = len(sample_weight)
        if n_rows is None:
            raise ValueError("a Projector with no columns needs n_rows or sample_weight")
        self.design, self.units = _in_safe_units(Design.of(columns, n_rows, n_jobs))
        self._weigh(sample_weight)

    @property
    def prior(self) -> Floats | None:
        """The sample weights on every row, the largest being 1; None if they are equal."""
        if self._kept is None:
            return self._support.prior
        return np.bincount(self._kept, self._support.prior, self.design.n).astype(float)

    def means(self, shares: Floats) -> Floats:
        """The mean of Φ under any shares of the rows, as a target."""
        return self.design.moments(shares, np.zeros(self.design.k)).first * self.units

    def in_design_units(self, target: Floats) -> Floats:
        return target / self.units

    def reweighted(self, sample_weight: Floats | None) -> "Projector":
        """The same Φ under other sample weights."""
        other = copy(self)
        other._weigh(sample_weight)
        return other

    def solve(self, target: ArrayLike, *, start: Tilt | Floats | None = None) -> Tilt:
        """The projection. `start`, the tilt or the ξ of a nearby target, only makes it quicker."""
        goal, found = self.optimum(target, start)
        kl = _divergence(self._support, found)
        scale = self.design.n / found.moments.total
        weights = self._on_all_rows(found.weights, scale)
        xi = np.where(found.normal, np.copysign(np.inf, found.normal), found.xi / self.units)
        ess = self.design.n**2 / float(weights @ weights)
        waypoint = Waypoint(goal.target, found.xi, found.curvature)
        earlier = start.waypoint if isinstance(start, Tilt) and len(start.xi) == len(xi) else None
        tilt = Tilt(xi, kl, ess, waypoint, earlier, partial(self._weights, found.weigh, scale))
        tilt.weights = weights  # The last pass made them already.
        return tilt

    def optimum(
        self, target: ArrayLike, start: Tilt | Floats | None = None
    ) -> tuple[Goal, tilting.Optimum]:
        """The solver's own result: in the design's units, and on the rows that have a weight."""
        goal = self._goal(target)
        try:
            with np.errstate(all="ignore"):
                return goal, self._optimum(goal, self._starts(goal, start))
        except Unreachable:
            raise InfeasibleStress("no weights on these rows meet all the constraints") from None

    def reach(self, target: ArrayLike, constraint: int) -> tuple[float, float] | None:
        """The range of one constraint given the others, or None if they cannot be met."""
        others = np.arange(self.design.k) != constraint
        try:
            return self._reach(self._goal(target), constraint, others)
        except Unreachable:
            return None

    def explain(self, target: ArrayLike) -> tuple[int, tuple[float, float]]:
        """For an infeasible target, the constraint to blame and the range it can reach.

        That is the last constraint without which the rest can be met, with its range given them.
        Failing one, it is the first that cannot be met given those before it.
        """
        goal, positions = self._goal(target), np.arange(self.design.k)
        low, high = self._support.bounds
        outside = np.maximum(low - goal.target, goal.target - high) > goal.rounding
        suspects = outside if outside.any() else goal.active.copy()
        for _ in range(_SUSPECTS):
            if not suspects.any():
                break
            last = int(positions[suspects][-1])
            try:
                return last, self._reach(goal, last, positions != last)
            except Unreachable as proof:
                suspects &= proof.involved & (positions != last)
        met, unmet = 0, self.design.k  # lengths of leading runs of constraints
        while unmet - met > 1:
            middle = (met + unmet) // 2
            try:
                self._solve_some(goal, positions < middle)
                met = middle
            except Unreachable:
                unmet = middle
        return met, self._reach(goal, met, positions < met)

    def _optimum(self, goal: Goal, starts: list[Floats]) -> tilting.Optimum:
        try:
            return tilting.solve(self._support, goal, starts)
        except Unreachable:
            # Beside a corner, rounding can put some targets on their bound and leave others a hair
            # off it, which no rows satisfy. Then they all count as on it.
            low, high = self._support.bounds
            gaps = np.minimum(goal.target - low, high - goal.target)
            hair = goal.rounding + THICKNESS * self.grains
            if (gaps < -goal.rounding).any() or not ((gaps != 0) & (gaps <= hair)).any():
                raise
            return tilting.solve(self._support, goal._replace(rounding=hair))

    def _weigh(self, sample_weight: Floats | None) -> None:
        self._support = self.design
        self._kept: Ints | None = None
        if sample_weight is not None:
            prior = np.asarray(sample_weight, dtype=float) / np.max(sample_weight)
            self._support = replace(self.design, prior=prior)
            if not prior.all():
                self._kept = np.flatnonzero(prior)
                self._support = self._support.take(self._kept)
        self.grains = grain(self._support)

    def _goal(self, target: ArrayLike) -> Goal:
        target = np.asarray(target, dtype=float).reshape(self.design.k)
        if not np.isfinite(target).all():
            raise ValueError(f"every target must be a finite number, not {target.tolist()}")
        return goal_at(target / self.units, self.grains)

    def _starts(self, goal: Goal, start: Tilt | Floats | None) -> list[Floats]:
        xi = start.xi if isinstance(start, Tilt) else start
        if xi is None or len(xi) != self.design.k:
            return []
        if isinstance(start, Tilt):
            return guesses(start.waypoint, start.earlier, goal.target)
        return [np.where(np.isfinite(xi), xi * self.units, 0.0)]

    def _weights(self, weigh: tilting.Weigh, scale: float) -> Floats:
        with np.errstate(all="ignore"):
            return self._on_all_rows(weigh(self._support), scale)

    def _on_all_rows(self, weights: Floats, scale: float) -> Floats:
        weights *= scale
        if self._kept is None:
            return weights
        return np.asarray(np.bincount(self._kept, weights, self.design.n), float)

    def _solve_some(self, goal: Goal, active: Mask) -> tilting.Optimum:
        # A target that is not in force still centres its column, so it must not be far off.
        target = np.where(active, goal.target, np.clip(goal.target, *self._support.bounds))
        with np.errstate(all="ignore"):
            return tilting.witness(self._support, Goal(target, goal.rounding, active))

    def _reach(self, goal: Goal, constraint: int, given: Mask) -> tuple[float, float]:
        tilt = self._solve_some(goal, given)
        low, high = reachable(self._support, goal._replace(active=given), tilt, constraint)
        unit = float(self.units[constraint])
        return low * unit, high * unit


def _divergence(phi: Design, tilt: tilting.Optimum) -> float:
    """KL from the dual, which takes no pass over the rows, unless its terms are huge and cancel."""
    if not (tilt.xi.any() or tilt.normal.any()):
        return 0.0
    total = tilt.moments.total
    if EPS * np.abs(tilt.xi) @ tilt.curvature.spread < 1e-11:
        log_tilt = tilt.xi @ tilt.moments.first
    else:
        tilts = tilt.weights if phi.prior is None else tilt.weights / phi.prior
        log_tilt = tilt.weights @ np.log(tilts, out=np.zeros(phi.n), where=tilts > 0) / total
    return max(0.0, float(log_tilt - np.log(total / phi.mass)))


def _in_safe_units(phi: Design) -> tuple[Design, Floats]:
    """Divide by a power of two, which is exact, the columns whose squares would not fit a float."""
    exponents = np.frexp(np.abs(phi.bounds).max(axis=0))[1]
    units = np.ldexp(1.0, np.where(np.abs(exponents) > 200, exponents - 1, 0))
    if (units != 1).any():
        phi = replace(phi, dense=phi.dense / units[~phi.is_flag, None])
    return phi, units
