"""The intervals on which a numeric column of two tables is compared."""

from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.sorting import Ordered

MOST_BINS = 12
_ROWS_PER_BIN = 40  # in the smaller table, on average: fewer would match noise
_FEWEST_ROWS = 5  # of the scored table, that may stand for a bin of a continuous column
_CHANCE = 7  # an empty range that should have held this many rows is not chance (p < 0.001)
# A tail is cut again at a third of its weight, while so many rows of each table lie beyond.
_TAIL_CUTS, _TAIL_ROWS = 3, 20


def shares_of(ordered: Ordered, edges: Floats) -> Floats:
    """Of the intervals (a, b] between these inner edges."""
    return np.diff(ordered.weight_up_to(edges), prepend=0.0, append=ordered.weight) / ordered.weight


def _rows_below(ordered: Ordered, values: Any) -> Any:
    return ordered.rows_up_to(np.nextafter(values, -np.inf))


def bin_edges(scored: Ordered, new: Ordered, most: int = MOST_BINS) -> Floats:
    """The inner edges, all values of `scored`, of intervals (a, b] that each hold scored rows.

    They are quantiles of an even mixture of the two tables, so both are resolved, and finer in the
    tails. A value that many rows share gets a bin of its own and counts for only one, which leaves
    bins for the rest of a zero-inflated column.
    """
    n, m = scored.n, new.n
    # On a long column, some values stand for the rest: the tails' own, and every so many.
    values = np.unique(scored.at(np.r_[0 : n : max(n // 4096, 1), n - 1]))
    if len(values) <= MOST_BINS * 2:
        values = scored.distinct()
        if len(values) <= MOST_BINS * 2 and n >= _FEWEST_ROWS * len(values):
            return values[:-1]
    repeated = np.flatnonzero(np.diff(np.r_[0, scored.rows_up_to(values)]) > n / 50)
    previous = _rows_below(scored, values[repeated]) - 1
    values = np.union1d(values, scored.at(previous[previous >= 0]))
    bins = int(np.clip(min(n, m) // _ROWS_PER_BIN, 2, most))
    own, arriving = shares_of(scored, values[:-1]), shares_of(new, values[:-1])
    mixture = (own + arriving) / 2
    covered = np.minimum(mixture, 1 / bins).cumsum()
    cuts = set(np.searchsorted(covered, covered[-1] * np.arange(1, bins) / bins))
    for heavy in np.flatnonzero(mixture > 1 / bins):
        cuts |= {heavy - 1, heavy}
    for tail in 1 / bins / 3.0 ** np.arange(1, _TAIL_CUTS + 1):
        if tail * min(n, m) >= _TAIL_ROWS and most == MOST_BINS:
            cuts |= set(np.searchsorted(covered, covered[-1] * np.array([tail, 1 - tail])))
    # A range that the new table plainly avoids is cut off, so that its rows can weigh nothing.
    below, above = _rows_below(scored, new.at(np.array([0, m - 1])))
    under, over, last = scored.at(np.clip([below - 1, above, min(below, n - 1) - 1], 0, n - 1))
    candidates = [values[cut] for cut in cuts if cut >= 0]
    if below and scored.weight_up_to(under) / scored.weight * m > _CHANCE:
        candidates.append(last)
    if shares_of(scored, np.array([over]))[1] * m > _CHANCE:
        candidates.append(over)

    edges, used, fewest = [], 0, min(_FEWEST_ROWS, max(n // 10, 1))
    for edge in sorted(candidates):
        rows = int(scored.rows_up_to(edge))
        if min(rows - used, n - rows) >= fewest:
            edges.append(edge)
            used = rows
    return np.array(edges)


def never_observed(scored: Ordered, new: Ordered) -> list[tuple[float, float, int]]:
    """The open ranges that hold no scored row, with their count of new rows.

    Those are what lies beyond either end, and any gap that holds far more than chance would put.
    """
    n, notable = scored.n, int(max(0.01 * new.n, 30 * (1 + new.n / scored.n)))
    # A gap that holds so many rows in a row holds one of these.
    places = np.unique(np.r_[0, _rows_below(scored, new.at(np.arange(0, new.n, notable))), n])
    lows, highs = scored.at(np.clip([places - 1, places], 0, n - 1))
    lows, highs = np.r_[-np.inf, lows[1:]], np.r_[highs[:-1], np.inf]
    before, through = new.rows_up_to(np.array([lows, np.nextafter(highs, -np.inf)]))
    least = np.where((places > 0) & (places < n), notable, 0)
    return [
        (lows[at], highs[at], int(through[at] - before[at]))
        for at in np.flatnonzero(through - before > least)
    ]
