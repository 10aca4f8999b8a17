"""The picture that a notebook stores of a table's widget. It withholds what a saved page does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario, row_weights
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import Chart
from ethik_widget.charts.screen.panel import headline
from ethik_widget.charts.screen.privacy import WITHHELD, thin_cells, thin_values, too_few
from ethik_widget.charts.screen.readers import shared_ranking, shared_results
from ethik_widget.charts.screen.shared import Shared, for_readers
from ethik_widget.charts.screen.snapshot import Snapshot
from ethik_widget.charts.terms import KEYS, capital
from ethik_widget.charts.views.rows import text_panel
from ethik_widget.charts.views.scenarios import scenarios_chart
from ethik_widget.charts.views.sources import BAND, Cached, Sources
from ethik_widget.engine.arrays import Mask
from ethik_widget.indicators.measures import Measures
from ethik_widget.inputs.names import text_of
from ethik_widget.progress import Checkpoint, no_op
from ethik_widget.stress import formats

LINES_IN_A_PICTURE = 12
# The views whose numbers all come from `Sources`, and so can be withheld one by one.
_FROM_SOURCES = ("influence", "ranking", "surface")


def picture(snapshot: Snapshot, checkpoint: Checkpoint = no_op) -> Chart:
    """The view, with one more panel for the lines that the side panel lists first."""
    shared = for_readers(snapshot)
    state, chart = shared.snapshot.state, _view(snapshot, shared, checkpoint)
    rows = _lines(shared.snapshot)
    if len(rows) > LINES_IN_A_PICTURE:
        rows[LINES_IN_A_PICTURE - 1 :] = [[f"and {len(rows) - LINES_IN_A_PICTURE + 1} more", ""]]
    doubt = "; ! is unreliable" * any(text.endswith("!") for _, text in rows)
    subtitle = ("before → under the stress" if state.stress else "with no stress") + doubt
    chosen = [text_of(part) for part in state.one_group.values() if part is not None]
    title = formats.shorten(" · ".join(["Indicators", *chosen]))
    panels = [*chart.panels, text_panel("indicators", title, subtitle, rows)]
    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    caption = [*shared.notes, *chart.caption]
    return replace(
        chart, panels=panels, columns=columns, title=headline(state.study), caption=caption
    )


def _view(live: Snapshot, shared: Shared, checkpoint: Checkpoint) -> Chart:
    snapshot = shared.snapshot
    state, view = snapshot.state, snapshot.state.view
    if view == "scenarios":
        # Verdicts are those of all the groups, so they come from the study as it is.
        study, suite = live.state.study, live.state.options(view)["suite"]
        results, keys = Cached(live.memo, checkpoint).results(study, suite, **live.state.one_group)
        table, named = shared_results(study, results)
        return scenarios_chart(results, table, [k for k in keys if k in named], BAND)
    if view in ("rows", "segments"):
        # What those two show has not been checked for a few rows' sake.
        view = "weights" if view == "rows" else "ranking"
    elif view not in _FROM_SOURCES:
        read = [state.options(view)["indicator"] if view == "models" else state.indicator]
        read += [*["observed"] * state.study.has("observed")]
        is_thin = _hidden(snapshot.scenario, state.study.measures(read, **state.selectors)).any()
        view = "influence" if is_thin or (view == "change" and not state.later) else view
    if len(state.features) < {"influence": 1, "surface": 2}.get(view, 0):
        view = "ranking"
    return snapshot.figure(view, _Withholding(shared, checkpoint)).chart


def _lines(snapshot: Snapshot) -> list[list[str]]:
    state, panel, rows = snapshot.state, snapshot.scene.panel, []
    values = panel.values(snapshot.scenario, no_op, bootstrap=False)
    hidden = np.concatenate([_hidden(snapshot.scenario, one) for one in panel.measures])
    for line, value, is_hidden in zip(panel.lines, values, hidden, strict=True):
        indicator = state.study.indicator_named(line["indicator"])
        if line["common"] or indicator.name == panel.indicator.name:
            name = " · ".join(filter(None, [capital(indicator.title), line["of"]]))
            text = f"{value['before']} → " * bool(state.stress) + value["after"]
            text = WITHHELD if is_hidden else text + " !" * (value["status"] != "ok")
            rows.append([formats.shorten(name, 30), text])
    return rows


def _hidden(scenario: Scenario, measures: Measures) -> Mask:
    study = scenario._study
    stressed = [name for name in scenario.spec if name in study.table.features]
    # Held levels do not move, and there may be hundreds.
    always, along = thin_cells(study, measures, stressed if len(stressed) <= 12 else [])
    return np.asarray(always | along.any(axis=0) | thin_values(measures, row_weights(scenario)))


class _Withholding(Sources):
    """The widget's own tables, with gaps where a number rests on a few rows."""

    def __init__(self, shared: Shared, checkpoint: Checkpoint) -> None:
        self._own, self._features = Cached(shared.snapshot.memo, checkpoint), shared.features
        self.table = self._own.table  # type: ignore[method-assign]

    def curves(self, study: Study, names: Sequence[str], indicator: Any, **options: Any) -> Any:
        table = self._own.curves(study, names, indicator, **options)
        always, along = thin_cells(study, _measures(study, indicator, options), names)
        points = len(table) // along.size
        return _withheld(study, table, np.repeat((always | along)[:, None], points, axis=1).ravel())

    def surface(self, study: Study, names: Sequence[str], indicator: Any, **options: Any) -> Any:
        table = self._own.surface(study, names, indicator, **options)
        always, along = thin_cells(study, _measures(study, indicator, options), names)
        return _withheld(study, table, np.resize(always | along.any(axis=0), len(table)))

    def ranking(self, study: Study, indicator: Any, **options: Any) -> Any:
        table = self._own.ranking(study, indicator, **options | {"by": "feature"})
        return shared_ranking(study, table, _measures(study, indicator, options), self._features)

    def values(self, scenario: Scenario, indicator: Any, **keys: Any) -> pd.DataFrame:
        table = super().values(scenario, indicator, **keys)
        hidden = _hidden(scenario, scenario._study.measures(indicator, **keys))
        table.loc[hidden, ["baseline", "value"]] = np.nan
        return table

    def changes(self, scenario: Scenario, indicator: Any, band: Any, **keys: Any) -> Any:
        is_hidden = _hidden(scenario, scenario._study.measures(indicator, **keys)).any()
        return [] if is_hidden else super().changes(scenario, indicator, band, **keys)


def _measures(study: Study, indicator: Any, options: dict[str, Any]) -> Measures:
    return study.measures(indicator, **{part: options[part] for part in KEYS if part in options})


def _withheld(study: Study, table: pd.DataFrame, thin: Mask) -> pd.DataFrame:
    """Also where the whole stress rests on a few rows, or on one."""
    thin = thin | too_few(table["ess"]) | (table["status"] == "outlier").to_numpy()
    table = table.assign(**{name: table[name].mask(thin) for name in ("value", "low", "high")})
    for axis in ("", "2") if "feature2" in table else ("",):
        for name, own in table.groupby(f"feature{axis}")[f"target{axis}"]:
            table.loc[own.index, f"target{axis}"] = study.sliders[str(name)].shown(own.to_numpy())
    return table
