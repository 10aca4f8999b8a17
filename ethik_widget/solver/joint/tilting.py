"""The whole solve: peel off the faces that hold the target, then descend on what is left."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints, Mask
from ethik_widget.solver.joint.curvature import Curvature, Goal, Unreachable
from ethik_widget.solver.joint.design import Design, Moments
from ethik_widget.solver.joint.faces import (
    Face,
    bounding_face,
    oblique_face,
    refuse_if_off_the_span,
    significant,
    thickness,
    wobble,
)
from ethik_widget.solver.joint.newton import Descent, descend, rough_xi
from ethik_widget.solver.sums import spread_out

_ACCEPTED = 9e-10  # standard deviations
_SUBSAMPLE_FROM = 50_000  # rows

# Gives the weights of any rows of Φ, from ξ and the faces alone.
Weigh = Callable[[Design], Floats]


class Optimum(NamedTuple):
    """weights = prior·exp⟨xi, Φ − t⟩ on a face, and 0 off it."""

    weights: Floats
    weigh: Weigh
    xi: Floats
    normal: Floats  # non-zero where the true ξ is infinite, with its sign
    moments: Moments
    curvature: Curvature


def solve(
    phi: Design, goal: Goal, starts: Sequence[Floats] = (), *, turned: bool = False
) -> Optimum:
    """The projection, or `Unreachable`. What is returned has been checked against the target."""
    goal, face = bounding_face(phi, goal)
    found = face or descend(phi, goal, _starts(phi, goal, starts))
    if isinstance(found, Descent):
        met = _meets(found, goal)
        if met and _only_redundant(phi, goal, found.curvature):
            return _optimum(found, goal)
        face = _hidden_face(phi, goal, found, met)
        if face is None:
            return _last_resort(phi, goal, found, met, warm=bool(starts), turned=turned)
        found = face
    return _solve_on(found, phi, goal, starts, turned)


def witness(phi: Design, goal: Goal) -> Optimum:
    """Some weights that meet the goal, on a few of the rows if that can be done."""
    if phi.n >= _SUBSAMPLE_FROM:
        index = spread_out(phi.n, _SUBSAMPLE_FROM // 4)
        with suppress(Unreachable):
            tilt = solve(phi.take(index), goal)
            if np.array_equal(tilt.curvature.live, goal.active) and not tilt.normal.any():
                return _scattered(tilt, index, phi.n)
    return solve(phi, goal)


def _scattered(tilt: Optimum, index: Ints, n: int) -> Optimum:
    weights = np.zeros(n)
    weights[index] = tilt.weights
    return tilt._replace(weights=weights)


def _starts(phi: Design, goal: Goal, given: Sequence[Floats]) -> Iterator[Floats]:
    yield from given
    if phi.n < _SUBSAMPLE_FROM or not goal.active.any():
        return
    xi = rough_xi(phi.take(spread_out(phi.n, phi.n // 24)), goal)
    if xi is not None:
        yield xi


def _solve_on(
    face: Face, phi: Design, goal: Goal, starts: Sequence[Floats], turned: bool
) -> Optimum:
    index = np.flatnonzero(face.members)
    try:
        tilt = solve(phi.take(index), goal, starts if face.xi is None else [face.xi], turned=turned)
    except Unreachable as proof:
        if face.xi is not None:
            # An oblique face has a thickness, and a target inside it may need the rows behind.
            inside = descend(phi, goal, (), faces=False)
            if isinstance(inside, Descent) and _meets(inside, goal):
                return _optimum(inside, goal)
        raise Unreachable(proof.involved | (face.normal != 0)) from None
    weigh = partial(_weigh_on_face, face.holds, tilt.weigh)
    normal = np.where(face.normal, face.normal, tilt.normal)
    return _scattered(tilt, index, phi.n)._replace(normal=normal, weigh=weigh)


def _optimum(descent: Descent, goal: Goal) -> Optimum:
    xi, weights, moments = descent.point
    weigh = partial(_weigh, xi, goal.target)
    return Optimum(weights, weigh, xi, np.zeros(len(xi)), moments, descent.curvature)


def _meets(descent: Descent, goal: Goal) -> bool:
    # Redundant targets that disagree by their own rounding can be met no better than that.
    allowed = _ACCEPTED * descent.curvature.spread
    if descent.curvature.flat.size:
        allowed = allowed + goal.rounding
    return bool((np.abs(descent.point.moments.first) <= allowed)[goal.active].all())


def _only_redundant(phi: Design, goal: Goal, curvature: Curvature) -> bool:
    """Whether what is flat under the weights is flat on every row, the weightless included."""
    if not curvature.flat.size:
        return True
    probe = curvature.flat @ np.sqrt(np.arange(2, curvature.flat.shape[1] + 2))
    slack = thickness(phi, goal, probe, curvature.spread, curvature.flatness)
    excess = np.abs(phi.along(probe, goal.target)) - slack
    return bool(excess.max() <= 0 or (excess <= wobble(phi, goal, probe, curvature)).all())


def _hidden_face(phi: Design, goal: Goal, descent: Descent, met: bool) -> Face | None:
    """A face whose other rows have become too light for Newton's steps to see."""
    (xi, weights, moments), curvature = descent
    if not met:
        refuse_if_off_the_span(phi, goal, moments.first, curvature)
    tilts = weights if phi.prior is None else weights / phi.prior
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
        return solve(phi, goal, turned=turned)
    if not turned:
        with suppress(Unreachable):
            return _solve_turned(phi, goal, descent)
    if met:
        return _optimum(descent, goal)
    raise Unreachable(goal.active)


def _solve_turned(phi: Design, goal: Goal, descent: Descent) -> Optimum:
    """Solve along the curvature's own axes, where nearly equal columns no longer cancel."""
    curvature = descent.curvature
    axes = np.hstack([curvature.basis, curvature.flat])
    rounding = (goal.rounding + 1e-13 * curvature.spread) @ np.abs(axes)
    aligned = solve(
        _turned(phi, axes, goal.target),
        Goal(np.zeros_like(rounding), rounding, np.ones_like(rounding, bool)),
        turned=True,
    )
    moments = phi.moments(aligned.weights, goal.target, second=True)
    assert moments.second is not None
    point = descent.point._replace(xi=axes @ aligned.xi, weights=aligned.weights, moments=moments)
    descent = Descent(point, Curvature(moments.second, goal))
    if not _meets(descent, goal):
        raise Unreachable(goal.active)
    normal = axes @ aligned.normal
    weigh = partial(_weigh_turned, axes, goal.target, aligned.weigh)
    return _optimum(descent, goal)._replace(normal=normal * significant(phi, normal), weigh=weigh)


def _turned(phi: Design, axes: Floats, centre: Floats) -> Design:
    columns = np.array([phi.along(axis, centre) for axis in axes.T])
    return replace(Design.of(columns, phi.n, phi.n_jobs), prior=phi.prior)


def _weigh(xi: Floats, centre: Floats, phi: Design) -> Floats:
    return phi.tilt(xi, centre)[0]


def _weigh_on_face(holds: Callable[[Design], Mask], inside: Weigh, phi: Design) -> Floats:
    weights, index = np.zeros(phi.n), np.flatnonzero(holds(phi))
    if len(index):
        weights[index] = inside(phi.take(index))
    return weights


def _weigh_turned(axes: Floats, centre: Floats, aligned: Weigh, phi: Design) -> Floats:
    return aligned(_turned(phi, axes, centre))
