"""Dates and durations written as text, where the text leaves no doubt."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ethik_widget.inputs.names import quoted
from ethik_widget.inputs.table.columns import Unreadable
from ethik_widget.inputs.table.times import Seconds, seconds_of, seconds_of_objects
from ethik_widget.inputs.text.numerals import is_gap
from ethik_widget.messages import advice, private

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_CLOCK = (
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?)"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_FORMS = [
    re.compile(date + _CLOCK, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2(?P<year>\d{4}|\d\d)",
        rf"(?P<day>\d\d?)[-. ]+{_MONTH}[-, ]+(?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}})",
    )
]
_HOURS = r"\d\d?:[0-5]\d:[0-5]\d(?:\.\d+)?"
_DURATION = re.compile(rf"-?\d{{1,5}} days?(?:,? \+?{_HOURS})?|{_HOURS}", re.ASCII)
_CONVERT = "convert the column with pd.to_datetime(…, format=…)"


def is_time(text: str) -> bool:
    return _parts(text) is not None or _DURATION.fullmatch(text) is not None


def read_times(texts: Sequence[str]) -> Seconds | None:
    """Tidied texts as seconds (NaN at gaps); None unless all are dates, or all durations."""
    present = [at for at, text in enumerate(texts) if not is_gap(text)]
    cells = [texts[at] for at in present]
    if not cells:
        return None
    is_duration = all(map(_DURATION.fullmatch, cells))
    read = seconds_of(pd.to_timedelta(cells)) if is_duration else _read_dates(cells)
    if read is None:
        return None
    seconds = np.full(len(texts), np.nan)
    seconds[present] = read[0]
    return seconds, read[1], read[2]


def _parts(text: str) -> dict[str, str] | None:
    for form in _FORMS:
        if match := form.fullmatch(text):
            return match.groupdict("")
    return None


def _read_dates(texts: list[str]) -> Seconds | None:
    dates = {}
    for text in texts:
        if (parts := _parts(text)) is None:
            return None
        dates[text] = parts
    _settle_day_and_month({text: parts for text, parts in dates.items() if "first" in parts})
    by_text = {text: _moment(text, parts) for text, parts in dates.items()}
    return seconds_of_objects([by_text[text] for text in texts])


def _settle_day_and_month(dates: dict[str, dict[str, str]]) -> None:
    """A number past 12 in one of these dates tells which is the day in all of them."""
    days = [at for at in ("first", "second") if any(int(d[at]) > 12 for d in dates.values())]
    if dates and len(days) != 1:
        raise Unreadable(
            "it is ambiguous: in ",
            private(quoted(next(iter(dates))), "its dates"),
            " the day could be first or second",
            advice(f"; {_CONVERT}"),
        )
    for parts in dates.values():
        parts["day"] = parts.pop(days[0])
        parts["month"] = parts.get("first") or parts["second"]


def _moment(text: str, parts: dict[str, str]) -> datetime.datetime:
    if len(parts["year"]) < 4:
        raise Unreadable(
            "it is ambiguous: ",
            private(quoted(text), "a date"),
            " has no four-digit year",
            advice(f"; {_CONVERT}"),
        )
    month = parts["month"]
    number = int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1
    iso = f"{parts['year']}-{number:02}-{parts['day']:0>2}"
    if parts["hour"]:
        hour = int(parts["hour"])
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
        iso += f"T{hour:02}{parts['rest']}{'Z' if parts['zone'].isalpha() else parts['zone']}"
    try:
        return datetime.datetime.fromisoformat(iso)
    except ValueError:
        raise Unreadable(
            private(quoted(text), "a cell"),
            " is not a date",
            advice("; convert with pd.to_datetime(…, errors='coerce')"),
        ) from None
