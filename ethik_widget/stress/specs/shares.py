"""The asks that set the shares of levels or of intervals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import reduce, rowwise
from ethik_widget.inputs.table.columns import MISSING, CategoricalColumn
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import Constraint, observed_mean
from ethik_widget.stress.specs.ask import Ask, Context, Line, Posed, Spec, checked_number, show_part
from ethik_widget.stress.specs.means import Mean
from ethik_widget.stress.subjects import Subject, Subjects, plain

# Each share may have been rounded to a whole percent, but a total is never far off by rounding.
_ROUNDING_PER_SHARE = 0.005
_MOST_ROUNDING = 0.05


@dataclass(frozen=True, repr=False)
class Shares(Ask, name="shares"):
    """Ask for shares of a column's levels, or of intervals `(a, b)` that mean a < x ≤ b.

    Levels that are not named share what is left. A total that is off by rounding is rescaled.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.Audit(X, y_pred).stress({"sex": ew.Shares({"Female": 0.5, "Male": 0.5})})
    sex=Female share: 33.1% → 50.0%
    sex=Male share: 66.9% → 50.0%
    """

    shares: Mapping[Any, float]
    # Of a numeric column, as a match asks for it beside the bins.
    mean: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not hasattr(self.shares, "items") or not len(self.shares):
            raise TypeError(
                f"Shares takes a dict of at least one share, not {self.shares!r}; "
                'write Shares({"Female": 0.5, "Male": 0.5})'
            )
        shares = {
            plain(part): checked_number(f"the share of {part!r}", share, 0, 1, "write 50% as 0.5")
            for part, share in self.shares.items()
        }
        object.__setattr__(self, "shares", Spec(shares))
        object.__setattr__(self, "mean", plain(self.mean))

    def __hash__(self) -> int:
        return hash((frozenset(self.shares.items()), self.mean))

    def __repr__(self) -> str:
        return f"Shares({self.shares!r}{f', mean={self.mean!r}' * (self.mean is not None)})"

    @property
    def _pins_mean(self) -> bool:
        """Whether it asks for a mean, for every level's share, or for bins from −∞ to ∞."""
        first, is_whole = next(iter(self.shares)), math.isclose(math.fsum(self.shares.values()), 1)
        are_bins = isinstance(first, tuple | pd.Interval)
        is_endless = isinstance(first, tuple) and first[0] == -math.inf
        return self.mean is not None or (is_whole and (is_endless or not are_bins))

    def _subject(self, subjects: Subjects, key: Any) -> Subject:
        return subjects.column(key)

    def _exposure(self, subject: Subject) -> Floats | None:
        """Intervals are shares of rows, as a match asks for them of a table with no exposure."""
        is_binned = any(isinstance(part, tuple | pd.Interval) for part in self.shares)
        return None if is_binned else subject.exposure

    def _pose(self, subject: Subject, context: Context) -> Posed:
        column = subject.table.columns[subject.feature.column]
        # value_counts() gives a share of 0 to each category that has no rows.
        asked = {
            part: share
            for part, share in self.shares.items()
            if share or not subject.table.is_unused(column.name, part)
        }
        if isinstance(column, CategoricalColumn):
            codes = column.codes
            values: Any = np.where(codes < 0, np.nan, codes) if subject.gaps else codes
            parts = [_level(subject, column, level) for level in asked]
        else:
            values = subject.values()
            parts = [_interval(subject, interval) for interval in asked]
        for first, second in pairwise(sorted(parts, key=lambda part: part.low)):
            if second.low < first.high:
                raise ValueError(f"{first.name} and {second.name} overlap; give each row one share")
        shares = _rescaled(subject, list(asked.values()), values, parts)
        for part, share in zip(parts, shares, strict=True):
            yield from _share(subject, values, part, share)
        if self.mean is not None:
            if isinstance(column, CategoricalColumn):
                raise ValueError(f"{column.name} holds levels, which have no mean; leave out mean=")
            yield from Mean(self.mean)._pose(subject, context)

    def _words(self) -> str:
        parts = [f"{show_part(p)} {formats.percent(s)}" for p, s in self.shares.items()]
        return ", ".join(parts + ([] if self.mean is None else [Mean(self.mean)._words()]))

    def _stored(self) -> Any:
        """Pairs of a part and its share, since JSON's keys can only be text."""
        pairs = tuple(self.shares.items())
        return pairs if self.mean is None else {"parts": pairs, "mean": self.mean}

    @classmethod
    def _restored(cls, stored: Any) -> "Shares":
        if isinstance(stored, dict) and stored.keys() == {"parts", "mean"}:
            return cls(cls._restored(stored["parts"]).shares, mean=stored["mean"])
        pairs = stored if isinstance(stored, tuple) else [stored]
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
            raise TypeError('shares are a list of pairs, as in [["Female", 0.5], ["Male", 0.5]]')
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a part has two shares; remove one")
        return cls(dict(pairs))


