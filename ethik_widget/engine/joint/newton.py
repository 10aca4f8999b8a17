"""Newton's method on the dual, f(ξ) = Σ priorᵢ·exp⟨ξ, Φᵢ − t⟩, for m targets t at once.

At the solution f is the prior's mass times exp(−KL). So f needs no guard against overflow (a step
that raises it is refused), and a value under the lightest prior weight proves infeasibility.

Each target's descent is a generator: it yields a ξ, and is sent the moments there. `descend` runs
them in step, so that one pass over the rows serves them all.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.joint.curvature import Curvature, Goal, Unreachable
from ethik_widget.engine.joint.design import Design, Moments
from ethik_widget.engine.joint.faces import Face, face_ahead, refuse_if_off_the_span
from ethik_widget.engine.joint.line_search import step_length

# In standard deviations. The promise is 10⁻⁹.
AIM, ACCEPTED = 1e-10, 9e-10
# A step is short if it changes no log weight by more.
_SHORT = 1e-3
# The third-order term corrects a step from a miss under this, by no more than this part of it.
_NEAR = 0.1

Result = TypeVar("Result")
Steps = Generator[Floats, Moments, Result]


class Rules(NamedTuple):
    """How far a descent goes, and what it does where Newton's step fails."""

    # An exact line search, and proofs of infeasibility; they take all the rows in memory.
    # Without them, a step that fails is halved.
    searches: bool = True
    finds_faces: bool = True
    aim: float = AIM
    most_steps: int = 200


class Point(NamedTuple):
    xi: Floats
    moments: Moments


class Descent(NamedTuple):
    """Where a descent ended. The curvature may be that of one short step before."""

    point: Point
    curvature: Curvature

    def meets(self, goal: Goal, accepted: float = ACCEPTED) -> bool:
        # Redundant targets that disagree by their own rounding can be met no better than that.
        allowed = accepted * self.curvature.spread
        if self.curvature.flat.size:
            allowed = allowed + goal.rounding
        return bool((np.abs(self.point.moments.first) <= allowed)[goal.active].all())


def descend(
    phi: Design,
    goals: Sequence[Goal],
    starts: Sequence[Sequence[Floats]],
    rules: Rules,
    sample: Design | None = None,
) -> list[Descent | Face | Unreachable]:
    """Go down f until each target is met or nothing more can be gained, or until a face shows.

    A `sample` of the rows gives the third derivatives, which save a pass.
    """
    runs = [_descent(phi, *own, rules, sample) for own in zip(goals, starts, strict=True)]
    found: dict[int, Descent | Face | Unreachable] = {}
    asked = {at: next(run) for at, run in enumerate(runs)}
    while asked:
        targets = np.array([goals[at].target for at in asked])
        answers = phi.tilted_moments(np.array(list(asked.values())), targets)
        for at, moments in zip(list(asked), answers, strict=True):
            try:
                asked[at] = runs[at].send(moments)
            except (StopIteration, Unreachable) as end:
                found[at] = end.value if isinstance(end, StopIteration) else end
                del asked[at]
    return [found[at] for at in range(len(goals))]


