"""Which period each row of a later table belongs to."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Ints
from ethik_widget.inputs.alignment import AlignedRows
from ethik_widget.inputs.limits import check_periods
from ethik_widget.inputs.names import counted, unknown
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import NumericColumn, Unreadable
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.source import Source, are_blank
from ethik_widget.inputs.text.dates import is_time

_MONTHS = ["january", "february", "march", "april", "may", "june", "july", "august", "september"]
_MONTHS += ["october", "november", "december"]
_ZONE = re.compile(r"(?<=:\d\d)([.,]\d+)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_YEAR = re.compile(r"(?:19|2\d)\d\d")
# As a spreadsheet writes a month: Jan-24.
_SHORT_YEAR = re.compile(r"(?<=^[A-Za-z]{3})[-'](\d\d)$")
_SPAN = re.compile(r"[qhsw]|fy|week|quarter")


def read_periods(
    source: Source, by: Any, freq: Any, kept: Ints | None
) -> tuple[list[Any], Ints, str | None]:
    """The periods in order, each `kept` row's place among them, and the column that `by` names."""
    column = None
    if pd.api.types.is_scalar(by):
        if (column := source.name_of(by)) not in source.names:
            raise unknown("column for by named", by, source.names)
        part = source.select([column])
    else:
        part = AlignedRows(source, "X_new", by_label=True).matched(copy_table(by, "by"), "by")
    cells = (part if kept is None else part.subset(kept)).to_frame().iloc[:, 0]
    periods = pd.Categorical(cells)
    if lacking := int(np.append(are_blank(periods.categories), True)[periods.codes].sum()):
        raise ValueError(f"by is missing in {counted(lacking, 'row')}; fill or drop those rows")
    if freq is None:
        check_periods(len(periods.categories))
        periods = periods.reorder_categories(periods.categories[_order(periods.categories)])
    else:
        periods = periods.remove_unused_categories()
        spans = _dates(periods.categories).to_period(_frequency(freq))
        check_periods(int(spans.max().ordinal - spans.min().ordinal) + 1)
        every = pd.period_range(spans.min(), spans.max())
        periods = pd.Categorical.from_codes(every.get_indexer(spans)[periods.codes], every)
    return list(periods.categories), np.asarray(periods.codes, np.intp), column


def are_periods(texts: Sequence[str]) -> bool:
    """Whether each names a day, a week, a month, a quarter or a year."""
    return all(is_time(text) or _calendar_key(text) for text in texts)


def _dates(values: pd.Index) -> pd.DatetimeIndex:
    try:
        if (dates := _by_own_clock(values)) is not None:
            return dates
    except Unreadable as reason:
        raise ValueError(f"by cannot be read as dates because {reason}") from None
    try:
        if are_periods(texts := [str(value) for value in values]):
            return pd.DatetimeIndex([pd.Period(_with_century(text)).start_time for text in texts])
    except ValueError:
        pass
    raise ValueError("freq groups dates, and by holds none; leave it out, or use pd.to_datetime")


def _by_own_clock(values: pd.Index) -> pd.DatetimeIndex | None:
    """The dates as a clock in their own zone showed them; None if they are no dates."""
    if values.dtype.kind == "M":
        return pd.DatetimeIndex(values).tz_localize(None)
    if isinstance(values, pd.PeriodIndex):
        return values.to_timestamp()
    cells = np.array([_without_zone(value) for value in values], dtype=object)
    if not all(isinstance(cell, datetime.date) or is_time(str(cell).strip()) for cell in cells):
        return None
    read = read_cells("by", cells, [])
    if not (isinstance(read, NumericColumn) and read.unit == "date"):
        return None
    return pd.to_datetime(read.values(), unit="s")


def _without_zone(value: Any) -> Any:
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None)
    return _ZONE.sub(r"\1", value) if isinstance(value, str) else value


def _order(values: pd.Index) -> Any:
    """That of time, as far as their text tells it. Other categories keep an order of their own."""
    if values.inferred_type != "string":
        return np.arange(len(values)) if values.dtype.kind != "M" else values.argsort()
    try:
        if (dates := _by_own_clock(values)) is not None:
            return dates.argsort()
    except Unreadable as reason:
        return _order_either_way(values, reason)
    keys: list[Any] = [_calendar_key(text) for text in values]
    if not all(keys):
        if not values.is_monotonic_increasing:
            return np.arange(len(values))
        months = np.array([_month(text.strip(". ").lower()) for text in values])
        keys = _from_longest_gap(months) if months.all() else list(map(_natural_key, values))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _order_either_way(values: pd.Index, reason: Unreadable) -> Any:
    """Dates such as 01/02/2024 are often in one order, whichever part is the day."""
    first, second = (
        pd.to_datetime(values, format="mixed", dayfirst=is_first, errors="coerce")
        for is_first in (True, False)
    )
    if first.hasnans or not np.array_equal(first.argsort(), second.argsort()):
        raise ValueError(f"the periods of by cannot be put in order because {reason}")
    return first.argsort()


def _calendar_key(text: str) -> tuple[int, ...] | None:
    """The year, and then the rest, of such as "Mar 2024", "3/2024", "Q1 2024" or "2024-W09"."""
    tokens = _TOKEN.findall(_with_century(text).lower())
    years = [token for token in tokens if _YEAR.fullmatch(token)]
    rest = [token for token in tokens if token not in years and not _SPAN.fullmatch(token)]
    parts = [int(token) if token.isdigit() else _month(token) for token in rest]
    is_period = len(years) == 1 and len(parts) <= 1 and all(0 < part <= 53 for part in parts)
    return (int(years[0]), *parts) if is_period else None


def _with_century(text: str) -> str:
    return _SHORT_YEAR.sub(r" 20\1", text.strip())


def _month(word: str) -> int:
    """From 1 to 12, or 0 for another word."""
    found = (at for at, name in enumerate(_MONTHS, 1) if len(word) > 2 and name.startswith(word))
    return next(found, 0)


def _from_longest_gap(months: Ints) -> list[int]:
    """Months with no year, in the shortest run that holds them: November to February."""
    present = np.unique(months)
    first = present[np.diff(present, prepend=present[-1] - 12).argmax()]
    return list((months - first) % 12)


def _natural_key(text: str) -> list[tuple[int, str]]:
    """By which "week 9" comes before "week 10"."""
    parts = re.split(r"(\d+)", text)
    return [(int(part), "") if at % 2 else (0, part) for at, part in enumerate(parts)]


def _frequency(freq: Any) -> str:
    if freq not in ("D", "W", "M", "Q", "Y") and not str(freq).startswith(("W-", "Q-", "Y-")):
        raise ValueError(f'freq is "D", "W", "M", "Q" or "Y", not {freq!r}')
    return str(freq)
