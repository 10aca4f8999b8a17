"""The calibration, ROC, Lorenz and threshold views: dashed before a stress, solid under it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.charts.axes import value_axis
from ethik_widget.charts.description import (
    Chart,
    LegendEntry,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Track,
)
from ethik_widget.charts.palette import ACCENT, CATEGORIES
from ethik_widget.charts.terms import (
    Series,
    Terms,
    capital,
    caption,
    series_colors,
    series_names,
    series_of,
)
from ethik_widget.inputs.floats import as_stored
from ethik_widget.stress import formats

CUT_OFF = "cut-off"


class _Series:
    """A table's rows for each model, class and group, with a name and a colour each."""

    def __init__(self, table: pd.DataFrame, scenario: Scenario) -> None:
        self._table, self._scenario, self._all = table, scenario, series_of(table)
        self.names, self._shared = series_names(self._all)
        #: What the legend calls each.
        self.labels = dict(self.names)
        self.shown = list(self.names)[: len(CATEGORIES)]
        self._colors = (
            series_colors(self.shown) if self.shown[1:] else dict.fromkeys(self.shown, ACCENT)
        )

    def __iter__(self) -> Iterator[tuple[Series, str, str, dict[str, Any]]]:
        for one in self.shown:
            rows = self._table[[other == one for other in self._all]]
            yield (
                one,
                "|".join(map(str, one)),
                self._colors[one],
                {str(n): rows[n].to_numpy() for n in rows},
            )

    def before(self, id: str, x: Any, y: Any, color: str) -> list[Mark]:
        color = color if self.shown[1:] else "muted"
        return [Line(f"before:{id}", x, y, color, 1.25, "dashed", 0.8)] * bool(self._scenario.spec)

    def with_values(self, values: pd.DataFrame, title: str) -> tuple[str, str]:
        """A subtitle and a summary with each one's value. Those of many go into the legend."""
        rows = zip(series_of(values), values["baseline"], values["value"], strict=True)
        moves = {
            one: f"{formats.number(before)} → " * bool(self._scenario.spec) + formats.number(after)
            for one, before, after in rows
        }
        each = "; ".join(f"{self.names[one]} {moves[one]}".strip() for one in self.shown)
        summary = f"{capital(title)}: {each}"
        if len(self.shown) <= 3:
            return summary, summary
        self.labels = {one: f"{self.names[one]}: {moves[one]}" for one in self.shown}
        return f"The legend gives each {title}.", summary

    def chart(self, panels: list[Panel], legend: list[LegendEntry], *notes: str) -> Chart:
        named = [LegendEntry(self.labels[one], self._colors[one]) for one in self.shown]
        if rest := len(self.names) - len(self.shown):
            named.append(LegendEntry(f"and {rest} more, not drawn", "paper", "bar"))
        if len(named) == 1:
            named = [
                LegendEntry("under the stress" if self._scenario.spec else "no stress", ACCENT)
            ]
        named += [LegendEntry("before the stress", "muted", dash="dashed")] * bool(
            self._scenario.spec
        )
        lines = caption(self._scenario, *notes, self._shared and f"For {self._shared}.")
        return Chart(panels, columns=min(len(panels), 2), legend=[*named, *legend], caption=lines)


def calibration_chart(table: pd.DataFrame, terms: Terms, scenario: Scenario, banded: bool) -> Chart:
    series, unit = _Series(table, scenario), terms.indicator_unit("observed")
    banded, marks, reach = banded and len(series.shown) <= 2, [], []
    for one, id, color, own in series:
        x, y, sound = own["predicted"], own["observed"], own["status"] == "ok"
        hover = np.array(
            [
                f"{series.names[one]}\nPredicted {formats.quantity(a, unit)}, observed "
                f"{formats.quantity(b, unit)}\nAs precise as {ess:,.0f} rows".strip()
                for a, b, ess in zip(x, y, own["ess"], strict=True)
            ]
        )
        marks += series.before(id, own["baseline_predicted"], own["baseline_observed"], color)
        if banded:
            ends = np.c_[own["low"], own["high"], x * np.nan].ravel()
            marks.append(Line(f"bands:{id}", np.repeat(x, 3), ends, color, 1, opacity=0.6))
            reach += [own["low"][sound], own["high"][sound]]
        marks.append(Line(f"curve:{id}", x, y, color))
        for name, at in (("bins", sound), ("thin", ~sound)):
            options: Any = {"filled": name == "bins", "hover": hover[at].tolist()}
            marks.append(
                Points(f"{name}:{id}", x[at], y[at], [color] * int(at.sum()), 7, **options)
            )
        reach += [x, y, own["baseline_predicted"], own["baseline_observed"]]
    values = np.concatenate([*reach, []])
    x_axis = value_axis(values, unit, terms.indicator_title("mean"))
    y_axis = value_axis(values, unit, terms.indicator_title("observed"), grid=True)
    diagonal = Line(
        "diagonal", np.array(x_axis.domain), np.array(x_axis.domain), "muted", 1, "dotted"
    )
    summary = "Observed against predicted, by tenth of the rows."
    legend = [LegendEntry("a perfect model", "muted", dash="dotted")]
    legend += [LegendEntry("too few rows", "muted", "point", filled=False)] * bool(
        (table["status"] != "ok").any()
    )
    note = "Each point is a bin of the predictions" + ", with its confidence band" * banded + "."
    panel = Panel("calibration", x_axis, y_axis, [diagonal, *marks], summary=summary)
    return series.chart([panel], legend, note)


