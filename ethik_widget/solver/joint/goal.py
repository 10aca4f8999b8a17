"""A target, with how finely floating point can tell it from its neighbours."""

from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.joint.rows import Rows

EPS = float(np.finfo(float).eps)


class Goal(NamedTuple):
    target: Floats
    rounding: Floats  # values this close to the target are equal to it
    active: Mask  # the constraints that are in force


class Unreachable(Exception):
    """The goal is outside the hull. `involved` marks constraints that suffice to prove it."""

    def __init__(self, involved: Mask) -> None:
        super().__init__()
        self.involved = involved


def grain(rows: Rows) -> Floats:
    """The size of each column's ordinary values, which no outlier can inflate.

    It tells what rounding means for a target near zero: 1 − 0.9 − 0.1 is a share of 0.
    """
    low, high = rows.bounds
    sample = rows.values(slice(None, None, max(1, rows.n // 64)))
    gaps = np.diff(np.sort(np.column_stack([low, sample, high])))
    return np.minimum(high - low, 1000 * gaps.min(axis=1, where=gaps > 0, initial=np.inf))


def goal_at(target: Floats, grains: Floats) -> Goal:
    return Goal(target, EPS * (4 * np.abs(target) + 16 * grains), np.ones(len(target), bool))
