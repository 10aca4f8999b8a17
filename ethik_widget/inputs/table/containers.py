"""Every kind of table that users hold, copied once into a Source."""

import functools
import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.threads import in_threads
from ethik_widget.inputs import limits
from ethik_widget.inputs.alignment import AlignedRows
from ethik_widget.inputs.names import checked_names, quoted
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.sparse import SparseColumn, join_sparse, split_sparse

# Cells copied at a time: they are still in the cache when their range is taken.
_BLOCK = 1 << 17
_THREADED_CELLS = 1 << 22


def copy_table(data: Any, argument: str = "X", n_jobs: int = 1) -> Source:
    """Copy `data`, once its size is known to be within the limits."""
    if isinstance(data, Source):
        return data
    if isinstance(data, pd.DataFrame):
        return _from_frame(data, argument, n_jobs)
    if isinstance(data, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return _from_series(data, argument)
    if isinstance(data, Mapping):
        return _from_mapping(data, argument)
    if hasattr(data, "tocsc"):
        return _from_sparse(data, argument)
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        return replace(_from_frame(pd.DataFrame(list(data)), argument), indexed=False)
    if not isinstance(data, np.ndarray | Sequence):
        from ethik_widget.inputs.table.foreign import copy_foreign

        if (source := copy_foreign(data, argument)) is not None:
            return source
    return _from_array(as_array(data, argument), argument, n_jobs)


def as_array(data: Any, argument: str) -> np.ndarray:
    """`data` as NumPy sees it, with no copy where none is needed, and masked cells missing."""
    if isinstance(data, str | bytes | os.PathLike):
        raise TypeError(
            f"{argument} must be the data itself, not the name {quoted(data)}; "
            "pass the table (pd.read_csv(…)) or the column (frame[name])"
        )
    if hasattr(data, "predict") or callable(data):
        raise TypeError(
            f"{argument} must be data, not a {type(data).__name__}; "
            "to audit a model, pass its predictions, such as model.predict_proba(X)"
        )
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return np.ma.filled(data.astype(float if data.dtype.kind in "iuf" else object), np.nan)
    data = _without_tensors(data)
    if isinstance(data, range):
        limits.check_table(len(data), 1, name=argument)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"the rows of {argument} differ in length or shape; give them all the same"
        ) from error
    if array.ndim == 0:
        raise TypeError(
            f"{argument} must be a frame, an array or a list with one entry per row, "
            f"not {quoted(data)}"
        )
    if array.dtype.name == "bfloat16":  # as JAX and TensorFlow give it
        return array.astype(np.float32)
    if array.dtype.kind in "US" and isinstance(data, Sequence):
        # NumPy would turn the numbers and the NaNs of a mixed list into text.
        return np.array(data, dtype=object)
    return array


def _without_tensors(data: Any) -> Any:
    """PyTorch's tensors, alone or in a list, as arrays: NumPy refuses gradients and bfloat16."""
    if isinstance(data, list | tuple) and data and hasattr(data[0], "detach"):
        return [_without_tensors(part) for part in data]
    if not (hasattr(data, "detach") and hasattr(data, "cpu")):
        return data
    data = data.detach().cpu()
    is_narrow = str(getattr(data, "dtype", "")).startswith(("torch.bfloat16", "torch.float8"))
    array = np.asarray(data.float() if is_narrow else data)
    return array if array.ndim else array[()]


def _from_frame(frame: pd.DataFrame, argument: str, n_jobs: int = 1) -> Source:
    dtypes = set(frame.dtypes)
    sparse = bool(dtypes) and all(isinstance(dtype, pd.SparseDtype) for dtype in dtypes)
    limits.check_table(*frame.shape, sparse=sparse, name=argument)
    names = checked_names(frame.columns.tolist(), argument)
    ranges = None
    if len(dtypes) == 1 and _is_real(dtypes.pop()) and _is_one_block(frame):
        arrays, ranges = _copy_matrix(frame.to_numpy(), n_jobs)
    else:
        arrays = [_copy_series(series) for _, series in frame.items()]
    labels, index = frame.columns.copy(), frame.index.copy(deep=True)
    return Source(names, labels, arrays, index, Source.to_frame, indexed=True, ranges=ranges)


def _is_one_block(frame: pd.DataFrame) -> bool:
    """Whether to_numpy() is a view. Asked of two rows, since otherwise it is a whole copy."""
    head = frame.iloc[:2]
    return np.may_share_memory(head.to_numpy(), head.to_numpy())


