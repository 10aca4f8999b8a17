"""The τ rule: how a slider's position, from −1 to 1, becomes a target for a feature's mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from ethik_widget.cache import Shared
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.sorting import spread_of
from ethik_widget.engine.summaries.quantiles import End, Spread, mid_ranks, share_spread
from ethik_widget.stress.formats import coarse

if TYPE_CHECKING:
    from ethik_widget.inputs.table.table import Feature, Table

SCALES = ("value", "rank")
# The tail's mean takes over once the quantile is under a tenth of the way from the mean to it.
TAIL_SLOPE = 9
ROUNDING = 8 * float(np.finfo(float).eps)


@dataclass(frozen=True)
class Slider:
    """One feature's slider.

    `mean`, `sd`, `minimum` and `maximum` describe the feature's values. `centre`, `lo` and `hi`
    are the targets at τ = 0, −1 and +1, and `floor` and `ceiling` the limits of any target, all in
    what τ acts on: the values, or their mid-ranks (from 0 to 1) when `ranked`. `short_tails`
    is that of their `Spread`.
    """

    feature: Feature
    mean: float
    sd: float
    minimum: float
    maximum: float
    ranked: bool
    centre: float
    lo: float
    hi: float
    floor: float
    ceiling: float
    short_tails: tuple[bool, bool]

    def shown(self, mean: Any) -> Any:
        """Means to display. A slider's end may be one row's value, so it is rounded."""
        if self.ranked or self.feature.unit != "number":
            return mean
        is_end = np.minimum(abs(mean - self.lo), abs(mean - self.hi)) <= 1e-7 * self.sd
        return np.where(is_end, coarse(mean, self.sd), mean)[()] if np.any(is_end) else mean

    @overload
    def target(self, tau: float) -> float: ...
    @overload
    def target(self, tau: Floats) -> Floats: ...
    def target(self, tau: float | Floats) -> float | Floats:
        """The target at τ; exactly `lo`, `centre` and `hi` at −1, 0 and +1."""
        targets = targets_at(tau, self.lo, self.centre, self.hi)
        return targets if targets.ndim else float(targets)

    @overload
    def tau(self, target: float) -> float: ...
    @overload
    def tau(self, target: Floats) -> Floats: ...
    def tau(self, target: float | Floats) -> float | Floats:
        """The τ that gives a target: beyond ±1 past the slider's ends, 0 on a side of no length."""
        shift = np.asarray(target, dtype=float) - self.centre
        length = np.where(shift > 0, self.hi - self.centre, self.centre - self.lo)
        taus = np.divide(shift, length, out=np.zeros_like(shift), where=length > 0)
        return taus if taus.ndim else float(taus)


def targets_at(
    tau: float | Floats, lo: float | Floats, centre: float | Floats, hi: float | Floats
) -> Floats:
    """t(τ), broadcast over sliders and positions."""
    end, travel = np.where(np.greater(tau, 0), hi, lo), np.abs(tau)
    return np.where(travel == 1, end, centre + travel * (end - centre))


def slider_ends(column: Spread, *, tail_rule: bool) -> tuple[float, float]:
    """The targets at τ = −1 and τ = +1."""

    def upper(tail: End, mean: float) -> float:
        if not tail_rule:
            end = tail.quantile
        elif column.two_valued:
            end = tail.mean
        else:
            end = max(tail.quantile, tail.mean - TAIL_SLOPE * max(tail.quantile - mean, 0.0))
        if tail.extreme - end <= ROUNDING * max(abs(end), abs(mean)):
            return tail.extreme
        return max(end, mean)

    return 0.0 - upper(column.low.mirrored(), -column.mean), upper(column.high, column.mean)


def check_alpha(alpha: object) -> float:
    """α as a float, or an error that says what it is for."""
    if isinstance(alpha, bool) or not isinstance(alpha, Real):
        raise TypeError(f"alpha must be a number such as 0.05, not {alpha!r}")
    if not 0 < float(alpha) < 0.5:
        raise ValueError(
            f"alpha must be above 0 and below 0.5, not {alpha!r}: sliders run from a feature's "
            "alpha quantile to its 1 − alpha quantile, and 0.05 is usual"
        )
    return float(alpha)


