"""The segments view: a bar for how much worse each segment is than the rest, on unseen rows."""

import textwrap
from collections.abc import Mapping
from itertools import chain

import numpy as np
import pandas as pd

from ethik_widget.charts.axes import names_axis, value_axis
from ethik_widget.charts.description import Bars, Chart, LegendEntry, Mark, Panel, Rule, Text
from ethik_widget.charts.palette import CATEGORIES
from ethik_widget.charts.terms import ASSOCIATION, capital
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.stress import formats

_CONFIRMED = CATEGORIES[0]
_LINE, _MOST_LINES = 76, 3


def segments_chart(tables: Mapping[str, pd.DataFrame], indicator: Indicator, level: float) -> Chart:
    """A panel for each of the `tables`, which go by whose they are."""
    legend = [
        LegendEntry("confirmed on unseen rows", _CONFIRMED, "bar"),
        LegendEntry("may be chance", "muted", "bar", opacity=0.5),
        LegendEntry(f"{100 * level:g}% confidence band", "ink"),
    ]
    panels = [_panel(whose, table, indicator) for whose, table in tables.items()]
    how = "The rules were sought on some of the rows. The bars and bands are from the others."
    return Chart(panels, columns=1, legend=legend, caption=[how, ASSOCIATION])


def _facts(row: pd.Series, unit: str) -> str:
    inside, rest = (formats.quantity(row[part], unit) for part in ("value", "rest"))
    doubt = "; too few to check" * bool(np.isnan(row["low"]))
    return (
        f"{inside} against {rest}, on {row['rows']:,} rows ({formats.percent(row['share'])}){doubt}"
    )


def _panel(whose: str, table: pd.DataFrame, indicator: Indicator) -> Panel:
    change, low, high = (table[name].to_numpy(float) for name in ("difference", "low", "high"))
    x = value_axis(
        np.r_[0, change, low, high],
        indicator.unit,
        title=f"{capital(indicator.title)} in the segment, minus that of the rest",
    )
    rules = list(map(str, table["segment"]))
    wrapped = [
        textwrap.wrap(rule, _LINE, max_lines=_MOST_LINES, placeholder=" …") for rule in rules
    ]
    # Under the lines of its rule, a segment has one for its numbers and one for its bar.
    ends = np.cumsum([len(own) + 2 for own in wrapped], dtype=np.float64)
    places = [
        end - 2 - len(own) + 0.9 * at
        for end, own in zip(ends, wrapped, strict=True)
        for at in range(len(own))
    ]
    facts = [_facts(row, indicator.unit) for _, row in table.iterrows()]
    hover = [f"{rule}\n{fact}" for rule, fact in zip(rules, facts, strict=True)]
    colors = [_CONFIRMED if one else "muted" for one in table["confirmed"]]
    y, known = ends - 1.25, np.isfinite(low + high)
    band = low[known], high[known], y[known] - 0.05, y[known] + 0.05
    left = x.domain[0]
    bars = 0 * ends, np.nan_to_num(change), y - 0.36, y + 0.36
    marks: list[Mark] = [
        Rule("zero", "x", 0.0, opacity=0.4),
        Bars("segments", *bars, colors, 0.75, hover=hover, keys=rules),
        Bars("bands", *band, ["ink"] * known.sum()),
        Text("rules", np.full(len(places), left), np.array(places), list(chain(*wrapped))),
        Text("facts", np.full(len(ends), left), ends - 2.2, facts, color="muted"),
    ]
    none = "No segment stands out from the rest." * table.empty
    lines = int(ends.max(initial=1))
    summary = none or "; ".join(text.replace("\n", ": ") for text in hover)
    axis = names_axis([""] * lines)
    return Panel(f"segments:{whose}", x, axis, marks, whose, none, summary=summary, rows=lines)
