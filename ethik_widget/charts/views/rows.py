"""The rows view: the rows that weigh most under a stress, with their prediction and truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.holds import named_columns
from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import Axis, Panel, Text
from ethik_widget.charts.views.weights import group_rows
from ethik_widget.indicators.keys import keys_of
from ethik_widget.inputs.names import text_of
from ethik_widget.solver.selection import largest_rows
from ethik_widget.stress import formats

HEAVIEST_ROWS = 10
COLUMNS_IN_A_FIGURE = 6


def heaviest_rows(study: Study, scenario: Scenario, **keys: Any) -> tuple[pd.DataFrame, str]:
    """`row, weight`, the outcomes and the user's columns, the stressed first; and their title."""
    members = np.arange(study.table.n_rows)[group_rows(study, keys["group"])]
    weights = row_weights(scenario)[members]
    of = "" if keys["group"] is None else f" of group {formats.shorten(str(keys['group']))}"
    order = largest_rows(weights, HEAVIEST_ROWS)
    tied = np.isclose(weights, weights[order[-1]], rtol=1e-9, atol=0)
    note = f"The {len(order)} heaviest rows{of}"
    if np.allclose(weights, weights[0], rtol=1e-9, atol=0):
        order = order[:0]
        note = f"Every row{of} weighs the same{' until a slider moves' * (not scenario.spec)}."
    elif tied.sum() > tied[order].sum():
        note += f"; {tied.sum():,} rows tie at {formats.number(weights[order[-1]])}×"

    positions = members[order]
    own = study.table.take(positions)
    stressed = named_columns(study.table, scenario.spec)
    columns = sorted(range(own.shape[1]), key=lambda at: text_of(own.columns[at]) not in stressed)
    first = {"row": list(own.index), "weight": weights[order], **_outcomes(study, positions, keys)}
    parts = [pd.DataFrame(first), own.iloc[:, columns].reset_index(drop=True)]
    return pd.concat(parts, axis=1), note


def _outcomes(study: Study, positions: Any, keys: dict[str, Any]) -> dict[str, Any]:
    """Each model's score, or its class where it has no one score; then the truth."""
    outcomes = study.sample.outcomes

    def classes(codes: Any) -> list[Any]:
        return [None if np.isnan(code) else outcomes.classes[int(code)] for code in codes]

    columns: dict[str, Any] = {}
    for key in keys_of(study.sample, study.indicator("mean"), **keys):
        model = outcomes.models[key.model]
        name = "prediction" if key.model is None else f"prediction of {key.model}"
        scores = model.scores[positions]
        if outcomes.classes and (model.hard or (scores.ndim > 1 and keys["label"] is None)):
            columns[name] = classes(np.asarray(model.predicted)[positions])
        else:
            columns[name] = (
                scores[:, outcomes.class_position(key.label)] if scores.ndim > 1 else scores
            )
    if outcomes.truth is not None:
        truth = outcomes.truth[positions]
        columns["truth"] = classes(truth) if outcomes.classes else truth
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
