"""The arguments that give a value for each row: data of their own, or names of columns of X."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import checked_names, text_of, unknown
from ethik_widget.inputs.predictions.answers import several_outputs_error
from ethik_widget.inputs.table.containers import as_array, copy_table
from ethik_widget.inputs.table.source import Source


def named_columns(data: Any, argument: str, source: Source) -> list[str]:
    """The columns of X that an argument names; none if it is data."""
    if not source.names:
        return []
    # A weight of 1 is likelier to mean "equal weights" than the column labelled 1.
    kinds = (tuple, int, np.integer) if argument.startswith("y_") else (tuple,)
    if isinstance(data, kinds) and source.named and text_of(data) in source.names:
        return [text_of(data)]
    is_list = isinstance(data, list | tuple | pd.Index) and 0 < len(data) < source.n_rows
    labels = list(data) if is_list else [data]
    if not all(isinstance(label, str) for label in labels):
        return []
    names = [source.name_of(label) for label in labels]
    absent = [name for name in names if name not in source.names]
    if absent and is_list and len(absent) == len(names):
        return []
    if absent:
        raise unknown(f"column for {argument} named", absent[0], source.names)
    return names


def copy_predictions(data: Any, argument: str, n_rows: int) -> Source:
    """A copy of predictions or of the truth, with a column for each class if it has several."""
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if len(shape) == 2 and shape[0] > 1:
        limits.check_classes(shape[1], shape[0])
    is_list_of_outputs = (
        isinstance(data, list | tuple)
        and 1 < len(data) != n_rows
        and all(getattr(part, "shape", ())[:1] == (n_rows,) for part in data)
    )
    if is_list_of_outputs or (len(shape) == 3 and min(shape) > 1):
        raise several_outputs_error(argument)
    source = copy_table(data, argument)
    dimensions = list(getattr(data, "dims", ()))
    if len(shape) == len(dimensions) == 2 and dimensions[1] in data.coords:  # xarray
        labels = pd.Index(data.coords[dimensions[1]].values)
        source = replace(source, names=checked_names(labels, argument), labels=labels, named=True)
    return with_vectors_spread(source, argument)


def with_vectors_spread(source: Source, argument: str) -> Source:
    """One column whose cells are vectors, as a column for each entry. Any other is unchanged."""
    if len(source.arrays) != 1 or source.arrays[0].dtype.kind != "O":
        return source
    present = np.flatnonzero(~pd.isna(source.arrays[0]))
    if not len(present) or not _is_vector(source.arrays[0][present[0]]):
        return source
    cells = [_entries(cell) for cell in source.arrays[0][present]]
    limits.check_classes(len(cells[0]), source.n_rows)
    frame = pd.DataFrame(cells if isinstance(cells[0], Mapping) else _stacked(cells, argument))
    spread = copy_table(frame.set_axis(present).reindex(range(source.n_rows)), argument)
    named = isinstance(cells[0], Mapping)
    return replace(spread, index=source.index, indexed=source.indexed, named=named)


def _is_vector(cell: object) -> bool:
    is_sequence = isinstance(cell, list | tuple | Mapping) or hasattr(cell, "toArray")
    return is_sequence or getattr(cell, "ndim", 0) > 0


def _entries(cell: Any) -> Any:
    """The numbers of a vector of Spark's, which Parquet stores as a record."""
    if hasattr(cell, "toArray"):
        return cell.toArray()
    if not (isinstance(cell, Mapping) and cell.keys() == {"type", "size", "indices", "values"}):
        return cell
    if cell["indices"] is None:
        return cell["values"]
    entries = np.zeros(int(cell["size"]))
    entries[np.asarray(cell["indices"], dtype=int)] = cell["values"]
    return entries


def _stacked(vectors: list[Any], argument: str) -> np.ndarray:
    matrix = as_array(vectors, argument)
    if matrix[0].size != matrix.shape[-1]:
        raise several_outputs_error(argument)
    return matrix.reshape(len(vectors), -1)


def is_dask(data: Any) -> bool:
    """Whether it is a Dask DataFrame or Series; told without importing Dask."""
    return hasattr(data, "__dask_graph__") and hasattr(data, "map_partitions")
