"""The rules for a tilt that leans on few rows: one of high leverage, a thin level, or a long tail.

`inference/influential.py` measures these on the rows, and `summaries/leverage.py` on summaries.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats

# A row dominates past this leverage: it then sets most of its own fitted value.
DOMINANT_LEVERAGE = 0.5
# So near 1, the row's residual is rounding error, and says nothing of its effect.
FULL_LEVERAGE = 1 - 1e-6
THIN_LEVEL = 10
# The mean excess of a long tail, in standard deviations: normal 0.4, exponential 1.
LONG_TAIL = 0.6
# Under this leverage of its last row, a tail holds too little of the weight to matter.
FAINT_LEVERAGE = 0.01
# Pareto shapes. Past the first, the weights lean on the tail at all; past the second, their
# variance is infinite; past the last, a mean cannot be estimated (Vehtari and others).
LEANING_SHAPE, HEAVY_SHAPE, LAST_SHAPE = 0.2, 0.5, 0.7
# This many rows on the last value, and more than on the one before, make it a cap.
_CAPPED_ROWS = 5
_MOST_OUTER_ROWS = 1500


class Diagnostics(NamedTuple):
    """Numbers, or arrays over tilts. Each is 0 where the tilt is free of that trouble."""

    # Of the dominant row, leaving out what it owes to being in a rare level.
    leverage: Any = 0.0
    # The effective rows of a thin level that carries the tilt.
    level_rows: Any = 0.0
    # The Pareto shape k of the weights, if they lean on a long tail.
    tail_shape: Any = 0.0


class Tail(NamedTuple):
    """The outermost rows in the direction that a tilt leans."""

    log_factors: Floats  # of their weights, up to a constant
    columns: Floats  # (columns, rows): what the indicators are made of

    def shapes(self, influences: Floats) -> Floats:
        """The Pareto shape of weight × √(1 + g²), for each row of standardised `influences` g.

        It is Hill's estimate on the largest third, as in the `E_loo` of Vehtari and others.
        """
        count = len(self.log_factors) // 3
        if count < 2:
            return np.zeros(len(influences))
        logs = self.log_factors + np.log(np.hypot(1, influences))
        largest = np.partition(logs, -count - 1, axis=1)[:, -count - 1 :]
        return np.asarray(largest[:, 1:].mean(axis=1) - largest[:, 0])


def outer_count(n_rows: int) -> int:
    """How many of the largest values `mean_excess` and `outer_cut` look at."""
    return max(_tail_rows(n_rows), 2 * math.isqrt(n_rows)) + 1


def outer_cut(largest: Floats, n_rows: int) -> float:
    """A `Tail` has the rows above this. From the largest values, in falling order."""
    cut = largest[min(_tail_rows(n_rows), len(largest) - 1)]
    # A hair higher, so that rounding cannot part the rows that tie with it.
    return float(cut + 1e-9 * (largest[0] - cut))


def mean_excess(largest: Floats, n_rows: int) -> float:
    """That of the top √n values over the next, from the largest ones in falling order.

    For the logarithms of weights, it is Hill's estimate of their Pareto shape. It is 0 if nothing
    lies beyond the last value, as under a cap.
    """
    count = math.isqrt(n_rows)
    if count >= len(largest) or largest[0] == largest[count]:
        return 0.0
    if (ties := np.count_nonzero(largest == largest[0])) >= _CAPPED_ROWS and (
        ties > np.count_nonzero(largest == largest[ties])
    ):
        return 0.0
    return float(np.mean(largest[:count] - largest[count]))


def is_long(shape: Any, length: Any) -> Any:
    """Whether weights of this shape lean on a tail, whose `length` is in standard deviations."""
    return (shape > LEANING_SHAPE) & (length > LONG_TAIL)


def is_thin(rows: Any, gain: Any) -> Any:
    """Whether a level has few effective rows, and a tilt multiplies their weight by over 2."""
    return (rows < THIN_LEVEL * (1 - 1e-9)) & (gain > 2)


def _tail_rows(n_rows: int) -> int:
    return min(3 * n_rows // 5, 9 * math.isqrt(n_rows), _MOST_OUTER_ROWS)
