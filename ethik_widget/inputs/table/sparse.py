"""One column of a sparse table, which becomes dense only for as long as it is used."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Ints


@dataclass(frozen=True, eq=False)
class SparseColumn:
    """`entries` at `rows`, which are sorted, and `fill` elsewhere."""

    size: int
    rows: Ints
    entries: np.ndarray
    fill: Any = 0

    @classmethod
    def from_pandas(cls, array: Any) -> "SparseColumn":
        fill = np.nan if pd.isna(array.fill_value) else array.fill_value
        rows = array.sp_index.to_int_index().indices
        return cls(len(array), rows.copy(), array.sp_values.copy(), fill)

    @property
    def dtype(self) -> np.dtype:
        is_gap = isinstance(self.fill, float) and np.isnan(self.fill)
        return np.dtype(float) if is_gap else self.entries.dtype

    def occurring(self) -> np.ndarray:
        """Every value that occurs, with the fill just once: enough for a range or for gaps."""
        if len(self.entries) == self.size:
            return self.entries
        return np.append(self.entries, self.fill)

    def __len__(self) -> int:
        return self.size

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        dense = np.full(self.size, self.fill, dtype=dtype or self.dtype)
        dense[self.rows] = self.entries
        return dense

    def __getitem__(self, rows: Ints) -> "SparseColumn":
        places = np.searchsorted(self.rows, rows)
        stored = np.flatnonzero(np.append(self.rows, -1)[places] == rows)
        return SparseColumn(len(rows), stored, self.entries[places[stored]], self.fill)

    def to_pandas(self) -> Any:
        return pd.arrays.SparseArray(np.asarray(self), fill_value=self.fill)


def split_sparse(matrix: Any) -> list[SparseColumn]:
    """The columns of a SciPy matrix, as views of one copy of it."""
    own = matrix.tocsc(copy=True)
    own.sum_duplicates()
    return [
        SparseColumn(own.shape[0], own.indices[start:stop], own.data[start:stop])
        for start, stop in zip(own.indptr[:-1], own.indptr[1:], strict=True)
    ]


def join_sparse(columns: list[SparseColumn], like: type) -> Any:
    """The columns as a SciPy matrix of the class `like`."""
    from scipy import sparse

    starts = np.cumsum([0, *(len(column.rows) for column in columns)])
    entries = np.concatenate([column.entries for column in columns])
    rows = np.concatenate([column.rows for column in columns])
    return like(sparse.csc_array((entries, rows, starts), shape=(len(columns[0]), len(columns))))
