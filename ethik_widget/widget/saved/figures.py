"""The figures of a page: the widget's own views, drawn from the tables that the page may hold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import to_wire
from ethik_widget.charts.screen.privacy import WITHHELD
from ethik_widget.charts.screen.state import State
from ethik_widget.charts.terms import KEYS, series_of
from ethik_widget.charts.views.curve import INFEASIBLE
from ethik_widget.charts.views.sources import Sources
from ethik_widget.charts.views.tables import draw_view
from ethik_widget.progress import no_op
from ethik_widget.widget.saved.paths import TAUS, Paths, opening_paths
from ethik_widget.widget.saved.scope import Scope

_GAP = replace(INFEASIBLE, label="out of reach, undefined or not in this page")


class Figures(Sources):
    def __init__(self, scope: Scope, paths: Paths, rest: Scenario) -> None:
        self._scope, self._paths, self._rest = scope, paths, rest
        self._given = opening_paths(scope, paths) if scope.opening else paths

    def draw(self, state: State) -> dict[str, Any]:
        """The first cards have a chart of their own, so that the rest do not flatten them."""
        scope, cards = self._scope, state.features
        lone = replace(state, hold_others=False, overlay=False)
        wanted = {"all": replace(lone, features=tuple(scope.features))}
        if cards:
            wanted["overlay"] = replace(lone, overlay=True)
        if 0 < len(cards) < len(scope.features):
            wanted["cards"] = lone
        charts = {name: self._wire("influence", one, self._rest) for name, one in wanted.items()}
        if cards and scope.opening:
            for name, overlay in {"opening": False, "openingOverlay": True}.items():
                charts[name] = self._wire(
                    "influence", replace(state, overlay=overlay), scope.opening
                )
        if state.study.indicator(state.indicator).is_quick or scope.solved == scope.features:
            charts["ranking"] = self._wire("ranking", lone, self._rest)
        return charts

    def _wire(self, view: str, state: State, scenario: Scenario) -> Any:
        chart = draw_view(state.study, view, self, stress=scenario, **state.options(view)).chart
        # The page moves the markers, so the legend cannot say that they stand for no stress.
        kept = [e for e in chart.legend if scenario.spec or (e.swatch, e.color) != ("point", "ink")]
        return to_wire(replace(chart, legend=[_GAP if e == INFEASIBLE else e for e in kept]))

    def _places(self, study: Study, indicator: Any, options: dict[str, Any]) -> list[int]:
        keys = study.measures(indicator, **{part: options[part] for part in KEYS}).keys
        return [self._paths.measures.keys.index(key) for key in keys]

    def curves(self, study: Study, names: Sequence[str], indicator: Any, **options: Any) -> Any:
        paths = self._given if options.get("given") else self._paths
        return paths.table(names, self._places(study, indicator, options))

    def values(self, scenario: Scenario, indicator: Any, **keys: Any) -> pd.DataFrame:
        values = super().values(scenario, indicator, **keys)
        places = self._places(scenario._study, indicator, keys)
        values.loc[self._paths.hidden[places], "baseline"] = np.nan
        values.loc[self._paths.hidden_under(scenario)[places], "value"] = np.nan
        return values

    def changes(self, scenario: Scenario, indicator: Any, band: Any, **keys: Any) -> Any:
        places = self._places(scenario._study, indicator, keys)
        hidden = self._paths.hidden_under(scenario)[places].any()
        return [] if hidden else super().changes(scenario, indicator, band, **keys)

    def ranking(self, study: Study, indicator: Any, **options: Any) -> Any:
        """Less the rows whose curves are withheld as soon as their slider moves."""
        table = super().ranking(study, indicator, **options | {"by": "feature"}, checkpoint=no_op)
        paths, middle = self._paths, len(TAUS) // 2
        is_open = (paths.columns["status"][:, [middle - 1, middle + 1]] != WITHHELD).all(axis=1)
        shown = {
            (name, paths.measures.keys[k][:3])
            for k in self._places(study, indicator, options)
            for name in compress(paths.features, is_open[:, k])
        }
        table = table[
            [row in shown for row in zip(table["feature"], series_of(table), strict=True)]
        ]
        return table.drop_duplicates(["column", *KEYS])
