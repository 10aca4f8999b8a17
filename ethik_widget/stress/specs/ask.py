"""What every ask has in common, and the spec that collects them."""

import math
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from numbers import Real
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint
from ethik_widget.stress.subjects import Subjects, plain

# Every kind of ask, by its name in JSON.
KINDS: dict[str, type["Ask"]] = {}
DURATIONS = (str, timedelta, np.timedelta64)


class Line(NamedTuple):
    """One line of a scenario's summary: what was asked, and how to read it off any weights."""

    caption: str
    read: Callable[[Floats], str]
    key: Any = None


class Context(NamedTuple):
    """What an ask may depend on: the spec's other asks, by key, and the unstressed weights."""

    asks: Mapping[Any, list["Ask"]]
    weights: Floats


Posed = Iterator[Constraint | Line]


class Ask:
    """One thing asked of a feature. A new kind is a frozen dataclass with `_pose` and `_words`.

    Its fields give its repr and its JSON. The methods are for `stress/` alone: their underscore
    keeps them from users. What they yield must pickle, so it holds partials and no closures.
    """

    _name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            cls._name, KINDS[name] = name, cls

    def __post_init__(self) -> None:
        for field, value in vars(self).items():
            object.__setattr__(self, field, plain(value))

    def _subject(self, subjects: Subjects, key: Any) -> Any:
        """What the key names, for this kind of ask."""
        return subjects.feature(key)

    def _pose(self, subject: Any, context: Context) -> Posed:
        """The ask's constraints, and the lines that report it."""
        raise NotImplementedError

    def _exposure(self, subject: Any) -> Floats | None:
        """What its means are weighted by, besides the weights."""
        return subject.exposure  # type: ignore[no-any-return]

    def _words(self) -> str:
        """The ask in a few words, with no data at hand."""
        raise NotImplementedError

    def _written(self) -> Any:
        """The ask as it stands in a spec."""
        return self

    def _stored(self) -> Any:
        """The value of its one field, or a dict of several."""
        return dict(vars(self)) if len(vars(self)) > 1 else next(iter(vars(self).values()))

    @classmethod
    def _restored(cls, stored: Any) -> Self:
        return cls(**stored) if isinstance(stored, dict) else cls(stored)  # type: ignore[call-arg]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


def _refuse_change(*_: Any, **__: Any) -> NoReturn:
    raise TypeError(
        "a stress cannot be changed in place; assign a new one, "
        'as in w.stress = {**w.stress, "age": 0.5}'
    )


class FrozenList(list[Any]):
    """Equals a list, and refuses changes in place."""

    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_change
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


class Spec(dict[Any, Any]):
    """Equals a dict, and refuses changes in place, which no widget could notice."""

    def __init__(self, entries: Any = ()) -> None:
        super().__init__(
            (key, FrozenList(asks) if isinstance(asks, list) else asks)
            for key, asks in dict(entries).items()
        )

    clear = pop = popitem = setdefault = update = _refuse_change
    __setitem__ = __delitem__ = __ior__ = _refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


def checked_number(name: str, value: Any, low: float, high: float, fix: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}; {fix}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must lie in {low:g}…{high:g}, not {value!r}; {fix}")
    return float(value)


def seconds_in(duration: Any) -> float:
    """A duration in seconds. Text with no unit is refused: pandas would read it as nanoseconds."""
    try:
        seconds = pd.Timedelta(duration) / pd.Timedelta(1, "s")
    except ValueError:
        seconds = math.nan
    if math.isnan(seconds) or not str(duration).strip("+-.0123456789 "):
        raise ValueError(
            f'{duration!r} is not a duration; write "30D" or "36h", or a number with no quotes'
        )
    return seconds


def show_part(part: Any) -> str:
    """A level, a value or an interval, as the user gave it."""
    if isinstance(part, pd.Interval):
        return str(part)
    if isinstance(part, tuple) and len(part) == 2:
        low, high = part
        return f"({'-inf' if low is None else show_part(low)}, " + (
            "inf)" if high is None else f"{show_part(high)}]"
        )
    if isinstance(part, Real) and not isinstance(part, int):
        return formats.number(float(part))
    return str(part).removesuffix(" 00:00:00")