def roc_chart(table: pd.DataFrame, areas: pd.DataFrame, terms: Terms, scenario: Scenario) -> Chart:
    """`areas` is the table of `auc`."""
    series, ends = _Series(table, scenario), np.array([0.0, 1.0])
    marks: list[Mark] = [Line("diagonal", ends, ends, "muted", 1, "dotted")]
    for one, id, color, own in series:
        x, y, model = own["fpr"], own["tpr"], terms.study.sample.outcomes.models[one[0]]
        hover = [
            f"{series.names[one]}\nCut-off {formats.number(cut)}: finds {formats.percent(found)}, "
            f"with {formats.percent(false)} false alarms".strip()
            for cut, found, false in zip(own["threshold"], y, x, strict=True)
        ]
        marks += series.before(id, own["baseline_fpr"], own["baseline_tpr"], color)
        marks.append(Line(f"curve:{id}", x, y, color, hover=hover))
        if model.threshold is not None:
            at = np.flatnonzero(own["threshold"] == as_stored(model.threshold, model.float_type))
            marks.append(Points(f"cut:{id}", x[at], y[at], [color], hover=[hover[at[0]]]))
    x_axis = value_axis(ends, "share", "False positive rate", margin=0.02)
    y_axis = value_axis(ends, "share", "True positive rate", margin=0.02, grid=True)
    subtitle, summary = series.with_values(areas, "area under the curve")
    legend = [LegendEntry("chance", "muted", dash="dotted")]
    legend += [LegendEntry("the cut-off", "ink", "point")] * any(m.id[:4] == "cut:" for m in marks)
    panel = Panel("roc", x_axis, y_axis, marks, subtitle=subtitle, summary=summary)
    return series.chart([panel], legend)


def lorenz_chart(
    table: pd.DataFrame, ginis: pd.DataFrame, terms: Terms, scenario: Scenario
) -> Chart:
    """`ginis` is the table of `gini`."""
    series, ends = _Series(table, scenario), np.array([0.0, 1.0])
    marks: list[Mark] = [Line("diagonal", ends, ends, "muted", 1, "dotted")]
    whole = "rows" if terms.study.sample.exposure is None else "exposure"
    for one, id, color, own in series:
        x, y = own["weight"], own["outcome"]
        hover = [
            f"{series.names[one]}\nThe lowest predictions, with {formats.percent(weight)} of the "
            f"{whole}, have {formats.percent(outcome)} of the outcome".strip()
            for weight, outcome in zip(x, y, strict=True)
        ]
        marks += series.before(id, own["baseline_weight"], own["baseline_outcome"], color)
        marks.append(Line(f"curve:{id}", x, y, color, hover=hover))
    x_axis = value_axis(ends, "share", f"Share of {whole}, lowest prediction first", margin=0.02)
    title = f"Share of {terms.outcome() or 'the outcome'}"
    y_axis = value_axis(ends, "share", title, margin=0.02, grid=True)
    subtitle, summary = series.with_values(ginis, "Gini coefficient")
    panel = Panel("lorenz", x_axis, y_axis, marks, subtitle=subtitle, summary=summary)
    return series.chart([panel], [LegendEntry("chance", "muted", dash="dotted")])


def threshold_chart(
    table: pd.DataFrame, terms: Terms, scenario: Scenario, title: str, unit: str
) -> Chart:
    """One panel; or one for each model, if their scores are on scales of their own."""
    series, models = _Series(table, scenario), terms.study.sample.outcomes.models
    together: dict[Any, list[Any]] = {}
    for one, *drawn in series:
        together.setdefault(one[0] if models[one[0]].ranking else "", []).append((one, *drawn))
    y_axis = value_axis(np.r_[table["baseline"], table["value"]], unit, title, grid=True)
    panels = []
    for name, members in together.items():
        marks: list[Mark] = []
        for one, id, color, own in members:
            x, y, cut = own["threshold"], own["value"], models[one[0]].threshold
            hover = [
                f"{series.names[one]}\nCut-off {formats.number(at)}: ".lstrip()
                + formats.quantity(value, unit)
                for at, value in zip(x, y, strict=True)
            ]
            marks += series.before(id, x, own["baseline"], color)
            marks.append(Line(f"curve:{id}", x, y, color, hover=hover))
            here = np.array([np.nan if cut is None else cut])
            track = Track(CUT_OFF, 2 * (x - x[0]) / ((x[-1] - x[0]) or 1.0) - 1, x, [y])
            marks.append(
                Points(f"marker:{id}", here, np.interp(here, x, y), [color], 9, track=track)
            )
            marks += [] if cut is None else [Rule(f"cut:{id}", "x", cut, opacity=0.35)]
        x_axis = value_axis(x, title="Cut-off: the score from which a row is positive", margin=0.02)
        panels.append(
            Panel(
                f"threshold:{name}",
                x_axis,
                y_axis,
                marks,
                name or "",
                summary=f"{title} by cut-off.",
            )
        )
    return series.chart(panels, [LegendEntry("the cut-off", "ink", "point")])
