"""The surface view: an indicator under the joint stress of two features."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import (
    Axis,
    Band,
    Bars,
    Chart,
    ColorBar,
    LegendEntry,
    Mark,
    Panel,
    Points,
)
from ethik_widget.charts.terms import (
    Terms,
    as_numbers,
    caption,
    doubt_label,
    series_names,
    series_of,
    trouble,
)
from ethik_widget.charts.views.curve import NOISE, span
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.stress import formats
from ethik_widget.stress.constraints import observed_mean

_HATCHING = 0.1
_SIGNS = {
    "empty": LegendEntry("blank: no value", "muted", "bar", opacity=0.5, filled=False),
    "in force": LegendEntry("where the sliders are", "ink", "point"),
    "beyond": LegendEntry("the sliders are beyond this edge", "ink", "point", shape="diamond"),
}


def surface_chart(
    surface: pd.DataFrame, study: Study, *, scenario: Scenario | None = None
) -> Chart:
    """A grid of cells on two τ axes for each series. A cell's key is its [τ, τ2].

    One series is coloured by its value, grey at the centre of the grid; several share a colour bar
    of the change from each one's centre.
    """
    terms, series = Terms(study), series_of(surface)
    names, shared = series_names(series)
    indicator = str(surface["indicator"].iloc[0])
    unit, title = terms.indicator_unit(indicator), terms.indicator_title(indicator)
    grids = [surface[[other == one for other in series]] for one in names]
    centres = [_centre(grid) for grid in grids]
    changes = [as_numbers(grid["value"]) - at for grid, at in zip(grids, centres, strict=True)]
    moved = np.concatenate(changes)
    moved = np.r_[0.0, moved[np.isfinite(moved)]]
    limit = float(np.abs(moved).max())
    if limit <= NOISE * max(map(abs, centres)):
        limit, moved = 0.01 * abs(centres[0]) or 1.0, np.array([-0.01, 0.01]) * (centres[0] or 100)

    panels = [
        _panel(grid, change / limit, name, title, terms, scenario)
        for grid, change, name in zip(grids, changes, names.values(), strict=True)
    ]
    ends = np.array([moved.min(), moved.max()])
    if len(grids) == 1:
        axis = value_axis(centres[0] + ends, unit, title, margin=0)
    else:
        change_unit = "points" if unit == "share" else unit
        axis = value_axis(ends, change_unit, f"{title}: change from the centre", margin=0)
    ramp, ramp_on_dark = _colors(np.linspace(ends[0], ends[1], 33) / limit)
    shown = {mark.id for panel in panels for mark in panel.marks}
    legend = [entry for name, entry in _SIGNS.items() if name in shown]
    if doubts := doubt_label(surface["status"][surface["value"].notna()]):
        legend.append(LegendEntry(doubts, "ink", "band", opacity=_HATCHING, hatched=True))
    return Chart(
        panels,
        columns=min(len(panels), 2 if len(panels) <= 4 else 3),
        shared_y=True,
        legend=legend,
        colorbar=ColorBar(ramp, axis, ramp_on_dark),
        caption=caption(scenario, shared and f"For {shared}."),
    )


def _colors(scaled: Floats) -> tuple[list[str], list[str]]:
    """The colours of values in −1…1, on a light page and on a dark one."""
    light, dark = (
        [palette.to_hex(color) for color in palette.blend(ramp, (np.nan_to_num(scaled) + 1) / 2)]
        for ramp in (palette.DIVERGING_ON_LIGHT, palette.DIVERGING_ON_DARK)
    )
    return light, dark


def _centre(grid: pd.DataFrame) -> float:
    """The value of the reachable cell nearest to τ = (0, 0)."""
    values = as_numbers(grid["value"])
    distance = np.where(np.isfinite(values), np.hypot(grid["tau"], grid["tau2"]), np.inf)
    return float(np.nan_to_num(values[np.argmin(distance)]))


def _panel(
    grid: pd.DataFrame,
    scaled: Floats,
    name: str,
    title: str,
    terms: Terms,
    scenario: Scenario | None,
) -> Panel:
    features = str(grid["feature"].iloc[0]), str(grid["feature2"].iloc[0])
    taus = as_numbers(grid["tau"]), as_numbers(grid["tau2"])
    x, (x0, x1), across = _side(features[0], taus[0], as_numbers(grid["target"]), terms)
    y, (y0, y1), down = _side(features[1], taus[1], as_numbers(grid["target2"]), terms)
    values, status = as_numbers(grid["value"]), grid["status"].to_numpy(dtype=object)
    known = np.isfinite(values)
    unit = terms.indicator_unit(str(grid["indicator"].iloc[0]))
    hover = [
        f"{first}\n{second}"
        + f"\n{title}: {formats.quantity(value, unit, span(values))}" * bool(np.isfinite(value))
        + trouble(word, value)
        for first, second, value, word in zip(across, down, values, status, strict=True)
    ]

    def cells(id: str, where: Mask, opacity: float) -> Bars:
        at = np.flatnonzero(where)
        light, dark = _colors(scaled[at])
        texts, keys = [hover[i] for i in at], np.c_[taus][at].tolist()
        box = x0[at], x1[at], y0[at], y1[at]
        return Bars(id, *box, light, opacity, hover=texts, keys=keys, on_dark=dark)

    marks: list[Mark] = [cells("cells", known, 1.0)]
    if not known.all():
        marks.append(cells("empty", ~known, 0.0))
    if (doubtful := known & (status != "ok")).any():
        # A band that breaks after each cell.
        edges = np.c_[x0, x1, np.full(x0.size, np.nan)][doubtful].ravel()
        low, high = (np.repeat(side[doubtful], 3) for side in (y0, y1))
        marks.append(Band("doubt", edges, low, high, "ink", _HATCHING, hatched=True))
    if scenario is not None and scenario.spec:
        marks += _in_force(np.array([_tau(scenario, name, terms) for name in features]), x, y)
    summary = f"{title} under a joint stress of {features[0]} and {features[1]}."
    return Panel(f"surface:{name}", x, y, marks, name, summary=summary, aspect=0.8)


def _side(
    feature: str, taus: Floats, targets: Floats, terms: Terms
) -> tuple[Axis, tuple[Floats, Floats], list[str]]:
    """One feature's axis, each cell's edges along it, and each cell's line of hover text."""
    steps, position = np.unique(taus, return_inverse=True)
    middles = (steps[1:] + steps[:-1]) / 2
    ends = 2 * steps[[0, -1]] - middles[[0, -1]] if middles.size else steps[0] + np.r_[-0.1, 0.1]
    edges = np.r_[ends[0], middles, ends[1]]
    unit, reach = terms.unit(feature), span(targets)
    means = [formats.quantity(target, unit, reach) for target in targets]
    texts = [
        f"{formats.shorten(feature)}: {mean} (τ = {formats.tau(tau)})"
        for mean, tau in zip(means, taus, strict=True)
    ]
    # On ranks the mean depends on the other feature too, so only a cell can state it.
    ranked = terms.is_ranked(feature)
    # Up to five ticks, counted outwards from the middle.
    every = max(math.ceil(steps.size // 2 / 2.5), 1)
    ticks = np.arange(steps.size // 2 % every, steps.size, every)
    labels = [formats.tau(steps[tick]) for tick in ticks]
    if not ranked:
        first = [int(np.argmax(position == tick)) for tick in ticks]
        labels = [f"{means[i]} ({tau})" for i, tau in zip(first, labels, strict=True)]
    title = f"τ on the ranks of {formats.shorten(feature)}"
    axis = Axis((edges[0], edges[-1]), steps[ticks].tolist(), labels, title)
    axis = axis if ranked else replace(axis, title=f"{terms.feature_title(feature)} (τ)")
    return axis, (edges[position], edges[position + 1]), texts


def _tau(scenario: Scenario, feature: str, terms: Terms) -> float:
    """Where the stress puts a feature's slider, whether it asks for a τ, a mean or nothing."""
    if isinstance(ask := scenario.spec.get(feature), float):
        return ask
    sliders = terms.study.sliders
    moved = observed_mean(sliders.stressed_values(feature), row_weights(scenario))
    return sliders[feature].tau(moved)


def _in_force(taus: Floats, x: Axis, y: Axis) -> Iterator[Points]:
    """A dot with a rim, to show on any colour; or a diamond on the edge that it lies beyond."""
    drawn = np.clip(taus, *np.transpose([x.domain, y.domain]))
    id = "in force" if (drawn == taus).all() else "beyond"
    for name, color, size in (("rim", "paper", 14), (id, "ink", 9)):
        yield Points(name, drawn[:1], drawn[1:], [color], size, _SIGNS[id].shape)
