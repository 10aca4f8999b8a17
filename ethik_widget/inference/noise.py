"""The sampling error of an estimate, from what each row adds to it: its effect uᵢ."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import reduce


class Noise(NamedTuple):
    error: float  # √Σu²
    third: float  # Σu³, and
    fourth: float  # Σu⁴, in units of the error
    degrees: float  # of freedom that the weights alone would leave
    # How much further the band must reach on the side of the skew, for a tail that is heavy.
    tail_factor: float = 1.0


class Noises(NamedTuple):
    """The errors of a few estimates on the same rows."""

    each: list[Noise]
    correlations: Floats


@dataclass(frozen=True)
class PowerSums:
    """Σuuᵀ, Σu³ and Σu⁴ of f estimates under each of m tilts, with u in some `unit`."""

    unit: float
    second: Floats  # (m, f, f)
    third: Floats  # (m, f)
    fourth: Floats

    @classmethod
    def of(cls, effects: Floats) -> "PowerSums":
        """`effects` have the shape (m, f, rows)."""
        with np.errstate(all="ignore"):
            sums = cls._in_unit(effects, 1.0)
            if 1e-200 < sums.fourth.max() < 1e200:
                return sums
            # Or the fourth powers would overflow or vanish.
            unit = float(np.fmax.reduce(np.abs(effects), axis=None, initial=0))
            return cls._in_unit(effects / (unit or 1.0), unit)

    @classmethod
    def _in_unit(cls, effects: Floats, unit: float) -> "PowerSums":
        squares = effects * effects
        third, fourth = (np.einsum("mfn,mfn->mf", squares, own) for own in (effects, squares))
        if effects.shape[1] == 1:
            return cls(unit, squares.sum(axis=2, keepdims=True), third, fourth)
        return cls(unit, np.einsum("mfn,mgn->mfg", effects, effects), third, fourth)

    def __add__(self, other: "PowerSums") -> "PowerSums":
        if self.unit < other.unit:
            return other + self
        ratio = other.unit / self.unit if self.unit else 1.0
        second, third = self.second + other.second * ratio**2, self.third + other.third * ratio**3
        return PowerSums(self.unit, second, third, self.fourth + other.fourth * ratio**4)

    def noises(self, tilt: int, degrees: float) -> Noises:
        variances, each = self.second[tilt].diagonal(), []
        for second, third, fourth in zip(
            variances, self.third[tilt], self.fourth[tilt], strict=True
        ):
            skew, peak = (third / second**1.5, fourth / second**2) if second > 1e-150 else (0, 0)
            each.append(Noise(self.unit * math.sqrt(second), skew, peak, degrees))
        with np.errstate(all="ignore"):
            correlations = self.second[tilt] / np.outer(*[np.sqrt(variances)] * 2)
        return Noises(each, np.nan_to_num(correlations))


class Effects(NamedTuple):
    """Each row's effect on one estimate. They add up as the estimates do."""

    rows: Floats
    # From the rows of the table that a match read its targets from; 0 if they were given.
    targets: Any
    degrees: float

    def plus(self, other: "Effects") -> "Effects":
        degrees = min(self.degrees, other.degrees)
        return Effects(self.rows + other.rows, self.targets + other.targets, degrees)

    def times(self, factor: float) -> "Effects":
        return Effects(self.rows * factor, self.targets * factor, self.degrees)

    @property
    def noise(self) -> Noise:
        return noises_of(self).each[0]


def noises_of(*effects: Effects) -> Noises:
    """With the fewest degrees of freedom that any of them has."""
    rows, targets, degrees = zip(*effects, strict=True)
    sums: PowerSums = reduce(_power_sums, rows[0], list(rows), list(targets))
    return sums.noises(0, min(degrees))


def degrees_of_freedom(squares: Any, fourth_powers: Any) -> float:
    """Satterthwaite's, for Σu² if all rows were equally noisy; from the sums of their weights."""
    return float(squares**2 / fourth_powers)


def _power_sums(like: Floats, rows: list[Floats], targets: list[Any]) -> PowerSums:
    sums = PowerSums.of(np.array([rows]))
    if all(map(np.isscalar, targets)):
        return sums
    return sums + PowerSums.of(np.array([[np.broadcast_to(one, len(like)) for one in targets]]))
