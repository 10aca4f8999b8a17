"""Dates and durations, to seconds and back."""

import datetime
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.table.columns import NumericColumn, Unit, Unreadable

Seconds = tuple[Floats, Unit, datetime.tzinfo | None]

_EPOCH = datetime.datetime(1970, 1, 1)


def seconds_of(array: Any) -> Seconds:
    """An array of dates, periods or durations as seconds (since 1970 in UTC, for dates)."""
    zone = None
    if isinstance(array.dtype, pd.PeriodDtype):
        array = array.to_timestamp()
    if isinstance(array.dtype, pd.ArrowDtype):
        array = (pd.TimedeltaIndex if array.dtype.kind == "m" else pd.DatetimeIndex)(array)
    if isinstance(array.dtype, pd.DatetimeTZDtype):
        zone, array = array.dtype.tz, array.tz_convert(None)
    cells = np.asarray(array)
    if np.datetime_data(cells.dtype)[0] in ("Y", "M", "W", "D", "generic"):
        cells = cells.astype(f"{cells.dtype.kind}8[s]")
    if cells.dtype.kind == "m":
        return cells / np.timedelta64(1, "s"), "duration", None
    return (cells - np.datetime64(0, "s")) / np.timedelta64(1, "s"), "date", zone


def seconds_of_objects(cells: Sequence[Any]) -> Seconds | None:
    """Python's dates, times or durations as seconds; None unless all are of one such kind."""
    if all(isinstance(cell, datetime.timedelta | np.timedelta64) for cell in cells):
        return (
            np.array([pd.Timedelta(cell) / pd.Timedelta(1, "s") for cell in cells]),
            "duration",
            None,
        )
    if all(isinstance(cell, datetime.time) for cell in cells):
        moments = [datetime.datetime.combine(_EPOCH, cell, None) for cell in cells]
        return np.array([(moment - _EPOCH).total_seconds() for moment in moments]), "duration", None
    if not all(isinstance(cell, datetime.date | np.datetime64) for cell in cells):
        return None
    stamps = [cell if type(cell) is datetime.datetime else pd.Timestamp(cell) for cell in cells]
    zones = {stamp.tzinfo for stamp in stamps}
    if None in zones and len(zones) > 1:
        raise Unreadable("only some of its dates have a time zone; give all of them one, or none")
    zone = zones.pop() if len(zones) == 1 else datetime.UTC
    epoch = _EPOCH if zone is None else _EPOCH.replace(tzinfo=datetime.UTC)
    return np.array([(stamp - epoch).total_seconds() for stamp in stamps]), "date", zone


def to_seconds(value: Any, column: NumericColumn) -> float:
    """A date or duration that the user typed. A date with no zone is in the column's."""
    if isinstance(value, Real) and not isinstance(value, np.timedelta64):
        return float(value)
    if column.unit == "duration":
        return pd.Timedelta(value) / pd.Timedelta(1, "s")
    stamp = pd.Timestamp(value)
    if stamp.tzinfo is None and column.zone is not None:
        stamp = stamp.tz_localize(column.zone, ambiguous=True, nonexistent="shift_forward")
    return stamp.timestamp()


def from_seconds(seconds: Floats, column: NumericColumn) -> pd.DatetimeIndex | pd.TimedeltaIndex:
    """Dates or durations to the microsecond, which reaches any year; NaT for NaN."""
    finite = np.isfinite(seconds)
    ticks = np.rint(np.where(finite, seconds, 0) * 1e6).astype(np.int64).astype("m8[us]")
    ticks[~finite] = np.timedelta64("NaT", "us")
    if column.unit == "duration":
        return pd.TimedeltaIndex(ticks)
    dates = pd.DatetimeIndex(ticks.view("M8[us]"))
    return dates if column.zone is None else dates.tz_localize("UTC").tz_convert(column.zone)
