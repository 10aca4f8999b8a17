"""A column with one value on every row, in a form that the user's model accepts."""

from typing import Any

import numpy as np

from ethik_widget.inputs.table import times
from ethik_widget.inputs.table.columns import CategoricalColumn, Column, Feature, NumericColumn


def filled_with(cells: Any, column: Column, feature: Feature, value: float) -> Any:
    """`cells` with the feature set to `value`, which is 0 or 1 for a share."""
    n_rows = len(cells)
    if isinstance(column, NumericColumn) and feature.unit != "share":
        if feature.unit == "number":
            is_float = isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "f"
            return np.full(n_rows, value, dtype=cells.dtype if is_float else np.float64)
        return times.from_seconds(np.full(n_rows, float(value)), column).array
    # A share is set by copying a row that has it, which keeps the column's type and spelling.
    rows = _rows_with(column, feature, value)
    return cells[np.full(n_rows, rows.argmax())]


def _rows_with(column: Column, feature: Feature, value: float) -> np.ndarray:
    if value not in (0, 1):
        raise ValueError(
            f"a row either is {feature.name!r} or is not: set it to 0 or 1, not {value}"
        )
    if isinstance(column, CategoricalColumn):
        code = -1 if feature.level is None else column.levels.index(feature.level)
        if value == 1:
            return column.codes == code
        others = set(range(len(column.levels))) - {code} or {-1}
        if len(others) == 1:
            return column.codes == others.pop()
    elif feature.kind == "number":
        return column.values() == value
    elif value == 1:
        return np.isnan(column.values())
    raise ValueError(
        f"setting {feature.name!r} to 0 does not say what {column.name!r} becomes; "
        "set another of its features to 1"
    )
