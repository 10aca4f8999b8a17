"""The models view: a leaderboard under a stress, with the neighbours that cannot be told apart."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.differences import Difference, change_words
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.charts.axes import names_axis, value_axis
from ethik_widget.charts.description import (
    Axis,
    Bars,
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Text,
)
from ethik_widget.charts.palette import ACCENT
from ethik_widget.charts.terms import Terms, caption, doubt_label, series_names, series_of, trouble
from ethik_widget.stress import formats

_MOST_PANELS = 6
# Of the values' range: the room to the right for their numbers, and for the ties between them.
_ROOM, _TIES = 0.2, 0.03


def models_chart(table: pd.DataFrame, terms: Terms, scenario: Scenario, level: float) -> Chart:
    """A panel for each class and group of a `leaderboard`."""
    series = [(None, label, group) for _, label, group in series_of(table)]
    (names, shared), stressed = series_names(series), bool(scenario.spec)
    panels = [
        _panel(table[[own == one for own in series]], name, terms, stressed)
        for one, name in list(names.items())[:_MOST_PANELS]
    ]
    legend = [LegendEntry("under the stress" if stressed else "no stress", ACCENT, "point")]
    legend += [LegendEntry("before the stress", "muted", "point", shape="diamond")] * stressed
    legend.append(LegendEntry(f"{100 * level:g}% confidence band", ACCENT, "bar", opacity=0.3))
    legend += [LegendEntry("joined: cannot be told apart", "ink")] * bool(table["tied"].any())
    if doubt := doubt_label(table["status"]):
        legend.append(LegendEntry(doubt, ACCENT, "point", filled=False))
    notes = [
        "Neighbours are compared on the same rows, so two may differ though their bands overlap.",
        f"The first {_MOST_PANELS} of {len(names):,} classes." * (len(names) > _MOST_PANELS),
        shared and f"For {shared}.",
    ]
    return Chart(panels, "", min(len(panels), 2), legend=legend, caption=caption(scenario, *notes))


def _panel(rows: pd.DataFrame, title: str, terms: Terms, stressed: bool) -> Panel:
    name = rows["indicator"].iloc[0]
    indicator, y = terms.indicator(name), np.arange(len(rows), dtype=float)
    before, after = (
        [rows[column].to_numpy(float) for column in columns]
        for columns in (("baseline", "baseline_low", "baseline_high"), ("value", "low", "high"))
    )
    way = {"min": ", higher is better", "max": ", lower is better", None: ""}[indicator.worse]
    axis_title = terms.indicator_title(name) + way
    x = value_axis(np.r_[*before, *after], indicator.unit, axis_title, grid=True, count=5)
    right, span = x.domain[1], x.domain[1] - x.domain[0]
    hover = [_hover(row, indicator.unit, stressed) for row in rows.itertuples()]
    marks: list[Mark] = []
    if stressed:
        marks.append(_bands("before:bands", before, y + 0.24, 0.04, "muted"))
        marks.append(Points("before", before[0], y + 0.24, ["muted"] * len(y), 7, "diamond"))
    marks.append(_bands("bands", after, y, 0.12, ACCENT))
    for is_sound in (True, False):
        at = np.flatnonzero((rows["status"] == "ok") == is_sound)
        look: Any = {"filled": is_sound, "hover": [hover[one] for one in at]}
        marks.append(
            Points(f"values:{is_sound}", after[0][at], y[at], [ACCENT] * len(at), 9, **look)
        )
    # A bracket from each model to the next that it cannot be told from.
    tied = y[rows["tied"].to_numpy(), None] + [0.08, 0.08, 0.92, 0.92, np.nan]
    across = right + span * _TIES * np.tile([0.4, 1, 1, 0.4, np.nan], len(tied))
    marks.append(Line("ties", across, tied.ravel(), "ink", 1.5))
    texts = [formats.quantity(value, indicator.unit) for value in after[0]]
    marks.append(Text("numbers", 0 * y + right + 1.5 * span * _TIES, y, texts))
    labels: list[Any] = [
        f"{row.rank}. {formats.shorten(str(row.model), 26)}"
        + f" (was {row.baseline_rank})" * (row.rank != row.baseline_rank)
        for row in rows.itertuples()
    ]
    x = Axis((x.domain[0], right + span * _ROOM), x.ticks, x.labels, x.title, x.grid)
    summary = "; ".join(text.replace("\n", ". ") for text in hover)
    axis = names_axis(labels)
    return Panel(f"models:{title}", x, axis, marks, title, summary=summary, rows=2 * len(rows))


def _bands(id: str, numbers: list[Any], y: Any, half: float, color: str) -> Bars:
    _, low, high = numbers
    known = np.isfinite(low + high)
    box = low[known], high[known], y[known] - half, y[known] + half
    return Bars(id, *box, [color] * int(known.sum()), 0.3)


def _hover(row: Any, unit: str, stressed: bool) -> str:
    value = formats.quantity(row.baseline, unit) + " → " if stressed else ""
    text = f"{formats.shorten(row.model)}: {value}{formats.quantity(row.value, unit)}"
    if np.isfinite(row.low + row.high):
        text += f" ({formats.band(row.low, row.high, formats.quantity, unit)})"
    if isinstance(row.next, str):
        lead = change_words(Difference(row.lead, row.lead_low, row.lead_high, ""), unit)
        text += f"\nMinus {formats.shorten(row.next)}: {lead}"
        text += ", so they cannot be told apart" * row.tied
    return text + trouble(row.status, row.value)