@dataclass(frozen=True, repr=False)
class Quantile(Ask, name="quantile"):
    """Ask for a share `q` of the weight at or below `value`.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.Audit(X, y_pred).stress({"age": ew.Quantile(0.5, 30)})
    age ≤ 30 share: 32.5% → 50.0%
    """

    q: float
    value: Any

    def __post_init__(self) -> None:
        fix = "the share comes first, as in Quantile(0.5, 30)"
        object.__setattr__(self, "q", checked_number("a quantile's q", self.q, 0, 1, fix))
        super().__post_init__()

    def _pose(self, subject: Subject, context: Context) -> Posed:
        name = f"{subject.name} ≤ {show_part(self.value)}"
        below = _Part(name, -math.inf, subject.edge(self.value))
        return _share(subject, subject.values(), below, self.q)

    def _words(self) -> str:
        return f"{formats.percent(self.q)} ≤ {show_part(self.value)}"


class _Part(NamedTuple):
    """The rows with low < x ≤ high, where x is a value or a level's code."""

    name: str
    low: float
    high: float

    def column(self, values: Any) -> Any:
        return rowwise(_inside, values, self.low, self.high)

    def show(self, values: Any, weights: Floats) -> str:
        return formats.percent(observed_mean(self.column(values), weights))


def _inside(values: Any, low: float, high: float) -> Any:
    inside, missing = (values > low) & (values <= high), np.isnan(values)
    return np.where(missing, np.nan, inside) if missing.any() else inside


def _rows_left_out(values: Any, parts: list[_Part]) -> int:
    inside = (np.count_nonzero((values > p.low) & (values <= p.high)) for p in parts)
    return int(np.count_nonzero(~np.isnan(values)) - sum(inside))


def _share(subject: Subject, values: Any, part: _Part, share: float) -> Posed:
    title, identity = f"the share of {part.name}", ("share", subject.key, part.low, part.high)
    column = partial(part.column, values)
    yield Constraint(subject.key, title, identity, column, share, subject.gaps, formats.percent)
    yield Line(f"{part.name} share", partial(part.show, values))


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
        open_end if end is None or end == open_end else subject.edge(end)
        for end, open_end in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if closed in ("left", "both"):
        low = math.nextafter(low, -math.inf)
    if closed in ("left", "neither"):
        high = math.nextafter(high, -math.inf)
    if not low < high:
        raise ValueError(f"{name} is empty; write an interval as (a, b) with a < b")
    return _Part(name, low, high)


def _rescaled(
    subject: Subject, shares: list[float], values: Any, parts: list[_Part]
) -> list[float]:
    asked = math.fsum(shares)
    # Within rounding of 1, it changes nothing whether any rows are left out.
    if asked == 1 or (asked < 1 - 1e-14 and reduce(_rows_left_out, values, parts)):
        return shares
    if abs(asked - 1) > min(_ROUNDING_PER_SHARE * len(shares), _MOST_ROUNDING) + 1e-12:
        fix = "leave a part out to give it the rest" if asked < 1 else "lower some of them"
        raise ValueError(
            f"the shares of {subject.feature.column} add up to {asked:.4g}, not 1; {fix}"
        )
    return [share / asked for share in shares]
