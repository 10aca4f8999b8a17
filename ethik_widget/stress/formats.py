"""Numbers as people read them. A unit is "number", "share", "date" or "duration"."""

from __future__ import annotations

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ethik_widget.engine.arrays import Floats

UNDEFINED = "–"
DAY = 86400.0
TIME_UNITS = (("days", DAY), ("h", 3600.0), ("min", 60.0), ("s", 1.0), ("ms", 1e-3))
_EPOCH = datetime(1970, 1, 1)
_SIGNIFICANT = [f"#.{digits}g" for digits in range(18)]


def number(value: float, digits: int = 3) -> str:
    """`digits` significant digits, and all those of a whole part.

    >>> number(38.5816), number(15575.8), number(-0.00012345), number(3.2e15)
    ('38.6', '15,576', '−0.000123', '3.2e15')
    """
    # A saved page words some hundred thousand numbers, nearly all of them in this range.
    if 2 <= digits < 18 and 1e-4 <= abs(value) < (99.9 if digits > 2 else 9.9):
        return format(value, _SIGNIFICANT[digits]).replace("-", "−")
    if math.isnan(value):
        return UNDEFINED
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    power = int(exponent)
    if -5 < power < max(9, digits):
        text = f"{value:,.{max(digits - 1 - power, 0)}f}"
    else:
        text = f"{mantissa.rstrip('0').rstrip('.')}e{power}"
    return text.replace("-", "−")


def percent(share: float, digits: int = 3) -> str:
    """A share in percent, which reads 100% only if it is.

    >>> percent(0.24081), percent(1.0), percent(0.9999)
    ('24.1%', '100%', '99.99%')
    """
    if not math.isfinite(share):
        return UNDEFINED
    if 0.9995 <= share < 1 - 1e-7:
        digits = max(digits, math.ceil(-math.log10(1 - share) - 1e-6))
    return number(_in_percent(share), digits) + "%"


def _in_percent(share: float) -> float:
    """Less the solver's last digits, which would decide a tie, or show in place of 0."""
    return round(1e11 * share) / 1e9 if abs(share) < 1e4 else 100 * share


def coarse(value: Any, spread: float = math.inf) -> Any:
    """A value, or each of several, with too few digits left to be one row's.

    Those are three, or as many as give two of its column's `spread`.

    >>> print(coarse(51_234.56), coarse(-122.4194, spread=0.3))
    51200.0 -122.42
    """
    sizes = np.abs(np.where(np.isfinite(value) & (value != 0), value, 1.0))
    power = np.floor(np.log10(np.minimum(sizes / 100, spread / 10 if spread > 0 else math.inf)))
    # A whole number times or over an exact power of ten prints with no stray digits.
    unit = 10.0 ** np.abs(power)
    return np.where(power < 0, np.round(value * unit) / unit, np.round(value / unit) * unit)[()]


def moment(seconds: float) -> datetime:
    """Seconds since the epoch as a date, kept within the calendar."""
    return _EPOCH + timedelta(seconds=min(max(seconds, -6.2e10), 2.5e11))


def date(seconds: float, span: float = math.inf) -> str:
    """A date, with as much of its time as tells apart moments spread over `span` seconds."""
    if not math.isfinite(seconds):
        return UNDEFINED
    if span > 20 * DAY:
        return moment(seconds).date().isoformat()
    precision = "minutes" if span > 1800 else "seconds" if span > 30 else "milliseconds"
    return moment(seconds).isoformat(" ", precision)


def time_unit(seconds: float) -> tuple[str, float]:
    """The name and length of the largest unit that fits twice in a duration."""
    if seconds == 0:
        return "s", 1.0
    return next((unit for unit in TIME_UNITS if abs(seconds) >= 2 * unit[1]), TIME_UNITS[-1])


def duration(seconds: float, digits: int = 3) -> str:
    """A duration in the unit that suits it.

    >>> duration(9000.0)
    '2.50 h'
    """
    if not math.isfinite(seconds):
        return UNDEFINED
    name, length = time_unit(seconds)
    return f"{number(seconds / length, digits)} {name}"


