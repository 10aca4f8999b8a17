"""What the user did on the page, as new settings for the state."""

import math
import re
from typing import Any

from ethik_widget.analysis.cutoffs import cut_off_range
from ethik_widget.analysis.holds import column_in_the_way
from ethik_widget.analysis.paths import unpinned
from ethik_widget.charts.screen.state import State
from ethik_widget.charts.views.tables import has_cut_off
from ethik_widget.inputs.predictions.scores import Prediction
from ethik_widget.inputs.table.table import Feature
from ethik_widget.stress.specs import Mean, Plus, Spec, Times, asks_of, is_position

# The ids of the chips that stand for no single key.
BUNDLE, LET_MOVE, CUT_OFF = "one shift", "let move", "cut-off"
_POINTS = re.compile(r"(.*?)\s*(pts?|pp|points?)")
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
    return unit == "share" and "%" not in text and 0 < abs(float(read_typed(text, unit))) < 0.01


def read_value(text: str, unit: str) -> float | str:
    """`read_typed`, which refuses a share that could be read in two ways."""
    value = read_typed(text, unit)
    if is_fraction(text, unit):
        number = text.strip()
        raise UnreadableValue(f"“{number}” may be {1e4 * float(value):g}% or {number}%: type one.")
    return value


def read_relative(text: str, unit: str, may_be_negative: bool = True) -> Times | Plus | None:
    """The ask of "×0.9", "−10%", "+5" or "+5 pts"; None for other text.

    "−5" is a value if the feature `may_be_negative`, since that is how such a mean is shown.
    """
    text = text.strip().replace("−", "-")
    is_signed = text.startswith(("+", "-"))
    if unit == "date":
        return Plus(text) if is_signed else None
    if text[:1] in ("×", "x", "X", "*") and text[1:]:
        return Times(float(read_typed(text[1:], "number")))
    if is_signed and unit == "share" and (points := _POINTS.fullmatch(text)):
        return Plus(float(read_typed(points[1], "share")))
    if not (is_signed and text.endswith("%")):
        is_change = text.startswith("+") or (is_signed and not may_be_negative)
        return Plus(read_value(text, unit)) if is_change else None
    factor = float(f"{1 + float(read_typed(text, 'share')):.12g}")
    if unit == "share":
        raise UnreadableValue(
            f"“{text}” of a share may be ×{factor:g} or {text[:-1]} pts: type one."
        )
    return Times(factor)


def cut_models(state: State) -> dict[Any, Prediction]:
    """The models whose cut-off one slider sets: the one chosen, or all if they share a scale."""
    models = state.study.sample.outcomes.models
    if state.model is not None and state.model in models:
        models = {state.model: models[state.model]}
    is_one_scale = len(models) == 1 or not any(model.ranking for model in models.values())
    return models if has_cut_off(state.study) and is_one_scale else {}


def threshold_after(state: State, asked: Any) -> Any:
    """`asked` is typed text, or a place on the slider from −1 to 1."""
    if not (models := cut_models(state)):
        raise UnreadableValue("choose a model in the Model menu, to move its cut-off.")
    first = next(iter(models.values()))
    low, high = cut_off_range(first)
    if isinstance(asked, str):
        is_percent = "%" in asked and not first.ranking
        cut = float(read_typed(asked, "share" if is_percent else "number"))
        if not (first.ranking or low <= cut <= high):
            raise UnreadableValue("a cut-off on probabilities lies from 0 to 1: type one there.")
    else:
        cut = round(
            low + (high - low) * (asked + 1) / 2, 2 - math.floor(math.log10((high - low) or 1))
        )
    return cut if None in models else dict.fromkeys(models, cut)


def stress_after(state: State, changes: dict[str, Any]) -> Spec:
    """The stress once the move's chips are removed and its sliders moved."""
    table, dropped, stress = state.study.table, _patch(changes, "drop"), state.stress
    for name, asked in _patch(changes, "stress").items():
        stress = stress if asked is None else unpinned(stress, table.feature(name))
    entries = {key: asks_of(key, entry) for key, entry in stress.items()}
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
        entries[feature.name] = [*_position(state, feature, asked), *kept]
    return Spec((key, asks if len(asks) > 1 else asks[0]) for key, asks in entries.items() if asks)


def made_room(state: State, stress: Spec) -> Spec:
    """`stress`, less the columns of the state's bundle that are in the way of the rest of it."""
    table = state.study.table
    kept = Spec(
        (key, ask)
        for key, ask in state.bundle.items()
        if stress.get(key) == ask and key in table.features
    )
    asked = Spec((key, ask) for key, ask in stress.items() if key not in kept)
    column = column_in_the_way(state.study, asked, kept)
    return Spec(
        (k, ask) for k, ask in stress.items() if k not in kept or table.features[k].column != column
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


def _position(state: State, feature: Feature, asked: Any) -> list[Any]:
    if isinstance(asked, dict):
        text = str(asked.get("mean"))
        study = state.study
        try:
            may_be_negative = study.sliders[feature.name].minimum < 0
            if not (ask := read_relative(text, feature.unit, may_be_negative)):
                study.table.to_number(feature.name, value := read_value(text, feature.unit))
                return [Mean(value)]
            study.plan(study.checked({feature.name: ask}))
        except (ValueError, TypeError) as error:
            raise UnreadableValue(str(error)) from None
        return [ask]
    return [] if asked is None else asks_of(feature.name, asked)
