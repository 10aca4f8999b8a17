"""The diagnostics of one-column tilts, from their summaries and a few rows kept for each column.

A row's leverage is its share of the weight times 1 + (d − gap)² / variance, where d is its distance
from the end that the tilt leans toward. For a given sample weight, that peaks at the nearest
distance, at the farthest, or at one point between.
"""

from typing import Any

import numpy as np

from ethik_widget.engine import diagnostics as rules
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.diagnostics import Diagnostics, Tail
from ethik_widget.engine.summaries.tilts import Tilts

# A leverage under this is only bounded.
LIMIT = 0.2


def diagnose(
    tilts: Tilts, leverages: Floats, scale: Floats, squares: Floats
) -> tuple[Floats, Floats, np.ndarray]:
    """Each tilt's `Diagnostics` on a last axis; its dominant row's effects; and its long `Tail`.

    `scale` turns a tilt's factors into weights, and `squares` is the sum of those weights' squares.
    The effects, (columns, points, means), are on the means over the rows that move.
    """
    stats, shape = tilts.stats, tilts.targets.shape
    found = np.zeros((*shape, len(Diagnostics._fields)))
    effects, tails = np.zeros((*shape, len(stats.mean_channels))), np.full(shape, None)
    dominance, level_rows, tail_shape = np.moveaxis(found, -1, 0)
    leaning = stats.heaviest * _at(tilts, ..., 0.0) > rules.FAINT_LEVERAGE
    heavy = rules.THIN_LEVEL * (stats.heaviest * scale) ** 2 > squares / 2
    suspect = (leaning | heavy | (leverages > LIMIT)) & ~tilts.still
    is_level = np.zeros((shape[0], 1), bool)
    for column in np.flatnonzero(suspect.any(axis=1)).tolist():
        is_level[column] = tilts.columns[column].has_two_values
    numeric = suspect & ~is_level & np.isfinite(tilts.rates)

    if (at := heavy & suspect & is_level).any():
        faces = np.array([tilts.columns[c].face(end) for c, end in _sides(tilts, at)])
        own = faces[:, stats.squares[0]]
        rows = faces[:, 0] ** 2 / own
        carries = own * scale[at] ** 2 > squares[at] / 2
        level_rows[at] = np.where(carries & rules.is_thin(rows, scale[at]), rows, 0.0)
    at = numeric & (leverages > LIMIT)
    at[at] = stats.heaviest * _peak(tilts, at, 0.0, 1.0) > rules.DOMINANT_LEVERAGE
    if at.any():
        dominance[at], effects[at] = _dominant_rows(tilts, at)
    for column, point in np.argwhere(numeric & leaning).tolist():
        tail_shape[column, point], tails[column, point] = _long_tail(tilts, column, point)
    return found, effects, tails


def _sides(tilts: Tilts, at: Mask) -> list[tuple[int, int]]:
    return list(zip(np.nonzero(at)[0].tolist(), tilts.ends[at].tolist(), strict=True))


def _dominant_rows(tilts: Tilts, at: Mask) -> tuple[Floats, Floats]:
    """The largest leverage among a column's end rows, if it dominates, and that row's effects."""
    columns, points = np.nonzero(at)
    ends = [tilts.columns[column].end_rows() for column in columns.tolist()]
    places = zip(columns.tolist(), points.tolist(), ends, strict=True)
    distances = np.array([tilts.distances(c, point, rows.values) for c, point, rows in places])
    channels = np.array([rows.channels for rows in ends])
    each = channels[..., 0] * _at(tilts, (columns[:, None], points[:, None]), distances)
    worst = np.arange(len(each)), each.argmax(axis=1)
    leverages = np.minimum(each[worst], 1.0) * (each[worst] > rules.DOMINANT_LEVERAGE)
    inflation = np.where(leverages > rules.FULL_LEVERAGE, np.nan, 1 / (1 - leverages))
    return leverages, inflation[:, None] * _pulls(tilts, at, distances[worst], channels[worst])


def _long_tail(tilts: Tilts, column: int, point: int) -> tuple[float, Tail | None]:
    """The weights' Pareto shape and the tail's rows, if the tilt leans on a long one."""
    own, rate = tilts.columns[column], tilts.rates[column, point]
    excess, values, columns = own.tail(int(tilts.ends[column, point]))
    shape = rate * excess / tilts.widths[column, 0]
    if not (excess and rules.is_long(shape, excess / own.extent.sd)):
        return 0.0, None
    return shape, Tail(-rate * tilts.distances(column, point, values), columns)


def _pulls(tilts: Tilts, at: Mask, distances: Floats, channels: Floats) -> Floats:
    """p·r: a row's share of the weight times its residuals, for a row at each of these tilts."""
    total, kept = tilts.sums[at][:, :1], tilts.stats.mean_channels
    offsets = (distances - tilts.gaps[at]) / tilts.variances[at]
    fitted = (tilts.sums[at][:, kept] + offsets[:, None] * tilts.crosses[at][:, kept]) / total
    factors = np.exp(-tilts.rates[at] * distances)[:, None] / total
    return np.asarray(factors * (channels[:, kept] - channels[:, :1] * fitted))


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
    return np.where(np.isinf(rate), distances == 0, inside) / tilts.sums[..., 0][place]  # type: ignore[no-any-return]


def _peak(tilts: Tilts, place: Any, near: float, far: float) -> Floats:
    """The most that `_at` can be between two distances."""
    rate, gap, variance = tilts.rates[place], tilts.gaps[place], tilts.variances[place]
    # NaN where the leverage only falls with the distance, and then `fmin` takes the far end.
    turn = gap + (1 + np.sqrt(1 - rate * rate * variance)) / rate
    candidates = near, np.maximum(np.fmin(turn, far), near), far
    return np.asarray(np.max([_at(tilts, place, distances) for distances in candidates], axis=0))
