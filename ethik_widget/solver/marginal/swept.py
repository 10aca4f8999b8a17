"""What a sweep reports of each tilt: its means, its cost, and how far it leans on few rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Mask
from ethik_widget.solver.marginal.columns import Column
from ethik_widget.solver.marginal.dominance import largest_leverages, strains
from ethik_widget.solver.marginal.statistics import Statistics
from ethik_widget.solver.marginal.tilts import Tilts
from ethik_widget.solver.strain import Strain

COST_STEPS = 60


class Swept(NamedTuple):
    """Arrays of shape (features, points); `means` and `support_ess` have one more axis.

    `leverage` is on the same side of the limit as the largest leverage among the rows that move,
    and is 0 where none does. `strain` has the fields of a `Strain` on its last axis, and `effects`
    (features, points, 2, columns) what its dominant and its unseen row add to the means.
    `jump` is the largest change of a row's weight, up or down, as a share of that weight.
    """

    targets: Floats
    xi: Floats
    ess: Floats
    kl: Floats
    leverage: Floats
    feasible: Mask
    means: Floats
    support_ess: Floats
    strain: Floats
    effects: Floats
    jump: Floats

    @classmethod
    def blank(cls, features: int, points: int, columns: int, supports: int) -> "Swept":
        shape = (features, points)
        targets, xi, ess, kl, leverage, jump = np.full((6, *shape), np.nan)
        means, support_ess = (np.full((*shape, count), np.nan) for count in (columns, supports))
        strain, effects = np.zeros((*shape, len(Strain._fields))), np.zeros((*shape, 2, columns))
        feasible = np.zeros(shape, bool)
        return cls(
            targets, xi, ess, kl, leverage, feasible, means, support_ess, strain, effects, jump
        )


def sweep(columns: Sequence[Column], stats: Statistics, targets: Floats) -> Swept:
    """Tilt each column's mean to each of its targets (columns, points)."""
    tilts = Tilts(columns, stats, targets)
    totals, still = stats.totals, tilts.still
    rest = np.array([0 * totals if c.rest is None else c.rest for c in columns])[:, None]
    moved = totals[0] - rest[..., 0]
    with np.errstate(all="ignore"):
        # The rows that move keep their total weight.
        scale = moved / tilts.sums[..., 0]
        sums = tilts.sums * scale[..., None] + rest
        squares = tilts.squares * scale[..., None] ** 2 + rest[..., stats.squares]
        sums[still], squares[still] = totals, totals[stats.squares]
        ess = np.where(squares <= 0, 0.0, sums[..., stats.sizes] ** 2 / squares)
        drop = np.where(np.isinf(tilts.rates), 0.0, tilts.rates * tilts.gaps)
        kl = np.maximum(np.log(scale) - drop, 0.0) * (moved / totals[0])
        xi = np.where(tilts.ends, tilts.rates, -tilts.rates) / tilts.widths
        largest = largest_leverages(tilts)
        strain, effects = strains(tilts, largest, scale, squares[..., 0])
        effects *= (moved / totals[0])[..., None, None]
        jump = _larger(scale - 1, scale * np.exp(-tilts.rates) - 1)
    xi[still] = kl[still] = largest[still] = jump[still] = 0.0
    means = stats.means(sums)
    whole, supports = ess[..., 0], ess[..., 1:]
    return Swept(
        targets, xi, whole, kl, largest, tilts.feasible, means, supports, strain, effects, jump
    )


def _larger(rise: Floats, fall: Floats) -> Floats:
    return np.where(rise > -fall, rise, fall)


def sweep_to_cost(columns: Sequence[Column], stats: Statistics, budget: float) -> Swept:
    """Tilt each column down, then up, until KL reaches the budget or the mean its boundary.

    Newton's method on √KL as a function of the target, which is nearly straight: dKL/dt = ξ.
    """
    minimum, _, mean, _, maximum, sd = np.array([c.extent for c in columns]).T[..., None]
    total = stats.totals[0]
    moved = np.array([[1.0 if c.rest is None else 1 - c.rest[0] / total] for c in columns])
    outer = np.hstack([minimum, maximum])
    inner = np.hstack([mean, mean])
    found = sweep(columns, stats, outer.copy())
    searching = found.kl > budget
    proposal = mean + [-1, 1] * sd * np.sqrt(2 * budget / moved)
    for _ in range(COST_STEPS):
        between = (np.minimum(inner, outer) < proposal) & (proposal < np.maximum(inner, outer))
        targets = np.where(between, proposal, inner / 2 + outer / 2)
        searching &= (targets != inner) & (targets != outer)
        left = np.flatnonzero(searching.any(axis=1))
        if not len(left):
            break
        # A NaN target is infeasible, which costs nothing to find.
        asked = np.where(searching, targets, np.nan)[left]
        latest = sweep([columns[c] for c in left.tolist()], stats, asked)
        for whole, part in zip(found, latest, strict=True):
            whole[searching] = part[searching[left]]
        over = found.kl > budget
        outer = np.where(searching & over, targets, outer)
        inner = np.where(searching & ~over, targets, inner)
        searching &= np.abs(found.kl - budget) > 1e-10 * budget + 1e-12
        with np.errstate(all="ignore"):
            proposal = targets - 2 * (found.kl - np.sqrt(found.kl * budget)) / (found.xi * moved)
    return found
