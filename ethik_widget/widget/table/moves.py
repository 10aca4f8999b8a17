"""What the user did on the page, as new settings for the state."""

import math
import re
from typing import Any

from ethik_widget.analysis.holds import column_in_the_way
from ethik_widget.charts.screen.state import State
from ethik_widget.inputs.table.table import Feature, Table
from ethik_widget.stress.specs import Mean, Spec, asks_of, is_position

# The ids of the chips that stand for no single key.
BUNDLE, LET_MOVE = "one shift", "let move"
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


class UnreadableValue(ValueError):
    """Text that is no value."""


def read_typed(text: str, unit: str) -> float | str:
    """A number; a share is typed in percent, as it is shown. Dates and durations stay text."""
    text = text.strip().replace("−", "-")
    if unit in ("date", "duration"):
        return text
    digits = "".join((text.removesuffix("%") if unit == "share" else text).split())
    try:
        number = float(digits.replace(",", "" if _THOUSANDS.fullmatch(digits) else "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        example = "a percentage, such as 45%" if unit == "share" else "a number, such as 12.5"
        raise UnreadableValue(f"cannot read “{text[:40]}”: type {example}.")
    return float(f"{number / 100:.15g}") if unit == "share" else number


def is_fraction(text: str, unit: str) -> bool:
    """Whether a share was typed as 0.7, which may be a fraction and not a percentage."""
    return unit == "share" and "%" not in text and 0 < float(read_typed(text, unit)) < 0.01


def stress_after(state: State, changes: dict[str, Any]) -> Spec:
    """The stress once the move's chips are removed and its sliders moved."""
    entries = {key: asks_of(key, entry) for key, entry in state.stress.items()}
    table, dropped = state.study.table, _patch(changes, "drop")
    for key, asks in entries.items():
        if BUNDLE in dropped and key in state.bundle:
            entries[key] = []
        elif repr(key) in dropped:
            # A chip on a feature with a card is all that its slider does not show.
            entries[key] = [ask for ask in asks if key in state.features and is_position(ask)]
    for name, asked in _patch(changes, "stress").items():
        feature = table.feature(name)
        kept = [ask for ask in entries.pop(feature.name, []) if not is_position(ask)]
        # Last, since a refusal tells the reach of the last constraint.
        entries[feature.name] = [*_position(table, feature, asked), *kept]
    return Spec((key, asks if len(asks) > 1 else asks[0]) for key, asks in entries.items() if asks)


def made_room(state: State, stress: Spec) -> Spec:
    """`stress`, less the columns of the state's bundle that are in the way of the rest of it."""
    features = state.study.table.features
    kept = Spec((key, ask) for key, ask in state.bundle.items() if stress.get(key) == ask)
    asked = Spec((key, ask) for key, ask in stress.items() if key not in kept)
    column = column_in_the_way(state.study, asked, kept)
    return Spec(
        (k, ask) for k, ask in stress.items() if k not in kept or features[k].column != column
    )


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
        text = str(asked.get("mean"))
        value = read_typed(text, feature.unit)
        if is_fraction(text, feature.unit):
            number = text.strip()
            raise UnreadableValue(
                f"“{number}” may be {1e4 * float(value):g}% or {number}%: type one."
            )
        try:
            table.to_number(feature.name, value)
        except ValueError as error:
            raise UnreadableValue(str(error)) from None
        return [Mean(value)]
    return [] if asked is None else asks_of(feature.name, asked)
