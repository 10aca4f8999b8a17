"""0/1 columns held as codes, so that a pass costs one look-up a row for many of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints

# Two such groups make a table of pairs that still fits the processor's cache.
_MOST_CELLS = 400


class Cells(NamedTuple):
    """Some 0/1 columns of Φ, held once for each distinct pattern (a cell)."""

    columns: Ints  # their positions in Φ
    table: Floats  # (columns, cells)
    cell: Ints  # of each row

    def take(self, index: Ints) -> "Cells":
        cell = self.cell[index]
        used = np.bincount(cell, minlength=self.table.shape[1]) > 0
        if used.all():
            return self._replace(cell=cell)
        return Cells(self.columns, self.table.compress(used, axis=1), (used.cumsum() - 1)[cell])

    def centred(self, centre: Floats | None) -> Floats:
        return self.table if centre is None else self.table - centre[self.columns, None]

    def sums(self, weights: Floats) -> Floats:
        """In each cell."""
        return np.asarray(np.bincount(self.cell, weights, self.table.shape[1]), float)

    def pairs(self, other: "Cells") -> Ints:
        """Each row's place in the flat table of this group's cells by the other's."""
        return self.cell * other.table.shape[1] + other.cell


def cells_of(columns: Sequence[np.ndarray], positions: Ints) -> tuple[Cells, ...]:
    """The columns at these positions, in groups of few distinct patterns."""
    groups: list[Cells] = []
    for levels in _levels(columns, positions):
        last = groups[-1] if groups else None
        if last and last.table.shape[1] * levels.table.shape[1] <= 16 * _MOST_CELLS:
            pairs, width = last.pairs(levels), levels.table.shape[1]
            seen = np.bincount(pairs) > 0
            if np.count_nonzero(seen) <= _MOST_CELLS:
                first, second = np.divmod(np.flatnonzero(seen), width)
                table = np.vstack([last.table[:, first], levels.table[:, second]])
                both = np.append(last.columns, levels.columns)
                groups[-1] = Cells(both, table, (seen.cumsum() - 1)[pairs])
                continue
        groups.append(levels)
    return tuple(groups)


def _levels(columns: Sequence[np.ndarray], positions: Ints) -> Iterator[Cells]:
    """Runs of neighbours that share no row, as the levels or the bins of one column do."""
    runs: list[list[int]] = []
    codes: list[np.ndarray] = []
    taken = np.empty(0, bool)
    for j in positions.tolist():
        marks = columns[j] if columns[j].dtype == bool else columns[j] != 0
        if not runs or (taken & marks).any():
            runs.append([])
            codes.append(np.zeros(len(marks), np.uint16))
            taken = np.zeros(len(marks), bool)
        runs[-1].append(j)
        taken |= marks
        codes[-1] += marks * np.uint16(len(runs[-1]))
    for run, own in zip(runs, codes, strict=True):
        cell = own.astype(np.intp)
        seen = np.bincount(cell) > 0
        table = (np.flatnonzero(seen) == np.arange(1, len(run) + 1)[:, None]).astype(float)
        yield Cells(np.array(run), table, cell if seen.all() else (seen.cumsum() - 1)[cell])
