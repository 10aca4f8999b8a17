"""Which period each row of a later table belongs to."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.alignment import Rows
from ethik_widget.inputs.limits import check_periods
from ethik_widget.inputs.names import counted, unknown
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import NumericColumn
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.source import Source
from ethik_widget.solver.arrays import Ints


def read_periods(source: Source, by: Any, freq: Any) -> tuple[list[Any], Ints, str | None]:
    """The periods in order, each row's position among them, and the column that `by` names."""
    column = None
    if pd.api.types.is_scalar(by):
        if (column := source.name_of(by)) not in source.names:
            raise unknown("column for by named", by, source.names)
        part = source.select([column])
    else:
        part = Rows(source, "X_new", by_label=True).matched(copy_table(by, "by"), "by")
    cells = part.to_frame().iloc[:, 0].reset_index(drop=True)
    if lacking := int((cells.isna().to_numpy() & ~source.are_empty()).sum()):
        raise ValueError(f"by is missing in {counted(lacking, 'row')}; fill or drop those rows")
    if freq is None:
        periods = pd.Categorical(cells)
    else:
        dated = _dates(cells, part).dt.to_period(_frequency(freq))
        check_periods(int(dated.max().ordinal - dated.min().ordinal) + 1)
        periods = pd.Categorical(dated, pd.period_range(dated.min(), dated.max()))
    return list(periods.categories), np.asarray(periods.codes, np.intp), column


def _dates(cells: pd.Series, part: Source) -> pd.Series:
    """By the clock of their own zone."""
    if cells.dtype.kind == "M":
        return pd.Series(pd.DatetimeIndex(cells).tz_localize(None))
    read = read_cells("by", part.arrays[0], [])
    if not (isinstance(read, NumericColumn) and read.unit == "date"):
        raise ValueError(
            "freq groups dates, and by holds none; leave it out, or use pd.to_datetime"
        )
    return pd.Series(pd.to_datetime(read.values(), unit="s"))


def _frequency(freq: Any) -> str:
    if freq not in ("D", "W", "M", "Q", "Y") and not str(freq).startswith(("W-", "Q-", "Y-")):
        raise ValueError(f'freq is "D", "W", "M", "Q" or "Y", not {freq!r}')
    return str(freq)