def may_be_years(low: float, high: float) -> bool:
    """Numbers in this range go without a comma, which spoils a year and which others can spare."""
    return 1800 <= low <= high <= 2200


def quantity(value: float, unit: str = "number", span: float = math.inf, more: int = 0) -> str:
    """A value in its unit, with more digits if its neighbours are spread over only `span`."""
    if unit == "date":
        return date(value, span)
    digits = 3
    if math.isfinite(value) and 0 < span < abs(value):
        digits = min(max(3, math.floor(math.log10(abs(value) / span)) + 3), 14)
    if unit == "share":
        return percent(value, min(digits, 4) + more)
    if unit == "duration":
        return duration(value, digits + more)
    text = number(value, digits + more)
    return text.replace(",", "") if span <= 300 and may_be_years(value, value) else text


def difference(value: float, unit: str = "number", more: int = 0) -> str:
    """A signed change; that of a share is in percentage points.

    >>> difference(0.0473, "share"), difference(-2.5)
    ('+4.73 pts', '−2.50')
    """
    if math.isnan(value):
        return UNDEFINED
    if unit == "share":
        value = _in_percent(value)
        text = f"{number(value, 3 + more)} pts"
    else:
        text = (number if unit == "number" else duration)(value, 3 + more)
    return f"+{text}" if value > 0 else text


def band(low: float, high: float, word: Callable[..., str], *arguments: Any) -> str:
    """Two ends, by `quantity` or `difference`, with as many `more` digits as tell them apart.

    >>> band(0.1412, 0.1467, quantity, "share"), band(0.14351, 0.14438, quantity, "share")
    ('14.1% to 14.7%', '14.35% to 14.44%')
    """
    # Ends that no digit tells apart are left short.
    for more in (0, 1, 2, 3, 0):
        first, last = word(low, *arguments, more=more), word(high, *arguments, more=more)
        if first != last:
            break
    return f"{first} to {last}"


def change(before: float, after: float, unit: str = "number", span: float = math.inf) -> str:
    """A value before and after a stress.

    >>> change(38.58, 50.79)
    '38.6 → 50.8'
    """
    first, second = quantity(before, unit, span), quantity(after, unit, span)
    # Two times of one day need the date only once.
    return f"{first} → {second.removeprefix(first[:10] + ' ') if unit == 'date' else second}"


@lru_cache(maxsize=256)
def tau(value: float) -> str:
    """τ with its sign.

    >>> tau(0.5), tau(-1), tau(0)
    ('+0.5', '−1', '0')
    """
    rounded = round(value, 3)
    return f"{rounded:+g}".replace("-", "−") if rounded else "0"


def each(word: Callable[[float], str], values: Floats) -> NDArray[np.object_]:
    """The `word` for each value. All that lie between two that read alike must read so too.

    >>> each(percent, np.array([0.24081, 1.0, 0.24079])).tolist()
    ['24.1%', '100%', '24.1%']
    """
    distinct, places = np.unique(values, return_inverse=True)
    # Those that share three digits mostly read alike, which the two ends of their run can tell.
    with np.errstate(all="ignore"):
        power = np.floor(np.log10(np.abs(distinct)))
        rounded = np.round(distinct / 10 ** (power - 2)) + 1e4 * power
        starts = np.flatnonzero(np.diff(rounded, prepend=np.nan)).tolist()
    ordered, words = distinct.tolist(), list[str]()
    for start, end in pairwise([*starts, len(ordered)]):
        first = word(ordered[start])
        if end - start > 2 and word(ordered[end - 1]) == first:
            words += [first] * (end - start)
        else:
            words += [first, *map(word, ordered[start + 1 : end])]
    return np.array(words, object)[places].reshape(values.shape)


def shorten(text: str, width: int = 40) -> str:
    """A name on one line, with its middle cut if need be: levels differ at their end."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    if len(text) <= width:
        return text
    tail = (width - 1) // 2
    return f"{text[: width - 1 - tail]}…{text[-tail:]}"
