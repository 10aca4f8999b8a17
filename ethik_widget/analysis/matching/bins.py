"""The intervals on which a numeric column of two tables is compared."""

import numpy as np

from ethik_widget.solver.arrays import Floats

_MOST_BINS = 12
_ROWS_PER_BIN = 40  # in the smaller table, on average: fewer would match noise
_FEWEST_ROWS = 5  # of the scored table, that may stand for a bin of a continuous column
_CHANCE = 7  # an empty range that should have held this many rows is not chance (p < 0.001)


def bin_edges(scored: Floats, weights: Floats, new: Floats) -> Floats:
    """The inner edges, all values of `scored`, of intervals (a, b] that each hold scored rows.

    They are quantiles of an even mixture of the two tables, so both are resolved. A value that many
    rows share gets a bin of its own and counts for only one, which leaves bins for the rest of a
    zero-inflated column.
    """
    values, position, counts = np.unique(scored, return_inverse=True, return_counts=True)
    if len(values) <= _MOST_BINS * 2 and counts.mean() >= _FEWEST_ROWS:
        return values[:-1]
    bins = int(np.clip(min(len(scored), len(new)) // _ROWS_PER_BIN, 2, _MOST_BINS))
    own = np.bincount(position, weights) / weights.sum()
    arriving = np.bincount(np.searchsorted(values[:-1], new), minlength=len(values)) / len(new)
    mixture = (own + arriving) / 2
    covered = np.minimum(mixture, 1 / bins).cumsum()
    cuts = set(np.searchsorted(covered, covered[-1] * np.arange(1, bins) / bins))
    for heavy in np.flatnonzero(mixture > 1 / bins):
        cuts |= {heavy - 1, heavy}

    # A range that the new table plainly avoids is cut off, so that its rows can weigh nothing.
    first, last = np.flatnonzero(arriving)[[0, -1]]
    if own[:first].sum() * len(new) > _CHANCE:
        cuts.add(first - 1)
    if own[last + 1 :].sum() * len(new) > _CHANCE:
        cuts.add(last)

    below, edges, used = counts.cumsum(), [], 0
    fewest = min(_FEWEST_ROWS, max(len(scored) // 10, 1))
    for cut in sorted(cut for cut in cuts if cut >= 0):
        if min(below[cut] - used, len(scored) - below[cut]) >= fewest:
            edges.append(values[cut])
            used = below[cut]
    return np.array(edges)


def never_observed(scored: Floats, new: Floats) -> list[tuple[float, float, int]]:
    """Open ranges (low, high) that hold no scored row, with their count of new rows.

    Those are what lies beyond either end, and any gap that holds far more than chance would put.
    """
    ends = np.concatenate([[-np.inf], np.unique(scored), [np.inf]])
    unseen = new[~np.isin(new, ends)]
    counts = np.bincount(np.searchsorted(ends, unseen) - 1, minlength=len(ends) - 1)
    notable = counts > max(0.01 * len(new), 30 * (1 + len(new) / len(scored)))
    notable[[0, -1]] = counts[[0, -1]] > 0
    return [(ends[at], ends[at + 1], int(counts[at])) for at in np.flatnonzero(notable)]
