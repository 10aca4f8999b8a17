"""The intervals on which a numeric column of two tables is compared."""

from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats

MOST_BINS = 12
_ROWS_PER_BIN = 40  # in the smaller table, on average: fewer would match noise
_FEWEST_ROWS = 5  # of the scored table, that may stand for a bin of a continuous column
_CHANCE = 7  # an empty range that should have held this many rows is not chance (p < 0.001)
# A tail is cut again at a third of its weight, while so many rows of each table lie beyond.
_TAIL_CUTS, _TAIL_ROWS = 3, 20


class Ordered(NamedTuple):
    """A column's known values in order, with the weight before each one, and then the total."""

    values: Floats
    before: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "Ordered":
        known = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
        if weights is None:
            return cls(np.sort(values[known]), np.arange(np.count_nonzero(known) + 1.0))
        order = np.argsort(values[known])
        return cls(values[known][order], np.append(0.0, weights[known][order].cumsum()))

    def rows_up_to(self, edges: Floats) -> np.ndarray:
        return np.searchsorted(self.values, edges, side="right")

    def shares(self, edges: Floats) -> Floats:
        """Of the intervals (a, b] between these inner edges."""
        reached = self.before[self.rows_up_to(edges)]
        return np.diff(reached, prepend=0.0, append=self.before[-1]) / self.before[-1]

    @property
    def mean(self) -> float:
        middle = self.values[len(self.values) // 2]
        return float(middle + (self.values - middle) @ np.diff(self.before) / self.before[-1])


def bin_edges(scored: Ordered, new: Ordered, most: int = MOST_BINS) -> Floats:
    """The inner edges, all values of `scored`, of intervals (a, b] that each hold scored rows.

    They are quantiles of an even mixture of the two tables, so both are resolved, and finer in the
    tails. A value that many rows share gets a bin of its own and counts for only one, which leaves
    bins for the rest of a zero-inflated column.
    """
    n, m = len(scored.values), len(new.values)
    # On a long column, some values stand for the rest: the tails' own, and every so many.
    values = np.unique(np.r_[scored.values[:: max(n // 4096, 1)], scored.values[-1]])
    if len(values) <= MOST_BINS * 2:
        values = scored.values[np.r_[scored.values[1:] != scored.values[:-1], True]]
        if len(values) <= MOST_BINS * 2 and n >= _FEWEST_ROWS * len(values):
            return values[:-1]
    repeated = np.flatnonzero(np.diff(np.r_[0, scored.rows_up_to(values)]) > n / 50)
    previous = np.searchsorted(scored.values, values[repeated]) - 1
    values = np.union1d(values, scored.values[previous[previous >= 0]])
    bins = int(np.clip(min(n, m) // _ROWS_PER_BIN, 2, most))
    own, arriving = scored.shares(values[:-1]), new.shares(values[:-1])
    mixture = (own + arriving) / 2
    covered = np.minimum(mixture, 1 / bins).cumsum()
    cuts = set(np.searchsorted(covered, covered[-1] * np.arange(1, bins) / bins))
    for heavy in np.flatnonzero(mixture > 1 / bins):
        cuts |= {heavy - 1, heavy}
    for tail in 1 / bins / 3.0 ** np.arange(1, _TAIL_CUTS + 1):
        if tail * min(n, m) >= _TAIL_ROWS and most == MOST_BINS:
            cuts |= set(np.searchsorted(covered, covered[-1] * np.array([tail, 1 - tail])))
    # A range that the new table plainly avoids is cut off, so that its rows can weigh nothing.
    below = np.searchsorted(scored.values, new.values[0])
    above = min(np.searchsorted(scored.values, new.values[-1]), n - 1)
    candidates = [values[cut] for cut in cuts if cut >= 0]
    if below and scored.before[below] / scored.before[-1] * m > _CHANCE:
        candidates.append(scored.values[min(below, n - 1) - 1])
    if scored.shares(scored.values[[above]])[1] * m > _CHANCE:
        candidates.append(scored.values[above])

    edges, used, fewest = [], 0, min(_FEWEST_ROWS, max(n // 10, 1))
    for edge in sorted(candidates):
        rows = int(scored.rows_up_to(edge))
        if min(rows - used, n - rows) >= fewest:
            edges.append(edge)
            used = rows
    return np.array(edges)


def never_observed(scored: Floats, new: Floats) -> list[tuple[float, float, int]]:
    """Of sorted values, the open ranges that hold no scored row, with their count of new rows.

    Those are what lies beyond either end, and any gap that holds far more than chance would put.
    """
    notable = int(max(0.01 * len(new), 30 * (1 + len(new) / len(scored))))
    # A gap that holds so many rows in a row holds one of these.
    places = np.unique(np.r_[0, np.searchsorted(scored, new[::notable]), len(scored)])
    found = []
    for place in places.tolist():
        low = scored[place - 1] if place else -np.inf
        high = scored[place] if place < len(scored) else np.inf
        count = int(np.searchsorted(new, high) - np.searchsorted(new, low, side="right"))
        if count > (notable if 0 < place < len(scored) else 0):
            found.append((low, high, count))
    return found
