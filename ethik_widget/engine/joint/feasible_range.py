"""The range of one mean given the others: a linear program over the rows' weights."""

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.joint.boundary import Optimum
from ethik_widget.engine.joint.curvature import Goal, grain
from ethik_widget.engine.joint.design import Design

_PENALTY = 1e5  # per standard deviation missed, while the rows in play cannot meet the others


def feasible_range(
    phi: Design, others: Goal, tilt: Optimum, weights: Floats, constraint: int
) -> tuple[float, float]:
    """The least and greatest mean of one column, from a `tilt` that meets the `others`."""
    low, high = (float(bound[constraint]) for bound in phi.bounds)
    if not others.active.any() or low == high:
        return low, high
    centre = others.target.copy()
    column = phi.rows.column(constraint)
    centre[constraint] = column @ weights / tilt.moments.total
    # In standard deviations, the numbers are alike in size, as the LP solver wants them.
    spread = np.sqrt((column - centre[constraint]) ** 2 @ weights / tilt.moments.total)
    unit = max(spread, grain(phi)[constraint] / 10)
    if tilt.normal.any():
        on_face = np.flatnonzero(weights)
        phi, weights = phi.take(on_face), weights[on_face]
    live = np.flatnonzero(tilt.curvature.live)
    scaled = np.eye(phi.k)[:, live] / tilt.curvature.spread[live]
    draws = np.linspace(0, 1, 4 * len(live) + 30, endpoint=False)
    first = np.unique(np.searchsorted(weights.cumsum(), draws * weights.sum(), side="right"))
    axis = np.eye(phi.k)[constraint] / unit
    ends = [
        centre[constraint] + sign * unit * _least(phi, centre, sign * axis, scaled, first)
        for sign in (1, -1)
    ]
    # An end within rounding of the column's own is reported as that.
    near = 1e-12 * unit
    least = low if ends[0] < low + near else min(float(ends[0]), high)
    return least, high if ends[1] > high - near else max(float(ends[1]), least)


def _least(phi: Design, centre: Floats, cost: Floats, constraints: Floats, chosen: Ints) -> float:
    """Minimise the mean of ⟨cost, z⟩ with that of constraintsᵀz at 0, by column generation.

    The optimum rests on at most k + 1 rows. So solve on a few, then let the dual prices pick,
    from all the rows, those that would help.
    """
    from scipy.optimize import linprog

    count = constraints.shape[1]
    slacks = np.vstack([np.hstack([np.eye(count), -np.eye(count)]), np.zeros(2 * count)])
    batch, boost = min(phi.n, 100 + 4 * count), 1.0
    while True:
        z = phi.rows.values(chosen) - centre[:, None]
        matrix, costs = np.vstack([constraints.T @ z, np.ones(len(chosen))]), cost @ z
        sizes = np.sqrt(np.abs(matrix).max(axis=0))  # tames outliers
        program = linprog(
            np.append(costs / sizes, np.full(2 * count, _PENALTY)),
            A_eq=np.hstack([matrix / sizes, slacks]),
            b_eq=np.append(np.zeros(count), 1.0),
            options={"presolve": False, "primal_feasibility_tolerance": 1e-9},
        )
        if not program.success:
            raise ArithmeticError(f"the reachable range could not be computed: {program.message}")
        prices, shares = program.eqlin.marginals, np.asarray(program.x)
        reduced = phi.along(cost - constraints @ prices[:-1], centre) - prices[-1]
        reduced[chosen] = 0
        helpful = np.flatnonzero(reduced < -1e-9)
        if not len(helpful):
            if shares[len(chosen) :].sum() < 1e-7 or boost > 1e12:
                return float(boost * costs / sizes @ shares[: len(chosen)])
            # Missing the constraints was worth the penalty: make the prize smaller.
            cost, boost = cost / 1e3, boost * 1e3
        if len(helpful) > batch:
            helpful = helpful[np.argpartition(reduced[helpful], batch)[:batch]]
        chosen = np.append(chosen, helpful)
