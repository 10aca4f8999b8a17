"""`solve`: peel off the faces that hold each target, then descend on the rows that are left.

A target on the boundary restricts the rows, and calls `solve` again. All the rows are in memory.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.joint.curvature import Curvature, Goal, Unreachable
from ethik_widget.engine.joint.design import Design, Moments
from ethik_widget.engine.joint.faces import (
    Face,
    bounding_face,
    bounding_normal,
    extrapolation_error,
    oblique_face,
    refuse_if_off_the_span,
    significant,
    thickness,
)
from ethik_widget.engine.joint.newton import Descent, Point, Rules, descend
from ethik_widget.engine.sums import spread_out

# From so many rows, Newton's method starts on a sample of at most as many.
_SAMPLED_FROM = 50_000
_ON_A_SAMPLE = Rules(searches=False, finds_faces=False, aim=0.03, most_steps=12)

# Gives the weights of any rows of Φ, from ξ and the faces alone.
Weigh = Callable[[Design], Floats]
Starts = Sequence[Floats]


class Optimum(NamedTuple):
    """The weights are prior·exp⟨xi, Φ − t⟩ on a face, and 0 off it."""

    weigh: Weigh
    xi: Floats
    normal: Floats  # non-zero where the true ξ is infinite, with its sign
    moments: Moments
    curvature: Curvature

    @classmethod
    def of(cls, descent: Descent) -> "Optimum":
        (xi, moments), curvature = descent
        weigh = partial(Design.weights, xi=xi, centre=curvature.goal.target)
        return cls(weigh, xi, np.zeros(len(xi)), moments, curvature)


def solve(
    phi: Design, goals: Sequence[Goal], starts: Sequence[Starts], *, turned: bool = False
) -> list[Optimum | Unreachable]:
    """Each goal's projection, checked against its target; or the proof that it has none."""
    found: dict[int, Optimum | Unreachable] = {}
    by_face: dict[bytes, list[tuple[int, Goal, Floats]]] = {}
    for at, goal in enumerate(goals):
        try:
            rest, normal = bounding_normal(phi, goal)
        except Unreachable as proof:
            found[at] = proof
            continue
        name = normal.tobytes() + goal.target[normal != 0].tobytes()
        by_face.setdefault(name, []).append((at, rest, normal))
    for members in by_face.values():
        places, rests, (normal, *_) = zip(*members, strict=True)
        own = [starts[at] for at in places]
        if normal.any():
            solved = _on_face(bounding_face(phi, rests[0], normal), phi, rests, own, turned)
        else:
            solved = _inside(phi, rests, own, turned)
        found |= dict(zip(places, solved, strict=True))
    return [found[at] for at in range(len(goals))]


def solve_one(phi: Design, goal: Goal, *, turned: bool = False) -> Optimum:
    return _or_raise(solve(phi, [goal], [()], turned=turned)[0])


