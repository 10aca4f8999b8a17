"""A column once it has been read: numbers, or levels. And the features that it gives."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, Literal

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import alike, is_lazy
from ethik_widget.messages import say

Unit = Literal["number", "share", "date", "duration"]

MISSING = "(missing)"
OTHER = "(other)"


class Unreadable(Exception):
    """A column gives no feature. The message completes "left out because …"."""

    def __init__(self, *parts: str) -> None:
        self.reason = say("left out", *parts)
        super().__init__(self.reason)


class Unvarying(Unreadable):
    """A column is constant or empty. A later table may differ from it all the same."""

    def __init__(self, column: "Column", *parts: str) -> None:
        self.column = column
        super().__init__(*parts)


@dataclass(frozen=True)
class Feature:
    """One thing whose mean can be stressed: a column's number, a level, or being missing."""

    name: str
    column: str
    kind: Literal["number", "level", "missing"]
    level: str | None
    unit: Unit
    has_missing: bool


@dataclass(frozen=True, eq=False)
class NumericColumn:
    """Numbers, kept in their own type (or sparse). Dates and durations are seconds."""

    name: str
    unit: Unit
    stored: Any = field(repr=False)
    minimum: float
    maximum: float
    has_missing: bool = False
    zone: tzinfo | None = None

    def values(self) -> Floats:
        """The column as read-only floats, NaN where it is missing."""
        if is_lazy(self.stored):
            return self.stored  # type: ignore[no-any-return]
        values = np.asarray(self.stored, dtype=np.float64)
        values.flags.writeable = False
        return values

    def features(self) -> list[Feature]:
        number = Feature(self.name, self.name, "number", None, self.unit, self.has_missing)
        return [number, _being_missing(self.name)] if self.has_missing else [number]


@dataclass(frozen=True, eq=False)
class CategoricalColumn:
    """Each row's position among the levels, or −1 where it is missing."""

    name: str
    codes: Ints = field(repr=False)
    levels: list[str]
    # Each level as the user's table holds it; for "(other)", its commonest member.
    originals: list[Hashable] = field(default_factory=list, repr=False)
    # The levels that "(other)" stands for.
    merged: list[str] = field(default_factory=list, repr=False)

    def __post_init__(self) -> None:
        self.codes.flags.writeable = False

    @property
    def has_missing(self) -> bool:
        return bool(self.codes.min() < 0)

    def features(self) -> list[Feature]:
        levels = [
            Feature(f"{self.name}={level}", self.name, "level", level, "share", False)
            for level in self.levels
        ]
        return [*levels, _being_missing(self.name)] if self.has_missing else levels


Column = NumericColumn | CategoricalColumn


def values_of(column: Column, feature: Feature, rows: Ints | slice = slice(None)) -> Floats:
    """A feature on the `rows`. Only a number can be NaN: a level is 0 where it is missing."""
    if isinstance(column, CategoricalColumn):
        code = -1 if feature.level is None else column.levels.index(feature.level)
        values = (column.codes[rows] == code).astype(np.float64)
        return alike(values, column.codes)  # type: ignore[no-any-return]
    values = column.values()[rows]
    return values if feature.kind == "number" else np.isnan(values).astype(np.float64)


def _being_missing(column: str) -> Feature:
    return Feature(f"{column}={MISSING}", column, "missing", None, "share", False)
