"""0/1 columns held as codes, so that a pass costs one look-up a row for many of them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints, Mask
from ethik_widget.engine.sums import sum_by_code, sum_by_pair
from ethik_widget.engine.threads import in_threads, threads_for

# Two such groups make a table of pairs that still fits the processor's cache.
_MOST_PATTERNS = 400


class Patterns(NamedTuple):
    """Some 0/1 columns of Φ, held once for each distinct pattern."""

    columns: Ints  # their positions in Φ
    table: Floats  # (columns, patterns)
    codes: Ints  # each row's pattern

    def take(self, index: Ints) -> "Patterns":
        codes = self.codes[index]
        used = _used(codes, self.table.shape[1])
        table = self.table if used.all() else self.table.compress(used, axis=1)
        return Patterns(self.columns, table, _renumbered(codes, used))

    def sums(self, channels: Floats) -> Floats:
        """Of each channel, by pattern."""
        return sum_by_code(self.codes, np.ascontiguousarray(channels, float), self.table.shape[1])

    def pairs(self, other: "Patterns") -> Ints:
        """Each row's place in the flat table of this group's patterns by the other's."""
        return self.codes * other.table.shape[1] + other.codes

    def pair_sums(self, other: "Patterns", weights: Floats) -> Floats:
        """In each place of that table."""
        shape = self.table.shape[1], other.table.shape[1]
        return sum_by_pair(self.codes, other.codes, np.ascontiguousarray(weights, float), *shape)


def patterns_of(
    columns: Sequence[np.ndarray], positions: Ints, n: int, n_jobs: int
) -> tuple[Patterns, ...]:
    """The columns at these positions, in groups of few distinct patterns."""
    groups: list[Patterns] = []
    runs = _runs(columns, positions)
    for levels in in_threads(partial(_levels, columns), runs, threads_for(n, n_jobs)):
        last = groups[-1] if groups else None
        if last and last.table.shape[1] * levels.table.shape[1] <= 16 * _MOST_PATTERNS:
            pairs, width = last.pairs(levels), levels.table.shape[1]
            seen = _used(pairs, last.table.shape[1] * width)
            if np.count_nonzero(seen) <= _MOST_PATTERNS:
                first, second = np.divmod(np.flatnonzero(seen), width)
                table = np.vstack([last.table[:, first], levels.table[:, second]])
                both = np.append(last.columns, levels.columns)
                groups[-1] = Patterns(both, table, _renumbered(pairs, seen))
                continue
        groups.append(levels)
    return tuple(groups)


def _runs(columns: Sequence[np.ndarray], positions: Ints) -> list[list[int]]:
    """Runs of neighbours that share no row, as the levels or the bins of one column do."""
    runs: list[list[int]] = []
    taken = np.empty(0, bool)
    for j in positions.tolist():
        marks = columns[j].astype(bool, copy=False)
        if not runs or (taken & marks).any():
            runs.append([])
            taken = np.zeros(len(marks), bool)
        runs[-1].append(j)
        taken |= marks
    return runs


def _levels(columns: Sequence[np.ndarray], run: list[int]) -> Patterns:
    codes = np.zeros(len(columns[run[0]]), np.min_scalar_type(len(run)))
    for code, j in enumerate(run, 1):
        codes += columns[j].astype(bool, copy=False).view(np.uint8) * codes.dtype.type(code)
    patterns = codes.astype(np.intp)
    seen = _used(patterns, len(run) + 1)
    table = (np.flatnonzero(seen) == np.arange(1, len(run) + 1)[:, None]).astype(float)
    return Patterns(np.array(run), table, _renumbered(patterns, seen))


def _used(codes: Ints, size: int) -> Mask:
    # Not by `bincount`, which keeps other threads waiting.
    used = np.zeros(size, bool)
    used[codes] = True
    return used


def _renumbered(codes: Ints, used: Mask) -> Ints:
    return codes if used.all() else (used.cumsum() - 1)[codes]
