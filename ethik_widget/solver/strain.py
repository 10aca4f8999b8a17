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
# A tilt leans on a tail if the unseen row would have this leverage, and the last row seen that.
UNSEEN_LEVERAGE = 0.25
SEEN_LEVERAGE = 0.03
# Or if the weights' Pareto shape is this large, as their variance is then barely finite.
HEAVY_INDEX = 0.45
# Under this leverage of the last row, the next would not widen a band by much, and is not sought.
FAINT_LEVERAGE = 0.01
# This many rows on the last value, and more than on the one before, make it a cap.
_CAPPED_ROWS = 5
_STEEPEST = 30.0


class Strain(NamedTuple):
    """Numbers, or arrays over tilts. Each is 0 where the tilt is free of that trouble."""

    # Of the dominant row, leaving out what it owes to being in a rare level.
    leverage: Any = 0.0
    # The effective number of rows in a thin level that carries the tilt.
    level_rows: Any = 0.0
    # Of the unseen row of a long tail.
    tail_leverage: Any = 0.0
    # Hill's estimate of the weights' Pareto shape k; past 0.5 their variance is infinite.
    tail_index: Any = 0.0


class Tail(NamedTuple):
    """The rows above the (√n + 1)-th largest value, and the mean excess of the top √n over it.

    The next row that a larger test set would bring is expected about `excess` beyond the last.
    """

    rows: Ints
    excess: float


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
    return Tail(upper[rows], float((tail - threshold).sum() / count))


def stands_out(deviations: Any, n_rows: int) -> Any:
    """Whether a last row, so many standard deviations out, is far for one of n normal rows."""
    return deviations > math.sqrt(2 * math.log(n_rows)) - 0.4


def is_long(tail_leverage: Any, index: Any, length: Any) -> Any:
    return ((tail_leverage > UNSEEN_LEVERAGE) | (index > HEAVY_INDEX)) & (length > LONG_TAIL)


def is_thin(rows: Any, gain: Any) -> Any:
    """Whether a level has few effective rows, and a tilt multiplies their weight by over 2."""
    return (rows < THIN_LEVEL * (1 - 1e-9)) & (gain > 2)


class Beyond(NamedTuple):
    """One more row beyond a tail's last, like the tail's rows in all else."""

    place: Floats  # its Φ, less the target
    # A column there is its mean over the tail; on its trend, plus slope · Cov(score, column).
    middle: float  # the tail's mean score
    slope: float
    share: float  # of the weight, once the targets are met again
    leverage: float
    shape: float  # Pareto's k


def row_beyond(
    z: Floats,
    xi: Floats,
    excess: float,
    shares: Floats,
    prior: Floats,
    outwards: Floats,
    basis: Floats,
) -> Beyond:
    """From the tail's Φ less the target, shares and sample weights. `basis` whitens z."""
    scores, alike = xi @ z, prior / prior.sum()
    last, shape, along = int(scores.argmax()), min(excess, _STEEPEST), scores - scores @ alike
    step = along[last] + excess
    place = z @ alike + step * outwards / (xi @ outwards)
    share = shares[last] * prior.mean() / prior[last] * math.exp(shape)
    leverage = float(share * (1 + np.sum((place @ basis) ** 2)))
    variance = alike @ along**2
    slope = step / variance if variance > (1e-6 * step) ** 2 else 0.0
    # Adding a row to a regression moves its fit by p·r / (1 + h) (Sherman and Morrison).
    return Beyond(place, scores @ alike, slope, share / (1 + leverage), leverage, shape)
