"""A column reduced to a few nodes, which stand for its rows under any tilt."""

from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.summaries.bins import Grid
from ethik_widget.engine.summaries.statistics import BLOCK, Statistics

FEW_VALUES = 256
PROBES = 512
LONGEST_LATTICE = 1 << 17
_TWO_VALUES = np.array([[0.0, 1.0], [1.0, 0.0]])


class Summary(NamedTuple):
    """Σ channel · f(x) over the rows equals Σ masses · f(node), for any exponential f.

    `distances` holds how far each node is from the column's minimum and from its maximum, as
    shares of the range. With no `grid`, the nodes are the column's own values, in order, and the
    equality is exact; with one, the grid bounds the error. Summaries of blocks of rows add up.
    """

    distances: Floats  # (2, nodes)
    masses: Floats  # (channels, nodes)
    grid: Grid | None = None


def of_values(values: Floats, masses: Floats) -> Summary:
    """The summary of two or more distinct values, in order, with the channels' sums on each."""
    distances = np.array([values - values[0], values[-1] - values])
    return Summary(distances / distances[0, -1], masses)


def by_value(values: Floats, stats: Statistics, minimum: float, maximum: float) -> Summary | None:
    """Exact sums per distinct value, or None when the column has too many."""
    n = len(values)
    if n <= FEW_VALUES:
        distinct, codes = np.unique(values, return_inverse=True)
        return of_values(distinct, stats.by_code(codes, len(distinct)))
    probes = np.sort(values[:: max(n // PROBES, 1)])
    steps = probes[1:] - probes[:-1]
    if np.count_nonzero(steps) >= FEW_VALUES:
        return None
    steps = steps[steps > 0]
    step = float(steps.min()) if len(steps) else maximum - minimum
    if step > 1 and step.is_integer():
        step = 1.0 if maximum - minimum < LONGEST_LATTICE else step
    if not (maximum - minimum) / step < min(LONGEST_LATTICE, 8 * n):
        return None
    return _on_lattice(values, stats, minimum, step, round((maximum - minimum) / step) + 2)


def _on_lattice(
    values: Floats, stats: Statistics, minimum: float, step: float, size: int
) -> Summary | None:
    """Round the values to a lattice, and check that no two distinct ones meet on it."""
    owners = np.full(size, np.nan)
    # A long lattice is nearly empty, so the sums go by the order in which its values turn up.
    slots, found = np.zeros(size, np.intp), np.empty(0, np.intp)
    masses = np.zeros((len(stats.channels), 2 * FEW_VALUES))
    for start in range(0, len(values), BLOCK):
        block = values[start : start + BLOCK]
        places = block - minimum
        places /= step
        places += 0.5
        codes = places.astype(np.intp)
        if start == 0 or not (owners[codes] == block).all():
            newcomers = np.isnan(owners[codes]) if start else slice(None)
            owners[codes[newcomers]] = block[newcomers]
            found = np.append(found, np.setdiff1d(np.flatnonzero(~np.isnan(owners)), found, True))
            if len(found) > 2 * FEW_VALUES or not (owners[codes] == block).all():
                return None
            slots[found] = np.arange(len(found))
        masses[:, : len(found)] += stats.by_code(slots[codes], len(found), start)
    taken = np.sort(found[masses[0, : len(found)] > 0])
    return of_values(owners[taken], masses[:, slots[taken]])


def by_level(codes: Ints, levels: int, stats: Statistics) -> list[Summary]:
    """In one pass, the summary of each level's 0/1 column, then that of being missing."""
    sums = np.roll(stats.by_level(codes, levels), -1, axis=1)
    # The other levels are added up: taking one from the total would leave dust in place of zeros.
    others = np.zeros_like(sums)
    others[:, 1:] += np.cumsum(sums[:, :-1], axis=1)
    others[:, :-1] += np.cumsum(sums[:, :0:-1], axis=1)[:, ::-1]
    return [Summary(_TWO_VALUES, pair) for pair in np.stack([others.T, sums.T], axis=-1)]
