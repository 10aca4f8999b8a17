"""The asks that set a feature's mean, as its slider does."""

from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, TypeGuard

from ethik_widget.solver.arrays import Floats
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import mean_constraint, observed_mean, rank_constraint
from ethik_widget.stress.specs.ask import KINDS, Ask, Context, Line, Posed, show_part
from ethik_widget.stress.subjects import Subject


class Position(Ask):
    """An ask that sets the mean, and so places the feature's slider."""

    def _mean(self, subject: Subject) -> float:
        raise NotImplementedError

    def _pose(self, subject: Subject, context: Context) -> Posed:
        yield mean_constraint(subject, self._mean(subject))
        yield Line(f"{subject.name} {subject.mean_word}", partial(_show_mean, subject))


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
        yield Line(f"{subject.name} {self._words()}", partial(_show_mean, subject))

    def _words(self) -> str:
        return f"τ={formats.tau(self)}"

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


def _show_mean(subject: Subject, weights: Floats) -> str:
    return subject.show(observed_mean(subject.values(), weights))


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
