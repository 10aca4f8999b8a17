"""The influence view: an indicator against each feature's stressed mean, or all against τ."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.holds import describe_hold
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.suites.limits import Ends
from ethik_widget.charts.axes import Range, tau_axis, value_axis
from ethik_widget.charts.description import (
    Axis,
    Chart,
    LegendEntry,
    Mark,
    Panel,
    Points,
    Rule,
)
from ethik_widget.charts.palette import CATEGORIES, WARNING, series_color
from ethik_widget.charts.terms import GuessedTerms, Terms, caption, series_colors, series_names
from ethik_widget.charts.verdicts import limit_words
from ethik_widget.charts.views.companions import Companions
from ethik_widget.charts.views.curve import CLIPPED, NOISE, Curve, read_curves, span, trouble_legend
from ethik_widget.charts.views.markers import Markers
from ethik_widget.charts.views.scenarios import limit_rules
from ethik_widget.engine.arrays import Floats
from ethik_widget.stress import formats

_SHORT_NAME = 22
# With more series than this, those that have no colour of their own would be only a blur.
_MOST_GREY = 40


def influence_chart(
    curves: pd.DataFrame,
    study: Study | None = None,
    *,
    baseline: pd.DataFrame | None = None,
    observed: pd.DataFrame | None = None,
    dependence: pd.DataFrame | None = None,
    scenario: Scenario | None = None,
    values: pd.DataFrame | None = None,
    hold: Any = None,
    band: float | None = None,
    overlay: bool = False,
    y_range: Range | None = None,
    limit: Ends | None = None,
    later: Mapping[str, float] | None = None,
) -> Chart:
    """A panel per feature and indicator; with `overlay`, per series and indicator.

    `baseline` holds the unstressed curves, `observed` those of the truth, and `dependence` partial
    dependence. `scenario` is marked on each curve, at its `values` (the table of its indicators)
    if those are at hand. The y axis stays at `y_range` while the curves fit in it.
    """
    main = read_curves(curves)
    held = describe_hold(hold)
    terms = Terms(study) if study is not None else GuessedTerms(curves)
    companions = Companions(main, None if overlay else baseline, observed, dependence, terms)
    markers = Markers(scenario, terms, values, on_curve=bool(held))
    drawing = _Drawing(main, terms, companions, markers, overlay, limit)
    drawing.later = {} if overlay else later or {}

    indicators = list(dict.fromkeys(curve.indicator for curve in main))
    panels = []
    for indicator in indicators:
        own = [curve for curve in main if curve.indicator == indicator]
        own = [curve for curve in own if curve.series in drawing.colors or not drawing.is_crowded]
        y = drawing.y_axis(own, y_range)
        together: dict[Any, list[Curve]] = {}
        for curve in own:
            together.setdefault(curve.series if overlay else curve.feature, []).append(curve)
        for members in together.values():
            panel = drawing.overlay(members, y) if overlay else drawing.card(members, y)
            panels.append(replace(panel, id=f"{panel.id}/{indicator}") if indicators[1:] else panel)

    per_indicator = len(panels) // max(len(indicators), 1)
    columns = per_indicator if 1 < per_indicator <= 3 else _columns(len(panels))
    legend = drawing.legend(band) + companions.legend() + markers.legend() + trouble_legend(main)
    refit = curves.attrs.get("refit")
    notes = [
        drawing.shared and f"For {drawing.shared}.",
        held,
        refit and f"The model is refitted to stressed training rows, by {refit}.",
        "A vertical line is the unstressed mean." * (not overlay),
    ]
    return Chart(
        panels,
        columns=columns,
        shared_y=len(indicators) == 1 or columns == per_indicator,
        legend=legend,
        caption=caption(scenario, " ".join(filter(None, notes))),
    )


def influence_data(
    curves: pd.DataFrame,
    baseline: pd.DataFrame | None = None,
    observed: pd.DataFrame | None = None,
    dependence: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """All that is drawn, in one table."""
    if baseline is not None:
        curves = curves.assign(baseline=baseline["value"].to_numpy())
    if observed is not None and (curves["indicator"] == "observed").any():
        observed = None
    if dependence is not None:
        drawn = dependence["label"].isna() | dependence["label"].isin(curves["label"])
        dependence = dependence[drawn].assign(indicator="partial_dependence", status="ok")
    return pd.concat([curves, observed, dependence], ignore_index=True)


class _Drawing:
    def __init__(
        self,
        main: list[Curve],
        terms: Terms,
        behind: Companions,
        markers: Markers,
        overlay: bool,
        limit: Ends | None,
    ) -> None:
        self.main, self.terms, self.behind, self.markers = main, terms, behind, markers
        self.by_feature, self.limit, self._limit_is_seen = overlay, limit, False
        self._is_clipped = False
        #: Each feature's mean in a later sample.
        self.later: Mapping[str, float] = {}
        self.names, self.shared = series_names(curve.series for curve in main)
        # Past the palette, colours tell nothing apart: the series that move least turn grey.
        reach = dict.fromkeys(self.names, 0.0)
        for curve in behind.unstressed or main:
            reach[curve.series] = max(reach.get(curve.series, 0.0), curve.reach)
        strongest = sorted(self.names, key=lambda series: -reach[series])[: len(CATEGORIES)]
        self.colors = series_colors([series for series in self.names if series in strongest])
        self.is_crowded = len(self.names) > _MOST_GREY
        # On the one τ axis, two features of one colour differ by symbols at the ends of the second.
        # Any more, as with the levels of a column, and they all take new colours.
        own = {curve.feature: terms.color(curve.feature) for curve in main}
        uses = Counter(own.values())
        if overlay and max(uses.values(), default=0) > 2:
            own = {feature: series_color(i) for i, feature in enumerate(own)}
        self.feature_colors = own
        first = {color: feature for feature, color in reversed(own.items())}
        self.twins = set(own) - set(first.values())

    def color(self, curve: Curve) -> str:
        if self.by_feature or len(self.names) == 1:
            return self.feature_colors[curve.feature]
        return self.colors.get(curve.series, "muted")

    def y_axis(self, curves: list[Curve], keep: Range | None) -> Axis:
        lines = [line.value for curve in curves for line in (curve, *self.behind.of(curve))]
        values = np.concatenate([*lines, [self.markers.height(curve) for curve in curves]])
        ends = np.concatenate([end for curve in curves for end in (curve.low, curve.high)])
        if reach := span(values):
            # A band that blows up on a few rows may leave the panel rather than flatten the curves.
            sound = np.concatenate([curve.status for curve in curves for _ in range(2)]) == "ok"
            near = np.clip(ends, np.nanmin(values) - reach / 4, np.nanmax(values) + reach / 4)
            ends = np.where(sound, ends, near)
        name = curves[0].indicator
        unit, title = self.terms.indicator_unit(name), self.terms.indicator_title(name)
        # A limit that is far from the curves would flatten them.
        limits = [end for end in self.limit or () if end is not None]
        near = np.array(
            [end for end in limits if np.fmin.reduce(np.abs(values - end)) <= 2 * reach]
        )
        shown = np.r_[values, ends, near]
        axis = value_axis(shown, unit, title, grid=True, margin=0.06, keep=keep, noise=NOISE)
        self._limit_is_seen = any(axis.domain[0] <= end <= axis.domain[1] for end in limits)
        return axis

    def card(self, curves: list[Curve], y: Axis) -> Panel:
        feature, terms = curves[0].feature, self.terms
        mean = terms.mean(feature)
        lines = [line.target for curve in curves for line in (curve, *self.behind.of(curve))]
        later = self.later.get(feature, np.nan)
        targets = np.concatenate([*lines, [mean, self.markers.mean(feature), later]])
        # Among small panels, a long name is in the title only.
        named = len(feature) <= _SHORT_NAME or len(self.feature_colors) == 1
        title = terms.feature_title(feature, named=named)
        x = value_axis(targets, terms.unit(feature), title, count=4)
        marks: list[Mark] = [Rule("mean", "x", mean, opacity=0.35)] if math.isfinite(mean) else []
        if math.isfinite(later):
            marks.append(Rule("later", "x", later, "ink", 1.25, "dotted"))
        marks += self._marks(curves, (x, y))
        marks += self.markers.marks(curves, [self.color(curve) for curve in curves], by_tau=False)
        subtitle = self.markers.subtitle(feature, span(targets))
        summary = self._summary(curves, y)
        return Panel(feature, x, y, marks, formats.shorten(feature, 60), subtitle, feature, summary)

    def overlay(self, curves: list[Curve], y: Axis) -> Panel:
        x = tau_axis() if len(self.names) == 1 else tau_axis("τ")
        marks: list[Mark] = [Rule("mean", "x", 0.0, opacity=0.35), *self._marks(curves, (x, y))]
        for curve in curves:
            if curve.feature in self.twins and curve.known:
                ends, colors = [curve.known[0], curve.known[-1]], [self.color(curve)] * 2
                at = curve.tau[ends], curve.value[ends]
                marks.append(Points(f"ends:{curve.feature}", *at, colors, 7, "square"))
            marks += self.markers.marks([curve], [self.color(curve)], by_tau=True)
        name = self.names[curves[0].series]
        return Panel(f"overlay:{name}", x, y, marks, name, summary=self._summary(curves, y))

    def legend(self, band: float | None) -> list[LegendEntry]:
        entries = []
        if self.by_feature:
            for feature, color in self.feature_colors.items():
                entry = LegendEntry(formats.shorten(feature), color, shape="square")
                entries.append(replace(entry, swatch="point") if feature in self.twins else entry)
        elif len(self.names) > 1:
            entries = [
                LegendEntry(name or "whole model", self.colors[series])
                for series, name in self.names.items()
                if series in self.colors
            ]
            if rest := len(self.names) - len(self.colors):
                words = f"{rest} more that move less" + ", not drawn" * self.is_crowded
                entries.append(LegendEntry(words, "muted", opacity=0.5))
        if any(curve.has_band for curve in self.main):
            level = f"{100 * band:g}% " if band else ""
            entries.append(LegendEntry(f"{level}confidence band", "muted", "band", opacity=0.25))
        entries += [CLIPPED] * self._is_clipped
        if self.later:
            entries.append(LegendEntry("the later sample's mean", "ink", dash="dotted"))
        if self.limit and self.main:
            words = limit_words(self.limit, self.terms.indicator_unit(self.main[0].indicator))
            label = f"limit {words}" + ", off the scale" * (not self._limit_is_seen)
            entries.append(LegendEntry(label, WARNING, dash="dashed"))
        return entries

    def _marks(self, curves: list[Curve], axes: tuple[Axis, Axis]) -> Iterator[Mark]:
        layers: tuple[list[Mark], ...] = limit_rules(self.limit, "y"), [], []
        if any(self.terms.indicator(curve.indicator).side for curve in curves):
            layers[0].append(Rule("level", "y", 0.0, opacity=0.7))  # Here the two models draw.
        for curve in curves:
            id = curve.feature if self.by_feature else "|".join(map(str, curve.series))
            x, color = curve.tau if self.by_feature else curve.target, self.color(curve)
            units = self.terms.unit(curve.feature), self.terms.indicator_unit(curve.indicator)
            hover = curve.hover(*units, self.names[curve.series] or axes[1].title)
            if color == "muted":
                layers[0].extend(curve.lines(id, x, color, hover, width=0.6))
                continue
            layers[1].extend(curve.bands(id, x, color, 0.2 if len(curves) < 3 else 0.12))
            layers[1].extend(self.behind.marks(curve, id, color, by_tau=self.by_feature))
            layers[1].extend(past := list(curve.overflows(id, x, color, axes[1])))
            self._is_clipped |= bool(past)
            layers[2].extend(curve.lines(id, x, color, hover))
            layers[2].extend(curve.gaps(id, x, color, hover, axes))
        return (mark for layer in layers for mark in layer)

    def _summary(self, curves: list[Curve], y: Axis) -> str:
        parts = []
        for curve in curves[:6]:
            if known := curve.known:
                down = _ends(curve.value, known, self.terms.indicator_unit(curve.indicator))
                across = _ends(curve.target, known, self.terms.unit(curve.feature))
                who = self.names[curve.series] and f"{self.names[curve.series]}: "
                parts.append(f"{who}{down} as {curve.feature} goes from {across}")
        return f"{y.title}: {'; '.join(parts) or 'no value can be reached'}."


def _ends(values: Floats, known: list[int], unit: str) -> str:
    ends = values.item(known[0]), values.item(known[-1])
    return " to ".join([formats.quantity(end, unit, abs(ends[1] - ends[0])) for end in ends])


def _columns(panels: int) -> int:
    return (
        2 if panels == 4 else min(panels, 3) if panels <= 18 else math.ceil(math.sqrt(panels / 2))
    )
