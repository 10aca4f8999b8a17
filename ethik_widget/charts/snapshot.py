"""A widget's picture, for readers who have no kernel: its chart, and the indicators beside it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ethik_widget.analysis.scenario import Scenario, indicator_table
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import Axis, Chart, Panel, Text
from ethik_widget.charts.terms import Terms, cells
from ethik_widget.stress import formats

MOST_INDICATORS = 8
_FLAGS = {"few rows": " (few rows)", "outlier": " (outlier)"}


def snapshot_png(chart: Chart, study: Study, scenario: Scenario, *, dpi: float = 110) -> bytes:
    """The PNG of `chart`, with one more panel that lists the indicators under the stress."""
    from ethik_widget.charts.matplotlib.files import render

    panels = [*chart.panels, _indicators(study, scenario)]
    columns = len(panels) if len(panels) <= 4 else 3 if len(panels) in (5, 6, 9) else 4
    title = f"{study.table.n_rows:,} rows · {study.task}"
    if study.task == "binary":
        title += f", positive class {Terms(study).outcome()}"
    whole = replace(chart, panels=panels, columns=columns, title=title)
    return render(whole, "png", dpi, None)


def _indicators(study: Study, scenario: Scenario) -> Panel:
    # Left out: those that need a sort of the rows, and those with a value for each class.
    names = [
        name
        for name in study.indicators
        if (found := study.indicator(name)).scorer is None
        and not (found.per_class and study.task == "multiclass")
    ]
    model = next(iter(study.sample.outcomes.models))
    table = indicator_table(scenario, names[:MOST_INDICATORS] or "mean", model=model, group=None)
    table, terms = table.iloc[:MOST_INDICATORS], Terms(study)
    labels, values = [], []
    for row, label in zip(table.to_dict("records"), cells(table, "label"), strict=True):
        unit = terms.indicator_unit(row["indicator"])
        name = row["indicator"] if label is None else f"class {formats.shorten(str(label), 12)}"
        labels.append(name + _FLAGS.get(row["status"], ""))
        moved = formats.change(row["baseline"], row["value"], unit)
        values.append(moved if scenario.spec else formats.quantity(row["baseline"], unit))
    rows = np.arange(len(labels), dtype=float)
    marks = [
        Text("names", 0 * rows, rows, labels, "start", "muted"),
        Text("values", 0 * rows + 1, rows, values, "end"),
    ]
    subtitle = "before → under the stress" if scenario.spec else "with no stress"
    title = "Indicators" if model is None else f"Indicators of {formats.shorten(model, 20)}"
    axes = Axis((0.02, 0.98)), Axis((MOST_INDICATORS - 0.5, -0.5))
    return Panel("indicators", *axes, marks, title, subtitle)
