"""The shifts view: what else moved under a stress."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.charts.axes import names_axis, value_axis
from ethik_widget.charts.description import Bars, Chart, Mark, Panel, Rule, Text
from ethik_widget.charts.terms import Terms, as_numbers, caption
from ethik_widget.stress import formats


def shifts_chart(
    shifts: pd.DataFrame, study: Study, scenario: Scenario, *, top: int | None = 12
) -> Chart:
    """A bar for each of the `top` largest shifts, with the means across the axis from it."""
    terms, shown = Terms(study), shifts.iloc[:top]
    features = shown["feature"].tolist()
    shift = np.nan_to_num(as_numbers(shown["shift"])).round(12)
    means = zip(features, as_numbers(shown["baseline"]), as_numbers(shown["value"]), strict=True)
    moves = np.array(
        [
            formats.change(before, slider.shown(after), terms.unit(name), 3 * slider.sd)
            for name, before, after in means
            for slider in [study.sliders[name]]
        ],
        dtype=object,
    )
    rows = np.arange(len(features), dtype=float)
    hover = [
        f"{formats.shorten(name)}: {move}\n{formats.difference(size)} standard deviations"
        for name, move, size in zip(features, moves, shift, strict=True)
    ]
    colors = [terms.color(name) for name in features]
    up = shift >= 0
    marks: list[Mark] = [
        Bars(
            "shifts", 0 * shift, shift, rows - 0.36, rows + 0.36, colors, hover=hover, keys=features
        ),
        Rule("zero", "x", 0.0),
        Text("rose", 0 * rows[up], rows[up], moves[up].tolist(), "end", "muted"),
        Text("fell", 0 * rows[~up], rows[~up], moves[~up].tolist(), "start", "muted"),
    ]
    largest = np.abs(shift).max(initial=0.0) or 1.0
    x = value_axis([-largest, largest], title="Shift of the mean (standard deviations)")
    labels = [
        formats.shorten(name, 34) + " (set)" if terms.is_set(name, scenario) else name
        for name in features
    ]
    summary = "What moved most: " + "; ".join(text.partition("\n")[0] for text in hover[:5])
    panel = Panel("shifts", x, names_axis(labels), marks, summary=summary, rows=len(features))
    note = f"The largest {len(shown)} of {len(shifts):,} shifts." * (len(shown) < len(shifts))
    return Chart([panel], caption=caption(scenario, note if scenario.spec else "No stress is set."))
