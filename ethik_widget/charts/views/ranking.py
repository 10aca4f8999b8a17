"""The ranking view: how far each feature moves an indicator, all at the same cost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.study import Study
from ethik_widget.charts.axes import names_axis, value_axis
from ethik_widget.charts.description import Bars, Chart, LegendEntry, Mark, Panel, Text
from ethik_widget.charts.terms import (
    Series,
    Terms,
    caption,
    series_colors,
    series_names,
    series_of,
    trouble,
)
from ethik_widget.stress import formats

MOST_BARS_PER_ROW = 4
_FLAGS = {"few rows": "few rows", "outlier": "one row dominates", "infeasible": "out of reach"}


class _Entry(NamedTuple):
    column: str
    feature: str
    importance: float
    down: float
    up: float
    status: str
    series: Series

    @property
    def size(self) -> float:
        """The importance, unless it is only rounding."""
        noise = 1e-12 * np.fmax(abs(self.down), abs(self.up))
        return 0.0 if self.importance <= noise else self.importance


def ranking_chart(
    ranking: pd.DataFrame, study: Study, *, kl: float = 0.1, top: int | None = 15
) -> Chart:
    """A row per column or feature, in the table's order.

    It has a bar for each series, or only for its strongest when there are many.
    """
    terms = Terms(study)
    columns = (ranking[name].tolist() for name in _Entry._fields[:-1])
    entries = list(map(_Entry._make, zip(*columns, series_of(ranking), strict=True)))
    names, shared = series_names(entry.series for entry in entries)
    # By column, two series may each have another level as their strongest.
    by_column = len({(entry.column, entry.series) for entry in entries}) == len(entries)
    everything: dict[str, list[_Entry]] = {}
    for entry in entries:
        everything.setdefault(entry.column if by_column else entry.feature, []).append(entry)
    lanes = _in_order(names, study) if len(names) <= MOST_BARS_PER_ROW else []
    rows = [row if lanes else row[:1] for row in list(everything.values())[:top]]
    labels = [
        row[0].column if len({e.feature for e in row}) > 1 else row[0].feature for row in rows
    ]

    indicator = str(ranking["indicator"].iloc[0]) if entries else "mean"
    unit, title = terms.indicator_unit(indicator), terms.indicator_title(indicator)
    count, colors = max(len(lanes), 1), series_colors(lanes)
    half = 0.36 / count
    marks: list[Mark] = []
    for lane in range(count):
        drawn = [
            (position + (2 * lane + 1 - count) * half, entry)
            for position, row in enumerate(rows)
            for entry in row
            if not lanes or entry.series == lanes[lane]
        ]
        middle, own = np.array([at for at, _ in drawn]), [entry for _, entry in drawn]
        length = np.nan_to_num([entry.size for entry in own])
        fills = [colors[e.series] if count > 1 else terms.color(e.feature) for e in own]
        hover = [_hover(entry, names[entry.series], unit, title) for entry in own]
        texts = [_text(entry, "" if lanes else names[entry.series], unit) for entry in own]
        box, keys = (0 * length, length, middle - half, middle + half), [e.feature for e in own]
        marks.append(Bars(f"bars:{lane}", *box, fills, hover=hover, keys=keys))
        marks.append(Text(f"values:{lane}", length, middle, texts, color="muted"))

    what = title[:1].lower() + title[1:] if title[1:2].islower() else title
    change = "points" if unit == "share" else "number"
    x = value_axis(
        [0, *_label_ends(marks)], change, f"Largest change in {what}", zero=True, grid=True
    )
    summary = f"Features by their effect, the strongest first: {', '.join(labels[:5])}."
    height = len(rows) * count
    notes = [f"From no stress, each mean is pushed down, then up, at a cost of at most KL {kl:g}."]
    if len(rows) < len(everything):
        kind = "columns" if by_column else "features"
        notes.append(f"The first {len(rows)} of {len(everything):,} {kind}.")
    return Chart(
        [Panel("ranking", x, names_axis(labels), marks, summary=summary, rows=height)],
        legend=[LegendEntry(names[one], colors[one], "bar") for one in lanes if count > 1],
        caption=caption(None, " ".join(notes), shared and f"For {shared}."),
    )


def _hover(entry: _Entry, who: str, unit: str, title: str) -> str:
    down, up = (formats.quantity(end, unit) for end in (entry.down, entry.up))
    return (
        f"{formats.shorten(entry.feature)}{who and f' · {who}'}\n"
        f"Largest change: {formats.difference(entry.size, unit).removeprefix('+')}\n"
        f"{title}: {down} pushed down, {up} pushed up{trouble(entry.status, entry.importance)}"
    )


def _text(entry: _Entry, who: str, unit: str) -> str:
    size = formats.number(entry.size * (100 if unit == "share" else 1))
    return " · ".join(filter(None, (size, who, _FLAGS.get(entry.status))))


def _in_order(series: Iterable[Series], study: Study) -> list[Series]:
    """As the audit lists them, so that each has the colour of its curves."""
    sample = study.sample
    groups = sample.groups.levels if sample.groups else []
    orders: tuple[list, ...] = list(sample.outcomes.models), sample.outcomes.classes, groups

    def place(one: Series) -> list[int]:
        return [o.index(part) if part in o else -1 for part, o in zip(one, orders, strict=True)]

    return sorted(series, key=place)


def _label_ends(marks: list[Mark]) -> Iterator[float]:
    """Where the axis must end for each bar's label to fit, with about 48 letters across."""
    for mark in marks:
        if isinstance(mark, Text):
            for length, text in zip(mark.x, mark.texts, strict=True):
                yield length / max(1 - len(text) / 48, 0.3)
