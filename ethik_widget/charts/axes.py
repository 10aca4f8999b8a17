"""Axes: a domain that holds the data, round ticks, and their labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ethik_widget.charts.description import Axis
from ethik_widget.stress import formats

Range = tuple[float, float]

# Each is a step in seconds, and how to write a tick; months and years are counted instead.
_CLOCK_STEPS = (
    *((step, "%H:%M:%S") for step in (1, 2, 5, 15, 30)),
    *((60 * step, "%H:%M") for step in (1, 2, 5, 15, 30, 60, 120, 180)),
    *((3600 * step, "%m-%d %H:%M") for step in (6, 12)),
    *((86400 * step, "%Y-%m-%d") for step in (1, 2, 4, 7, 14)),
)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000, 24000)
_MONTH = 30.44 * formats.DAY


def value_axis(
    values: ArrayLike,
    unit: str = "number",
    title: str = "",
    *,
    zero: bool = False,
    grid: bool = False,
    count: int = 5,
    margin: float = 0.04,
    keep: Range | None = None,
    noise: float = 1e-12,
) -> Axis:
    """An axis around `values`, with about `count` ticks.

    `zero` starts it at 0, as bars need. It covers `keep` too, and is `keep` if the values fit.
    Values that differ by less than the fraction `noise` are taken as equal. Besides the usual
    units, "points" is a change in a share.
    """
    return _axis(_domain(values, unit, zero, margin, keep, noise), unit, title, grid, count)


def extent(values: ArrayLike) -> Range:
    """The least and the greatest of those that are finite; NaN if none is."""
    # Most are the few points of one curve, on which Python is quicker than NumPy.
    finite = list(filter(math.isfinite, np.asarray(values, dtype=float).ravel().tolist()))
    return (min(finite), max(finite)) if finite else (math.nan, math.nan)


# A feature's card has the same x axis whatever the indicator or the stress.
@lru_cache(maxsize=512)
def _axis(domain: Range, unit: str, title: str, grid: bool, count: int) -> Axis:
    if unit == "date":
        ticks, labels, note = _date_ticks(*domain, count)
    else:
        name, length = formats.time_unit(max(map(abs, domain)))
        scale, suffix, note = {
            "share": (0.01, "%", ""),
            "points": (0.01, "", "percentage points"),
            "duration": (length, "", name),
        }.get(unit, (1.0, "", ""))
        steps = round_ticks(domain[0] / scale, domain[1] / scale, count)
        ticks = [step * scale for step in steps]
        labels = [label + suffix for label in _labels(steps)]
    if note:
        title = f"{title[:-1]}, {note})" if title.endswith(")") else f"{title} ({note})".lstrip()
    return Axis(domain, ticks, labels, title, grid)


def names_axis(names: Sequence[str], title: str = "") -> Axis:
    """A y axis of names: name i is at i, and the first is on top."""
    rows = range(len(names))
    labels = [formats.shorten(name) for name in names]
    return Axis((max(len(names), 1) - 0.4, -0.6), [float(row) for row in rows], labels, title)


def tau_axis(title: str = "τ (−1: mean pushed to the low end, +1: to the high end)") -> Axis:
    """The axis on which features of different units can be compared."""
    ticks = [-1.0, -0.5, 0.0, 0.5, 1.0]
    return Axis((-1.05, 1.05), ticks, [formats.tau(tick) for tick in ticks], title)


def round_ticks(low: float, high: float, count: int) -> list[float]:
    """Multiples of 1, 2, 2.5 or 5 times a power of ten: at most `count` + 1, and at least 2."""
    power = 10.0 ** math.floor(math.log10((high - low) / count))
    best: list[float] = []
    for factor in (10, 5, 2.5, 2, 1, 0.5):
        step = factor * power
        if factor == 2.5 and power < 10:
            continue
        first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
        if last - first > count and len(best) >= 2:
            break
        best = [multiple * step for multiple in range(first, last + 1)]
    return best


def _domain(
    values: ArrayLike, unit: str, zero: bool, margin: float, keep: Range | None, noise: float
) -> Range:
    least, most = extent(values)
    if math.isnan(least):
        return (keep[0], keep[1]) if keep else (0.0, 1.0)
    if zero:
        least, most = min(least, 0.0), max(most, 0.0)
    pad = margin * (most - least)
    # Rounding noise on a flat curve must not be blown up into a trend.
    if most - least <= noise * max(abs(least), abs(most)):
        flat = {"date": formats.DAY, "share": 0.01, "points": 0.01}
        pad = flat.get(unit, 0.05 * abs(most) or 1.0)
    low = 0.0 if zero and least == 0 else least - pad
    high = 0.0 if zero and most == 0 and least < 0 else most + pad
    if keep:
        return (keep[0] if least >= keep[0] else low), (keep[1] if most <= keep[1] else high)
    return low, high


def _labels(ticks: Sequence[float]) -> list[str]:
    step = ticks[1] - ticks[0]
    largest = max(abs(ticks[0]), abs(ticks[-1]))
    power = math.floor(math.log10(step) + 1e-3)
    if largest >= 1e15 or largest < 1e-4:
        digits = math.floor(math.log10(largest)) - power + 2
        return [_exponential(tick, digits) for tick in ticks]
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if largest >= max(size, 1e4) and step >= size / 10:
            return [f"{t / size:,g}{letter}".replace("-", "−") if t else "0" for t in ticks]
    comma = "" if formats.may_be_years(ticks[0], ticks[-1]) else ","
    return [f"{t:{comma}.{max(-power, 0)}f}".replace("-", "−") if t else "0" for t in ticks]


def _exponential(value: float, digits: int) -> str:
    mantissa, exponent = f"{value:.{digits}e}".split("e")
    text = f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
    return text.replace("-", "−") if value else "0"


def _date_ticks(low: float, high: float, count: int) -> tuple[list[float], list[str], str]:
    """Ticks on the calendar, their labels, and the part of the date that those leave out."""
    wanted = (high - low) / (count + 1)
    start = formats.moment(low)
    if wanted < 0.5:
        whole = math.floor(low)
        steps = round_ticks(low - whole, high - whole, count)
        note = f"seconds after {start:%Y-%m-%d %H:%M:%S}"
        return [whole + step for step in steps], _labels(steps), note
    for step, pattern in _CLOCK_STEPS:
        if step >= wanted:
            multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
            ticks = [float(multiple * step) for multiple in multiples]
            note = "" if "%Y" in pattern else f"from {start:%Y-%m-%d}"
            return ticks, [formats.moment(tick).strftime(pattern) for tick in ticks], note
    months = next((step for step in _MONTH_STEPS if step * _MONTH >= wanted), _MONTH_STEPS[-1])
    first = math.ceil(start.year * 12 / months) * months if months > 12 else start.year * 12
    ticks, labels = [], []
    for month in range(first, (formats.moment(high).year + 1) * 12, months):
        day = datetime(month // 12, month % 12 + 1, 1)
        seconds = (day - formats.moment(0)).total_seconds()
        if low <= seconds <= high:
            ticks.append(seconds)
            labels.append(day.strftime("%Y" if months >= 12 else "%Y-%m"))
    return ticks, labels, ""
