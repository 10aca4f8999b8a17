"""The asks that set second moments: a standard deviation, or a correlation."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import (
    Constraint,
    mean_constraint,
    observed_mean,
    observed_moments,
)
from ethik_widget.stress.specs.ask import (
    DURATIONS,
    Ask,
    Context,
    Line,
    Posed,
    checked_number,
    seconds_in,
    show_part,
)
from ethik_widget.stress.specs.means import Position
from ethik_widget.stress.subjects import Subject, Subjects


@dataclass(frozen=True, repr=False)
class Sd(Ask, name="sd"):
    """Ask for a standard deviation (over n). The mean is held, unless it is stressed too.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.Audit(X, y_pred).stress({"age": ew.Sd(10)})
    age sd: 13.6 → 10.0
    """

    value: Any

    def __post_init__(self) -> None:
        if isinstance(self.value, Real):
            checked_number(
                "a standard deviation", self.value, 0, math.inf, "give the feature's spread"
            )
        super().__post_init__()

    def _sd(self, subject: Subject) -> float:
        is_duration = subject.is_time and isinstance(self.value, DURATIONS)
        value = seconds_in(self.value) if is_duration else self.value
        if not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise ValueError(
                f"the Sd of {subject.name} must be a finite spread of 0 or more, not {self.value!r}"
            )
        return float(value)

    def _pose(self, subject: Subject, context: Context) -> Posed:
        """E[(x − mean)²] = sd², in units of the unstressed sd so that squares cannot overflow."""
        mean = _asked_mean(subject, context)
        if mean is None:
            mean = subject.slider.mean
            yield mean_constraint(subject, mean)
        z = _Standardised(subject, None, mean, subject.slider.sd or 1.0)
        identity, square = ("sd", subject.key, mean), (self._sd(subject) / z.sd) ** 2
        title = f"the standard deviation of {subject.name}"
        yield Constraint(subject.key, title, identity, z.squares, square, subject.gaps, z.show_sd)
        yield Line(f"{subject.name} sd", z.read_sd)

    def _words(self) -> str:
        return f"sd {show_part(self.value)}"


class _Pair(NamedTuple):
    first: Subject
    second: Subject

    @property
    def key(self) -> tuple[Any, Any]:
        return self.first.key, self.second.key


@dataclass(frozen=True, repr=False)
class Correlation(Ask, name="correlation"):
    """Ask for a correlation between a pair of features.

    Both means and standard deviations are held, unless they are stressed too.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.Audit(X, y_pred).stress({("age", "hours-per-week"): ew.Correlation(0.3)})
    age, hours-per-week correlation: 0.0688 → 0.300
    """

    value: float

    def __post_init__(self) -> None:
        value = checked_number("a correlation", self.value, -1, 1, "give Pearson's r")
        object.__setattr__(self, "value", value)

    def _subject(self, subjects: Subjects, key: Any) -> _Pair:
        if not isinstance(key, tuple) or len(key) != 2:
            raise TypeError(
                f"Correlation goes under a pair of features, not {key!r}; "
                'write {("age", "income"): ew.Correlation(0.3)}'
            )
        pair = _Pair(*map(subjects.feature, key))
        if pair.first.key == pair.second.key:
            raise ValueError(f"a correlation needs two features, not {pair.first.key!r} twice")
        return pair

    def _exposure(self, subject: _Pair) -> None:
        return None

    def _pose(self, subject: _Pair, context: Context) -> Posed:
        """Each feature standardised by the moments that it is to have, and E[z₁z₂] = r."""
        first, second = subject
        both = _kept_moments(first, second, context), _kept_moments(second, first, context)
        gaps = tuple(sorted({*first.gaps, *second.gaps}))

        def constraint(title: str, column: Any, target: float, show: Any) -> Constraint:
            identity = (title, subject.key, *((z.mean, z.sd) for z in both))
            return Constraint(subject.key, title, identity, column, target, gaps, show)

        for z in both:
            name = z.subject.name
            yield constraint(f"the mean of {name}", z.values, 0.0, z.show_mean)
            yield constraint(f"the standard deviation of {name}", z.squares, 1.0, z.show_sd)
        title = f"the correlation of {first.name} and {second.name}"
        yield constraint(title, partial(_products, *both), self.value, formats.number)
        yield Line(f"{first.name}, {second.name} correlation", partial(_read_correlation, *both))

    def _words(self) -> str:
        return f"correlation {formats.number(self.value)}"


class _Standardised(NamedTuple):
    """z = (x − mean) / sd, on the rows that have the `other` feature too."""

    subject: Subject
    other: Subject | None
    mean: float = 0.0
    sd: float = 1.0

    def values(self) -> Floats:
        z = (self.subject.values() - self.mean) / self.sd
        return z if self.other is None else np.where(np.isnan(self.other.values()), np.nan, z)

    def squares(self) -> Floats:
        return self.values() ** 2

    def show_mean(self, z: float) -> str:
        return self.subject.show(self.mean + self.sd * z)

    def show_sd(self, square: float) -> str:
        unit = "duration" if self.subject.is_time else "number"
        return formats.quantity(self.sd * math.sqrt(max(square, 0)), unit)

    def read_sd(self, weights: Floats) -> str:
        return self.show_sd(observed_moments(self.values(), weights)[1] ** 2)


def _products(first: _Standardised, second: _Standardised) -> Floats:
    return first.values() * second.values()


def _read_correlation(first: _Standardised, second: _Standardised, weights: Floats) -> str:
    x, y = first.values(), second.values()
    (mean_x, sd_x), (mean_y, sd_y) = observed_moments(x, weights), observed_moments(y, weights)
    covariance = observed_mean((x - mean_x) * (y - mean_y), weights)
    return formats.number(covariance / (sd_x * sd_y) if sd_x * sd_y > 0 else math.nan)


def _asked_mean(subject: Subject, context: Context) -> float | None:
    asks = context.asks.get(subject.key, [])
    return next((ask._mean(subject) for ask in asks if isinstance(ask, Position)), None)


def _kept_moments(subject: Subject, other: Subject, context: Context) -> _Standardised:
    """The mean and sd that go with a correlation: as asked, or else as they are."""
    values, weights = _Standardised(subject, other).values(), context.weights
    mean, sd = observed_moments(values, weights)
    asked = _asked_mean(subject, context)
    low, high = subject.slider.minimum, subject.slider.maximum
    if asked is not None:
        if not ((values > low) & (values < high) & (weights > 0)).any():
            # With two values the mean decides the spread, which therefore cannot be held.
            sd = math.sqrt(max((asked - low) * (high - asked), 0))
        mean = asked
    for ask in context.asks.get(subject.key, []):
        if isinstance(ask, Sd):
            sd = ask._sd(subject)
    if not sd > 0:
        raise ValueError(
            f"{subject.name} would not vary on the rows that also have {other.name}, so their "
            "correlation is undefined; ease its own stress or choose another pair"
        )
    return _Standardised(subject, other, mean, sd)
