"""The ranking view: how far each feature moves an indicator, all at the same cost."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ethik_widget.analysis.study import Study
from ethik_widget.charts.axes import names_axis, value_axis
from ethik_widget.charts.description import Bars, Chart, LegendEntry, Mark, Panel, Rule, Text
from ethik_widget.charts.palette import DOWN, UP
from ethik_widget.charts.terms import (
    Series,
    Terms,
    caption,
    series_colors,
    series_names,
    series_of,
    trouble,
)
from ethik_widget.indicators.status import status_label
from ethik_widget.stress import formats

MOST_BARS_PER_ROW = 4
_CHANCE_OPACITY = 0.25


class _Entry(NamedTuple):
    column: str
    feature: str
    importance: float
    down: float
    up: float
    status: str
    chance: float
    baseline: float
    series: Series

    @property
    def size(self) -> float:
        """The importance, unless it is only rounding."""
        noise = 1e-12 * max(abs(_or_zero(self.down)), abs(_or_zero(self.up)))
        return 0.0 if self.importance <= noise else self.importance

    @property
    def changes(self) -> tuple[float, float]:
        """Pushed down, and pushed up."""
        down, up = _or_zero(self.down - self.baseline), _or_zero(self.up - self.baseline)
        return (down, up) if self.size else (0.0, 0.0)

    @property
    def largest(self) -> float:
        return max(self.changes, key=abs)


def ranking_chart(
    ranking: pd.DataFrame,
    study: Study,
    *,
    kl: float = 0.1,
    top: int | None = 15,
    is_held: bool = False,
) -> Chart:
    """A row per column or feature, in the table's order.

    It has a pair of bars, for the feature pushed down and up, over the reach of chance: for each
    series, or only for its strongest when there are many.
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
    half, reach = 0.36 / count, _reach([entry for row in rows for entry in row])
    marks: list[Mark] = []
    for lane in range(count):
        drawn = [
            (position + (2 * lane + 1 - count) * half, entry)
            for position, row in enumerate(rows)
            for entry in row
            if not lanes or entry.series == lanes[lane]
        ]
        if drawn:
            fills = (DOWN, UP) if count == 1 else (colors[lanes[lane]],) * 2
            who = {one: "" if lanes else name for one, name in names.items()}
            hover = [_hover(entry, names[entry.series], unit, title) for _, entry in drawn]
            marks += _bars(lane, drawn, half, fills, hover, reach)
            marks += _labels(lane, drawn, who, unit, reach)
    what = title[:1].lower() + title[1:] if title[1:2].islower() else title
    change = "points" if unit == "share" else "number"
    x = value_axis(_ends(marks), change, f"Change in {what}", zero=True, grid=True)
    marks.append(Rule("zero", "x", 0.0))
    if count == 1:
        legend = [LegendEntry("pushed down", DOWN, "bar"), LegendEntry("pushed up", UP, "bar")]
    else:
        legend = [LegendEntry(names[one], colors[one], "bar") for one in lanes]
        legend += [LegendEntry("paler: pushed down", "muted", "bar", opacity=0.45)]
    summary = f"Features by their effect, the strongest first: {', '.join(labels[:5])}."
    height = len(rows) * count
    method = f"From no stress, each mean is pushed down, then up, at a cost of at most KL {kl:g}."
    notes = ["“Hold the others” does not apply here: the other columns move too."] * is_held
    if rest := len(everything) - len(rows):
        kind = "columns" if by_column else "features"
        notes.append(
            f"The first {len(rows)} of {len(everything):,} {kind}; {rest:,} more rank lower."
        )
    return Chart(
        [
            Panel(
                "ranking",
                x,
                names_axis(labels),
                marks,
                "",
                " ".join(notes),
                None,
                summary,
                rows=height,
            )
        ],
        legend=[
            *legend,
            LegendEntry("what chance alone could do", "muted", "bar", opacity=_CHANCE_OPACITY),
        ],
        caption=caption(None, method, shared and f"For {shared}."),
    )


