"""Newton's method for many one-feature tilts at once.

A tilt toward one end of a column weighs a node by exp(−rate · distance from that end), which
cannot overflow, and its target is the `gap`: the mean distance that is left.
"""

import math
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats

MOST_STEPS = 80
MOST_DOUBLINGS = 40
# In standard deviations under the weights: a hundredth of what is promised.
TOLERANCE = 1e-11
_ROUNDING = 8 * float(np.finfo(float).eps)


class Rates(NamedTuple):
    rates: Floats  # (sides, points)
    factors: Floats  # exp(−rate · distance), (sides, points, nodes)
    variances: Floats  # of the distance, under the weights
    misses: Floats  # |mean distance − gap|, rounding included


def solve_rates(distances: Floats, masses: Floats, gaps: Floats) -> Rates:
    """Solve each side's gaps (sides, points) on its nodes' distances and masses (sides, nodes).

    The caller judges `misses`, and silences NumPy: a step may well overflow before it is refused.
    """
    first, squares = masses * distances, distances * distances
    powers = np.stack([masses, first, masses * squares, first * squares], axis=-1)
    found = Rates(
        np.empty(gaps.shape),
        np.empty(gaps.shape + distances.shape[1:]),
        np.empty(gaps.shape),
        np.empty(gaps.shape),
    )
    sides = np.arange(len(gaps))
    falls = -distances[:, None, :]
    search = _BracketedNewton(gaps)
    if distances.shape[1] == 2:
        search.step(*_moments(powers.sum(axis=1, keepdims=True)))
    else:
        search.rates = _first_guess(falls, powers, gaps)
    for remaining in reversed(range(MOST_STEPS)):
        factors = search.rates[..., None] * falls
        np.exp(factors, out=factors)
        means, variances, thirds = _moments(factors @ powers)
        misses, floor = np.abs(means - search.gaps), _ROUNDING * search.gaps
        met = misses <= np.maximum(TOLERANCE * np.sqrt(variances), floor)
        done = np.asarray(met.all(axis=1) | (remaining == 0))
        if done.any():
            latest = Rates(search.rates, factors, variances, misses + floor)
            if len(sides) == len(gaps) and done.all():
                return latest
            for whole, part in zip(found, latest, strict=True):
                whole[sides[done]] = part[done]
            if done.all():
                break
            left = ~done
            sides, falls, powers = sides[left], falls[left], powers[left]
            means, variances, thirds, met = means[left], variances[left], thirds[left], met[left]
            search.keep(left)
        search.step(means, variances, thirds, met)
    return found


def _first_guess(falls: Floats, powers: Floats, gaps: Floats) -> Floats:
    """Interpolate on a ladder of rates that all the points of a side share.

    Squaring the factors doubles their rate, so the whole ladder costs two exponentials.
    """
    doublings = min(math.ceil(math.log2(32 / max(gaps.min(), 1e-300))), MOST_DOUBLINGS) + 1
    ladder = np.append(0.0, 2.0 ** (np.arange(2 * doublings) / 2 - 1))
    factors = np.empty((len(ladder), *falls[:, 0].shape))
    factors[0] = 1.0
    np.exp(ladder[1:3, None, None] * falls[:, 0], out=factors[1:3])
    for rung in range(3, len(ladder), 2):
        np.square(factors[rung - 2 : rung], out=factors[rung : rung + 2])
    means, variances = _mean_and_variance(factors.transpose(1, 0, 2) @ powers)
    # The first rung that passes the gap, and the one before it.
    passed = means[:, None, 1:] <= gaps[..., None]
    passed[..., -1] = True
    rungs = passed.argmax(axis=-1) + np.array([0, 1])[:, None, None]
    rows = np.arange(len(gaps))[:, None]
    means, variances, (low, high) = means[rows, rungs], variances[rows, rungs], ladder[rungs]
    # Cubic Hermite interpolation of the rate as a function of the logit of the mean.
    logits = np.log(means / (1 - means))
    span = logits[0] - logits[1]
    t = (logits[0] - np.log(gaps / (1 - gaps))) / span
    bends = span * means * (1 - means) / variances - (high - low)
    guess = low + t * (high - low) + t * (1 - t) * ((1 - t) * bends[0] - t * bends[1])
    return np.where((low < guess) & (guess < high), guess, (low + high) / 2)


def _mean_and_variance(sums: Floats) -> tuple[Floats, Floats]:
    means = sums[..., 1] / sums[..., 0]
    return means, np.maximum(sums[..., 2] / sums[..., 0] - means * means, 0.0)


def _moments(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean, the variance and the third central moment."""
    means, variances = _mean_and_variance(sums)
    return means, variances, sums[..., 3] / sums[..., 0] - means * (3 * variances + means * means)


class _BracketedNewton:
    """Newton steps on the logit of the mean, inside a bracket that only shrinks.

    The logit is linear in the rate for a column of two values, and nearly so for a column with an
    outlier, where plain Newton overshoots by orders of magnitude.
    """

    def __init__(self, gaps: Floats) -> None:
        self.gaps = gaps
        self.rates, self.low = np.zeros((2, *gaps.shape))
        self.high, self.excess = np.full((2, *gaps.shape), np.inf)

    def keep(self, sides: np.ndarray) -> None:
        for name, array in vars(self).items():
            setattr(self, name, array[sides])

    def step(
        self, means: Floats, variances: Floats, thirds: Floats, met: np.ndarray | bool = False
    ) -> None:
        rates, gaps = self.rates, self.gaps
        too_gentle = means > gaps
        self.low = low = np.where(too_gentle, rates, self.low)
        self.high = high = np.where(too_gentle, self.high, rates)
        excess = np.log(means * (1 - gaps) / (gaps * (1 - means)))
        slope = variances / (means * (1 - means))
        # Near the root, the logit's bend saves a step (Chebyshev's method).
        bend = excess / slope * (thirds / variances - slope * (1 - 2 * means)) / 2
        newton = rates + excess / slope * np.where(np.abs(bend) < 0.1, 1 + bend, 1.0)
        bounded, excess = high < np.inf, np.abs(excess)
        trusted = (newton > low) & (newton < high) & ~(bounded & (excess > 0.7 * self.excess))
        self.excess = np.where(trusted, excess, np.inf)
        halved = np.where(low > 0, np.sqrt(low * high), high / 8)
        cautious = np.where(bounded, halved, 8 * low + 1)
        self.rates = np.where(met, rates, np.where(trusted, newton, cautious))
