"""A snapshot for a file that is handed on: the saved page, or the picture in a notebook."""

from dataclasses import replace
from typing import NamedTuple

from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.charts.screen.privacy import (
    FEWEST_ROWS,
    check_enough_rows,
    rare_labels,
    scenario_reveals_rows,
    shown_features,
    shown_groups,
    too_few,
    without_near_twins,
)
from ethik_widget.charts.screen.readers import shared_scenario, shared_spec, shared_study
from ethik_widget.charts.screen.snapshot import Snapshot
from ethik_widget.charts.screen.state import State
from ethik_widget.stress.specs import Spec, is_position

# Past this many constraints, as in a match, some row always stands alone; and that moves nothing.
_MOST_SLIDERS = 12


class Shared(NamedTuple):
    snapshot: Snapshot
    #: The features that may be named.
    features: list[str]
    #: What is left out.
    notes: list[str]


def for_readers(snapshot: Snapshot) -> Shared:
    check_enough_rows(snapshot.state.study)
    snapshot = snapshot.settled() if snapshot.estimate else snapshot
    state, notes = _on_shared_study(snapshot)
    allowed = shown_features(state.study, [*state.features, *state.stress])
    first = [name for name in state.features if name in allowed]
    twins = set(first) - set(without_near_twins(state.study, first))
    if not (allowed := [name for name in allowed if name not in twins]):
        raise ValueError("every feature is a level of a few rows, which a shared file would reveal")

    scenario = shared_scenario(snapshot.scenario, state.study, allowed)
    if doubt := state.stress and _why_withheld(snapshot.state, snapshot.scenario, allowed):
        notes.append(doubt)
        state, scenario = replace(state, stress=Spec()), stress(state.study, None)
    state = replace(
        state,
        features=tuple(name for name in state.features if name in allowed),
        pair=state.pair if set(state.pair) <= set(allowed) else (),
        origin=scenario if state.origin and state.stress else None,
        hold_others=state.hold_others and bool(state.stress),
        later=None if state.later and too_few(state.later.ess) else state.later,
    )
    return Shared(snapshot.under(state, scenario), allowed, notes)


def _on_shared_study(snapshot: Snapshot) -> tuple[State, list[str]]:
    """The study stays, with its caches, if it has nothing to hide."""
    state, study, scene = snapshot.state, snapshot.state.study, snapshot.scene
    groups, shown = study.sample.groups, shown_groups(study)
    rounds = any(study.indicator(one).is_row_value for one in scene.custom.values())
    if shown is groups and not rounds and not rare_labels(study):
        return state, []
    levels, compares = shown.levels if shown else [], scene.panel.indicator.of_groups
    needed = {state.group, compares and compares.reference} - {None}
    if not needed <= set(levels) or (compares and len(levels) < 2):
        raise ValueError(
            f"a shared file gives away no set of fewer than {FEWEST_ROWS} rows, and the groups on "
            "screen would; choose another group or indicator, or save a figure as .svg or .png"
        )
    readers, label = shared_study(study), state.label
    if label is not None:
        label = readers.sample.outcomes.classes[study.sample.outcomes.class_position(label)]
    hidden = len(groups.levels) - len(levels) if groups else 0
    note = (
        f"Groups that would single out fewer than {FEWEST_ROWS} rows are left out, of the gaps "
        f"too: {hidden:,} of them."
    )
    return replace(state, study=readers, label=label), [note] * bool(hidden)


def _why_withheld(state: State, scenario: Scenario, allowed: list[str]) -> str:
    if shared_spec(state.study, state.stress, allowed)[1]:
        return "The stress is withheld, since it names a level that is left out."
    are_sliders = (
        all(map(is_position, state.stress.values())) and len(state.stress) <= _MOST_SLIDERS
    )
    if scenario_reveals_rows(scenario, by_leverage=False) or (
        are_sliders and scenario_reveals_rows(stress(state.study, state.stress, start=scenario))
    ):
        return "The stress rested on so few rows that it is withheld."
    return ""
