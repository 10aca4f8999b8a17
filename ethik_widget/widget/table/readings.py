"""The answer to a move: where every slider stands, and the values that are quick to get."""

from collections.abc import Iterator
from typing import Any

from ethik_widget.analysis.glance import Glance
from ethik_widget.charts.screen.state import State, position_of
from ethik_widget.charts.wording import show_mean, show_value
from ethik_widget.stress.specs import asks_of, is_position
from ethik_widget.stress.wording import describe
from ethik_widget.widget.table.moves import chip_id
from ethik_widget.widget.table.scene import Scene


def readings(state: State, scene: Scene, glance: Glance) -> dict[str, Any]:
    return {
        "stressed": bool(state.stress),
        "readings": [_reading(state, scene, name, glance.means[name]) for name in state.features],
        "values": list(_quick_values(scene, glance)),
        "rows": state.study.table.n_rows,
        "ess": glance.ess,
        "kl": glance.kl,
        "chips": list(_chips(state)),
    }


def _reading(state: State, scene: Scene, feature: str, mean: float) -> dict[str, Any]:
    asked = position_of(state.stress, feature)
    drifted = scene.tau_at(feature, mean) if state.stress else 0.0
    return {
        "tau": asked if isinstance(asked, float) else drifted,
        "set": asked is not None,
        "mean": show_mean(state.study.sliders[feature], mean),
    }


def _quick_values(scene: Scene, glance: Glance) -> Iterator[dict[str, str] | None]:
    positions = {key: at for at, key in enumerate(glance.keys)}
    for measures in scene.measures:
        for key in measures.keys:
            at = positions.get(key) if measures.smooth else None
            if at is None:
                yield None
            else:
                value, status = float(glance.values[at]), glance.statuses[at]
                yield show_value(scene.glancer.measures, at, value, status)


def _chips(state: State) -> Iterator[dict[str, str]]:
    for key, entry in state.stress.items():
        asks = asks_of(key, entry)
        if key in state.features:
            asks = [ask for ask in asks if not is_position(ask)]
        if asks:
            yield {"id": chip_id(key), "text": describe(key, asks)}
