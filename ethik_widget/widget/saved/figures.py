"""The figures of a page: the widget's own views, drawn from the tables that the page may hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.ranking import Rankings
from ethik_widget.analysis.scenario import Scenario
from ethik_widget.analysis.study import Study
from ethik_widget.charts.description import Chart
from ethik_widget.charts.screen.privacy import WITHHELD
from ethik_widget.charts.screen.state import State
from ethik_widget.charts.terms import KEYS
from ethik_widget.charts.views.curve import INFEASIBLE, UNDEFINED
from ethik_widget.charts.views.sources import KL, Sources
from ethik_widget.charts.views.tables import draw_view
from ethik_widget.engine.arrays import Mask
from ethik_widget.indicators.keys import keys_of
from ethik_widget.indicators.measures import Measures
from ethik_widget.progress import no_op
from ethik_widget.widget.saved.paths import TAUS, Paths, opening_paths
from ethik_widget.widget.saved.scope import Scope

_GAP = replace(INFEASIBLE, label="no value: not possible, or not in this page")


class Figures(Sources):
    def __init__(self, scope: Scope, paths: Paths, rest: Scenario) -> None:
        self._scope, self._paths, self._rest = scope, paths, rest
        self._given = opening_paths(scope, paths) if scope.opening else paths
        self._rankings = dict(_rankings(scope))
        # By whether there is a stress.
        self._values = {
            bool(scenario.spec): self._shown_values(scenario)
            for scenario in filter(None, [rest, scope.opening])
        }

    def draw(self, state: State) -> dict[str, Chart]:
        """The first cards have a chart of their own, so that the rest do not flatten them."""
        scope, cards = self._scope, state.features
        lone = replace(state, hold_others=False, overlay=False)
        wanted = {"all": replace(lone, features=tuple(scope.features))}
        if cards:
            wanted["overlay"] = replace(lone, overlay=True)
        if 0 < len(cards) < len(scope.features):
            wanted["cards"] = lone
        charts = {name: self._chart("influence", one, self._rest) for name, one in wanted.items()}
        if cards and scope.opening:
            for name, overlay in {"opening": False, "openingOverlay": True}.items():
                charts[name] = self._chart(
                    "influence", replace(state, overlay=overlay), scope.opening
                )
        if state.study.indicator(state.indicator).name in self._rankings:
            charts["ranking"] = self._chart("ranking", lone, self._rest)
        return charts

    def _chart(self, view: str, state: State, scenario: Scenario) -> Chart:
        chart = draw_view(state.study, view, self, stress=scenario, **state.options(view)).chart
        # The page moves the markers, so the legend cannot say that they stand for no stress.
        kept = [e for e in chart.legend if scenario.spec or (e.swatch, e.color) != ("point", "ink")]
        legend = dict.fromkeys(_GAP if e in (INFEASIBLE, UNDEFINED) else e for e in kept)
        return replace(chart, legend=list(legend))

    def _shown_values(self, scenario: Scenario) -> tuple[pd.DataFrame, Mask]:
        """Those of all the page's keys, and which of them are withheld."""
        values = super().values(scenario, self._scope.indicators, **self._scope.selectors)
        hidden = self._paths.hidden_under(scenario)
        values.loc[self._paths.hidden, "baseline"] = np.nan
        values.loc[hidden, "value"] = np.nan
        return values, hidden

    def _places(
        self, indicator: Any, options: dict[str, Any], among: Measures | None = None
    ) -> list[int]:
        study, chosen = self._scope.state.study, {part: options[part] for part in KEYS}
        keys = keys_of(study.sample, study.indicator(indicator), **chosen)
        return list(map((among or self._paths.measures).keys.index, keys))

    def curves(self, study: Study, names: Sequence[str], indicator: Any, **options: Any) -> Any:
        paths = self._given if options.get("given") else self._paths
        return paths.table(names, self._places(indicator, options))

    def values(self, scenario: Scenario, indicator: Any, **keys: Any) -> pd.DataFrame:
        values, _ = self._values[bool(scenario.spec)]
        return values.take(self._places(indicator, keys))

    def changes(self, scenario: Scenario, indicator: Any, band: Any, **keys: Any) -> Any:
        _, hidden = self._values[bool(scenario.spec)]
        is_hidden = hidden[self._places(indicator, keys)].any()
        return [] if is_hidden else super().changes(scenario, indicator, band, **keys)

    def ranking(self, study: Study, indicator: Any, **options: Any) -> Any:
        """Less the rows whose curves are withheld as soon as their slider moves."""
        paths, middle = self._paths, len(TAUS) // 2
        near = paths.columns["status"][:, [middle - 1, middle + 1]]
        is_open = (near[..., self._places(indicator, options)] != WITHHELD).all(axis=1)
        by_name, closed = dict(zip(paths.features, is_open, strict=True)), is_open[0] & False
        shown = np.array([by_name.get(name, closed) for name in study.table.features])
        rankings = self._rankings[study.indicator(indicator).name]
        return rankings.table(self._places(indicator, options, rankings.measures), "column", shown)


def _rankings(scope: Scope) -> Iterator[tuple[str, Rankings]]:
    """By name, for each indicator that is worked out along every feature."""
    study, selectors = scope.state.study, scope.selectors | {"group": scope.state.group}
    ranked = [one for one in scope.indicators if one.is_quick or scope.solved == scope.features]
    # Gaps go apart: beside very many groups, the others would have cruder statuses.
    for is_gap in (False, True):
        if own := [one for one in ranked if bool(one.comparison) == is_gap]:
            rankings = Rankings(study, study.measures(own, **selectors), KL, no_op)
            yield from ((one.name, rankings) for one in own)
