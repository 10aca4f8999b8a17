"""Charts of what a stress does to the rows: distributions, and how uneven the weights are."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.charts import palette
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import (
    Bars,
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
)
from ethik_widget.charts.terms import ASSOCIATION
from ethik_widget.compat import wording
from ethik_widget.compat.distributions import (
    distribution,
    heaviest_first,
    only_feature,
    weights_by_target,
)
from ethik_widget.compat.figure import chosen_colors, grid_columns
from ethik_widget.compat.reading import Scored
from ethik_widget.compat.solving import weights_at
from ethik_widget.engine.arrays import Floats
from ethik_widget.stress import formats

_POINTS = 300
Drawn = tuple[Chart, pd.DataFrame]
# A target as it was given, its entry in the legend, and its weights.
Series = tuple[Any, LegendEntry, Floats]


def target_series(scored: Scored, targets: Any, colors: Any) -> list[Series]:
    weights = weights_by_target(scored, targets)
    defaults = [palette.series_color(at) for at in range(len(weights))]
    paints = chosen_colors(colors, list(weights), defaults)
    return [
        (target, LegendEntry(_stressed_to(scored, scored.number(0, target)), color), own)
        for (target, own), color in zip(weights.items(), paints, strict=True)
    ]


def unstressed_series(scored: Scored, color: Any) -> Series:
    name, study = only_feature(scored), scored.study
    mean = study.sliders[name].mean
    # Black is the default of ethik's signature; ink is its like on any theme.
    [paint] = chosen_colors(None if color == "black" else color, [name], ["ink"])
    entry = LegendEntry(f"{_stressed_to(scored, mean)} (the data)", paint)
    return study.table.to_user(name, mean), entry, study.base_weights


def distributions_chart(
    scored: Scored,
    series: Sequence[Series],
    *,
    of_predictions: bool,
    bins: Any,
    hist: bool,
    curve: bool,
) -> Drawn:
    """The density of the feature, or of each label's predictions, under each target."""
    if not series or not (hist or curve):
        raise ValueError("there is nothing to draw; pass targets, and show_hist or show_curve")
    variable, quantity = scored.variables[0], wording.influence_quantity(scored)
    shown = [scored.study.table.values(only_feature(scored))]
    unit, title, titles = variable.unit, wording.name_of(variable), [""]
    if of_predictions:
        shown, unit, titles = list(scored.predictions), quantity.unit, quantity.panels
        title = quantity.title.replace("Mean prediction", "Prediction")

    panels: list[Panel] = []
    tables = []
    for label, values, name in zip(scored.labels, shown, titles, strict=False):
        marks: list[Mark] = []
        heights, reach = [], []
        for at, (target, entry, weights) in enumerate(series):
            found = distribution(values, weights, bins=bins, density=True, kde=curve)
            edges, mean = found["edges"], np.array([found["average"]])
            parts = {}
            if hist or found["kde"] is None:
                parts["hist"] = (edges[1:] + edges[:-1]) / 2, found["hist"]
                paints, floor = [entry.color] * len(found["hist"]), 0 * found["hist"]
                marks.append(
                    Bars(f"hist:{at}", edges[:-1], edges[1:], floor, found["hist"], paints, 0.3)
                )
            if found["kde"] is not None:
                across = np.linspace(edges[0], edges[-1], _POINTS)
                parts["kde"] = across, found["kde"](across)
                marks.append(Line(f"kde:{at}", *parts["kde"], entry.color))
            top = np.interp(mean, *list(parts.values())[-1])
            marks.append(Points(f"mean:{at}", mean, top, [entry.color], filled=False))
            keys = {"label": label} if of_predictions else {}
            for kind, (x, y) in parts.items():
                tables.append(
                    pd.DataFrame({**keys, "target": target, "kind": kind, "x": x, "density": y})
                )
                heights.append(y)
            reach.append(edges)
        x_axis = value_axis(np.concatenate(reach), unit, title)
        y_axis = value_axis(np.concatenate(heights), title="Density", zero=True, grid=True)
        panels.append(Panel(f"label:{len(panels)}", x_axis, y_axis, marks, name))
    legend = [
        *(entry for _, entry, _ in series),
        LegendEntry("mean", "muted", "point", filled=False),
    ]
    chart = Chart(panels, columns=grid_columns(len(panels)), legend=legend, caption=[ASSOCIATION])
    return chart, pd.concat(tables, ignore_index=True)


def cumulative_chart(series: Sequence[Series]) -> Drawn:
    """The share of the weight that the heaviest rows carry; the diagonal is no stress."""
    if not series:
        raise ValueError("targets is empty; pass the means to draw, such as [30, 50]")
    ends, n_rows = np.array([0.0, 1.0]), len(series[0][2])
    # Closer together at the start, where a steep stress puts all its weight.
    counts = np.unique((np.linspace(0, 1, _POINTS) ** 2 * n_rows).round().astype(int))
    marks: list[Mark] = [Line("equal", ends, ends, "muted", 1.0, "dotted")]
    tables = []
    for at, (target, entry, weights) in enumerate(series):
        rows, weight = counts / n_rows, heaviest_first(weights)[counts]
        marks.append(Line(f"curve:{at}", rows, weight, entry.color))
        tables.append(pd.DataFrame({"target": target, "rows": rows, "weight": weight}))
    x = value_axis(ends, "share", "Share of the rows, heaviest first", margin=0.02)
    y = value_axis(ends, "share", "Share of the weight", grid=True, margin=0.02)
    legend = [*(entry for _, entry, _ in series), LegendEntry("no stress", "muted", dash="dotted")]
    return Chart([Panel("weights", x, y, marks)], legend=legend), pd.concat(
        tables, ignore_index=True
    )


def concentration_chart(
    scored: Scored, targets: Floats, proportion: Any, threshold: Any, color: Any
) -> Drawn:
    """Along the slider, the smallest share of the rows that carries `proportion` of the weight."""
    name, variable = only_feature(scored), scored.variables[0]
    for argument, share in (("proportion", proportion), ("threshold", threshold or 1)):
        if not isinstance(share, Real) or not 0 < float(share) <= 1:
            raise ValueError(f"{argument} is a share from 0 to 1, such as 0.5, not {share!r}")
    carried = (heaviest_first(weights_at(scored, target)) for target in targets)
    rows = np.array([np.searchsorted(c, proportion - 1e-9) / (len(c) - 1) for c in carried])
    [paint] = chosen_colors(color, [name], [palette.ACCENT])
    marks: list[Mark] = [Line("curve", targets, rows, paint)]
    legend = []
    if threshold is not None:
        marks.append(Rule("threshold", "y", threshold, palette.WARNING, dash="dashed"))
        legend.append(LegendEntry("threshold", palette.WARNING, dash="dashed"))
    x = value_axis(targets, variable.unit, wording.mean_title(variable))
    title = f"Rows that carry {100 * proportion:g}% of the weight"
    y = value_axis(np.r_[rows, threshold or 0], "share", title, zero=True, grid=True)
    table = pd.DataFrame({"target": scored.study.table.to_user(name, targets), "rows": rows})
    return Chart([Panel("weights", x, y, marks)], legend=legend), table


def _stressed_to(scored: Scored, mean: float) -> str:
    variable = scored.variables[0]
    return f"{wording.mean_title(variable)}: {formats.quantity(mean, variable.unit)}"
