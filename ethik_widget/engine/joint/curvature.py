"""The target of a solve with its rounding, and the curvature of the dual around it."""

from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.joint.design import Design

EPS = float(np.finfo(float).eps)
_WIDE = 200
_FLAT = 1e-13  # an eigenvalue this far under the largest is lost in the rounding of the sums


class Goal(NamedTuple):
    target: Floats
    rounding: Floats  # values this close to the target are equal to it
    active: Mask  # the constraints that are in force


class Unreachable(Exception):
    """The goal is outside the hull. `involved` marks constraints that suffice to prove it."""

    def __init__(self, involved: Mask) -> None:
        super().__init__()
        self.involved = involved


def grain(phi: Design) -> Floats:
    """The size of each column's ordinary values, which no outlier can inflate.

    It tells what rounding means for a target near zero: 1 − 0.9 − 0.1 is a share of 0.
    """
    low, high = phi.bounds
    sample = phi.held.values(slice(None, None, max(1, phi.n // 64)))
    gaps = np.diff(np.sort(np.column_stack([low, sample, high])))
    return np.minimum(high - low, 1000 * gaps.min(axis=1, where=gaps > 0, initial=np.inf))


def goal_at(target: Floats, grains: Floats) -> Goal:
    return Goal(target, EPS * (4 * np.abs(target) + 16 * grains), np.ones(len(target), bool))


class Curvature:
    """A pseudo-inverse of E[zzᵀ] that does not depend on the columns' units.

    `basis` (k, rank) whitens z. The columns of `flat` span the directions along which the weighted
    rows do not move: redundant constraints, or the normals of a face.
    """

    def __init__(self, second: Floats, goal: Goal) -> None:
        self.goal = goal
        self.spread = np.sqrt(np.maximum(second.diagonal(), 0))
        self.live = goal.active & (self.spread > goal.rounding)
        live, still = np.flatnonzero(self.live), np.flatnonzero(goal.active & ~self.live)
        # A column with a large offset is known less finely, so among redundant columns it is
        # the one that should take up their disagreement.
        spread = self.spread[live]
        scale = np.clip(2e9 * goal.rounding[live], spread, 1e4 * spread)
        scaled = second[np.ix_(live, live)] / scale / scale[:, None]
        whitening, flat = (_by_cholesky if len(live) > _WIDE else _by_eigenvectors)(scaled)
        rank = whitening.shape[1]
        # How far from flat a direction may be and count as flat: more columns bring more rounding.
        self.flatness = 1e-7 if len(live) > _WIDE else 1e-9

        self.basis = np.zeros((len(second), rank))
        self.basis[live] = whitening / scale[:, None]
        self._scale = np.where(goal.rounding > 0, goal.rounding / 1e-15, 1.0)
        self._scale[live] = scale
        self._flat = np.zeros((len(second), len(live) - rank + len(still)))
        self._flat[live, : len(live) - rank] = flat
        self._flat[still, len(live) - rank + np.arange(len(still))] = 1
        self.flat = self._flat / self._scale[:, None]

    def solve(self, gradient: Floats) -> Floats:
        return self.basis @ (gradient @ self.basis)

    def flat_part(self, direction: Floats) -> Floats:
        return self.flat @ ((direction * self._scale) @ self._flat)


def _by_eigenvectors(second: Floats) -> tuple[Floats, Floats]:
    """Columns that whiten, and orthonormal ones that span the flat directions."""
    values, vectors = np.linalg.eigh(second)
    varies = values > _FLAT * values.max(initial=0)
    return vectors[:, varies] / np.sqrt(values[varies]), vectors[:, ~varies]


def _by_cholesky(second: Floats) -> tuple[Floats, Floats]:
    """The same by Cholesky's method with pivots, which is ten times as quick on many columns."""
    from scipy.linalg import lapack

    factor, pivots, rank, _ = lapack.dpstrf(second, tol=_FLAT * len(second))
    kept, dependent = np.split(pivots - 1, [rank])
    inverse = np.triu(lapack.dtrtri(factor[:rank, :rank])[0])
    whitening, flat = np.zeros((len(second), rank)), np.zeros((len(second), len(dependent)))
    whitening[kept], flat[kept] = inverse, -inverse @ factor[:rank, rank:]
    flat[dependent] = np.eye(len(dependent))
    flat = np.linalg.qr(flat)[0]
    return whitening - flat @ (flat.T @ whitening), flat
