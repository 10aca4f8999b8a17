"""Where ξ will be for the next target, from the solutions before it."""

from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.joint.curvature import Curvature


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
