"""Two samples compared: the waterfall of a change, a match's balance, and monitored periods."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.differences import Difference, change_words
from ethik_widget.analysis.matching.balance import REAL_GAP
from ethik_widget.analysis.matching.change import ACCOUNTING, MISSING_OUTCOMES, Account
from ethik_widget.analysis.study import Study
from ethik_widget.charts.axes import names_axis, value_axis
from ethik_widget.charts.description import (
    Axis,
    Band,
    Bars,
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Text,
)
from ethik_widget.charts.figure import Figure
from ethik_widget.charts.palette import ACCENT, DOWN, UP
from ethik_widget.charts.terms import (
    KEYS,
    capital,
    guessed_indicator,
    series_names,
    series_of,
    trouble,
)
from ethik_widget.charts.verdicts import line_title
from ethik_widget.indicators.status import status_label
from ethik_widget.stress import formats

# Clears a point, where plain spaces would collapse.
_GAP = "\N{NO-BREAK SPACE}" * 2
MOST_PARTS, MOST_PERIOD_PANELS = 10, 12


def waterfall_chart(study: Study, account: Account) -> Chart:
    """A bar for each part, from the value before to that after, with its band at its end."""
    indicator, table = account.measures.indicators[0], account.table
    unit, is_column = indicator.unit, table["column"].isin(list(study.table.columns))
    rows = [(row[0], Difference._make([*row[1:], "ok"])) for row in table.itertuples(index=False)]
    if (count := int(is_column.sum())) > MOST_PARTS:
        rest = sum(part.value for _, part in rows[MOST_PARTS - 1 : count])
        others = Difference(rest, math.nan, math.nan, "ok")
        rows[MOST_PARTS - 1 : count] = [(f"{count - MOST_PARTS + 1} other columns", others)]
    names, parts = [name for name, _ in rows], [part for _, part in rows]
    value, low, high = np.array([part[:3] for part in parts], float).reshape(-1, 3).T
    ends = account.before + np.nancumsum(value)
    starts, y = ends - np.nan_to_num(value), np.arange(1.0, len(rows) + 1)
    colors = [
        "muted" if part.may_be_zero and part.low == part.low else UP if part.value > 0 else DOWN
        for part in parts
    ]
    hover = [f"{name}: {change_words(part, unit)}" for name, part in rows]
    totals, places = np.array([account.before, account.after]), np.array([0.0, len(rows) + 1])
    gaps = np.full(len(y), np.nan)
    stairs = np.r_[account.before, ends]
    right = np.fmax(np.fmax(starts, ends), starts + high)
    marks: list[Mark] = [
        Line(
            "steps",
            _strokes(stairs, stairs),
            _strokes(np.r_[0, y], np.r_[y, len(y) + 1]),
            "muted",
            0.75,
            "dotted",
        ),
        Bars("parts", starts, ends, y - 0.3, y + 0.3, colors, hover=hover),
        Line(
            "bands", np.c_[starts + low, starts + high, gaps].ravel(), np.repeat(y, 3), "ink", 1.25
        ),
        Points("totals", totals, places, ["ink"] * 2, 9),
        Text("sizes", right, y, [formats.difference(size, unit) for size in value], color="muted"),
        Text("values", totals, places, [_GAP + formats.quantity(total, unit) for total in totals]),
    ]
    reach = np.r_[totals, ends, starts + low, starts + high]
    least, most = np.fmin.reduce(reach), np.fmax.reduce(reach)
    title = line_title(account.measures.keys[0], indicator)
    x = value_axis([least, most + 0.22 * (most - least)], unit, title, grid=True)
    labels = ["Before", *names, "Expected after" if account.is_expected else "After"]
    panel = Panel(
        "change", x, names_axis(labels), marks, summary="; ".join(hover), rows=len(labels)
    )
    legend = [LegendEntry("lowers it", DOWN, "bar"), LegendEntry("raises it", UP, "bar")]
    legend += [LegendEntry("cannot be told from zero", "muted", "bar")] * ("muted" in colors)
    legend += [LegendEntry("confidence band of the part", "ink")] * bool(np.isfinite(low).any())
    return Chart([panel], legend=legend, caption=_caption(account, title))


def _caption(account: Account, title: str) -> list[str]:
    moved = formats.change(account.before, account.after, account.measures.indicators[0].unit)
    meaning = "(unexplained): the outcome now behaves differently, or what moved is not a column."
    if account.is_expected:
        meaning = "The later value is what the match expects, if like rows still behave alike."
    if (account.table["column"] == MISSING_OUTCOMES).any():
        meaning += f" {MISSING_OUTCOMES}: the effect of measuring only the rows that have one."
    lines = [f"{title}: {moved}.", meaning, trouble(account.status).strip(), ACCOUNTING]
    return [line for line in lines if line]


def _strokes(first: Any, second: Any) -> Any:
    return np.c_[first, second, np.full(len(first), np.nan)].ravel()


def balance_chart(balance: pd.DataFrame, top: int | None) -> Chart:
    """Each mean's distance from the new table's, before the match and under it."""
    apart = np.fmax(
        balance["gap"].abs(), (balance["baseline"] - balance["target"]).abs() / balance["sd"]
    )
    # Real gaps come first, and then the means that had furthest to go.
    shown = balance.iloc[np.lexsort((-apart, balance["gap"].abs() <= REAL_GAP))[:top]]
    before = ((shown["baseline"] - shown["target"]) / shown["sd"]).to_numpy(float)
    after, y = shown["gap"].to_numpy(float), np.arange(len(shown), dtype=float)
    hover = [
        f"{formats.shorten(name)}: {formats.difference(first)} → {formats.difference(second)} sd"
        for name, first, second in zip(shown["feature"], before, after, strict=True)
    ]
    marks: list[Mark] = [
        Bars(
            "slight",
            np.array([-REAL_GAP]),
            np.array([REAL_GAP]),
            y[:1] - 0.6,
            y[-1:] + 0.6,
            ["muted"],
            0.15,
        ),
        Rule("zero", "x", 0.0),
        Line("moves", _strokes(before, after), _strokes(y, y), "muted", 1),
        Points("before", before, y, ["muted"] * len(y), filled=False, hover=hover),
        Points("after", after, y, [ACCENT] * len(y), hover=hover),
    ]
    reach = np.r_[before, after, -2 * REAL_GAP, 2 * REAL_GAP]
    x = value_axis(reach, title="Mean here less that of the new table (standard deviations)")
    names = names_axis(shown["feature"].tolist())
    panel = Panel("balance", x, names, marks, summary="; ".join(hover[:5]), rows=len(y))
    legend = [
        LegendEntry("before the match", "muted", "point", filled=False),
        LegendEntry("matched", ACCENT, "point"),
        LegendEntry("a slight gap", "muted", "bar", opacity=0.15),
    ]
    cut = f"The first {len(shown)} of {len(balance):,} means." * (len(shown) < len(balance))
    return Chart([panel], legend=legend, caption=[cut or "All the means that both tables have."])


def plot_periods(table: pd.DataFrame) -> Figure:
    """Draw a table from `Audit.monitor`: expected against observed, period by period.

    >>> X, y_pred, _ = ew.datasets.adult()
    >>> ew.plot_periods(ew.Audit(X[["age"]], y_pred).monitor(X, by="race"))
    <Figure: 1 panel, 5 rows of data>
    """
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"pass the data frame that monitor gives, not {type(table).__name__}")
    needed = ("period", "indicator", "baseline", "value", "low", "high", "observed", "status")
    if absent := [name for name in needed if name not in table]:
        raise ValueError(f"this table has no {', '.join(absent)}; pass one from monitor()")
    if table.empty:
        raise ValueError("this table has no rows to draw; check how it was filtered")
    if table.duplicated([name for name in ("period", "indicator", *KEYS) if name in table]).any():
        raise ValueError("this table has several values for one period; draw each table on its own")
    periods, series = list(dict.fromkeys(table["period"])), series_of(table)
    names = series_names(series)[0]
    places: dict[Any, list[int]] = {}
    for at, pair in enumerate(zip(table["indicator"], series, strict=True)):
        places.setdefault(pair, []).append(at)
    # The whole sample's panels come first, so that groups are what is cut.
    order = sorted(places, key=lambda pair: pair[1][2] is not None)[:MOST_PERIOD_PANELS]
    panels = [
        _periods(table.iloc[places[pair]], periods, pair[0], names[pair[1]], len(order))
        for pair in order
    ]
    legend = [
        LegendEntry("expected from the population", ACCENT),
        LegendEntry("its confidence band", ACCENT, "band", opacity=0.18),
        LegendEntry("observed", "ink", "point"),
        LegendEntry("baseline", "muted", dash="dashed"),
    ]
    doubtful = table["value"].notna() & (table["status"] != "ok")
    legend += [LegendEntry("less reliable", ACCENT, "point", filled=False)] * bool(doubtful.any())
    caption = ["An observed value has noise of its own, and may fall outside the band by chance."]
    caption += [f"The first {len(order)} of {len(places):,} panels."] * (len(order) < len(places))
    return Figure(
        Chart(panels, columns=min(len(panels), 2), legend=legend, caption=caption), table.copy()
    )


def _periods(rows: pd.DataFrame, periods: list[Any], name: str, who: str, panels: int) -> Panel:
    known = guessed_indicator(name, rows["value"].to_numpy(float))
    unit = "share" if known.unit == "share" else "number"
    title = known.title if known.keeps_case else capital(known.title)
    x = np.array([periods.index(period) for period in rows["period"]], float)
    columns = ("baseline", "value", "low", "high", "observed")
    baseline, value, low, high, observed = (rows[one].to_numpy(float) for one in columns)
    labels = [formats.shorten(_period_name(period), 12) for period in periods]
    hover = [
        f"{labels[int(at)]}: expected {formats.quantity(expected, unit)}, observed "
        f"{formats.quantity(seen, unit)}" + f" ({status_label(status)})" * (status != "ok")
        for at, expected, seen, status in zip(x, value, observed, rows["status"], strict=True)
    ]
    doubt = (rows["status"] != "ok").to_numpy()
    marks: list[Mark] = [
        Line("baseline", x, baseline, "muted", 1, "dashed"),
        Band("band", x, low, high, ACCENT),
        Line("expected", x, value, ACCENT, hover=hover),
        Points("sound", x[~doubt], value[~doubt], [ACCENT] * int((~doubt).sum()), 4),
        Points("doubt", x[doubt], value[doubt], [ACCENT] * int(doubt.sum()), 7, filled=False),
        Points("observed", x, observed, ["ink"] * len(x), 6, hover=hover),
    ]
    step = -(-len(periods) * (max(map(len, labels)) + 2) // (60 if panels == 1 else 34))
    ticks = range(0, len(periods), max(step, 1))
    axis = Axis(
        (-0.5, len(periods) - 0.5), [float(t) for t in ticks], [labels[t] for t in ticks], "Period"
    )
    y = value_axis(
        np.r_[baseline, value, low, high, observed], unit, formats.shorten(title), grid=True
    )
    return Panel(f"{name}/{who}", axis, y, marks, who, summary="; ".join(hover[:12]))


def _period_name(period: Any) -> str:
    """A week goes by its first day."""
    return (
        str(period).removesuffix(" 00:00:00").partition("/")[0]
        if isinstance(period, pd.Period | pd.Timestamp)
        else str(period)
    )
