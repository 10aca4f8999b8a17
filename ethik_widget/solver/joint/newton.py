"""Newton's method on the dual, f(ξ) = Σ priorᵢ·exp⟨ξ, Φᵢ − t⟩.

At the solution f is the prior's mass times exp(−KL). So f needs no guard against overflow (a step
that raises it is refused), and a value under the lightest prior weight proves infeasibility.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.joint.curvature import Curvature, Goal, Unreachable
from ethik_widget.solver.joint.design import Design, Moments
from ethik_widget.solver.joint.faces import Face, oblique_face, refuse_if_off_the_span
from ethik_widget.solver.sums import NARROW, SMALL_EXPONENT, normalised_tilt

AIM = 1e-10  # in standard deviations: a tenth of what is promised
_STEPS = 200
# One step may shrink the falling rows by e¹⁰ at most, so that a face is neared and not jumped.
_LARGEST_FALL = 10.0


class Point(NamedTuple):
    xi: Floats
    weights: Floats
    moments: Moments


class Descent(NamedTuple):
    point: Point
    curvature: Curvature


def descend(
    phi: Design, goal: Goal, starts: Iterable[Floats], *, faces: bool = True
) -> Descent | Face:
    """Go down f until the target is met or nothing more can be gained, or until a face shows."""
    point = _first_point(phi, goal, starts)
    span = phi.bounds[1] - phi.bounds[0]
    last_gain, stalls, lingering = np.inf, 0, 0
    for remaining in range(_STEPS, -1, -1):
        if point.moments.total < 0.999 * phi.lightest * np.exp(-np.abs(point.xi) @ goal.rounding):
            raise Unreachable(point.xi != 0)
        point, curvature = _curved(phi, goal, point)
        if remaining == _STEPS and curvature.flat.size:
            refuse_if_off_the_span(phi, goal, point.moments.first, curvature)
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
            trial = _advance(phi, goal, point, step / (1 - gain), curvature)
            if trial.moments.total <= point.moments.total * (1 + 1e-13):
                point = (
                    trial if phi.k <= NARROW else _bfgs_steps(phi, goal, point, trial, curvature)
                )
                continue
        if remaining == _STEPS and point.xi.any():
            # A start from a sample is too steep for the rows that the sample missed.
            trial = _evaluate(phi, goal, point.xi / 2)
            if trial.moments.total < point.moments.total:
                point, last_gain = trial, np.inf
                continue
        slopes = phi.along(step, goal.target)
        if slopes.max() < -1e-6 - np.abs(step) @ goal.rounding:
            raise Unreachable(step != 0)
        if faces and (face := _face_ahead(phi, goal, point, step, slopes)):
            return face
        logs = phi.along(point.xi, goal.target)
        length = step_length(logs if phi.prior is None else logs + np.log(phi.prior), slopes)
        trial = _evaluate(phi, goal, point.xi + length * step)
        if not length or not trial.moments.total < 2 * point.moments.total:
            break
        point = trial
    return Descent(point, curvature)


def rough_xi(phi: Design, goal: Goal) -> Floats | None:
    """ξ to within sampling noise, by a few plain steps; None if the goal needs more care."""
    xi, total = np.zeros(phi.k), np.inf
    for _ in range(12):
        point = _evaluate(phi, goal, xi)
        if point.moments.total < total:
            point, curvature = _curved(phi, goal, point)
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


def _evaluate(phi: Design, goal: Goal, xi: Floats) -> Point:
    return Point(xi, *phi.tilt(xi, goal.target))


def _advance(phi: Design, goal: Goal, point: Point, step: Floats, curvature: Curvature) -> Point:
    """The point one step on, by the cheapest pass that is exact enough."""
    xi = point.xi + step
    if phi.k > NARROW:
        if (np.abs(goal.target) <= 100 * curvature.spread)[curvature.live].all():
            return Point(xi, *phi.tilt_uncentred(xi, goal.target))
    elif (reach := float(np.abs(step) @ (phi.bounds[1] - phi.bounds[0]))) <= SMALL_EXPONENT:
        return Point(xi, *phi.nudge(point.weights, step, goal.target, reach))
    return _evaluate(phi, goal, xi)


def _first_point(phi: Design, goal: Goal, starts: Iterable[Floats]) -> Point:
    for xi in starts:
        point = _evaluate(phi, goal, np.where(goal.active, xi, 0.0))
        if point.moments.total < phi.mass * (1 - 1e-12):
            return point
    return _evaluate(phi, goal, np.zeros(phi.k))


def _curved(phi: Design, goal: Goal, point: Point) -> tuple[Point, Curvature]:
    if point.moments.second is None:
        point = point._replace(moments=phi.moments(point.weights, goal.target, second=True))
    assert point.moments.second is not None
    return point, Curvature(point.moments.second, goal)


def _bfgs_steps(phi: Design, goal: Goal, last: Point, point: Point, curvature: Curvature) -> Point:
    """Go on by BFGS updates for as long as they converge fast, which saves second moments."""
    basis = curvature.basis
    before = last.moments.first @ basis
    moved = -before / (1 - before @ before)
    updates: list[tuple[Floats, Floats]] = []
    while miss(point, curvature) > AIM / 2:
        gradient = point.moments.first @ basis
        change = gradient - before
        if not (gradient @ gradient < 0.2 * before @ before and change @ moved > 0):
            break
        updates.append((moved, change))
        moved, before = -_times_inverse(updates, gradient), gradient
        trial = _advance(phi, goal, point, basis @ moved, curvature)
        if not trial.moments.total <= point.moments.total * (1 + 1e-13):
            break
        point = trial
    return point


def _times_inverse(updates: list[tuple[Floats, Floats]], gradient: Floats) -> Floats:
    """BFGS's inverse Hessian times a gradient, by the two-loop recursion from the identity."""
    weights = []
    for moved, change in reversed(updates):
        weights.append(moved @ gradient / (change @ moved))
        gradient = gradient - weights[-1] * change
    for (moved, change), weight in zip(updates, reversed(weights), strict=True):
        gradient = gradient + (weight - change @ gradient / (change @ moved)) * moved
    return gradient