class Sliders(Shared):
    """The sliders of a table's features, each measured when first asked for."""

    def __init__(
        self,
        table: Table,
        weights: Floats | None,
        *,
        alpha: float = 0.05,
        scale: str | Mapping[Any, str] = "value",
        tail_rule: bool = True,
    ) -> None:
        self.table = table
        self.weights = weights
        self.alpha = check_alpha(alpha)
        self.tail_rule = tail_rule
        self._default_scale = "value" if isinstance(scale, Mapping) else _check_scale(scale)
        self._scales: dict[str, str] = {}
        if isinstance(scale, Mapping):
            for name, chosen in scale.items():
                for feature in table.select([name]):
                    self._scales[feature.column] = _check_scale(chosen)
        if "rank" in (self._default_scale, *self._scales.values()):
            table.require_rows('scale="rank"')
        self._sliders: dict[str, Slider] = {}
        self._ranks: dict[str, Floats] = {}
        self._level_weights: dict[str, Floats] = {}

    def scale_of(self, column: str) -> str:
        """`"value"` or `"rank"`."""
        return self._scales.get(column, self._default_scale)

    def __getitem__(self, feature_name: str) -> Slider:
        if feature_name not in self._sliders:
            self._sliders[feature_name] = self._measure(self.table.feature(feature_name))
        return self._sliders[feature_name]

    def stressed_values(self, feature_name: str) -> Floats:
        """What τ acts on: the values or their mid-ranks, NaN where the feature is missing."""
        feature = self.table.feature(feature_name)
        if not self.is_ranked(feature):
            return self.table.values(feature.name)
        ranks = self._ranks.get(feature.name)
        if ranks is None:
            ranks = self.table.values(feature.name).copy()
            seen = ~np.isnan(ranks)
            ranks[seen] = mid_ranks(
                ranks[seen], None if self.weights is None else self.weights[seen]
            )
            ranks.flags.writeable = False
            # Only the latest few are kept: enough for a drag, never a second copy of the table.
            self._ranks = dict([*list(self._ranks.items())[-7:], (feature.name, ranks)])
        return ranks

    def is_ranked(self, feature: Feature) -> bool:
        # The ranks of a 0/1 feature are the feature itself, rescaled.
        return feature.unit != "share" and self.scale_of(feature.column) == "rank"

    def _measure(self, feature: Feature) -> Slider:
        if feature.kind == "level":
            own = self._level_spread(feature)
        else:
            own = self._spread(feature, self.table.values(feature.name))
        ranked = self.is_ranked(feature)
        moved = self._spread(feature, self.stressed_values(feature.name)) if ranked else own
        lo, hi = slider_ends(moved, tail_rule=self.tail_rule)
        return Slider(
            feature,
            *(own.mean, own.sd, own.low.extreme, own.high.extreme),
            ranked,
            *(moved.mean, lo, hi, moved.low.extreme, moved.high.extreme),
            moved.short_tails,
        )

    def _spread(self, feature: Feature, values: Floats) -> Spread:
        if (found := spread_of(values, self.weights, self.alpha, feature.has_missing)) is None:
            raise _never_known(feature)
        return found

    def _level_spread(self, feature: Feature) -> Spread:
        column: Any = self.table.columns[feature.column]
        if feature.column not in self._level_weights:
            self._level_weights[feature.column] = np.bincount(
                column.codes.astype(np.intp) + 1, self.weights, len(column.levels) + 1
            ).astype(float)
        weights = self._level_weights[feature.column]
        place = column.levels.index(feature.level) + 1
        others = float(weights[:place].sum() + weights[place + 1 :].sum())
        weighted = self.weights is not None
        return share_spread(float(weights[place]), others, self.alpha, weighted=weighted)


def _never_known(feature: Feature) -> ValueError:
    return ValueError(
        f"{feature.name!r} is missing on every row with a sample_weight above 0, "
        "so it cannot be stressed; leave it out"
    )


def _check_scale(scale: object) -> str:
    if not isinstance(scale, str) or scale not in SCALES:
        raise ValueError(
            f"scale must be 'value', 'rank' or a dict of those by column, not {scale!r}"
        )
    return scale
