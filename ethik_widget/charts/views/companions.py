"""The lines that go with an influence curve: unstressed, observed, and partial dependence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from ethik_widget.charts.description import Dash, LegendEntry, Line
from ethik_widget.charts.terms import Terms
from ethik_widget.charts.views.curve import Curve, read_curves


class _Style(NamedTuple):
    label: str
    dash: Dash
    width: float
    opacity: float


# The observed mean is in the unit of these, and belongs on no other axis.
BESIDE_OBSERVED = ("mean", "positive_rate")
_STYLES = {
    "baseline": _Style("this feature stressed alone", "solid", 1.5, 0.3),
    "observed": _Style("observed", "dotted", 1.75, 1.0),
    "dependence": _Style("partial dependence", "dashed", 1.25, 1.0),
}


class Companions:
    """Pairs each of the `main` curves with its companions in the other tables."""

    def __init__(
        self,
        main: list[Curve],
        baseline: pd.DataFrame | None,
        observed: pd.DataFrame | None,
        dependence: pd.DataFrame | None,
        terms: Terms,
    ) -> None:
        self._terms = terms
        self._one_outcome = len({curve.series[1:] for curve in main}) == 1
        self.unstressed = read_curves(baseline)
        tables = self.unstressed, read_curves(observed), read_curves(dependence)
        unclaimed = {
            _key(role, replace(curve, indicator=indicator)): curve
            for role, curves in zip(_STYLES, tables, strict=True)
            for curve in curves
            for indicator in (BESIDE_OBSERVED if role == "observed" else [curve.indicator])
        }
        # Each is claimed once: the truth is the same whichever model is beside it.
        self._of = {
            id(curve): {
                role: unclaimed.pop(key)
                for role in _STYLES
                if (key := _key(role, curve)) in unclaimed
            }
            for curve in main
        }

    def of(self, curve: Curve) -> list[Curve]:
        return list(self._of[id(curve)].values())

    def marks(self, curve: Curve, name: str, color: str, *, by_tau: bool) -> Iterator[Line]:
        units = self._terms.unit(curve.feature), self._terms.indicator_unit(curve.indicator)
        for role, other in self._of[id(curve)].items():
            style = _STYLES[role]
            inked = role != "baseline" and not by_tau and self._one_outcome
            yield Line(
                f"{role}:{name}",
                other.tau if by_tau else other.target,
                other.value,
                "ink" if inked else color,
                style.width,
                style.dash,
                style.opacity,
                hover=() if role == "baseline" else other.hover(*units, style.label.capitalize()),
            )

    def legend(self) -> list[LegendEntry]:
        shown = {role for companions in self._of.values() for role in companions}
        return [
            LegendEntry(style.label, "ink", dash=style.dash, opacity=style.opacity)
            for role, style in _STYLES.items()
            if role in shown
        ]


def _key(role: str, curve: Curve) -> tuple[Any, ...]:
    series = curve.series if role == "baseline" else curve.series[1:]
    return role, curve.feature, curve.indicator, series
