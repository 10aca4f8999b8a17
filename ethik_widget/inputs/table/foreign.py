"""Frames and series of polars, PyArrow and whatever else narwhals knows."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import checked_names
from ethik_widget.inputs.table.source import Source


def copy_foreign(data: Any, argument: str) -> Source | None:
    """A copy of `data`, or None if it is of no library that narwhals knows."""
    if type(data).__module__.startswith("pyarrow"):
        data = _as_arrow_table(data, argument)
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        call = "compute()" if hasattr(data, "compute") else "collect()"
        raise TypeError(f"{argument} is a lazy frame; pass {argument}.{call}")
    if not isinstance(wrapped, nw.DataFrame | nw.Series):
        return None
    is_series = isinstance(wrapped, nw.Series)
    frame = wrapped.to_frame() if isinstance(wrapped, nw.Series) else wrapped
    limits.check_table(*frame.shape, name=argument)
    names, schema, backend = frame.columns, dict(frame.schema), frame.implementation
    arrays = [_copy_series(frame.get_column(name)) for name in names]
    dtypes = dict(zip(names, (array.dtype for array in arrays), strict=True))
    named = names != [""]

    def rebuild(source: Source) -> object:
        columns = {
            name: _to_series(name, array, schema[name], array.dtype == dtypes[name], backend)
            for name, array in zip(source.labels if named else names, source.arrays, strict=True)
        }
        return (columns[names[0]] if is_series else nw.from_dict(columns)).to_native()

    labels = pd.Index(names if named else [0])
    index = pd.RangeIndex(len(frame))
    shown = checked_names(names, argument) if named else ["x0"]
    return Source(shown, labels, arrays, index, rebuild, named=named)


def _as_arrow_table(data: Any, argument: str) -> Any:
    """Arrow's batches and plain arrays, in the forms that narwhals takes."""
    import pyarrow as pa

    if isinstance(data, pa.Array):
        return pa.chunked_array([data])
    checked_names(getattr(data, "column_names", []), argument)
    return pa.Table.from_batches([data]) if isinstance(data, pa.RecordBatch) else data


def _copy_series(series: Any) -> Any:
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        cells = pd.Categorical(series.cast(nw.String).to_numpy())
        if isinstance(dtype, nw.Enum):
            return cells.set_categories(list(dtype.categories))
        return cells
    if isinstance(dtype, nw.List | nw.Array) and dtype.inner == nw.Float32:
        # Python's floats would hide how precise these probabilities are.
        vectors = (cell and np.array(cell, dtype=np.float32) for cell in series.to_list())
        return np.fromiter(vectors, dtype=object, count=len(series))
    if dtype.is_nested():
        return np.fromiter(series.to_list(), dtype=object, count=len(series))
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        instants = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.DatetimeIndex(instants, tz="UTC", copy=True).tz_convert(dtype.time_zone).array
    cells = series.to_numpy()
    return cells.astype(object if cells.dtype.kind in "US" else cells.dtype)


def _to_series(name: str, array: Any, dtype: Any, same_type: bool, backend: Any) -> Any:
    if isinstance(array, np.ndarray) and array.dtype.kind in "biuf" and not pd.isna(array).any():
        series = nw.new_series(name, array.copy(), backend=backend)
    else:
        cells = pd.Series(array).astype(object)
        series = nw.new_series(name, cells.where(cells.notna(), None).tolist(), backend=backend)
    # An integer column that was set to 38.6 must stay a float.
    if dtype.is_integer() and not (same_type and (np.nan_to_num(array) % 1 == 0).all()):
        return series
    return series if series.dtype == dtype or dtype.is_nested() else series.cast(dtype)
