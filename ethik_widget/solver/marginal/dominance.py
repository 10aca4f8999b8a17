"""Whether one row dominates a tilt, found out with as few rows read as possible.

A row's leverage is its share of the weight times 1 + (d − gap)² / variance, where d is its distance
from the end that the tilt leans toward. For a given sample weight, that peaks at the nearest
distance, at the farthest, or at one point between.
"""

from typing import Any

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.solver.marginal.tilts import Tilts

# The one question asked of a leverage is whether it exceeds this.
LIMIT = 0.2


def largest_leverages(tilts: Tilts) -> Floats:
    """For each tilt, its largest leverage, or a bound on the same side of the limit."""
    stats = tilts.stats
    least = stats.lightest * np.maximum(_at(tilts, ..., 0.0), _at(tilts, ..., 1.0))
    most = stats.heaviest * _peak(tilts, ..., 0.0, 1.0)
    leverages = np.where(least > LIMIT, least, most)
    for column, point in np.argwhere((least <= LIMIT) & (most > LIMIT)).tolist():
        leverages[column, point] = _from_rows(tilts, column, point)
    return np.asarray(np.minimum(leverages, 1.0))


def _from_rows(tilts: Tilts, column: int, point: int) -> float:
    """Try the few rows that stand out, and all of them only if that leaves a doubt."""
    place = column, point

    def largest(values: Floats, weights: Floats | None) -> float:
        each = _at(tilts, place, tilts.distances(column, point, values))
        return float((each if weights is None else each * weights).max())

    suspects = tilts.columns[column].suspects()
    found = largest(suspects.values, suspects.weights)
    near, far = np.sort(tilts.distances(column, point, suspects.others_range))
    if found > LIMIT or suspects.others_heaviest * _peak(tilts, place, near, far) <= LIMIT:
        return found
    values, moved = tilts.columns[column].rows()
    return largest(values, moved.weights)


def _at(tilts: Tilts, place: Any, distances: Any) -> Floats:
    """The leverage of a row of weight 1."""
    rate, gap, variance = tilts.rates[place], tilts.gaps[place], tilts.variances[place]
    inside = np.exp(-rate * distances) * (1 + (distances - gap) ** 2 / variance)
    return np.asarray(np.where(np.isinf(rate), distances == 0, inside) / tilts.sums[..., 0][place])


def _peak(tilts: Tilts, place: Any, near: float, far: float) -> Floats:
    """The most that `_at` can be between two distances."""
    rate, gap, variance = tilts.rates[place], tilts.gaps[place], tilts.variances[place]
    # NaN where the leverage only falls with the distance, and then `fmin` takes the far end.
    turn = gap + (1 + np.sqrt(1 - rate * rate * variance)) / rate
    candidates = near, np.maximum(np.fmin(turn, far), near), far
    return np.asarray(np.max([_at(tilts, place, distances) for distances in candidates], axis=0))
