"""The scenarios view: for each indicator, every scenario's value and band against its limit."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.suites.limits import Ends
from ethik_widget.analysis.suites.results import Results
from ethik_widget.charts.axes import names_axis, value_axis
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
from ethik_widget.charts.palette import WARNING
from ethik_widget.charts.terms import ASSOCIATION
from ethik_widget.charts.verdicts import COLORS, cell, limits_words, title_of
from ethik_widget.stress import formats

MOST_PANELS = 12
_SHAPES: dict[Any, Any] = {"pass": "circle", "unclear": "diamond", "fail": "cross", None: "square"}


def limit_rules(limit: Ends | None, axis: Any) -> list[Mark]:
    ends = enumerate(limit or ())
    return [Rule(f"limit:{i}", axis, e, WARNING, 1.25, "dashed") for i, e in ends if e is not None]


def scenarios_chart(results: Results, table: pd.DataFrame, keys: list[int], level: float) -> Chart:
    """A panel for each of the `keys`. `table` is that of the `results`, less what is withheld."""
    count = len(results.measures.keys)
    panels = [_panel(results, table.iloc[k::count], k) for k in keys[:MOST_PANELS]]
    present = {v for k in keys[:MOST_PANELS] for v in table["verdict"].iloc[k::count]}
    legend = [
        LegendEntry(name or "no limit", COLORS.get(name, "ink"), "point", shape=shape)
        for name, shape in _SHAPES.items()
        if name in present
    ]
    legend.append(LegendEntry(f"{100 * level:g}% confidence band", "muted", "bar", opacity=0.35))
    legend += [LegendEntry("limit", WARNING, dash="dashed")] * bool(
        table[["limit_low", "limit_high"]].notna().any(axis=None)
    )
    cut = f"The first {MOST_PANELS} of {len(keys):,} indicators." * (len(keys) > MOST_PANELS)
    caption = [*filter(None, [cut]), ASSOCIATION]
    return Chart(panels, "", min(len(panels), 2), True, legend, caption=caption)


def _limit_lines(rows: pd.DataFrame) -> Iterator[Mark]:
    """A rule across the panel; or a short line in each scenario, where their limits differ."""
    for side, name in enumerate(("limit_low", "limit_high")):
        ends = rows[name].to_numpy(float)
        if (ends == ends[0]).all():
            yield Rule(f"limit:{side}", "x", ends[0], WARNING, 1.25, "dashed")
            continue
        for y in np.flatnonzero(np.isfinite(ends)).tolist():
            x, span = np.full(2, ends[y]), y + np.array([-0.45, 0.45])
            yield Line(f"limit:{side}:{y}", x, span, WARNING, 1.25, "dashed")


def _panel(results: Results, rows: pd.DataFrame, k: int) -> Panel:
    indicator = results.measures.indicators[k]
    lines = _limit_lines(rows)
    value, low, high = (rows[name].to_numpy(float) for name in ("value", "low", "high"))
    y, names = np.arange(len(rows), dtype=float), rows["scenario"].tolist()
    shown = [cell(row, indicator.unit) for row in rows.itertuples()]
    hover = [
        f"{n}: {c['value']} ({c['band']}) {c['verdict']}" for n, c in zip(names, shown, strict=True)
    ]

    def points() -> Iterator[Mark]:
        for name, shape in _SHAPES.items():
            if at := [i for i, one in enumerate(shown) if (one["verdict"] or None) == name]:
                colors, texts = [COLORS.get(name, "ink")] * len(at), [hover[i] for i in at]
                yield Points(f"values:{name}", value[at], y[at], colors, 8, shape, hover=texts)

    known = np.isfinite(low) & np.isfinite(high)
    box = low[known], high[known], y[known] - 0.14, y[known] + 0.14
    marks = [
        Bars("bands", *box, ["muted"] * known.sum(), 0.35),
        *lines,
        *points(),
    ]
    ends = np.r_[value, low, high, rows["limit_low"], rows["limit_high"]]
    title = formats.shorten(title_of(results.measures, k), 48)
    limits = limits_words(results.limits_on(k), indicator.unit)
    subtitle = formats.shorten(f"limit {limits}", 60) * bool(limits)
    x = value_axis(ends, indicator.unit, grid=True, count=4, margin=0.08)
    axis = names_axis([formats.shorten(name, 26) for name in names])
    return Panel(f"{k}", x, axis, marks, title, subtitle, summary="; ".join(hover), rows=len(rows))