def _reach(entries: list[_Entry]) -> float:
    """Where bars are cut. Those that are flagged, or within chance, do not set the scale."""
    sound = [entry for entry in entries if entry.status == "ok"]
    real = [entry for entry in entries if entry.importance > entry.chance]
    if both := [entry for entry in sound if entry in real]:
        return 1.25 * max(abs(entry.largest) for entry in both)
    sizes = (max(abs(e.largest), _or_zero(e.chance)) for e in real or sound or entries)
    return max(sizes, default=0.0) or math.inf


def _bars(
    lane: int,
    drawn: list[tuple[float, _Entry]],
    half: float,
    fills: Sequence[str],
    hover: list[str],
    reach: float,
) -> Iterator[Bars]:
    """Two ends on one side of zero share their row."""
    middle, own = np.array([at for at, _ in drawn]), [entry for _, entry in drawn]
    chance, ends = np.nan_to_num([e.chance for e in own]), np.array([e.changes for e in own])
    chance, ends = np.minimum(chance, reach), np.clip(ends, -reach, reach)
    tall = middle - 1.25 * half, middle + 1.25 * half
    yield Bars(f"chance:{lane}", -chance, chance, *tall, ["muted"] * len(own), _CHANCE_OPACITY)
    shared, keys = ends.prod(axis=1) > 0, [entry.feature for entry in own]
    for side, (name, fill) in enumerate(zip(("down", "up"), fills, strict=True)):
        top = np.where(shared & (side == 1), middle, middle - half)
        bottom = np.where(shared & (side == 0), middle, middle + half)
        opacity = 0.45 if fills[0] == fills[1] and side == 0 else 1.0
        box = 0 * chance, ends[:, side], top, bottom
        yield Bars(f"{name}:{lane}", *box, [fill] * len(own), opacity, hover=hover, keys=keys)


def _labels(
    lane: int, drawn: list[tuple[float, _Entry]], who: dict[Series, str], unit: str, reach: float
) -> Iterator[Text]:
    """Both changes, to the right of all that is drawn."""
    x = np.minimum([max(*e.changes, _or_zero(e.chance), 0.0) for _, e in drawn], reach)
    texts = [_text(entry, who[entry.series], unit, reach) for _, entry in drawn]
    yield Text(f"values:{lane}", x, np.array([at for at, _ in drawn]), texts, color="muted")


def _hover(entry: _Entry, who: str, unit: str, title: str) -> str:
    down, up = (formats.quantity(end, unit) for end in (entry.down, entry.up))
    return (
        f"{formats.shorten(entry.feature)}{who and f' · {who}'}\n"
        f"Largest change: {formats.difference(entry.largest, unit)}; chance alone could give "
        f"{formats.difference(entry.chance, unit).removeprefix('+')}\n"
        f"{title}: {down} pushed down, {up} pushed up{trouble(entry.status, entry.importance)}"
    )


def _text(entry: _Entry, who: str, unit: str, reach: float) -> str:
    beyond = "off the scale" * (abs(entry.largest) > reach)
    ends = (formats.difference(end, unit).removesuffix(" pts") for end in sorted(entry.changes))
    size = ", ".join(ends) if entry.size else "0"
    return " · ".join(filter(None, (size, who, status_label(entry.status), beyond)))


def _or_zero(value: float) -> float:
    return value if math.isfinite(value) else 0.0


def _in_order(series: Iterable[Series], study: Study) -> list[Series]:
    """As the audit lists them, so that each has the colour of its curves."""
    sample = study.sample
    groups = sample.groups.levels if sample.groups else []
    orders: tuple[list, ...] = list(sample.outcomes.models), sample.outcomes.classes, groups

    def place(one: Series) -> list[int]:
        return [o.index(part) if part in o else -1 for part, o in zip(one, orders, strict=True)]

    return sorted(series, key=place)


def _ends(marks: list[Mark]) -> list[float]:
    """Where the axis must end for each bar and its label to fit, with about 48 letters across."""
    least = min((min(*mark.x0, *mark.x1) for mark in marks if isinstance(mark, Bars)), default=0.0)
    labelled = [zip(m.x, m.texts, strict=True) for m in marks if isinstance(m, Text)]
    rights = ((x - least) / max(1 - len(text) / 48, 0.3) for one in labelled for x, text in one)
    return [least, least + max(rights, default=0.0)]
