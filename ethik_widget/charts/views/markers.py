"""Where the stress in force lies on each influence curve."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, indicator_table, mean_of
from ethik_widget.charts.description import LegendEntry, Points, Track
from ethik_widget.charts.terms import Terms, series_of, trouble
from ethik_widget.charts.views.curve import Curve
from ethik_widget.stress import formats


class Markers:
    """A marker is solid on a feature that is stressed, and hollow on one that drifts.

    Curves that hold other features do not pass through the scenario's own values, so there it is
    put `on_curve`, at the feature's mean.
    """

    def __init__(
        self,
        scenario: Scenario | None,
        terms: Terms,
        values: pd.DataFrame | None,
        *,
        on_curve: bool,
    ) -> None:
        self._scenario, self._terms, self._on_curve = scenario, terms, on_curve
        self._spec: Mapping[Any, Any] = scenario.spec if scenario is not None else {}
        self._means: dict[str, float] = {}
        self._values: dict[str, dict[Any, tuple[float, str]]] = {}
        self._fills: set[bool] = set()
        if values is not None:
            self._learn(values)

    def mean(self, feature: str) -> float:
        if self._scenario is not None and feature not in self._means:
            mean = mean_of(self._scenario, feature) if self._spec else self._terms.mean(feature)
            self._means[feature] = (
                self._scenario._study.sliders[feature].shown(mean) if self._spec else mean
            )
        return self._means.get(feature, np.nan)

    def height(self, curve: Curve) -> float:
        return self._value(curve)[0]

    def subtitle(self, feature: str, span: float) -> str:
        """τ beside the real mean."""
        if not self._spec:
            return ""
        unit, ask = self._terms.unit(feature), self._spec.get(feature)
        moved = formats.change(self._terms.mean(feature), self.mean(feature), unit, span)
        if isinstance(ask, float):
            return f"τ = {formats.tau(ask)}: {moved}"
        return f"{'set' if self._is_set(feature) else 'drifts'}: {moved}"

    def marks(
        self, curves: Sequence[Curve], colors: Sequence[str], *, by_tau: bool
    ) -> Iterator[Points]:
        """One mark for a feature's curves, less those that are greyed out."""
        if self._scenario is None:
            return
        shown = [curve for curve, color in zip(curves, colors, strict=True) if color != "muted"]
        first, feature = curves[0], curves[0].feature
        mean = formats.quantity(self.mean(feature), self._terms.unit(feature))
        unit = self._terms.indicator_unit(first.indicator)
        values = [self._value(curve) for curve in shown]
        when = "Under the stress" if self._spec else "With no stress"
        title = self._terms.indicator_title(first.indicator)
        self._fills.add(is_set := self._is_set(feature))
        yield Points(
            f"marker:{feature}",
            np.array([self._tau(first) if by_tau else self.mean(feature)] * len(shown)),
            np.array([value for value, _ in values]),
            [color for color in colors if color != "muted"],
            size=9 if len(shown) < 4 else 7,
            filled=is_set,
            hover=[
                f"{when}\n{formats.shorten(feature)}: {mean}\n"
                f"{title}: {formats.quantity(value, unit)}{trouble(status, value)}"
                for value, status in values
            ],
            track=Track(
                feature, first.tau, first.tau if by_tau else first.target, [c.value for c in shown]
            ),
        )

    def legend(self) -> list[LegendEntry]:
        labels = {
            True: "where you set it",
            False: "where it drifted to" if self._spec else "the data as they are",
        }
        return [
            LegendEntry(label, "ink", "point", filled=filled)
            for filled, label in labels.items()
            if filled in self._fills
        ]

    def _is_set(self, feature: str) -> bool:
        return self._scenario is not None and self._terms.is_set(feature, self._scenario)

    def _tau(self, curve: Curve) -> float:
        if isinstance(ask := self._spec.get(curve.feature), float):
            return ask
        mean, placed = self.mean(curve.feature), np.isfinite(curve.target)
        if not self._spec or not placed.any():
            return 0.0 if not self._spec else np.nan
        taus, targets = curve.tau[placed], curve.target[placed]
        return float(np.interp(mean, targets, taus, left=np.nan, right=np.nan))

    def _value(self, curve: Curve) -> tuple[float, str]:
        if self._scenario is None:
            return np.nan, "ok"
        if curve.indicator not in self._values and curve.indicator in self._terms.study.offered:
            self._learn(indicator_table(self._scenario, curve.indicator))
        exact = self._values.get(curve.indicator, {}).get(curve.series)
        if exact is None or self._on_curve:
            return curve.at(self.mean(curve.feature)), "ok"
        return exact

    def _learn(self, values: pd.DataFrame) -> None:
        columns = (values[name].tolist() for name in ("indicator", "value", "status"))
        for series, indicator, value, status in zip(series_of(values), *columns, strict=True):
            self._values.setdefault(indicator, {})[series] = value, status
