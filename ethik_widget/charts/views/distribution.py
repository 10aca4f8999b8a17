"""The distribution view: the predictions before and under a stress."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.charts.axes import names_axis, value_axis
from ethik_widget.charts.description import (
    Axis,
    Bars,
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Rule,
    Text,
)
from ethik_widget.charts.palette import ACCENT
from ethik_widget.charts.terms import (
    Series,
    Terms,
    caption,
    class_name,
    series_names,
    series_of,
)
from ethik_widget.charts.views.bins import Bins, distribution_bins
from ethik_widget.inputs.names import text_of
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.stress import formats

Columns = dict[str, np.ndarray]

MOST_CLASSES = 16
_BEFORE, _AFTER = "no stress", "under the stress"


def distribution_table(
    study: Study, scenario: Scenario, *, model: Any = None, label: Any = None, group: Any = None
) -> pd.DataFrame:
    """The share of the weight in each bin [`low`, `high`) of the scores, or `predicted` class."""

    def of_model(bins: Bins) -> pd.DataFrame:
        before, after = study.together(
            lambda: bins.baseline, lambda: bins.shares(row_weights(scenario))
        )
        return pd.DataFrame(bins.columns | {"baseline": before, "value": after})

    parts = study.each(of_model, distribution_bins(study, model=model, label=label, group=group))
    return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)


def distribution_panels(
    table: pd.DataFrame, study: Study, stressed: bool, shares: np.ndarray, tallest: np.ndarray
) -> list[list[Panel]]:
    """For each row of `shares`, in place of the table's `value`, a panel for each model.

    A row's axes reach its `tallest`, and the table's baseline.
    """
    series = series_of(table)
    wanted = ("predicted", "baseline") if "predicted" in table else ("low", "high", "baseline")
    tops = np.fmax(tallest, np.fmax.reduce(table["baseline"].to_numpy(), initial=0.0)).tolist()
    panels: list[list[Panel]] = [[] for _ in shares]
    for one, name in series_names(series)[0].items():
        own = np.array([other == one for other in series])
        fixed = {column: table[column].to_numpy()[own] for column in wanted}
        if "predicted" in fixed:
            rows = zip(shares[:, own], tops, strict=True)
            each = [_classes(fixed | {"value": row}, name, top, stressed) for row, top in rows]
        else:
            each = _histograms(fixed, shares[:, own], study, one, name, tops, stressed)
        for drawn, panel in zip(panels, each, strict=True):
            drawn.append(panel)
    return panels


def distribution_chart(table: pd.DataFrame, study: Study, scenario: Scenario) -> Chart:
    """A panel for each model."""
    names, shared = series_names(series_of(table))
    stressed, by_class = bool(scenario.spec), "predicted" in table
    shares = table["value"].to_numpy()[None]
    (panels,) = distribution_panels(table, study, stressed, shares, np.fmax.reduce(shares, axis=1))
    legend = []
    if stressed:
        before = LegendEntry(_BEFORE, "muted", "bar", opacity=0.45)
        legend = [before if by_class else LegendEntry(_BEFORE, "ink")]
        legend.append(LegendEntry(_AFTER, ACCENT, "bar", opacity=0.8))
    models = study.sample.outcomes.models
    cuts = {
        name: _threshold_text(models[one[0]])
        for (one, name), panel in zip(names.items(), panels, strict=True)
        if any(mark.id == "threshold" for mark in panel.marks)
    }
    if cuts:
        each = ", ".join(f"{cut} ({formats.shorten(name)})" for name, cut in cuts.items())
        said = each if len(set(cuts.values())) > 1 else next(iter(cuts.values()))
        legend.append(LegendEntry(f"cut-off, {said}", "muted", dash="dashed"))
    notes = [shared and f"For {shared}."]
    if by_class and (count := len(table) // len(names)) > MOST_CLASSES:
        which = "that move most" if stressed else "predicted most"
        notes.append(f"Up to {MOST_CLASSES} classes {which}, of {count}.")
    elif not by_class and np.isinf(table[["low", "high"]].to_numpy()).any():
        notes.append("Predictions beyond the axis are counted in its outermost bars.")
    columns = min(len(panels), 2 if by_class else 3)
    return Chart(panels, "", columns, not by_class, legend, caption=caption(scenario, *notes))


def _histograms(
    rows: Columns,
    shares: np.ndarray,
    study: Study,
    series: Series,
    name: str,
    tops: list[float],
    stressed: bool,
) -> list[Panel]:
    """One for each row of `shares`. They share all but their y axes and their bars."""
    low, high, before = (rows[column] for column in ("low", "high", "baseline"))
    step = np.min(high - low)
    left = np.where(np.isinf(low), high - step, low)
    right = np.where(np.isinf(high), low + step, high)
    model, label = study.sample.outcomes.models[series[0]], series[1]
    unit = "number" if study.task == "regression" or model.ranking else "share"
    are_grades = model.ranking and step == 1 and left[0] % 1 == 0.5
    span = right[-1] - left[0]
    openings = [
        (
            text_of(ends[0] + 0.5)
            if are_grades
            else " to ".join(_edge(end, unit, span) for end in ends)
        )
        + f"\nShare of rows: {formats.percent(was)}"
        for *ends, was in np.c_[low, high, before].tolist()
    ]
    gap, colors = 0.04 * step, [ACCENT] * len(low)
    sides, marks = (left + gap, right - gap, 0 * left), list[Mark]()
    if stressed:
        steps = np.c_[left, right].ravel(), np.repeat(before, 2)
        marks.append(Line("before", *steps, "ink", 1.25))
    if model.threshold is not None and left[0] <= model.threshold <= right[-1]:
        # A grade's bar is wholly on one side of the cut-off.
        cut = float(np.ceil(model.threshold)) - 0.5 if are_grades else model.threshold
        marks.append(Rule("threshold", "x", cut, dash="dashed"))
    outcome = Terms(study).outcome() if label is None else class_name(label)
    title = "Prediction" if unit == "number" else "Predicted probability"
    title = "Score" if model.ranking else title
    x = value_axis(
        [left[0], right[-1]], unit, f"{title} ({outcome})" if outcome else title, margin=0
    )
    ys = {
        top: value_axis([top], "share", "Share of rows", zero=True, grid=True, count=4)
        for top in set(tops)
    }
    hovers = np.tile(np.array(openings, object), (len(shares), 1))
    if stressed:
        hovers += formats.each(lambda now: f" → {formats.percent(now)}", shares)
    id, panels, tallest = f"distribution:{name}", [], np.nan_to_num(shares).argmax(axis=1)
    for after, hover, tallest_bar, top in zip(shares, hovers.tolist(), tallest, tops, strict=True):
        bars = Bars("after", *sides, after, colors, 0.8, hover=hover)
        summary = "The distribution of the predictions. Tallest bar: "
        summary += hover[tallest_bar].replace("\n", ". ")
        panels.append(Panel(id, x, ys[top], [bars, *marks], name, summary=summary))
    return panels


def _classes(rows: Columns, name: str, tallest: float, stressed: bool) -> Panel:
    before, after = rows["baseline"], rows["value"]
    interest = np.abs(after - before) if stressed else before
    shown = np.sort(np.argsort(-interest, kind="stable")[:MOST_CLASSES])
    if len(before) > MOST_CLASSES and before[shown].any():
        shown = shown[before[shown] > 0]  # Classes that are never predicted would fill the list.
    before, after = before[shown], np.nan_to_num(after[shown])
    labels = [text_of(label) for label in rows["predicted"][shown]]
    texts = [_shares(*pair, stressed) for pair in zip(before, rows["value"][shown], strict=True)]
    hover = [f"Predicted {formats.shorten(c)}: {t}" for c, t in zip(labels, texts, strict=True)]
    at, zero = np.arange(len(shown), dtype=float), np.zeros(len(shown))
    marks: list[Mark] = []
    if stressed:
        grey = ["muted"] * len(shown)
        marks.append(Bars("before", zero, before, at - 0.4, at + 0.4, grey, 0.45, hover=hover))
    half, colors = 0.22 if stressed else 0.36, [ACCENT] * len(shown)
    marks.append(Bars("after", zero, after, at - half, at + half, colors, hover=hover, keys=labels))
    marks.append(Text("shares", np.maximum(before, after), at, texts, color="muted"))
    x = value_axis(
        [tallest * (1.7 if stressed else 1.2)], "share", "Share of rows", zero=True, count=4
    )
    possible = sum(tick <= 1 + 1e-9 for tick in x.ticks)
    x = Axis(x.domain, x.ticks[:possible], x.labels[:possible], x.title)
    y = names_axis(labels, "Predicted")
    return Panel(f"classes:{name}", x, y, marks, name, summary="; ".join(hover), rows=len(shown))


def _threshold_text(model: Prediction) -> str:
    assert model.threshold is not None
    return f"{model.threshold:.6g}" if model.ranking else f"{100 * model.threshold:.4g}%"


def _edge(value: float, unit: str, span: float) -> str:
    return f"{100 * value:.4g}%" if unit == "share" else formats.quantity(value, unit, span)


def _shares(before: float, after: float, stressed: bool) -> str:
    return formats.change(before, after, "share") if stressed else formats.percent(before)
