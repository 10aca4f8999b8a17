"""How far a tilt leans on few rows: one of high leverage, a thin level, or a long tail.

The joint solver measures this on the rows and the marginal one on summaries, by the same rules.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints
from ethik_widget.solver.selection import upper_rows

# A row dominates past this leverage: it then sets most of its own fitted value.
DOMINANT_LEVERAGE = 0.5
# So near 1, the row's residual is rounding error, and says nothing of its effect.
FULL_LEVERAGE = 1 - 1e-6
THIN_LEVEL = 10
# The mean excess of a long tail, in standard deviations: normal 0.4, exponential 1.
LONG_TAIL = 0.6
# A tilt leans on a tail if its last row has this leverage, and the weights' Pareto shape is so
# large that their variance is infinite.
SEEN_LEVERAGE = 0.03
HEAVY_INDEX = 0.5
# Under this leverage of the last row, the next would not widen a band by much, and is not sought.
FAINT_LEVERAGE = 0.01
# This many rows on the last value, and more than on the one before, make it a cap.
_CAPPED_ROWS = 5
_STEEPEST = 30.0
# Seeing no row where 3.7 are due has a chance of 2.5%.
_MISSED_ROWS = 3.7
# Past this shape, a Pareto tail's mean cannot be estimated (Vehtari and others).
_LAST_INDEX = 0.7


class Strain(NamedTuple):
    """Numbers, or arrays over tilts. Each is 0 where the tilt is free of that trouble."""

    # Of the dominant row, leaving out what it owes to being in a rare level.
    leverage: Any = 0.0
    # The effective number of rows in a thin level that carries the tilt.
    level_rows: Any = 0.0
    # Hill's estimate of the weights' Pareto shape k, on a long tail.
    tail_index: Any = 0.0


class Tail(NamedTuple):
    """The rows above the (√n + 1)-th largest value, and the mean excess of the top √n over it.

    The next row that a larger test set would bring is expected about `excess` beyond the last.
    """

    rows: Ints
    excess: float
    # The rows that an exponential tail has beyond the last: few if that lies far out already.
    due: float


def upper_tail(values: Floats, n_rows: int = 0) -> Tail | None:
    """None if nothing lies beyond the largest value, as under a cap. −inf marks rows to ignore.

    `values` may be only the largest among `n_rows`.
    """
    count = math.isqrt(n_rows or len(values))
    if count >= len(values):
        return None
    upper = upper_rows(values, count + 1)
    values = values.take(upper)
    threshold = np.partition(values, -count - 1)[-count - 1]
    rows = np.flatnonzero(values > threshold)
    if not len(rows) or np.isinf(threshold):
        return None
    tail = values[rows]
    at_end = tail == tail.max()
    if (ties := np.count_nonzero(at_end)) >= _CAPPED_ROWS:
        before = tail[~at_end].max(initial=threshold)
        if ties > np.count_nonzero(values == before):
            return None
    excess = float((tail - threshold).sum() / count)
    return Tail(upper[rows], excess, count * math.exp((threshold - tail.max()) / excess))


def stands_out(deviations: Any, n_rows: int) -> Any:
    """Whether a last row, so many standard deviations out, is far for one of n normal rows."""
    return deviations > math.sqrt(2 * math.log(n_rows)) - 0.4


def is_long(index: Any, length: Any) -> Any:
    return (index > HEAVY_INDEX) & (length > LONG_TAIL)


def is_thin(rows: Any, gain: Any) -> Any:
    """Whether a level has few effective rows, and a tilt multiplies their weight by over 2."""
    return (rows < THIN_LEVEL * (1 - 1e-9)) & (gain > 2)


class Beyond(NamedTuple):
    """What a test set lacks past the last row of a tail, if the tail goes on exponentially.

    A score is ⟨ξ, Φ − target⟩, and a place is Φ − target.
    """

    # The next row, and its share of the weight once the targets are met again.
    place: Floats
    share: float
    # All the rows that may be missing: their mean place, their mean squared score, their share.
    mean_place: Floats
    square: float
    mass: float
    length: float  # the tail's mean excess, in standard deviations

    def effects(
        self, residuals: Floats, bends: Floats, across: Any, own: float, fitted: float
    ) -> Floats:
        """What the missing rows would add to a mean, if they were like each of the tail's rows.

        Each of those rows is moved out along the parabola in the score that all the residuals
        follow. A bend is the squared score's own residual, and `fitted` is its fit at `mean_place`.
        Over all the rows, `across` is Σp·residual·bend and `own` is Σp·bend².
        """
        # With no bend left, the constraints have fixed the squared score too.
        curvature = across / own if own > (1e-7 * self.square) ** 2 else 0.0
        effects = np.asarray(self.mass * (residuals + curvature * (self.square - fitted - bends)))
        # The rows of a short tail are enough to show their own spread.
        return effects if self.length > LONG_TAIL else effects.mean(axis=-1, keepdims=True)


def beyond(
    z: Floats,
    xi: Floats,
    tail: Tail,
    shares: Floats,
    prior: Floats,
    outwards: Floats,
    basis: Floats,
    kl: float,
    sd: float,
) -> Beyond:
    """From the tail's places z, shares and sample weights, and all the scores' `sd`.

    `basis` whitens z.
    """
    scores, alike = xi @ z, prior / prior.sum()
    last, middle = int(scores.argmax()), z @ alike

    def place_of(excess: float) -> Floats:
        return np.asarray(
            middle + (scores[last] + excess - xi @ middle) * outwards / (xi @ outwards)
        )

    place, last_share = place_of(tail.excess), shares[last] * prior.mean() / prior[last]
    gain = math.exp(min(tail.excess, _STEEPEST))
    # Adding a row to a regression moves its fit by p·r / (1 + h) (Sherman and Morrison).
    last_share /= 1 + last_share * gain * (1 + np.sum((place @ basis) ** 2))
    # The tilt stretches an exponential tail, and adds to its weight, by 1 / (1 − k).
    stretch = 1 / (1 - min(tail.excess, _LAST_INDEX))
    excess = tail.excess * stretch
    # The band is right as it is where the weights are even, so only what the tilt adds counts.
    rows = _MISSED_ROWS * min(tail.due, 1.5) * -math.expm1(-2 * kl)
    square = (scores[last] + excess) ** 2 + excess**2
    missing = place_of(excess), square, last_share * stretch * rows
    return Beyond(place, last_share * gain, *missing, tail.excess / sd)