def _is_real(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _copy_series(series: pd.Series) -> Any:
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy(copy=True)
    if isinstance(series.dtype, pd.SparseDtype):
        if _is_real(series.dtype.subtype):
            return SparseColumn.from_pandas(series.array)
        return np.array(series)
    return series.array.copy()


def _from_series(data: Any, argument: str) -> Source:
    limits.check_table(len(data), 1, name=argument)
    series = pd.Series(data, copy=False)
    named = series.name is not None
    return Source(
        checked_names([series.name], argument) if named else ["x0"],
        pd.Index([series.name if named else 0], tupleize_cols=False),
        [_copy_series(series)],
        series.index.copy(deep=True),
        lambda source: source.to_frame().iloc[:, 0],
        named=named,
        indexed=isinstance(data, pd.Series),
    )


def _from_mapping(data: Mapping[Any, Any], argument: str) -> Source:
    names = checked_names(data, argument)
    longest = max((len(cells) for cells in data.values() if hasattr(cells, "__len__")), default=0)
    limits.check_table(longest, len(names), name=argument)
    arrays, rows = [], None
    for name, cells in zip(names, data.values(), strict=True):
        part = f"{argument}[{name!r}]"
        if isinstance(cells, list | tuple):
            cells = pd.Series(list(_without_tensors(cells))).array
        column = copy_table(cells, part)
        if len(column.arrays) != 1:
            raise ValueError(f"{part} has {len(column.arrays)} columns; give each its own key")
        rows = rows or AlignedRows(column, part, reorders=False)
        arrays.append(rows.matched(column, part).arrays[0])
    index = rows.index if rows else pd.RangeIndex(0)
    labels = pd.Index(list(data), tupleize_cols=False)
    return Source(names, labels, arrays, index, _to_mapping, indexed=bool(rows and rows.indexed))


def _to_mapping(source: Source) -> dict[Any, np.ndarray]:
    return dict(zip(source.labels, map(np.array, source.arrays), strict=True))


def _from_sparse(matrix: Any, argument: str) -> Source:
    like = type(matrix)
    if len(matrix.shape) == 1:
        matrix = matrix.reshape(-1, 1)
    limits.check_table(*matrix.shape, sparse=True, name=argument)
    limits.check_table(matrix.shape[0], 1, name=f"one column of {argument}")

    def rebuild(source: Source) -> object:
        columns = [
            column
            if isinstance(column, SparseColumn)
            else SparseColumn(len(column), np.arange(len(column)), column)
            for column in source.arrays
        ]
        return join_sparse(columns, like)

    return _unnamed(split_sparse(matrix), matrix.shape[0], rebuild)


def _from_array(array: np.ndarray, argument: str, n_jobs: int) -> Source:
    if array.dtype.names:
        return _from_mapping({name: array[name] for name in array.dtype.names}, argument)
    if array.ndim > 2:
        hint = "; for images, use ew.ImageAudit" if argument == "X" else ""
        raise ValueError(
            f"{argument} has shape {array.shape}, and must have one or two dimensions{hint}"
        )
    matrix = array[:, None] if array.ndim == 1 else array
    limits.check_table(*matrix.shape, name=argument)
    rebuild = functools.partial(_to_array, ndim=array.ndim)
    if _is_real(matrix.dtype):
        arrays, ranges = _copy_matrix(matrix, n_jobs)
        return replace(_unnamed(arrays, len(matrix), rebuild), ranges=ranges)
    dtype = object if matrix.dtype.kind in "UST" else matrix.dtype
    return _unnamed([column.astype(dtype) for column in matrix.T], len(matrix), rebuild)


def _to_array(source: Source, ndim: int) -> np.ndarray:
    return np.array(source.arrays[0]) if ndim == 1 else np.column_stack(source.arrays)


def _unnamed(arrays: list[Any], n_rows: int, rebuild: Any) -> Source:
    names = [f"x{position}" for position in range(len(arrays))]
    labels, index = pd.RangeIndex(len(arrays)), pd.RangeIndex(n_rows)
    return Source(names, labels, arrays, index, rebuild, named=False)


def _copy_matrix(
    matrix: np.ndarray, n_jobs: int
) -> tuple[list[Any], list[tuple[float, float]] | None]:
    """Contiguous columns and their ranges, in one pass over memory whatever its order."""
    n_rows, n_columns = matrix.shape
    own = np.empty((n_columns, n_rows), dtype=matrix.dtype.newbyteorder("="))
    if not own.size:
        return list(own), None
    by_rows = abs(matrix.strides[0]) > abs(matrix.strides[1])
    height = min(n_rows, max(_BLOCK // n_columns, 1024) if by_rows else _BLOCK)
    width = max(_BLOCK // height, 1)
    shape = (-(-n_rows // height), n_columns)
    lows, highs = np.empty(shape), np.empty(shape)

    def copy_bands(bands: np.ndarray) -> None:
        # Down each column in turn, while the pages that the system has just cleared are cached.
        for left, band in itertools.product(range(0, n_columns, width), bands.tolist()):
            top, across = band * height, slice(left, left + width)
            block = own[across, top : top + height]
            block[...] = matrix[top : top + height, across].T
            lows[band, across], highs[band, across] = block.min(axis=1), block.max(axis=1)

    shares = np.array_split(np.arange(len(lows)), n_jobs if own.size >= _THREADED_CELLS else 1)
    list(in_threads(copy_bands, shares, n_jobs))
    return list(own), list(zip(lows.min(axis=0).tolist(), highs.max(axis=0).tolist(), strict=True))
