"""The table widget's successive states, each with its stress solved."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from ethik_widget.analysis.glance import Glance
from ethik_widget.analysis.memo import Memo
from ethik_widget.analysis.scenario import Scenario, indicator_table, stress
from ethik_widget.charts.screen.state import State, changed
from ethik_widget.widget.table.catalog import first_features, first_label
from ethik_widget.widget.table.readings import readings
from ethik_widget.widget.table.scene import Scene
from ethik_widget.widget.wire import plain

_KEPT_TABLES = 600


@dataclass(frozen=True)
class Moment:
    """A state whose stress can be met. `version` tells it from those before it."""

    state: State
    scene: Scene
    glance: Glance
    version: int
    memo: Memo

    @cached_property
    def scenario(self) -> Scenario:
        return self.glance.scenario or stress(self.state.study, self.glance.spec)

    @cached_property
    def values(self) -> pd.DataFrame:
        """The chosen indicator under the stress."""
        return indicator_table(self.scenario, self.state.indicator, **self.state.selectors)

    def wire(self) -> dict[str, Any]:
        answer = plain(readings(self.state, self.scene, self.glance))
        return dict(answer, version=self.version, scene=self.scene.serial, refusal=None)

    def advanced(self, state: State) -> "Moment":
        """The next moment; `InfeasibleStress` if the state has none."""
        version, scene = self.version + 1, self.scene
        if replace(self.state, stress=state.stress) != state:
            scene = Scene(state, version, scene)
        memo = self.memo if state.study is self.state.study else Memo(_KEPT_TABLES)
        return Moment(state, scene, scene.glancer.at(state.in_force), version, memo)


def first_moment(blank: State, settings: dict[str, Any]) -> Moment:
    """With no `features` among the settings, the cards are those stressed, then the strongest."""
    memo = Memo(_KEPT_TABLES)
    state = changed(blank, **{"label": first_label(blank.study), **settings})
    if settings.get("features") is None:
        state = changed(state, features=first_features(state, memo))
    scene = Scene(state, 0)
    return Moment(state, scene, scene.glancer.at(state.in_force), 0, memo)
