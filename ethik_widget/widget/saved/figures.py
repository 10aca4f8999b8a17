"""The figures of a page, for one indicator and class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from ethik_widget.analysis.ranking import ranking
from ethik_widget.analysis.readings import carry_on
from ethik_widget.analysis.scenario import Scenario, indicator_table
from ethik_widget.charts.description import Chart, to_wire
from ethik_widget.charts.terms import KEYS, series_of
from ethik_widget.charts.views.curve import INFEASIBLE
from ethik_widget.charts.views.influence import influence_chart
from ethik_widget.charts.views.ranking import ranking_chart
from ethik_widget.widget.saved.paths import Paths, opening_paths, thin_values
from ethik_widget.widget.saved.scope import Scope

_GAP = replace(INFEASIBLE, label="out of reach, undefined or not in this page")


class Figures:
    def __init__(self, scope: Scope, paths: Paths, rest: Scenario) -> None:
        self._scope, self._paths, self._rest = scope, paths, rest
        self._given = opening_paths(scope, paths) if scope.opening else None
        self._thin = thin_values(paths.measures, scope.state.study.base_weights)
        self._places: dict[tuple[int, ...], int] = {}
        self.drawn: list[dict[str, Any]] = []

    def place(self, keys: list[int], label: Any) -> int:
        """Where in `drawn` these keys' figures are; an indicator with no classes has one set."""
        if tuple(keys) not in self._places:
            self._places[tuple(keys)] = len(self.drawn)
            self.drawn.append(self._draw(keys, label))
        return self._places[tuple(keys)]

    def _draw(self, keys: list[int], label: Any) -> dict[str, Any]:
        """The first cards have a chart of their own, so that the rest do not flatten them."""
        scope, cards = self._scope, self._scope.state.features
        wanted: dict[str, tuple[Paths, Sequence[str], bool]] = {
            "all": (self._paths, scope.features, False)
        }
        if cards:
            wanted["overlay"] = (self._paths, cards, True)
        if 0 < len(cards) < len(scope.features):
            wanted["cards"] = (self._paths, cards, False)
        if cards and self._given:
            wanted["opening"] = (self._given, cards, scope.state.overlay)
        charts: dict[str, Chart | None] = {
            name: self._influence(paths, features, keys, label, overlay)
            for name, (paths, features, overlay) in wanted.items()
        }
        charts["ranking"] = self._ranking(keys, label)
        return {name: chart and _wire(chart) for name, chart in charts.items()}

    def _influence(
        self, paths: Paths, names: Sequence[str], keys: list[int], label: Any, overlay: bool
    ) -> Chart:
        state, measures = self._scope.state, paths.measures
        opening = self._scope.opening if paths is self._given else None
        scenario, indicator = opening or self._rest, measures.indicators[keys[0]]
        values = indicator_table(scenario, indicator, **state.selectors | {"label": label})
        values.loc[self._thin[keys], "value"] = float("nan")
        options: dict[str, Any] = {"band": state.band, "overlay": overlay}
        if opening and (state.hold_others or any(set(state.stress) - {name} for name in names)):
            options["baseline"] = self._paths.table(names, keys)
            options["hold"] = "others" if state.hold_others else None
        truths = [measures.keys[at]._replace(indicator="observed") for at in keys]
        if state.show_observed and indicator.name == "mean" and truths[0] in measures.keys:
            options["observed"] = paths.table(names, [measures.keys.index(key) for key in truths])
        table = paths.table(names, keys)
        chart = influence_chart(table, state.study, scenario=scenario, values=values, **options)
        # The page moves these markers, so the legend cannot say that they stand for no stress.
        kept = [e for e in chart.legend if opening or (e.swatch, e.color) != ("point", "ink")]
        return replace(chart, legend=kept)

    def _ranking(self, keys: list[int], label: Any) -> Chart | None:
        scope, measures = self._scope, self._paths.measures
        indicator, study = measures.indicators[keys[0]], scope.state.study
        if indicator.scorer and len(scope.solved) < len(scope.features):
            return None
        chosen = scope.state.one_group | {"label": label}
        table: pd.DataFrame = ranking(study, indicator, by="feature", checkpoint=carry_on, **chosen)
        thin = {measures.keys[at][: len(KEYS)] for at in keys if self._thin[at]}
        sound = [series not in thin for series in series_of(table)]
        table = table[table["feature"].isin(scope.features).to_numpy() & sound]
        return (
            ranking_chart(table.drop_duplicates(["column", *KEYS]), study) if len(table) else None
        )


def _wire(chart: Chart) -> Any:
    legend = [_GAP if entry == INFEASIBLE else entry for entry in chart.legend]
    return to_wire(replace(chart, legend=legend, caption=()))
