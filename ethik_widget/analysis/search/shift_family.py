"""All the shifts of some features' means, as a family of tilts indexed by ξ."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ethik_widget.analysis.study import Study
from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.joint.curvature import Curvature, goal_at
from ethik_widget.engine.joint.projector import Projector
from ethik_widget.engine.sums import normalised_tilt
from ethik_widget.inputs.limits import check_constraints
from ethik_widget.inputs.table.table import CategoricalColumn, Feature, Table
from ethik_widget.stress.specs import Mean


@dataclass(frozen=True)
class Shift:
    xi: Floats
    shares: Floats  # the rows' weights, which sum to 1
    kl: float


class ShiftFamily:
    """Every member is exactly what `stress(spec)` gives for a spec on these features.

    Φ has a column for each feature, which is 0 where it is missing. An incomplete feature needs its
    column of gaps too. If that is not among the features, its share is *tied*: by the rule for
    missing values, it is what the complete features' means alone would make it.
    """

    def __init__(self, study: Study, features: list[Feature]) -> None:
        self._study = study
        self.features = _without_complements(study.table, features)
        self._sliders = [study.sliders[feature.name] for feature in self.features]
        own = {f.column: j for j, f in enumerate(self.features) if f.kind == "missing"}
        incomplete = [j for j, feature in enumerate(self.features) if feature.has_missing]
        tied = [self.features[j] for j in incomplete if self.features[j].column not in own]
        own |= {feature.column: len(self.features) + j for j, feature in enumerate(tied)}
        self._gaps = {j: own[self.features[j].column] for j in incomplete}
        self._complete = [j for j in range(len(self.features)) if j not in self._gaps]
        check_constraints(len(self.features) + len(tied), study.table.n_rows)

        columns, self._offsets, self._units = [], [], []
        for feature, slider in zip(self.features, self._sliders, strict=True):
            values = study.sliders.stressed_values(feature.name)
            plain = feature.unit == "share" and not feature.has_missing
            offset = slider.centre if feature.has_missing else 0.0
            # A power of two, so that changing unit is exact.
            unit = 1.0 if plain or slider.ranked else 2.0 ** math.frexp(slider.sd)[1]
            columns.append(values > 0 if plain else np.nan_to_num(values - offset) / unit)
            self._offsets.append(offset)
            self._units.append(unit)
        self._tied = [np.isnan(study.table.values(feature.name)) for feature in tied]
        self.has_ties = bool(tied)
        weights = study.sample.weights
        self._projector = Projector(columns + self._tied, weights)
        if tied:
            complete = [columns[j] for j in self._complete]
            self._untied = Projector(complete, weights, n_rows=study.table.n_rows)
        self._design = self._projector.design
        prior = study.base_weights / study.base_weights.sum()
        self._log_prior = np.log(prior, out=np.full(len(prior), -np.inf), where=prior > 0)
        self.origin = Shift(np.zeros(self._design.k), prior, 0.0)
        self._centre = self._design.moments(prior, self.origin.xi).first
        # No weights cost more than putting everything on the lightest row.
        self.greatest_kl = float(-self._log_prior[prior > 0].min())

    @cached_property
    def first_axes(self) -> tuple[Floats, Floats]:
        """`axes` with no stress."""
        return self.axes(self.origin)

    def scores(self, xi: Floats) -> Floats:
        return self._design.along(xi, self._centre)

    def at(self, xi: Floats, scores: Floats, *, sketch: bool = False) -> Shift | None:
        """The member at ξ (with ties, the one with the same means), or None if no spec gives it.

        A `sketch` skips the two solves that enforce the ties, so it is only near a member.
        """
        shares, log_total = normalised_tilt(scores + self._log_prior)
        shift: Shift | None = Shift(xi, shares, max(float(shares @ scores) - log_total, 0.0))
        if shift and self._tied and not sketch:
            shift = self._with_ties(shift)
        return shift if shift and self._within_sliders(shift) else None

    def spread(self, shift: Shift) -> tuple[Floats, Floats]:
        """The mean and the covariance of Φ under the shift."""
        means = self._means(shift)
        second = self._design.moments(shift.shares, means, second=True).second
        assert second is not None
        return means, second

    def axes(self, shift: Shift) -> tuple[Floats, Floats]:
        """The mean of Φ, and the changes of ξ, orthonormal under the shift, that keep the ties."""
        means, second = self.spread(shift)
        basis = Curvature(second, goal_at(means, self._projector.grains)).basis
        if not self._tied:
            return means, basis
        normals = np.zeros((len(self._tied), self._design.k))
        normals[:, len(self.features) :] = np.eye(len(self._tied))
        if self._complete:
            # A tied share follows the complete means by its regression on them.
            weights, xi, kl, _ = self._untied.solve(means[self._complete]).projection
            _, untied = self.spread(Shift(xi, weights / len(weights), kl))
            own = untied[np.ix_(self._complete, self._complete)]
            cross = untied[self._complete, len(self.features) :]
            normals[:, self._complete] = -np.linalg.lstsq(own, cross, rcond=1e-12)[0].T
        _, sizes, turn = np.linalg.svd(normals @ second @ basis)
        return means, basis @ turn[np.count_nonzero(sizes > 1e-9) :].T

    def covariances(self, shift: Shift, values: Floats, means: Floats) -> Floats:
        """Cov(Φ, values) under the shift."""
        with np.errstate(all="ignore"):
            return self._design.moments(shift.shares * (values - shift.shares @ values), means).sums

    def spec(self, shift: Shift) -> dict[str, Any]:
        """A mean for each feature; a τ for one that is stressed by rank, which no mean pins.

        The largest moves, in standard deviations, come first.
        """
        spec: dict[str, Any] = {}
        for slider, target in sorted(
            zip(self._sliders, self._targets(shift), strict=True), key=_by_move
        ):
            name = slider.feature.name
            if slider.ranked and not np.isnan(target):
                spec[name] = float(np.clip(slider.tau(target), -1, 1))
            elif not np.isnan(target):
                mean = float(np.clip(target, slider.minimum, slider.maximum))
                spec[name] = Mean(self._study.table.to_user(name, mean))
        return spec

    def _means(self, shift: Shift) -> Floats:
        rough = self._centre + self._design.moments(shift.shares, self._centre).first
        return rough + self._design.moments(shift.shares, rough).first

    def _observed_share(self, shift: Shift, feature: int) -> float:
        return float(shift.shares @ (1 - self._design.rows.column(self._gaps[feature])))

    def _targets(self, shift: Shift) -> Floats:
        """The features' means where they are observed, in what τ acts on; NaN if none is."""
        means = self._means(shift)[: len(self.features)]
        for j in self._gaps:
            observed = self._observed_share(shift, j)
            means[j] = means[j] / observed if observed > 1e-14 else np.nan
        return means * self._units + self._offsets

    def _within_sliders(self, shift: Shift) -> bool:
        if not any(slider.ranked for slider in self._sliders):
            return True
        pairs = zip(self._sliders, self._targets(shift), strict=True)
        return not any(s.ranked and (t < s.lo - 1e-14 or t > s.hi + 1e-14) for s, t in pairs)

    def _with_ties(self, shift: Shift) -> Shift | None:
        target = self._means(shift)
        near = shift.xi[self._complete]
        try:
            untied = self._untied.solve(target[self._complete], start=near).weights
            target[len(self.features) :] = [untied @ gaps / len(untied) for gaps in self._tied]
            for j, gaps in self._gaps.items():
                if gaps >= len(self.features):
                    observed = self._observed_share(shift, j)
                    if observed < 1e-100:
                        return None
                    target[j] *= (1 - target[gaps]) / observed
            weights, xi, kl, _ = self._projector.solve(target, start=shift.xi).projection
        except InfeasibleStress:
            return None
        # On a face, the ξ that led there is as good a way back to it as any.
        return Shift(xi if np.isfinite(xi).all() else shift.xi, weights / len(weights), kl)


def _by_move(pair: tuple[Any, float]) -> float:
    slider, target = pair
    sd = 12**-0.5 if slider.ranked else slider.sd
    return -round(float(np.nan_to_num(abs(target - slider.centre) / (sd or 1.0))), 9)


def _without_complements(table: Table, features: list[Feature]) -> list[Feature]:
    """Less the second level of a column that has only two, since the first one decides it."""
    kept: dict[str, Feature] = {}
    for feature in features:
        siblings = table.features_of(feature.column)
        is_pair = (
            isinstance(table.columns[feature.column], CategoricalColumn) and len(siblings) == 2
        )
        if not (is_pair and any(sibling.name in kept for sibling in siblings)):
            kept[feature.name] = feature
    return list(kept.values())
