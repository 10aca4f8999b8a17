"""What a sweep reports of each tilt: its means, its cost, and how far it leans on few rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.diagnostics import Diagnostics
from ethik_widget.engine.summaries.columns import Column
from ethik_widget.engine.summaries.leverage import diagnose, largest_leverages
from ethik_widget.engine.summaries.statistics import Statistics
from ethik_widget.engine.summaries.tilts import Tilts

COST_STEPS = 60


class Swept(NamedTuple):
    """Arrays of shape (features, points); `means` and `support_ess` have one more axis.

    `leverage` is on the same side of the limit as the largest leverage among the rows that move,
    and is 0 where none does. `diagnostics` has the fields of a `Diagnostics` on its last axis,
    `effects` what its dominant row adds to the means, and `tails` its long `Tail` or None.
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
    diagnostics: Floats
    effects: Floats
    tails: np.ndarray
    jump: Floats

    @classmethod
    def blank(cls, features: int, points: int, columns: int, supports: int) -> "Swept":
        shape = (features, points)
        targets, xi, ess, kl, leverage, jump = np.full((6, *shape), np.nan)
        means, support_ess = (np.full((*shape, count), np.nan) for count in (columns, supports))
        found, effects = (np.zeros((*shape, count)) for count in (len(Diagnostics()), columns))
        feasible, tails = np.zeros(shape, bool), np.full(shape, None)
        own = means, support_ess, found, effects, tails, jump
        return cls(targets, xi, ess, kl, leverage, feasible, *own)


def sweep(columns: Sequence[Column], stats: Statistics, targets: Floats) -> Swept:
    """Tilt each column's mean to each of its targets (columns, points)."""
    tilts = Tilts(columns, stats, targets)
    totals, still = stats.totals, tilts.still
    rest = _rests(columns, stats)
    moved = totals[0] - rest[..., 0]
    with np.errstate(all="ignore"):
        # The rows that move keep their total weight.
        scale = moved / tilts.sums[..., 0]
        sums = tilts.sums * scale[..., None] + rest
        squares = tilts.squares * scale[..., None] ** 2 + rest[..., stats.squares]
        sums[still], squares[still] = totals, totals[stats.squares]
        ess = np.where(squares <= 0, 0.0, sums[..., stats.sizes] ** 2 / squares)
        kl = _kl(tilts, moved) * (moved / totals[0])
        xi = np.where(tilts.ends, tilts.rates, -tilts.rates) / tilts.widths
        largest = largest_leverages(tilts)
        found, effects, tails = diagnose(tilts, largest, scale, squares[..., 0])
        effects *= (moved / totals[0])[..., None]
        jump = _larger(scale - 1, scale * np.exp(-tilts.rates) - 1)
    xi[still] = largest[still] = jump[still] = 0.0
    means = stats.means(sums)
    whole, supports = ess[..., 0], ess[..., 1:]
    return Swept(
        targets,
        xi,
        whole,
        kl,
        largest,
        tilts.feasible,
        means,
        supports,
        found,
        effects,
        tails,
        jump,
    )


def _rests(columns: Sequence[Column], stats: Statistics) -> Floats:
    """The channels' sums over the rows that do not move, (columns, 1, channels)."""
    none = np.zeros(len(stats.channels))
    return np.array([none if c.rest is None else c.rest for c in columns])[:, None]


def _kl(tilts: Tilts, moved: Floats) -> Floats:
    """Among the rows that move, whose weight is `moved`."""
    drop = np.where(np.isinf(tilts.rates), 0.0, tilts.rates * tilts.gaps)
    return np.where(tilts.still, 0.0, np.maximum(np.log(moved / tilts.sums[..., 0]) - drop, 0.0))


def _larger(rise: Floats, fall: Floats) -> Floats:
    return np.where(rise > -fall, rise, fall)


def sweep_to_cost(columns: Sequence[Column], stats: Statistics, budget: float) -> Swept:
    """Tilt each column down, then up, until KL reaches the budget or the mean its boundary.

    Each step solves KL's quadratic in the target t: dKL/dt = ξ, and d²KL/dt² = 1 / variance.
    """
    minimum, _, mean, _, maximum, sd = np.array([c.extent for c in columns]).T[..., None]
    moved = stats.totals[0] - _rests(columns, stats)[..., 0]
    allowed, tolerance = np.multiply.outer(
        [budget, 1e-10 * budget + 1e-12], stats.totals[0] / moved
    )
    inner, outer = np.hstack([mean, mean]), np.hstack([minimum, maximum])
    targets, outwards = outer, np.array([-1, 1])
    with np.errstate(all="ignore"):
        searching = _kl(Tilts(columns, stats, outer), moved) > allowed
        proposal = mean + outwards * sd * np.sqrt(2 * allowed)
        for _ in range(COST_STEPS):
            between = (np.minimum(inner, outer) < proposal) & (proposal < np.maximum(inner, outer))
            proposal = np.where(between, proposal, inner / 2 + outer / 2)
            searching &= (proposal != inner) & (proposal != outer)
            if not searching.any():
                break
            targets = np.where(searching, proposal, targets)
            # A NaN target is infeasible, which costs nothing to find.
            tilts = Tilts(columns, stats, np.where(searching, targets, np.nan))
            spare = allowed - _kl(tilts, moved)
            inner, outer = np.where(spare >= 0, targets, inner), np.where(spare < 0, targets, outer)
            searching &= np.abs(spare) > tolerance
            slope = np.sqrt(np.maximum(tilts.rates**2 + 2 * spare / tilts.variances, 0.0))
            proposal = targets + outwards * tilts.widths * 2 * spare / (tilts.rates + slope)
    return sweep(columns, stats, targets)
