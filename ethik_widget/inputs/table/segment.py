"""`Segment`: the rows that meet a few conditions, named by those conditions in words."""

import datetime
import math
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Mask
from ethik_widget.engine.rows.vectors import rowwise
from ethik_widget.inputs.floats import as_stored, float_type_of
from ethik_widget.inputs.names import UnknownName, plain, quoted, text_of, unknown
from ethik_widget.inputs.table import times
from ethik_widget.inputs.table.cells import read_cells
from ethik_widget.inputs.table.columns import MISSING, CategoricalColumn, Column, Unreadable
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.levels import code_finder, level_key
from ethik_widget.messages import private, say

_EXAMPLE = 'write ew.Segment({"age": (30, 45), "town": ["Albi", "Caen"]})'
_ENDS = Real | Decimal | str | datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64


class Segment(str):
    """The rows that meet every condition. Its share can be stressed, as a level's can.

    Args:
        conditions: by column, an interval `(a, b)` for a < x ≤ b, with None for an open end; or a
            list of levels, in which None stands for a missing value.

    It is its own name, so it goes wherever a feature's name does.

    >>> middle = ew.Segment({"age": (30, 45), "sex": ["Female"]})
    >>> print(middle)
    30 < age ≤ 45 and sex is Female
    >>> ew.Audit(*ew.datasets.adult()[:2]).stress({middle: ew.Times(2)}).status
    'ok'
    """

    _conditions: dict[Any, Any]

    def __new__(cls, conditions: Mapping[Any, Any]) -> "Segment":
        if not (isinstance(conditions, Mapping) and conditions):
            raise TypeError(f"a segment needs conditions, not {quoted(conditions)}; {_EXAMPLE}")
        # In one order, so that equal segments have equal words.
        checked = {plain(c): _checked(c, conditions[c]) for c in sorted(conditions, key=text_of)}
        segment = super().__new__(cls, " and ".join(_words(*one) for one in checked.items()))
        segment._conditions = checked
        return segment

    @property
    def conditions(self) -> dict[Any, Any]:
        """A copy of them.

        >>> ew.Segment({"town": "Albi"}).conditions
        {'town': ['Albi']}
        """
        return {column: own[:] for column, own in self._conditions.items()}

    def __repr__(self) -> str:
        return f"Segment({self._conditions!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._conditions,)

    def mask(self, X: Any) -> Mask:
        """Whether each row of a table in memory, with these columns, is in the segment.

        >>> ew.Segment({"age": (30, None)}).mask({"age": [30, 31, None]}).tolist()
        [False, True, False]
        """
        source = copy_table(X)
        found = np.ones(source.n_rows, bool)
        for label, condition in self._conditions.items():
            if (name := source.name_of(label)) not in source.names:
                raise unknown("column", label, source.names)
            try:
                column = read_cells(name, source.array(name), [])
            except Unreadable as error:
                raise ValueError(f"column {name!r} cannot be read: {error.reason}") from None
            found &= meets(column, source.array(name), condition, _code_in(column))
        return found


def meets(column: Column, cells: Any, condition: Any, code_of: Callable[[Any], int]) -> Mask:
    """Which rows of a column, read from these `cells`, meet a condition."""
    if isinstance(column, CategoricalColumn):
        if isinstance(condition, tuple) and column.levels and condition != (None, None):
            raise _misfit(column, "holds levels, so it has no interval; list the levels")
        if isinstance(condition, tuple):
            return column.codes >= 0
        codes = [-1 if level is None else code_of(level) for level in condition]
        return rowwise(_among, column.codes, codes)  # type: ignore[no-any-return]

    def number(value: Any, open_end: float) -> float:
        if value is None:
            return open_end
        try:
            if column.unit in ("date", "duration"):
                return times.to_seconds(value, column)
            return as_stored(float(value), float_type_of(cells))
        except (TypeError, ValueError):
            raise _misfit(column, f"holds {column.unit}s", private(f", not {value!r}")) from None

    if isinstance(condition, list):
        return rowwise(_among, column.values(), [number(one, math.nan) for one in condition])  # type: ignore[no-any-return]
    low, high = number(condition[0], -math.inf), number(condition[1], math.inf)
    return (column.values() > low) & (column.values() <= high)


def _among(values: Any, wanted: list[Any]) -> Mask:
    return np.isin(values, wanted) | (np.isnan(values) & bool(np.isnan(wanted).any()))  # type: ignore[no-any-return]


def _code_in(column: Column) -> Callable[[Any], int]:
    """A level that this table lacks has a code that no row has."""
    finder = code_finder(column) if isinstance(column, CategoricalColumn) else {}
    return lambda level: finder.get(text_of(level), finder.get(level_key(level), -2))


def _misfit(column: Column, *words: str) -> KeyError:
    return UnknownName(say("refusal", f"a segment's column {column.name!r} ", *words))


def _checked(column: Any, condition: Any) -> Any:
    where = f"the condition on {quoted(column)}"
    if isinstance(condition, pd.Interval) and condition.closed == "right":
        condition = condition.left, condition.right
    if not isinstance(condition, tuple):
        listed = list(condition) if pd.api.types.is_list_like(condition) else [condition]
        if not listed:
            raise ValueError(f"{where} lists no level; {_EXAMPLE}")
        gaps = (one if pd.isna(one) is not True and one != MISSING else None for one in listed)
        return sorted(dict.fromkeys(map(plain, gaps)), key=lambda one: (one is None, _shown(one)))
    if len(condition) != 2 or not all(end is None or isinstance(end, _ENDS) for end in condition):
        raise TypeError(f"{where} is a pair of ends, or a list of levels; {_EXAMPLE}")
    if any(pd.isna(end) for end in condition if end is not None):
        raise ValueError(f"{where} has an end that is no value; write None for an open one")
    free = -math.inf, math.inf
    low, high = (
        None if end == own else plain(end) for end, own in zip(condition, free, strict=True)
    )
    if isinstance(low, Real) and isinstance(high, Real) and high <= low:
        raise ValueError(f"{where} holds no value: (a, b) means a < x ≤ b, so a must be below b")
    return low, high


def _words(column: Any, condition: Any) -> str:
    name = text_of(column)
    if isinstance(condition, list):
        return f"{name} is {' or '.join(map(_shown, condition))}"
    match condition:
        case None, None:
            return f"{name} is known"
        case low, None:
            return f"{name} > {_shown(low)}"
        case None, high:
            return f"{name} ≤ {_shown(high)}"
    return f"{_shown(condition[0])} < {name} ≤ {_shown(condition[1])}"


def _shown(value: Any) -> str:
    if value is None:
        return "missing"
    if isinstance(value, datetime.date | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return str(pd.Timedelta(value)).removesuffix(" 00:00:00")
    # A level that reads like the words around it would give two segments one name.
    is_unclear = re.search(r" (or|and) |^(missing|known)$", text := text_of(value))
    return f"“{text}”" if is_unclear else text