def _descent(
    phi: Design, goal: Goal, starts: Sequence[Floats], rules: Rules, sample: Design | None
) -> Steps[Descent | Face]:
    point = yield from _first_point(goal, starts, phi.mass if rules.searches else phi.n)
    farthest = np.abs(phi.bounds - goal.target).max(axis=0)
    lightest = 1.0 if phi.prior is None or not rules.searches else float(phi.prior.min())
    last_gain, stalls, lingering = np.inf, 0, 0
    for taken in range(rules.most_steps + 1):
        curvature, (total, _, _) = Curvature(point.moments.second, goal), point.moments
        if rules.searches and total < 0.999 * lightest * np.exp(-np.abs(point.xi) @ goal.rounding):
            raise Unreachable(point.xi != 0)
        if rules.searches and not taken and curvature.flat.size:
            refuse_if_off_the_span(phi, goal, point.moments.first, curvature)
        step = -curvature.solve(point.moments.first)
        gain = float(-step @ point.moments.first)  # 0…1: the squared miss, in the rows' metric
        reach, is_slow = float(np.abs(step) @ farthest), gain > 0.1 * last_gain
        stalls += is_slow and gain < 1e-17
        if _miss(point, curvature) <= rules.aim or gain < 1e-23:
            # On the way to a face the miss vanishes while the steps stay long.
            lingering += 1
            if reach < _SHORT or lingering > 6 or not rules.finds_faces:
                break
            is_slow = True
        elif reach < _SHORT and gain * reach**2 <= (2 * ACCEPTED) ** 2:
            # A step leaves at most the miss times half its reach, so it needs no pass to check it.
            return Descent(_stepped(point, step), curvature)
        if stalls > 6 or taken == rules.most_steps:
            break
        last_gain = gain
        if not rules.searches or (not is_slow and gain < 0.9):
            full = _corrected(step, gain, point.xi, curvature, sample)
            if lower := (yield from _lower_point(point, full, 1 if rules.searches else 30)):
                point = lower
                continue
            if not rules.searches:
                break
        if not taken and point.xi.any():
            # A start from a sample may be too steep for the rows that the sample missed.
            trial = yield from _at(point.xi / 2)
            if trial.moments.total < total:
                point, last_gain = trial, np.inf
                continue
        slopes, logs = phi.along(step, goal.target), phi.along(point.xi, goal.target)
        if slopes.max() < -1e-6 - np.abs(step) @ goal.rounding:
            raise Unreachable(step != 0)
        logs = logs if phi.prior is None else logs + np.log(phi.prior)
        if rules.finds_faces and (face := face_ahead(phi, goal, point.xi, step, logs, slopes)):
            return face
        length = step_length(logs, slopes)
        if not length:
            break
        trial = yield from _at(point.xi + length * step)
        if not trial.moments.total < 2 * total:
            break
        point = trial
    return Descent(point, curvature)


def _at(xi: Floats) -> Steps[Point]:
    return Point(xi, (yield xi))


def _first_point(goal: Goal, starts: Sequence[Floats], ceiling: float) -> Steps[Point]:
    """The first start at which f is under the `ceiling`, or else no tilt."""
    for xi in starts:
        point = yield from _at(np.where(goal.active, xi, 0.0))
        if not point.xi.any() or _is_under(point, ceiling * (1 - 1e-12)):
            return point
    return (yield from _at(np.zeros(len(goal.target))))


def _lower_point(point: Point, step: Floats, tries: int) -> Steps[Point | None]:
    for halvings in range(tries):
        trial = yield from _at(point.xi + step / 2**halvings)
        if _is_under(trial, point.moments.total * (1 + 1e-13)):
            return trial
    return None


def _is_under(point: Point, ceiling: float) -> bool:
    return bool(point.moments.total <= ceiling and np.isfinite(point.moments.second).all())


def _miss(point: Point, curvature: Curvature) -> float:
    """The largest distance to the target, in root mean squares of Φ − t under the weights."""
    live = curvature.live
    return float(np.max(np.abs(point.moments.first[live]) / curvature.spread[live], initial=0))


def _stepped(point: Point, step: Floats) -> Point:
    """The point a short step on, by Taylor's formula."""
    total, sums, second = point.moments
    change = total * second @ step
    return Point(
        point.xi + step, Moments(total + step @ (sums + change / 2), sums + change, second)
    )


def _corrected(
    step: Floats, gain: float, xi: Floats, curvature: Curvature, sample: Design | None
) -> Floats:
    """Newton's step, with what is known of f beyond its second derivatives."""
    if sample is not None and gain < _NEAR**2:
        target = curvature.goal.target
        weights, moves = sample.weights(xi, target), np.minimum(sample.along(step, target), 1)
        beyond = sample.moments(weights * (np.expm1(moves) - moves), target).sums / weights.sum()
        # A heavy row that stands for many in the sample can make the term far too large.
        if np.linalg.norm(beyond @ curvature.basis) < _NEAR * np.sqrt(gain):
            return step - curvature.solve(beyond)
    # This is the step for log f, which is nearer to a parabola.
    return step / max(1 - gain, 0.1)