def _face_ahead(phi: Design, goal: Goal, point: Point, step: Floats, slopes: Floats) -> Face | None:
    """Near a face, Newton's step leaves the rows on it alone and shrinks the others by about e."""
    action = point.weights * slopes * slopes
    unexplained = action @ (slopes > -0.1) / action.sum()
    if unexplained < 1e-3 or (unexplained < 0.5 and slopes.max() < 0.02):
        return oblique_face(phi, goal, slopes > -0.03, step, point.xi)
    return None


def step_length(log_weights: Floats, slopes: Floats) -> float:
    """Roughly the a > 0 that minimises Σ exp(log_weights + a·slopes).

    At the minimum, the pull Σ|slope|·weight of the rising rows equals that of the falling rows.
    The logarithms of the two pulls are close to straight lines in a, and never overflow.
    """
    rising, falling = _Pull(log_weights, slopes, slopes > 0), _Pull(log_weights, slopes, slopes < 0)
    (up, up_rate), (down, down_rate) = rising.at(0.0), falling.at(0.0)
    if not up < down:
        return 0.0
    floor = down - _LARGEST_FALL
    tolerance = 0.03 * min(1.0, down - up)
    length, short, long = 0.0, 0.0, np.inf
    for _ in range(60):
        excess, rate = (
            (up - down, up_rate - down_rate) if up > floor else (floor - down, -down_rate)
        )
        if abs(excess) <= tolerance:
            return length
        short, long = (length, long) if excess < 0 else (short, length)
        length -= excess / rate
        if not short < length < long:
            length = (short + long) / 2 if long < np.inf else 2 * short
        (up, up_rate), (down, down_rate) = rising.at(length), falling.at(length)
    return short


class _Pull:
    def __init__(self, log_weights: Floats, slopes: Floats, chosen: np.ndarray) -> None:
        index = np.flatnonzero(chosen)
        self._slopes = slopes[index]
        self._logs = log_weights[index] + np.log(np.abs(self._slopes))

    def at(self, length: float) -> tuple[float, float]:
        """The logarithm of the pull, and its derivative."""
        if not len(self._slopes):
            return -np.inf, 0.0
        shares, log_pull = normalised_tilt(length * self._slopes + self._logs)
        return log_pull, float(shares @ self._slopes)


class Waypoint(NamedTuple):
    """A solved target. The inverse of the curvature is dξ/dt there."""

    target: Floats
    xi: Floats
    curvature: Curvature


def guesses(last: Waypoint, earlier: Waypoint | None, target: Floats) -> list[Floats]:
    """Starts for ξ, the boldest first.

    A drag and a curve both move the target along a line. The values and slopes of ξ at two points
    of that line then give a cubic, which saves one of Newton's steps.
    """
    move = target - last.target
    linear = last.xi + last.curvature.solve(move)
    if earlier is None or not np.array_equal(earlier.curvature.live, last.curvature.live):
        return [linear, last.xi]
    before = last.target - earlier.target
    ahead, behind = move @ last.curvature.basis, before @ last.curvature.basis
    ratio = ahead @ behind / (behind @ behind)
    if not (abs(ratio) < 4 and np.allclose(ahead, ratio * behind, atol=1e-3 * abs(ahead).sum())):
        return [linear, last.xi]
    slope = last.curvature.solve(before)
    bend, turn = earlier.xi - last.xi + slope, earlier.curvature.solve(before) - slope
    cubic = linear + ratio**2 * (3 * bend + turn) + ratio**3 * (2 * bend + turn)
    return [cubic, last.xi]
