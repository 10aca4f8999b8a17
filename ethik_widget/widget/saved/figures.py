"""The figures of a page: the widget's own views, drawn from the tables that the page may hold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ethik_widget.analysis.progress import no_op
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import to_wire
from ethik_widget.charts.screen.state import State
from ethik_widget.charts.terms import KEYS, series_of
from ethik_widget.charts.views.curve import INFEASIBLE
from ethik_widget.charts.views.sources import Sources
from ethik_widget.charts.views.tables import draw_view
from ethik_widget.widget.saved.paths import Paths, opening_paths, thin_values
from ethik_widget.widget.saved.scope import Scope

_GAP = replace(INFEASIBLE, label="out of reach, undefined or not in this page")


class Figures(Sources):
    def __init__(self, scope: Scope, paths: Paths, rest: Scenario) -> None:
        self._scope, self._paths, self._rest = scope, paths, rest
        self._given = opening_paths(scope, paths) if scope.opening else paths
        self._thin = thin_values(paths.measures, scope.state.study.base_weights)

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
        values.loc[
            self._thin[self._places(scenario._study, indicator, keys)], ["baseline", "value"]
        ] = float("nan")
        return values

    def ranking(self, study: Study, indicator: Any, **options: Any) -> Any:
        table = super().ranking(study, indicator, **options | {"by": "feature"}, checkpoint=no_op)
        keys = self._paths.measures.keys
        thin = {keys[at][:3] for at in self._places(study, indicator, options) if self._thin[at]}
        sound = [series not in thin for series in series_of(table)]
        table = table[table["feature"].isin(self._scope.features).to_numpy() & sound]
        return table.drop_duplicates(["column", *KEYS])
