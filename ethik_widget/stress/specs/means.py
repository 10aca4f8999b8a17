"""The asks that set a feature's mean, as its slider does."""

import math
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, TypeGuard

from ethik_widget.engine.arrays import Floats
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import mean_constraint, observed_mean, rank_constraint
from ethik_widget.stress.specs.ask import (
    DURATIONS,
    KINDS,
    Ask,
    Context,
    Line,
    Posed,
    checked_number,
    seconds_in,
    show_part,
)
from ethik_widget.stress.subjects import Subject


class Position(Ask):
    """An ask that sets the mean, and so places the feature's slider."""

    def _mean(self, subject: Subject) -> float:
        raise NotImplementedError

    def _how(self, unit: str) -> str:
        """What is done to the mean, if the value that it reaches does not say so."""
        return ""

    def _pose(self, subject: Subject, context: Context) -> Posed:
        yield mean_constraint(subject, self._mean(subject))
        caption = f"{subject.name} {subject.mean_word}{self._how(subject.feature.unit)}"
        yield Line(caption, partial(_show_mean, subject))

    def _words(self) -> str:
        return f"mean{self._how('number')}"


class Tau(float, Position, name="tau"):
    """A slider's position, from −1 to 1. A spec writes it as a bare number."""

    def _mean(self, subject: Subject) -> float:
        if subject.slider.ranked:
            raise ValueError(
                f"a τ on the ranks of {subject.name} leaves its mean open, and a spread or a "
                'correlation needs it; ask for ew.Mean(…), or use scale="value"'
            )
        return subject.slider.target(self)

    def _pose(self, subject: Subject, context: Context) -> Posed:
        constraint = rank_constraint if subject.slider.ranked else mean_constraint
        yield constraint(subject, subject.slider.target(self))
        # Beside a level, a bare τ=+0.3 would be read as a share of 30%.
        is_share = subject.feature.unit == "share"
        asked = f"share ({self._words()})" if is_share else f"τ={formats.tau(self)}"
        yield Line(f"{subject.name} {asked}", partial(_show_mean, subject))

    def _words(self) -> str:
        return f"slider at τ={formats.tau(self)}"

    def _written(self) -> float:
        return float(self)

    _stored = _written

    @classmethod
    def _restored(cls, stored: Any) -> "Tau":
        return cls(check_tau(stored, "a feature"))


@dataclass(frozen=True, repr=False)
class Mean(Position, name="mean"):
    """Ask for a mean in the feature's own unit, or for the share of a level.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.Audit(X, y_pred).stress({"age": ew.Mean(45)})
    age mean: 38.6 → 45.0
    """

    value: Any

    def _mean(self, subject: Subject) -> float:
        return subject.number(self.value)

    def _words(self) -> str:
        return f"mean {show_part(self.value)}"


@dataclass(frozen=True, repr=False)
class Times(Position, name="times"):
    """Ask for the mean, or the share of a level, times a factor: 0.9 is 10% down.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.Audit(X, y_pred).stress({"hours-per-week": ew.Times(0.9)})
    hours-per-week mean × 0.9: 40.4 → 36.4
    """

    factor: float

    def __post_init__(self) -> None:
        fix = "write 10% down as Times(0.9), and 10% up as Times(1.1)"
        checked_number("a factor", self.factor, 0, math.inf, fix)
        if self.factor == math.inf:
            raise ValueError(f"a factor must be finite; {fix}")
        super().__post_init__()

    def _mean(self, subject: Subject) -> float:
        if subject.feature.unit == "date":
            raise ValueError(
                f"{subject.name} is a date, which cannot be multiplied; "
                'move it, as in ew.Plus("30D"), or ask for a ew.Mean'
            )
        return subject.slider.mean * self.factor

    def _how(self, unit: str) -> str:
        return f" × {self.factor:.10g}"


@dataclass(frozen=True, repr=False)
class Plus(Position, name="plus"):
    """Ask for the mean plus an amount in its own unit, which may be negative.

    For the share of a level, 0.05 is five points more. Dates and durations take a duration.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.Audit(X, y_pred).stress({"age": ew.Plus(5), "sex=Female": ew.Plus(-0.05)})
    age mean + 5: 38.6 → 43.6
    sex=Female share − 5 pts: 33.1% → 28.1%
    """

    amount: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.amount, DURATIONS):
            fix = 'give an amount in the feature\'s unit, or a duration such as "30D"'
            if math.isinf(checked_number("an amount", self.amount, -math.inf, math.inf, fix)):
                raise ValueError(f"an amount must be finite; {fix}")
        else:
            seconds_in(self.amount)

    def _mean(self, subject: Subject) -> float:
        is_duration = isinstance(self.amount, DURATIONS)
        if is_duration != subject.is_time:
            needed = 'a duration, as in ew.Plus("30D")' if subject.is_time else "a number"
            raise TypeError(f"cannot add {self.amount!r} to {subject.name}; give {needed}")
        return subject.slider.mean + (seconds_in(self.amount) if is_duration else self.amount)

    def _how(self, unit: str) -> str:
        if isinstance(self.amount, DURATIONS):
            amount = seconds_in(self.amount)
            size = formats.duration(abs(amount))
        else:
            amount = self.amount
            size = f"{100 * abs(amount):.10g} pts" if unit == "share" else f"{abs(amount):,.10g}"
        return f" {'−' if amount < 0 else '+'} {size}"


def _show_mean(subject: Subject, weights: Floats) -> str:
    return subject.show(subject.slider.shown(observed_mean(subject.values(), weights)))


def is_position(ask: Any) -> TypeGuard[float | Position]:
    """Whether this ask sets the feature's mean, as its slider does."""
    return isinstance(ask, float | Position)


def check_tau(tau: Any, name: object) -> float:
    """`tau` as a float, if it is one that a slider has."""
    if isinstance(tau, bool) or not isinstance(tau, Real):
        kinds = ", ".join(f"ew.{kind.__name__}" for kind in KINDS.values() if kind is not Tau)
        raise TypeError(f"cannot ask {tau!r} of {name}: give a τ in -1…1, or one of {kinds}")
    if not -1 <= float(tau) <= 1:
        raise ValueError(
            f"τ for {name} must lie in -1…1, not {tau}; "
            f"to ask for a mean in the feature's own unit, write ew.Mean({tau})"
        )
    return float(tau)


def asks_of(key: object, entry: Any) -> list[Any]:
    """One entry of a spec as a list of checked asks."""
    entries = entry if isinstance(entry, list | tuple) else [entry]
    return [ask if isinstance(ask, Ask) else Tau(check_tau(ask, repr(key))) for ask in entries]