def feasible_weights(phi: Design, goal: Goal) -> tuple[Optimum, Floats]:
    """Some weights that meet the goal, on a few of the rows if that can be done."""
    if phi.n >= _SAMPLED_FROM:
        index, weights = spread_out(phi.n, _SAMPLED_FROM // 4), np.zeros(phi.n)
        with suppress(Unreachable):
            tilt = solve_one(few := phi.take(index), goal)
            if np.array_equal(tilt.curvature.live, goal.active) and not tilt.normal.any():
                weights[index] = tilt.weigh(few)
                return tilt, weights
    tilt = solve_one(phi, goal)
    return tilt, tilt.weigh(phi)


def _or_raise(found: Optimum | Unreachable) -> Optimum:
    if isinstance(found, Unreachable):
        raise found
    return found


def _inside(
    phi: Design, goals: Sequence[Goal], starts: Sequence[Starts], turned: bool
) -> list[Optimum | Unreachable]:
    """For goals that lie at no end of a column."""
    sample, first = None, list(starts)
    if phi.n >= _SAMPLED_FROM and (cold := [at for at, own in enumerate(starts) if not own]):
        sample = phi.take(spread_out(phi.n, min(phi.n // 24, _SAMPLED_FROM)))
        rough = descend(sample, [goals[at] for at in cold], [()] * len(cold), _ON_A_SAMPLE)
        for at, own in zip(cold, rough, strict=True):
            if isinstance(own, Descent) and own.meets(goals[at], _ON_A_SAMPLE.aim):
                first[at] = [own.point.xi - own.curvature.solve(own.point.moments.first)]
    found: list[Optimum | Unreachable] = []
    for at, ended in enumerate(descend(phi, goals, first, Rules(), sample)):
        try:
            found.append(_settled(phi, goals[at], ended, bool(starts[at]), turned))
        except Unreachable as proof:
            found.append(proof)
    return found


def _settled(
    phi: Design, goal: Goal, ended: Descent | Face | Unreachable, warm: bool, turned: bool
) -> Optimum:
    if isinstance(ended, Unreachable):
        raise ended
    if isinstance(ended, Descent):
        met = ended.meets(goal)
        if met and _only_redundant(phi, goal, ended.curvature):
            return Optimum.of(ended)
        if (face := _hidden_face(phi, goal, ended, met)) is None:
            return _last_resort(phi, goal, ended, met, warm=warm, turned=turned)
        ended = face
    assert ended.xi is not None
    (found,) = _on_face(ended, phi, [goal], [[ended.xi]], turned)
    if isinstance(found, Unreachable):
        # An oblique face has a thickness, and a target inside it may need the rows behind.
        (inside,) = descend(phi, [goal], [()], Rules(finds_faces=False))
        if isinstance(inside, Unreachable):
            raise inside
        if isinstance(inside, Descent) and inside.meets(goal):
            return Optimum.of(inside)
    return _or_raise(found)


def _on_face(
    face: Face, phi: Design, goals: Sequence[Goal], starts: Sequence[Starts], turned: bool
) -> list[Optimum | Unreachable]:
    if not face.members.any():
        return [Unreachable(face.normal != 0)] * len(goals)
    return [
        Unreachable(one.involved | (face.normal != 0))
        if isinstance(one, Unreachable)
        else one._replace(
            normal=np.where(face.normal, face.normal, one.normal),
            weigh=partial(_weigh_on_face, face.holds, one.weigh),
        )
        for one in solve(phi.take(np.flatnonzero(face.members)), goals, starts, turned=turned)
    ]


def _only_redundant(phi: Design, goal: Goal, curvature: Curvature) -> bool:
    """Whether what is flat under the weights is flat on every row, the weightless included."""
    if not curvature.flat.size:
        return True
    probe = curvature.flat @ np.sqrt(np.arange(2, curvature.flat.shape[1] + 2))
    slack = thickness(phi, goal, probe, curvature.spread, curvature.flatness)
    excess = np.abs(phi.along(probe, goal.target)) - slack
    return bool(
        excess.max() <= 0 or (excess <= extrapolation_error(phi, goal, probe, curvature)).all()
    )


def _hidden_face(phi: Design, goal: Goal, descent: Descent, met: bool) -> Face | None:
    """A face whose other rows have become too light for Newton's steps to see."""
    (xi, moments), curvature = descent
    if not met:
        refuse_if_off_the_span(phi, goal, moments.first, curvature)
    tilts = replace(phi, prior=None).weights(xi, goal.target)
    try:
        faces = (oblique_face(phi, goal, tilts > f * tilts.max(), xi, xi) for f in (1e-8, 1e-3))
        return next(filter(None, faces), None)
    except Unreachable:
        if met:
            return None
        raise


def _last_resort(
    phi: Design, goal: Goal, descent: Descent, met: bool, *, warm: bool, turned: bool
) -> Optimum:
    if warm:
        return solve_one(phi, goal, turned=turned)
    if not turned:
        with suppress(Unreachable):
            return _solve_turned(phi, goal, descent.curvature)
    if met:
        return Optimum.of(descent)
    raise Unreachable(goal.active)


def _solve_turned(phi: Design, goal: Goal, curvature: Curvature) -> Optimum:
    """Solve along the curvature's own axes, where nearly equal columns no longer cancel."""
    axes = np.hstack([curvature.basis, curvature.flat])
    rounding = (goal.rounding + 1e-13 * curvature.spread) @ np.abs(axes)
    aligned = solve_one(
        along_axes := _turned(phi, axes, goal.target),
        Goal(np.zeros_like(rounding), rounding, np.ones_like(rounding, bool)),
        turned=True,
    )
    moments = phi.moments(aligned.weigh(along_axes), goal.target, second=True)
    descent = Descent(Point(axes @ aligned.xi, moments), Curvature(moments.second, goal))
    if not descent.meets(goal):
        raise Unreachable(goal.active)
    normal = axes @ aligned.normal
    weigh = partial(_weigh_turned, axes, goal.target, aligned.weigh)
    return Optimum.of(descent)._replace(normal=normal * significant(phi, normal), weigh=weigh)


def _turned(phi: Design, axes: Floats, centre: Floats) -> Design:
    columns = np.array([phi.along(axis, centre) for axis in axes.T])
    return replace(Design.of(columns, phi.rows, phi.n_jobs), prior=phi.prior)


def _weigh_on_face(holds: Callable[[Design], Mask], inside: Weigh, phi: Design) -> Floats:
    on_face = holds(phi)
    return inside(replace(phi, prior=on_face * (1.0 if phi.prior is None else phi.prior)))


def _weigh_turned(axes: Floats, centre: Floats, aligned: Weigh, phi: Design) -> Floats:
    return aligned(_turned(phi, axes, centre))
