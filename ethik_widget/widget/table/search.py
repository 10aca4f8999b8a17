"""The worst shift and the breaking point, as the page asks for them and words them."""

from typing import Any

from ethik_widget.analysis.scenario import Scenario, shift_table
from ethik_widget.analysis.search.searches import Found, breaking_point, worst_shift
from ethik_widget.analysis.search.selection import READABLE
from ethik_widget.charts.screen.panel import value_lines
from ethik_widget.charts.screen.state import State
from ethik_widget.charts.terms import capital, precision
from ethik_widget.charts.views.weights import rests_on
from ethik_widget.charts.wording import show_mean
from ethik_widget.inputs.names import text_of
from ethik_widget.progress import Checkpoint
from ethik_widget.stress import formats
from ethik_widget.widget.table.moves import is_fraction, read_typed

SHIFTS_LISTED = 4


def search(
    state: State, args: dict[str, Any], checkpoint: Checkpoint
) -> tuple[Found, dict[str, Any]]:
    """The scenario found, from the data as they are, and what to say of it."""
    study, indicator = state.study, state.study.indicator(state.indicator)
    group = None if indicator.across_groups else state.group
    measures = study.measures(indicator, model=state.model, label=state.label, group=group)
    if group is not None and measures.keys[0].group != group:
        raise ValueError(f"This gap has no value for {group}: choose another in the Group menu.")
    for part, menu in (("model", "Model"), ("label", "Class"), ("group", "Group")):
        if len({getattr(key, part) for key in measures.keys}) > 1:
            raise ValueError(f"Choose one {menu.lower()} in the {menu} menu first.")
    (key,) = measures.keys
    chosen = {"model": key.model, "label": key.label, "group": key.group}
    features = None if args.get("scope") == "all" else list(state.features)
    if features == []:
        raise ValueError("There is no card: add some, or search over all the features.")
    unit = indicator.unit

    notes: list[str] = []
    options = {"features": features, "checkpoint": checkpoint, **chosen}
    options["max_features"] = None if args.get("count") == "any" else READABLE
    if args.get("kind") == "worst":
        budget, direction = args.get("kl", 0.1), args.get("direction")
        result = worst_shift(study, indicator, kl=budget, direction=direction, **options)
    else:
        text = str(args.get("value")).strip()
        value = float(read_typed(text, "share" if indicator.is_ratio and "%" in text else unit))
        if is_fraction(text, unit):
            value *= 100
            notes.append(f"{text} is read as {100 * value:g}%; for a smaller value, type {text}%.")
        result = breaking_point(study, indicator, value, **options)
    found = result.scenario

    of = ", ".join(text_of(part) for part in chosen.values() if part is not None)
    moved = formats.change(float(measures.baseline[0]), found.value(indicator, **chosen), unit)
    rows, ess = rests_on(study, found, key.group)
    headline = (
        f"{indicator.title[:1].upper()}{indicator.title[1:]}{of and f' ({of})'} {moved}. "
        f"{capital(precision(rows, ess))} (KL {formats.number(found.kl)})."
    )
    lines = [*notes, *_largest_shifts(state, found), *(note.screen for note in found._notes)]
    (line,) = value_lines(found, measures, None, checkpoint, with_changes=False)
    trouble = line.get("cause", "")
    return result, {"headline": headline, "trouble": trouble, "lines": lines}


def _largest_shifts(state: State, found: Scenario) -> list[str]:
    shifts = shift_table(found)
    shifts = shifts[shifts["feature"].isin(list(found.spec))]
    lines = [
        f"{name}: {' → '.join(show_mean(state.study.sliders[name], mean) for mean in means)}"
        for name, *means, _ in shifts.head(SHIFTS_LISTED).itertuples(index=False)
    ]
    rest = len(shifts) - len(lines)
    return [*lines, f"and {rest} more"] if rest else lines
