"""Shares of levels or of intervals, as constraints."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.inputs.table.columns import MISSING, CategoricalColumn
from ethik_widget.stress.constraints import Constraint, share_constraint
from ethik_widget.stress.specs import Shares
from ethik_widget.stress.subjects import Subject
from ethik_widget.stress.wording import show_part

# Each share may have been rounded to a whole percent, but a total is never far off by rounding.
_ROUNDING_PER_SHARE = 0.005
_MOST_ROUNDING = 0.05


class _Part(NamedTuple):
    """The rows with low < x ≤ high, where x is a value or a level's code."""

    name: str
    low: float
    high: float


def shares_constraints(subject: Subject, ask: Shares) -> list[Constraint]:
    column = subject.table.columns[subject.feature.column]
    if isinstance(column, CategoricalColumn):
        values: Any = column.codes
        parts = [_level(subject, column, level) for level in ask.shares]
    else:
        values = subject.values()
        parts = [_interval(subject, interval) for interval in ask.shares]
    for first, second in pairwise(sorted(parts, key=lambda part: part.low)):
        if second.low < first.high:
            raise ValueError(f"{first.name} and {second.name} overlap; give each row one share")

    def covers_all() -> bool:
        inside = sum(np.count_nonzero((values > p.low) & (values <= p.high)) for p in parts)
        return bool(inside == np.count_nonzero(~np.isnan(values)))

    shares = _rescaled(subject, list(ask.shares.values()), covers_all)
    return [
        share_constraint(subject, part.name, part[1:], _membership(values, part), share)
        for part, share in zip(parts, shares, strict=True)
    ]


def below_constraint(subject: Subject, value: Any, share: float) -> Constraint:
    part = _Part(f"{subject.name} ≤ {show_part(value)}", -math.inf, subject.number(value))
    column = _membership(subject.values(), part)
    return share_constraint(subject, part.name, part[1:], column, share)


def _membership(values: Any, part: _Part) -> Callable[[], Any]:
    def column() -> Any:
        inside, missing = (values > part.low) & (values <= part.high), np.isnan(values)
        return np.where(missing, np.nan, inside) if missing.any() else inside

    return column


def _level(subject: Subject, column: CategoricalColumn, level: Any) -> _Part:
    code = subject.table.level_code(column.name, level)
    return _Part(f"{column.name}={column.levels[code] if code >= 0 else MISSING}", code - 1, code)


def _interval(subject: Subject, interval: Any) -> _Part:
    name = f"{subject.name} in {show_part(interval)}"
    closed = "right"
    if isinstance(interval, pd.Interval):
        ends, closed = (interval.left, interval.right), interval.closed
    elif isinstance(interval, tuple) and len(interval) == 2:
        ends = interval
    else:
        ends, closed, name = (interval, interval), "both", f"{subject.name}={show_part(interval)}"
    low, high = (
        open_end if end is None or end == open_end else subject.number(end)
        for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if closed in ("left", "both"):
        low = math.nextafter(low, -math.inf)
    if closed in ("left", "neither"):
        high = math.nextafter(high, -math.inf)
    if not low < high:
        raise ValueError(f"{name} is empty; write an interval as (a, b) with a < b")
    return _Part(name, low, high)


def _rescaled(subject: Subject, shares: list[float], covers_all: Callable[[], bool]) -> list[float]:
    total = math.fsum(shares)
    if total == 1 or (total < 1 and not covers_all()):
        return shares
    if abs(total - 1) > min(_ROUNDING_PER_SHARE * len(shares), _MOST_ROUNDING) + 1e-12:
        fix = "leave a part out to give it the rest" if total < 1 else "lower some of them"
        raise ValueError(
            f"the shares of {subject.feature.column} add up to {total:.4g}, not 1; {fix}"
        )
    return [share / total for share in shares]
