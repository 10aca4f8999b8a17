"""What the user did on the page, as new settings for the state."""

from typing import Any

from ethik_widget.charts.screen.state import State
from ethik_widget.inputs.table.table import Feature, Table
from ethik_widget.stress.specs import Mean, Spec, asks_of, is_position
from ethik_widget.widget.table.typed import UnreadableValue, read_typed


def chip_id(key: object) -> str:
    return repr(key)


def stress_after(state: State, changes: dict[str, Any]) -> Spec:
    """The stress once the move's chips are removed and its sliders moved."""
    entries = {key: asks_of(key, entry) for key, entry in state.stress.items()}
    table, dropped = state.study.table, _patch(changes, "drop")
    for key, asks in entries.items():
        if chip_id(key) in dropped:
            # A chip on a feature with a card is all that its slider does not show.
            entries[key] = [ask for ask in asks if key in state.features and is_position(ask)]
    for name, asked in _patch(changes, "stress").items():
        feature = table.feature(name)
        kept = [ask for ask in entries.pop(feature.name, []) if not is_position(ask)]
        # Last, since a refusal tells the reach of the last constraint.
        entries[feature.name] = [*_position(table, feature, asked), *kept]
    return Spec((key, asks if len(asks) > 1 else asks[0]) for key, asks in entries.items() if asks)


def scale_after(state: State, changes: dict[str, Any]) -> dict[str, str] | str:
    sliders = state.study.sliders
    scales = {column: sliders.scale_of(column) for column in state.study.table.columns}
    scales |= _patch(changes, "scale")
    return {column: scale for column, scale in scales.items() if scale != "value"} or "value"


def _patch(changes: dict[str, Any], name: str) -> dict[str, Any]:
    patch = changes.get(name, {})
    if not isinstance(patch, dict):
        raise TypeError(f"the page sent a {name} that the widget does not understand")
    return patch


def _position(table: Table, feature: Feature, asked: Any) -> list[Any]:
    if isinstance(asked, dict):
        value = read_typed(str(asked.get("mean")), feature.unit)
        try:
            table.to_number(feature.name, value)
        except ValueError as error:
            raise UnreadableValue(str(error)) from None
        return [Mean(value)]
    return [] if asked is None else asks_of(feature.name, asked)
