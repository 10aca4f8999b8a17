"""Proofs that a target lies on a face of the hull, or beyond it.

The proof is always a normal d with ⟨d, Φᵢ − t⟩ ≤ 0 on every row. Rows where that is negative must
then weigh 0, and if it is negative on them all, no weights will do.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.joint.curvature import Curvature, Goal, Unreachable
from ethik_widget.engine.joint.design import Design

THICKNESS = 1e-12  # of a face, relative to the terms that cancel on it


class Face(NamedTuple):
    """The rows that keep a weight. `holds` tells of any rows whether they lie on the face."""

    members: Mask
    holds: Callable[[Design], Mask]
    normal: Floats
    xi: Floats | None = None  # a start for the problem that is left on the face


def bounding_normal(phi: Design, goal: Goal) -> tuple[Goal, Floats]:
    """The goal without the targets that lie at an end of their column; and −1 or 1 for those."""
    low, high = phi.bounds
    below, above = goal.target - low, high - goal.target
    outside = goal.active & (np.minimum(below, above) < -goal.rounding)
    if outside.any():
        raise Unreachable(np.arange(phi.k) == np.flatnonzero(outside)[-1])
    at_low, at_high = goal.active & (below <= goal.rounding), goal.active & (above <= goal.rounding)
    return goal._replace(active=goal.active & ~at_low & ~at_high), at_high.astype(float) - at_low


def bounding_face(phi: Design, goal: Goal, normal: Floats) -> Face:
    holds = partial(_at_bounds, goal, normal)
    return Face(holds(phi), holds, normal)


def _at_bounds(goal: Goal, normal: Floats, phi: Design) -> Mask:
    on_face = np.ones(phi.n, bool)
    for j in np.flatnonzero(normal):
        on_face &= np.abs(phi.rows.column(int(j)) - goal.target[j]) <= goal.rounding[j]
    return on_face


def face_ahead(
    phi: Design, goal: Goal, xi: Floats, step: Floats, log_weights: Floats, slopes: Floats
) -> Face | None:
    """Near a face, Newton's step leaves the rows on it alone and shrinks the others by about e."""
    action = np.exp(log_weights) * slopes * slopes
    unexplained = action @ (slopes > -0.1) / action.sum()
    if unexplained < 1e-3 or (unexplained < 0.5 and slopes.max() < 0.02):
        return oblique_face(phi, goal, slopes > -0.03, step, xi)
    return None


def oblique_face(phi: Design, goal: Goal, likely: Mask, guess: Floats, xi: Floats) -> Face | None:
    """The face through the `likely` rows whose normal is near `guess`, if it can be proved."""
    for _ in range(4):
        if not likely.any():
            return None
        weights = likely.astype(float)
        second = phi.moments(weights, goal.target, second=True).second
        curvature = Curvature(second, goal)
        normal = curvature.flat_part(guess)
        if not normal.any():
            return None
        # Eigenvectors carry the square of the rows' condition number; a refinement removes that.
        heights = phi.along(normal, goal.target)
        drift = phi.moments(weights * heights, goal.target).sums
        normal -= curvature.solve(drift / weights.sum())
        heights = phi.along(normal, goal.target)
        slack = thickness(phi, goal, normal, curvature.spread, THICKNESS)
        if (heights < -slack).all():
            raise Unreachable(significant(phi, normal))
        slack += extrapolation_error(phi, goal, normal, curvature)
        floor = min(heights[likely].min(), 0)
        beyond, members = heights > slack, heights >= floor - slack
        if not beyond.any():
            holds = partial(_above, goal, normal, curvature, floor)
            start = xi - curvature.flat_part(xi)
            face = Face(members, holds, normal * significant(phi, normal), start)
            return None if members.all() else face
        if not (beyond & ~likely).any():
            return None
        likely = likely | beyond
    return None


def refuse_if_off_the_span(phi: Design, goal: Goal, misses: Floats, curvature: Curvature) -> None:
    """Raise if the target breaks a linear relation that holds among the columns on every row."""
    away = -curvature.flat @ (misses @ curvature.flat)
    if (
        phi.along(away, goal.target) < -thickness(phi, goal, away, curvature.spread, THICKNESS)
    ).all():
        raise Unreachable(significant(phi, away))


def _above(goal: Goal, normal: Floats, curvature: Curvature, floor: float, phi: Design) -> Mask:
    slack = thickness(phi, goal, normal, curvature.spread, THICKNESS)
    return phi.along(normal, goal.target) >= floor - (
        slack + extrapolation_error(phi, goal, normal, curvature)
    )


def thickness(phi: Design, goal: Goal, normal: Floats, spread: Floats, relative: float) -> Floats:
    """How far from 0 each ⟨normal, zᵢ⟩ can be through rounding alone."""
    shared = np.abs(normal) @ (relative * spread + goal.rounding)
    return relative * phi.along(normal, goal.target, absolute=True) + shared


def extrapolation_error(phi: Design, goal: Goal, normal: Floats, curvature: Curvature) -> Floats:
    """The further doubt about rows far from those that the normal was fitted on."""
    noise = np.abs(normal) @ (goal.rounding + 1e-14 * curvature.spread)
    return noise * np.sqrt(phi.squares(curvature.basis, goal.target))


def significant(phi: Design, normal: Floats) -> Mask:
    """The constraints that take part in a normal by more than its rounding."""
    sizes = np.abs(normal) * (phi.bounds[1] - phi.bounds[0])
    return sizes > 1e-9 * sizes.max()
