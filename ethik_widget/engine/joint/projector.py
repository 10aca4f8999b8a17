"""A set of constraints Φ, prepared once and solved for many targets."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.joint import boundary
from ethik_widget.engine.joint.boundary import Optimum
from ethik_widget.engine.joint.curvature import Goal, Unreachable, goal_at, grain
from ethik_widget.engine.joint.design import Design
from ethik_widget.engine.joint.faces import THICKNESS
from ethik_widget.engine.joint.feasible_range import feasible_range
from ethik_widget.engine.joint.tilt import Tilt

_SUSPECTS = 8  # how many constraints `explain` tries to lift, one at a time


class Projector:
    """Projects a sample onto E[Φ] = t. Safe to share between threads.

    `columns` are the k finite columns of Φ; a (k, n) float array is used without a copy. With no
    columns, `n_rows` or the sample weights give n. The design's prior is the sample weights, with
    the largest made 1.
    """

    # What a range that `explain` gives is to be said of.
    range_caveat = ""

    def __init__(
        self,
        columns: Sequence[np.ndarray] | np.ndarray,
        sample_weight: Floats | None = None,
        *,
        n_rows: int | None = None,
        n_jobs: int = 1,
    ) -> None:
        like = columns[0] if len(columns) else range(n_rows) if n_rows else sample_weight
        if like is None:
            raise ValueError("a Projector with no columns needs n_rows or sample_weight")
        self.design, self.units = _in_safe_units(Design.of(columns, like, n_jobs))
        self._weigh(sample_weight)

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
        if (tilt := self.solve_each([target], start=start)[0]) is None:
            raise InfeasibleStress("no weights on these rows meet all the constraints")
        return tilt

    def solve_each(
        self, targets: Sequence[Any], *, start: Tilt | Floats | None = None
    ) -> list[Tilt | None]:
        """The projections on m targets, which share their passes; None where there is none."""
        goals = [self._goal(target) for target in targets]
        with np.errstate(all="ignore"):
            starts = [self._starts(goal, start) for goal in goals]
            found = boundary.solve(self._support, goals, starts)
            optima = [
                self._at_a_corner(goal) if isinstance(one, Unreachable) else one
                for goal, one in zip(goals, found, strict=True)
            ]
        return [one and Tilt(self.design, one, self.units) for one in optima]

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

    def _at_a_corner(self, goal: Goal) -> Optimum | None:
        """A second try for a target that is out of reach, in case it is so only by rounding.

        Beside a corner, rounding can put some targets on their bound and leave others a hair off
        it, which no rows satisfy. Then they all count as on it.
        """
        low, high = self._support.bounds
        gaps = np.minimum(goal.target - low, high - goal.target)
        hair = goal.rounding + THICKNESS * self.grains
        if (gaps < -goal.rounding).any() or not ((gaps != 0) & (gaps <= hair)).any():
            return None
        (found,) = boundary.solve(self._support, [goal._replace(rounding=hair)], [()])
        return None if isinstance(found, Unreachable) else found

    def _weigh(self, sample_weight: Floats | None) -> None:
        if sample_weight is not None or self.design.prior is not None:
            prior = None if sample_weight is None else sample_weight / np.max(sample_weight)
            self.design = replace(self.design, prior=prior)
        # The rows that have a weight, which alone decide what can be reached.
        self._support, prior = self.design, self.design.prior
        if prior is not None and not prior.all():
            self._support = self.design.take(np.flatnonzero(prior))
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
            return start.starts_for(goal.target)
        return [np.where(np.isfinite(xi), xi * self.units, 0.0)]

    def _solve_some(self, goal: Goal, active: Mask) -> tuple[Optimum, Floats]:
        # A target that is not in force still centres its column, so it must not be far off.
        target = np.where(active, goal.target, np.clip(goal.target, *self._support.bounds))
        with np.errstate(all="ignore"):
            return boundary.feasible_weights(self._support, Goal(target, goal.rounding, active))

    def _reach(self, goal: Goal, constraint: int, given: Mask) -> tuple[float, float]:
        found = self._solve_some(goal, given)
        low, high = feasible_range(self._support, goal._replace(active=given), *found, constraint)
        unit = float(self.units[constraint])
        return low * unit, high * unit


def _in_safe_units(phi: Design) -> tuple[Design, Floats]:
    """Divide by a power of two, which is exact, the columns whose squares would not fit a float."""
    exponents = np.frexp(np.abs(phi.bounds).max(axis=0))[1]
    units = np.ldexp(1.0, np.where(np.abs(exponents) > 200, exponents - 1, 0))
    if (units != 1).any():
        block = phi.rows
        phi = replace(phi, rows=replace(block, dense=block.dense / units[~block.is_flag, None]))
    return phi, units
