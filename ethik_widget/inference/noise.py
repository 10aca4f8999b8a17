"""The sampling error of an estimate, from what each row adds to it: its effect uᵢ."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import reduce
from ethik_widget.inference.clusters import ClusterWeights, apart, by_cluster


class Noise(NamedTuple):
    error: float  # √Σu²
    third: float  # Σu³, and
    fourth: float  # Σu⁴, in units of the error
    degrees: float  # of freedom that the weights alone would leave
    # How much further the band must reach on the side of the skew, for a tail that is heavy.
    tail_factor: float = 1.0
    # The variance over that of independent rows.
    design_effect: float = 1.0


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

    def of_tilt(self, at: int) -> "PowerSums":
        return PowerSums(self.unit, self.second[[at]], self.third[[at]], self.fourth[[at]])

    def noises(self, degrees: float) -> Noises:
        """Under the one tilt."""
        variances, each = self.second[0].diagonal(), []
        for second, third, fourth in zip(variances, self.third[0], self.fourth[0], strict=True):
            skew, peak = (third / second**1.5, fourth / second**2) if second > 1e-150 else (0, 0)
            each.append(Noise(self.unit * math.sqrt(second), skew, peak, degrees))
        with np.errstate(all="ignore"):
            correlations = self.second[0] / np.outer(*[np.sqrt(variances)] * 2)
        return Noises(each, np.nan_to_num(correlations))


class EffectSums(NamedTuple):
    """All that a band needs of some rows' effects. Those of two sets of rows add up.

    The effects are the rows' own and, for a match, those through its targets. With clusters, their
    sums by cluster have the shape (m, f, clusters).
    """

    own: PowerSums
    drawn: PowerSums | None
    own_by_cluster: Floats | None
    drawn_by_cluster: Floats | None

    @classmethod
    def of(
        cls, own: Floats, drawn: Floats | None, codes: list[Ints], sizes: list[int], to_share: Any
    ) -> "EffectSums":
        def summed(effects: Floats) -> Floats:
            return by_cluster(effects, codes, sizes).reshape(*own.shape[:2], -1)

        return cls(
            PowerSums.of(own),
            None if drawn is None else PowerSums.of(drawn),
            summed(own) if codes else None,
            summed(drawn * to_share) if codes and drawn is not None else None,
        )

    def noises(self, tilt: int, degrees: float, clusters: ClusterWeights | None) -> Noises:
        """The sandwich's meat: of the rows, or of their clusters where that is larger."""
        own = self.own.of_tilt(tilt)
        independent = (own + self.drawn if self.drawn else own).noises(degrees)
        if clusters is None or self.own_by_cluster is None:
            return independent
        sums = PowerSums.of(self.own_by_cluster[[tilt]] * clusters.inflation)
        if self.drawn:
            sums += self.drawn + PowerSums.of(self._drawn_excess(clusters))
        together, correlations = sums.noises(min(degrees, clusters.degrees))
        each = []
        for rows, whole in zip(independent.each, together, strict=True):
            # A stress that fixes each cluster's own mean leaves the rows' noise all the same.
            error = float(np.maximum(rows.error, whole.error))
            effect = (error / rows.error) ** 2 if rows.error > 0 else 1.0
            # Satterthwaite's degrees, from the sums or from the weights, run low on a few clusters.
            own_degrees = min(1.5 / max(whole.fourth, 1 / whole.degrees), clusters.effective - 1)
            each.append(Noise(error, whole.third, 0.0, max(own_degrees, 1.0), 1.0, effect))
        return Noises(each, correlations)

    def _drawn_excess(self, clusters: ClusterWeights) -> Floats:
        """What the later table's clusters add, if their rows are as alike as those of these."""
        assert self.drawn
        assert self.drawn_by_cluster is not None
        rows, parts = self.drawn.second[0].diagonal() * self.drawn.unit**2, []
        each = apart(self.drawn_by_cluster, clusters.sizes)
        for sums, crowding in zip(each, clusters.crowding, strict=True):
            whole = np.square(sums).sum(axis=-1)
            share = np.maximum(whole - rows, 0) / np.where(whole > 0, whole, 1.0)
            parts.append(sums * np.sqrt(share * crowding)[..., None])
        return np.concatenate(parts, axis=-1)


class Effects(NamedTuple):
    """Each row's effect on one estimate. They add up as the estimates do."""

    rows: Floats
    # From the rows of the table that a match read its targets from; 0 if they were given.
    targets: Any
    degrees: float
    clusters: ClusterWeights | None = None

    def plus(self, other: "Effects") -> "Effects":
        degrees = min(self.degrees, other.degrees)
        clusters = self.clusters and other.clusters and self.clusters.with_other(other.clusters)
        return Effects(self.rows + other.rows, self.targets + other.targets, degrees, clusters)

    def times(self, factor: float) -> "Effects":
        return self._replace(rows=self.rows * factor, targets=self.targets * factor)

    @property
    def noise(self) -> Noise:
        return noises_of(self).each[0]


def noises_of(*effects: Effects) -> Noises:
    """With the fewest degrees of freedom that any of them has."""
    rows, targets, degrees, each = zip(*effects, strict=True)
    clusters = functools.reduce(ClusterWeights.with_other, each) if all(each) else None
    by_code = (clusters.codes, clusters.sizes, clusters.to_share) if clusters else ([], [], None)
    sums: EffectSums = reduce(_effect_sums, rows[0], list(rows), list(targets), *by_code)
    return sums.noises(0, min(degrees), clusters)


def degrees_of_freedom(squares: Any, fourth_powers: Any) -> float:
    """Satterthwaite's, for Σu² if all rows were equally noisy; from the sums of their weights."""
    return float(squares**2 / fourth_powers)


def _effect_sums(like: Floats, rows: list[Floats], targets: list[Any], *by_code: Any) -> EffectSums:
    drawn = (
        np.array([[np.broadcast_to(one, len(like)) for one in targets]])
        if not all(map(np.isscalar, targets))
        else None
    )
    return EffectSums.of(np.array([rows]), drawn, *by_code)
