"""Our own copy of the user's table, column by column, and the way back to its container."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Ints, Mask
from ethik_widget.inputs.names import text_of, trimmed
from ethik_widget.inputs.table.sparse import SparseColumn


@dataclass(frozen=True, eq=False)
class Source:
    """Cells as they came. An array is NumPy's, one of pandas' own, or a SparseColumn."""

    names: list[str]
    labels: pd.Index
    arrays: list[Any]
    index: pd.Index
    # Builds the kind of container that the user passed.
    rebuild: Callable[["Source"], object]
    # False for arrays and lists, whose columns have only positions.
    named: bool = True
    # False unless the rows came with a pandas index.
    indexed: bool = False
    # Each column's minimum and maximum, if the copy found them on its way.
    ranges: list[tuple[float, float]] | None = None
    # If these rows are a long table's subsample: by column, and for the groups, how many of its
    # rows each cell stands for; and the columns that cannot be read from a subsample, with why.
    counts: dict[str, Any] = field(default_factory=dict)
    group_counts: Any = None
    unread: dict[str, str] = field(default_factory=dict)
    # And how many of its rows there are for each of these.
    thinning: float = 1.0

    @property
    def n_rows(self) -> int:
        return len(self.index)

    def name_of(self, label: object) -> str:
        """The name that a label stands for: its text, or "x2" for an array's position."""
        if not self.named and isinstance(label, int | np.integer):
            return f"x{label}"
        name = label if type(label) is str else text_of(label)
        return name if trimmed(name) == name or name in self.names else trimmed(name)

    def array(self, name: str) -> Any:
        return self.arrays[self.names.index(name)]

    def subset(self, rows: Ints) -> "Source":
        arrays = [array[rows] for array in self.arrays]
        return replace(self, arrays=arrays, index=self.index[rows], ranges=None)

    def select(self, names: list[str]) -> "Source":
        """Some of the columns, which share their memory with these."""
        position = {name: at for at, name in enumerate(self.names)}
        kept = [position[name] for name in names]
        arrays = [self.arrays[at] for at in kept]
        return replace(self, names=names, labels=self.labels[kept], arrays=arrays, ranges=None)

    def with_column(self, name: str, array: Any) -> "Source":
        arrays = list(self.arrays)
        arrays[self.names.index(name)] = array
        return replace(self, arrays=arrays, ranges=None)

    def to_frame(self) -> pd.DataFrame:
        """A frame that shares no memory with this copy."""
        frame = pd.DataFrame(
            {position: _as_series(array) for position, array in enumerate(self.arrays)},
            index=pd.RangeIndex(self.n_rows),
            copy=True,
        )
        frame.index = self.index.copy()
        frame.columns = self.labels.copy() if self.named else pd.Index(self.names)
        return frame

    def are_empty(self, rows: Ints | None = None) -> Mask:
        """Which of these rows, or of all, hold nothing in any column."""
        empty = np.ones(self.n_rows if rows is None else len(rows), dtype=bool)
        for array in self.arrays:
            if not empty.any():
                break
            empty &= are_blank(array if rows is None else array[rows])
        return empty


def are_blank(array: Any) -> Mask:
    """Where the cells are missing, or are text of nothing but spaces."""
    cells = np.asarray(array)
    blank = np.array(pd.isna(cells), dtype=bool)
    if cells.dtype.kind in "OU":
        blank |= np.array([isinstance(cell, str) and not cell.strip() for cell in cells], bool)
    return blank


def _as_series(array: Any) -> pd.Series:
    if isinstance(array, SparseColumn):
        return pd.Series(array.to_pandas())
    # Naming the type stops pandas from inferring another for objects.
    return pd.Series(array, dtype=object if array.dtype == object else None, copy=False)
