"""Newton's method on the dual, f(ξ) = Σ priorᵢ·exp⟨ξ, Φᵢ − t⟩.

At the solution f is the prior's mass times exp(−KL). So f needs no guard against overflow (a step
that raises it is refused), and a value under the lightest prior weight proves infeasibility.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.joint.curvature import Curvature
from ethik_widget.solver.joint.faces import Face, oblique_face
from ethik_widget.solver.joint.goal import Goal, Unreachable
from ethik_widget.solver.joint.kernels import NARROW, SMALL_EXPONENT
from ethik_widget.solver.joint.linesearch import step_length
from ethik_widget.solver.joint.rows import Moments, Rows

AIM = 1e-10  # in standard deviations: a tenth of what is promised
_STEPS = 200


class Point(NamedTuple):
    xi: Floats
    weights: Floats
    moments: Moments


class Descent(NamedTuple):
    point: Point
    curvature: Curvature


def descend(
    rows: Rows, goal: Goal, starts: Iterable[Floats], *, faces: bool = True
) -> Descent | Face:
    """Go down f until the target is met or nothing more can be gained, or until a face shows."""
    point = _first_point(rows, goal, starts)
    span = rows.bounds[1] - rows.bounds[0]
    last_gain, stalls, lingering = np.inf, 0, 0
    for remaining in range(_STEPS, -1, -1):
        if point.moments.total < 0.999 * rows.lightest * np.exp(-np.abs(point.xi) @ goal.rounding):
            raise Unreachable(point.xi != 0)
        point, curvature = _curved(rows, goal, point)
        step = -curvature.solve(point.moments.first)
        gain = float(-step @ point.moments.first)  # 0…1: the squared miss, in the rows' metric
        slow = gain > 0.1 * last_gain
        stalls += slow and gain < 1e-17
        if miss(point, curvature) <= AIM or gain < 1e-23:
            # On the way to a face the miss vanishes while the steps stay long.
            lingering += 1
            if np.abs(step) @ span < 1e-3 or lingering > 6 or not faces:
                break
            slow = True
        if stalls > 6 or not remaining:
            break
        last_gain = gain
        if not slow and gain < 0.9:
            # Dividing by 1 − gain makes it the step for log f, which is nearer to a parabola.
            trial = _advance(rows, goal, point, step / (1 - gain), curvature)
            if trial.moments.total <= point.moments.total * (1 + 1e-13):
                point = trial if rows.k <= NARROW else _coast(rows, goal, point, trial, curvature)
                continue
        slopes = rows.along(step, goal.target)
        if slopes.max() < -1e-6 - np.abs(step) @ goal.rounding:
            raise Unreachable(step != 0)
        if faces and (face := _face_ahead(rows, goal, point, step, slopes)):
            return face
        logs = rows.along(point.xi, goal.target)
        length = step_length(logs if rows.prior is None else logs + np.log(rows.prior), slopes)
        trial = _evaluate(rows, goal, point.xi + length * step)
        if not length or not trial.moments.total < 2 * point.moments.total:
            break
        point = trial
    return Descent(point, curvature)


def rough_xi(rows: Rows, goal: Goal) -> Floats | None:
    """ξ to within sampling noise, by a few plain steps; None if the goal needs more care."""
    xi, total = np.zeros(rows.k), np.inf
    for _ in range(12):
        point = _evaluate(rows, goal, xi)
        if point.moments.total < total:
            point, curvature = _curved(rows, goal, point)
            step = -curvature.solve(point.moments.first)
            gain, total = -step @ point.moments.first, point.moments.total
            if gain < 1e-3:
                return xi + step
            if not gain < 0.99:
                break
            step /= 1 - gain
            xi = xi + step
        elif total < np.inf:
            step /= 2
            xi = xi - step
    return None


def miss(point: Point, curvature: Curvature) -> float:
    """The largest distance to the target, in root mean squares of Φ − t under the weights."""
    live = curvature.live
    return float(np.max(np.abs(point.moments.first[live]) / curvature.spread[live], initial=0))


def _evaluate(rows: Rows, goal: Goal, xi: Floats) -> Point:
    return Point(xi, *rows.tilt(xi, goal.target))


def _advance(rows: Rows, goal: Goal, point: Point, step: Floats, curvature: Curvature) -> Point:
    """The point one step on, by the cheapest pass that is exact enough."""
    xi = point.xi + step
    if rows.k > NARROW:
        if (np.abs(goal.target) <= 100 * curvature.spread)[curvature.live].all():
            return Point(xi, *rows.tilt_uncentred(xi, goal.target))
    elif (reach := float(np.abs(step) @ (rows.bounds[1] - rows.bounds[0]))) <= SMALL_EXPONENT:
        return Point(xi, *rows.nudge(point.weights, step, goal.target, reach))
    return _evaluate(rows, goal, xi)


def _first_point(rows: Rows, goal: Goal, starts: Iterable[Floats]) -> Point:
    for xi in starts:
        point = _evaluate(rows, goal, np.where(goal.active, xi, 0.0))
        if point.moments.total < rows.mass * (1 - 1e-12):
            return point
    return _evaluate(rows, goal, np.zeros(rows.k))


def _curved(rows: Rows, goal: Goal, point: Point) -> tuple[Point, Curvature]:
    if point.moments.second is None:
        point = point._replace(moments=rows.moments(point.weights, goal.target, second=True))
    assert point.moments.second is not None
    return point, Curvature(point.moments.second, goal)


def _coast(rows: Rows, goal: Goal, last: Point, point: Point, curvature: Curvature) -> Point:
    """Go on by BFGS updates for as long as they converge fast, which saves second moments."""
    basis = curvature.basis
    before = last.moments.first @ basis
    moved = -before / (1 - before @ before)
    inverse = np.eye(len(before))
    while miss(point, curvature) > AIM / 2:
        gradient = point.moments.first @ basis
        change = gradient - before
        if not (gradient @ gradient < 0.2 * before @ before and change @ moved > 0):
            break
        turn = np.eye(len(before)) - np.outer(moved, change) / (change @ moved)
        inverse = turn @ inverse @ turn.T + np.outer(moved, moved) / (change @ moved)
        moved, before = -inverse @ gradient, gradient
        trial = _advance(rows, goal, point, basis @ moved, curvature)
        if not trial.moments.total <= point.moments.total * (1 + 1e-13):
            break
        point = trial
    return point


def _face_ahead(rows: Rows, goal: Goal, point: Point, step: Floats, slopes: Floats) -> Face | None:
    """Near a face, Newton's step leaves the rows on it alone and shrinks the others by about e."""
    action = point.weights * slopes * slopes
    unexplained = action @ (slopes > -0.1) / action.sum()
    if unexplained < 1e-3 or (unexplained < 0.5 and slopes.max() < 0.02):
        return oblique_face(rows, goal, slopes > -0.03, step, point.xi)
    return None
