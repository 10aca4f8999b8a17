"""The rows view: the rows that weigh most under a stress, with their prediction and truth."""

import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.holds import named_columns
from ethik_widget.analysis.rows import outcome_columns, score_columns
from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import Axis, Mark, Panel, Text
from ethik_widget.charts.palette import WARNING
from ethik_widget.charts.views.weights import in_group
from ethik_widget.engine.arrays import Mask
from ethik_widget.engine.rows.picks import rows_of_largest, taken
from ethik_widget.engine.rows.vectors import reduce
from ethik_widget.indicators.keys import keys_of, plainest
from ethik_widget.inputs.names import counted, text_of
from ethik_widget.inputs.table.segment import Segment
from ethik_widget.stress import formats

HEAVIEST_ROWS = 10
WRONG = "✗"
# In characters: a figure's width; that of a column of short cells, and of one of text.
_LINE, _NARROW, _WIDE = 92, 14, 52
_GAP, _MOST_LINES, _LONGEST_CELL = 2, 5, 600


class HeaviestRows(NamedTuple):
    #: `row, weight`, the outcomes and the user's columns, the stressed first.
    table: pd.DataFrame
    #: For each row and each prediction, whether the model decided otherwise than the truth.
    wrong: Mask
    title: str

    def cells(self, columns: int | None = None) -> list[list[str]]:
        """The table as text, under its header. Long text is there to be read, and comes early."""
        order, leading = list(range(self.table.shape[1])), 4 + self.wrong.shape[1]
        order[leading:] = sorted(
            order[leading:], key=lambda at: not _is_text(self.table.iloc[:, at])
        )
        table, lines = self.table.iloc[:, order[:columns]], []
        for row, wrong in zip(table.itertuples(index=False, name=None), self.wrong, strict=True):
            cells = [_cell(row[0]), f"{formats.number(row[1])}×", *map(_cell, row[2:])]
            for at in np.flatnonzero(wrong[: len(cells) - 2]) + 2:
                cells[at] = f"{WRONG} {cells[at]}"
            lines.append(cells)
        return [list(map(text_of, table.columns)), *lines]


def heaviest_rows(study: Study, scenario: Scenario, **keys: Any) -> HeaviestRows:
    weights = np.where(in_group(study, keys["group"]), row_weights(scenario), -np.inf)
    chosen = keys_of(study.sample, study.indicator(plainest(study.sample)), **keys)
    models = dict.fromkeys(key.model for key in chosen if study.sample.outcomes.models)
    outcomes, truth = (
        outcome_columns(study.sample, list(models), keys["label"]),
        study.sample.outcomes.truth,
    )
    outcomes |= score_columns(study.sample, keys["model"])
    vectors = [column.values for column in outcomes.values()]
    vectors += [
        weights < -np.inf
        if truth is None or one.decided is None
        else np.abs(one.decided - truth) > 0
        for one in list(outcomes.values())[: len(models)]
    ]
    by_error = truth is not None and any(isinstance(key, Segment) for key in scenario.spec)
    if by_error:
        # A segment's rows all weigh the same, so a nudge too small to be shown decides among them.
        first = next(iter(outcomes.values()))
        errors = np.nan_to_num(np.abs(first.values - truth))
        errors = (
            errors > 0 if first.classes else errors / (errors + (errors.sum() / len(errors) or 1))
        )
        weights = weights * (1 + 1e-10 * errors)
    found = rows_of_largest(weights, HEAVIEST_ROWS, study.table.pickable, *vectors)
    count = int(np.isfinite(found[0]).sum())
    last = float(found[0][count - 1])
    members, ties = reduce(_count_ties, weights, last)
    of = "" if keys["group"] is None else f" of group {formats.shorten(str(keys['group']))}"
    note = f"The {count} heaviest rows{of}"
    if ties == members:
        count = 0
        note = f"Every row{of} weighs the same{' until a slider moves' * (not scenario.spec)}."
    elif ties > _count_ties(found[0], last)[1]:
        note += f"; {ties:,} rows tie at {formats.number(last)}×"
        note += ", and the worst come first" * by_error

    heaviest, rows, *values = (taken(vector, slice(count)) for vector in found)
    own, wrong = (
        study.table.as_frame(rows),
        np.transpose(values[len(outcomes) :]).reshape(count, len(models)),
    )
    shown = {
        name: one.labelled(cells)
        for (name, one), cells in zip(outcomes.items(), values, strict=False)
    }
    stressed = named_columns(study.table, scenario.spec)
    columns = sorted(range(own.shape[1]), key=lambda at: text_of(own.columns[at]) not in stressed)
    # A metric's own columns are shown already, under its name.
    scores = {name for one in study.sample.metrics.values() for name in one.columns.values()}
    columns = [at for at in columns if text_of(own.columns[at]) not in scores]
    leading = {"row": list(own.index), "weight": heaviest, **shown}
    parts = [pd.DataFrame(leading), own.iloc[:, columns].reset_index(drop=True)]
    note += f"; {WRONG} marks a wrong prediction" * bool(wrong.any())
    return HeaviestRows(pd.concat(parts, axis=1), wrong, note)


def _count_ties(weights: Any, weight: float) -> tuple[int, int]:
    tied = np.isclose(weights, weight, rtol=1e-9, atol=0)
    return int(np.isfinite(weights).sum()), int(tied.sum())


def rows_panel(rows: HeaviestRows) -> Panel:
    """As many of the columns as fit across a figure, with long text wrapped."""
    columns = list(zip(*rows.cells(), strict=True)) if len(rows.table) else []
    widths = _widths(columns)
    wrapped = {
        at: [
            textwrap.wrap(cell, width, max_lines=_MOST_LINES, placeholder="…")
            for cell in columns[at]
        ]
        for at, width in widths.items()
    }
    heights = [max(1, *map(len, row)) + 0.3 for row in zip(*wrapped.values(), strict=True)]
    tops, left, marks = np.r_[0.0, np.cumsum(heights)], 0.0, list[Mark]()
    colors = np.array(["muted", *np.where(rows.wrong.any(axis=1), WARNING, "ink")])
    for at, cells in wrapped.items():
        for color in dict.fromkeys(colors.tolist()):
            own = [
                (tops[row] + n, line)
                for row in np.flatnonzero(colors == color)
                for n, line in enumerate(cells[row])
            ]
            y = np.array([y for y, _ in own])
            marks.append(
                Text(f"column:{at}:{color}", 0 * y + left, y, [t for _, t in own], color=color)
            )
        left += widths[at] + _GAP
    rest = len(columns) - len(widths)
    subtitle = f"{counted(rest, 'more column')} would not fit; the CSV has them all." * bool(rest)
    x, y_axis = Axis((0, _LINE)), Axis((max(tops[-1], 1) - 0.5, -0.5))
    return Panel("rows", x, y_axis, marks, rows.title, subtitle, rows=max(round(0.8 * tops[-1]), 1))


def _is_text(cells: pd.Series) -> bool:
    return any(isinstance(cell, str) and len(cell) > 2 * _NARROW for cell in cells)


def _widths(columns: list[tuple[str, ...]]) -> dict[int, int]:
    """By position, of the first columns, as many as fit."""
    widths, room = dict[int, int](), _LINE
    for at, (header, *cells) in enumerate(columns):
        word = min(max(map(len, header.split() or [""])), _NARROW)
        width = min(max(word, *map(len, cells), 1), _WIDE)
        if min(width, _NARROW) > room:
            break
        widths[at] = min(width, room)
        room -= widths[at] + _GAP
    return widths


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
    return formats.shorten(text_of(value), _LONGEST_CELL)
