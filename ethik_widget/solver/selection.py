"""The ends of a column without a partition of it all: a few probes say where to cut."""

import math

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints

# Up to this length a partition of the whole column beats sieving it first.
SHORT = 1500
_MOST_PROBES = 8192


def probes_of(values: Floats) -> Floats:
    """Evenly spaced values, in order."""
    return np.sort(values[:: max(len(values) // _MOST_PROBES, math.isqrt(len(values)) // 4, 1)])


def probe_beyond(share: float, probes: int) -> int:
    """Which sorted probe almost surely has that share of the column at or before it."""
    return min(int(share * probes + 4 * math.sqrt(share * probes * (1 - share))) + 2, probes - 1)


def upper_rows(values: Floats, count: int) -> Ints:
    """In order, the rows of the `count` largest values, with all that tie with them, and more."""
    if len(values) > max(SHORT, 4 * count):
        probes = probes_of(values)
        cut = probes[-1 - probe_beyond(count / len(values), len(probes))]
        if len(rows := (values >= cut).nonzero()[0]) >= count:
            return rows
    return np.arange(len(values))


def largest_rows(values: Floats, count: int) -> Ints:
    """Largest first; equal values keep the order of their rows."""
    rows = upper_rows(values, count := min(count, len(values)))
    if not count:
        return rows[:0]
    candidates = values.take(rows)
    cut = np.partition(candidates, -count)[-count]
    above = np.flatnonzero(candidates > cut)
    above = above[np.argsort(-candidates[above], kind="stable")]
    return rows[np.append(above, np.flatnonzero(candidates == cut)[: count - len(above)])]
