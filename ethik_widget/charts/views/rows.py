"""The rows view: the rows that weigh most under a stress, with their prediction and truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.holds import named_columns
from ethik_widget.analysis.rows import as_frame, rows_to_take
from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import Axis, Panel, Text
from ethik_widget.charts.views.weights import in_group
from ethik_widget.indicators.keys import keys_of
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.lazy.picks import rows_of_largest, taken
from ethik_widget.solver.lazy.vectors import total
from ethik_widget.stress import formats

HEAVIEST_ROWS = 10
COLUMNS_IN_A_FIGURE = 6


def heaviest_rows(study: Study, scenario: Scenario, **keys: Any) -> tuple[pd.DataFrame, str]:
    """`row, weight`, the outcomes and the user's columns, the stressed first; and their title."""
    weights = np.where(in_group(study, keys["group"]), row_weights(scenario), -np.inf)
    outcomes = _outcomes(study, keys)
    vectors = [vector for vector, _ in outcomes.values()]
    found = rows_of_largest(weights, HEAVIEST_ROWS, rows_to_take(study.table), *vectors)
    count = int(np.isfinite(found[0]).sum())
    last = float(found[0][count - 1])
    members, ties = total(_count_ties, weights, last)
    of = "" if keys["group"] is None else f" of group {formats.shorten(str(keys['group']))}"
    note = f"The {count} heaviest rows{of}"
    if ties == members:
        count = 0
        note = f"Every row{of} weighs the same{' until a slider moves' * (not scenario.spec)}."
    elif ties > _count_ties(found[0], last)[1]:
        note += f"; {ties:,} rows tie at {formats.number(last)}×"

    heaviest, rows, *values = (taken(vector, slice(count)) for vector in found)
    own = as_frame(study.table, rows)
    shown = {
        name: show(one) for (name, (_, show)), one in zip(outcomes.items(), values, strict=True)
    }
    stressed = named_columns(study.table, scenario.spec)
    columns = sorted(range(own.shape[1]), key=lambda at: text_of(own.columns[at]) not in stressed)
    first = {"row": list(own.index), "weight": heaviest, **shown}
    parts = [pd.DataFrame(first), own.iloc[:, columns].reset_index(drop=True)]
    return pd.concat(parts, axis=1), note


def _count_ties(weights: Any, weight: float) -> tuple[int, int]:
    tied = np.isclose(weights, weight, rtol=1e-9, atol=0)
    return int(np.isfinite(weights).sum()), int(tied.sum())


def _outcomes(study: Study, keys: dict[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Each model's score, or its class where it has no one score; then the truth.

    Each comes with how to show some of its rows.
    """
    outcomes = study.sample.outcomes

    def classes(codes: Any) -> list[Any]:
        return [None if np.isnan(code) else outcomes.classes[int(code)] for code in codes]

    columns: dict[str, Any] = {}
    for key in keys_of(study.sample, study.indicator("mean"), **keys):
        model = outcomes.models[key.model]
        name = "prediction" if key.model is None else f"prediction of {key.model}"
        scores = model.scores
        if outcomes.classes and (model.hard or (scores.ndim > 1 and keys["label"] is None)):
            columns[name] = model.predicted, classes
        else:
            own = scores[:, outcomes.class_position(key.label)] if scores.ndim > 1 else scores
            columns[name] = own, np.asarray
    if outcomes.truth is not None:
        columns["truth"] = outcomes.truth, classes if outcomes.classes else np.asarray
    return columns


def row_cells(table: pd.DataFrame) -> list[list[str]]:
    """The table of `heaviest_rows` as text, under its header."""
    rows = table.itertuples(index=False, name=None)
    cells = [[_cell(row[0]), f"{formats.number(row[1])}×", *map(_cell, row[2:])] for row in rows]
    return [list(map(text_of, table.columns)), *cells]


def rows_panel(table: pd.DataFrame, title: str) -> Panel:
    """The table's first columns, for a figure."""
    cells = row_cells(table.iloc[:, :COLUMNS_IN_A_FIGURE]) if len(table) else []
    short = [[formats.shorten(cell, 15) for cell in row] for row in cells]
    return text_panel("rows", title, "", short)


def text_panel(id: str, title: str, subtitle: str, rows: Sequence[Sequence[str]]) -> Panel:
    """A small table as a panel: its first column to the left, and the others to the right."""
    count = max(len(rows), 1)
    columns, y = list(zip(*rows, strict=True)), np.arange(len(rows), dtype=float)
    marks = [
        Text(f"column:{at}", 0 * y + (at + 1) / len(columns), y, texts, "end")
        if at
        else Text("column:0", 0 * y, y, texts, "start", "muted")
        for at, texts in enumerate(columns)
    ]
    return Panel(id, Axis((0, 1)), Axis((max(count, 8) - 0.5, -0.5)), marks, title, subtitle)


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return value.tz_localize(None).isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, pd.Timedelta):
        return formats.duration(value.total_seconds(), 4)
    if pd.api.types.is_float(value) and not float(value).is_integer():
        return formats.number(float(value), 4)
    return formats.shorten(text_of(value), 80)
