"""A spec as JSON's types, and back: data only, which a person can read and edit.

A spec is a list with an entry for each key, and each ask is under its kind's name. A tuple is a
list, and a value that JSON lacks is tagged with its type.

>>> spec_to_json({"age": [ew.Mean(45), ew.Sd(10)], ew.PREDICTION: 0.5})
[{'feature': 'age', 'asks': [{'mean': 45}, {'sd': 10}]},
 {'feature': {'prediction': {}}, 'tau': 0.5}]
"""

import datetime
import math
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.inputs.table.segment import Segment
from ethik_widget.stress.specs import Key, OutcomeKey, PredictionKey, Spec, asks_of
from ethik_widget.stress.specs.ask import KINDS, Ask
from ethik_widget.stress.subjects import plain

_READERS: dict[str, Callable[[Any], Any]] = {
    "number": float,
    "decimal": Decimal,
    "date": datetime.date.fromisoformat,
    "time": datetime.time.fromisoformat,
    "timestamp": lambda text: pd.Timestamp(_text(text)),
    "duration": lambda text: pd.Timedelta(_text(text)),
    "interval": lambda parts: _interval(**parts),
    "prediction": lambda parts: PredictionKey(**parts),
    "outcome": lambda parts: OutcomeKey(**parts),
    "segment": lambda parts: Segment(dict(map(_condition, parts))),
}


def spec_to_json(spec: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """Any spec that is well formed, whether or not a table has its features."""
    entries = []
    for key, entry in spec.items():
        asks = [{ask._name: value_to_json(ask._stored())} for ask in asks_of(key, entry)]
        listed = isinstance(entry, list | tuple)
        entries.append({"feature": value_to_json(key), **({"asks": asks} if listed else asks[0])})
    return entries


def spec_from_json(entries: Any) -> Spec:
    """The spec, or a `ValueError` that says which entry is wrong, and why."""
    if not isinstance(entries, list):
        raise ValueError('a stress is a list, as in [{"feature": "age", "tau": 0.5}]')
    spec: dict[Any, Any] = {}
    for position, entry in enumerate(entries, 1):
        try:
            if not isinstance(entry, dict) or "feature" not in entry:
                raise ValueError('it must name its "feature", as in {"feature": "age", "tau": 0.5}')
            asked = dict(entry)
            key = value_from_json(asked.pop("feature"))
            if key in spec:
                raise ValueError(f'{key!r} has an entry already; list both under its "asks"')
            listed = asked.keys() == {"asks"} and isinstance(asked["asks"], list)
            spec[key] = (
                list(map(_ask_from_json, asked["asks"])) if listed else _ask_from_json(asked)
            )
        except (TypeError, ValueError, ArithmeticError) as error:
            raise ValueError(f"entry {position} of the stress cannot be read: {error}") from None
    return Spec(spec)


def _ask_from_json(asked: Any) -> Ask | float:
    if not isinstance(asked, dict) or len(asked) != 1 or not asked.keys() <= KINDS.keys():
        raise ValueError(
            f'it must ask for one of {", ".join(KINDS)}, or have a list of "asks", not {asked!r}'
        )
    [(name, stored)] = asked.items()
    return KINDS[name]._restored(value_from_json(stored))._written()


def value_to_json(value: Any) -> Any:
    """A label, a number, a date, a duration, an interval, or a tuple of those.

    >>> value_to_json((None, float("inf"), pd.Timedelta(hours=36)))
    [None, {'number': 'inf'}, {'duration': '1 days 12:00:00'}]
    """
    match value := plain(value):
        case Segment():
            conditions = (
                {"column": column, "levels" if isinstance(own, list) else "between": tuple(own)}
                for column, own in value.conditions.items()
            )
            return {"segment": value_to_json(tuple(conditions))}
        case dict():
            return {name: value_to_json(item) for name, item in value.items()}
        case tuple():
            return list(map(value_to_json, value))
        case Key():
            return {value._word: value_to_json(value._chosen())}
        case pd.Interval(left=left, right=right, closed=closed):
            return {"interval": value_to_json({"left": left, "right": right, "closed": closed})}
        case _ if pd.isna(value) is True:
            return None
        case float() if math.isinf(value):
            return {"number": str(value)}
        case str() | int() | float():
            return value
        case Decimal():
            return {"decimal": str(value)}
        case datetime.datetime() | np.datetime64():
            return {"timestamp": pd.Timestamp(value).isoformat()}
        case datetime.date() | datetime.time():
            return {type(value).__name__: value.isoformat()}
        case datetime.timedelta() | np.timedelta64():
            return {"duration": str(pd.Timedelta(value))}
    raise TypeError(f"{value!r} cannot be stored; write it as text, a number, a date or a duration")


def value_from_json(stored: Any) -> Any:
    """The inverse of `value_to_json`. Every way of being missing comes back as None."""
    if isinstance(stored, list):
        return tuple(map(value_from_json, stored))
    if not isinstance(stored, dict):
        return stored
    parts = {name: value_from_json(item) for name, item in stored.items()}
    if len(parts) == 1 and (tag := next(iter(parts))) in _READERS:
        return _READERS[tag](parts[tag])
    return parts


def _condition(parts: Any) -> tuple[Any, Any]:
    match parts:
        case {"column": column, "between": tuple(ends)} if len(parts) == 2:
            return column, ends
        case {"column": column, "levels": tuple(levels)} if len(parts) == 2:
            return column, list(levels)
    raise ValueError('a segment lists conditions, as in {"column": "age", "between": [30, 45]}')


def _interval(left: Any, right: Any, closed: Any = "right") -> Any:
    """A zone is stored as its offsets, which differ between winter and summer."""
    if all(isinstance(end, pd.Timestamp) and end.tzinfo for end in (left, right)):
        right = right.tz_convert(left.tzinfo)
    return pd.Interval(left, right, closed)


def _text(stored: Any) -> str:
    """pandas would read a number as nanoseconds."""
    if not isinstance(stored, str) or stored.isdigit():
        raise ValueError(f'write a time as "2024-03-01T12:00" or "36h", not {stored!r}')
    return stored
