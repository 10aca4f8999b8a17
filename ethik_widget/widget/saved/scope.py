"""Which of a table's features, classes and indicators fit in a page."""

from dataclasses import dataclass, replace
from typing import Any

from ethik_widget.analysis.scenario import Scenario, stress
from ethik_widget.charts.screen.privacy import (
    FEWEST_ROWS,
    names_any,
    scenario_reveals_rows,
    shown_features,
    without_near_twins,
    without_notes,
    without_small_groups,
)
from ethik_widget.charts.screen.snapshot import MOST_CLASSES_TOGETHER, Snapshot, strongest_first
from ethik_widget.charts.screen.state import State
from ethik_widget.indicators.indicator import Indicator
from ethik_widget.stress.specs import is_position

# A page's size and the time to write it grow with its curves, and with the square of its features.
MOST_CURVES = 2500
MOST_FEATURES = 120
# `auc` and callables take a solve on the rows for each point. Past this many rows × features,
# only the cards get them.
MOST_SOLVED_CELLS = 200_000
SAVED_TABS = ("influence", "ranking")


@dataclass(frozen=True)
class Scope:
    """`state` is what the page opens on, and `opening` its stress, if it has one."""

    state: State
    opening: Scenario | None
    features: list[str]
    #: Those for which the indicators with no formula are worked out.
    solved: list[str]
    labels: list[Any]
    indicators: list[Indicator]
    notes: list[str]

    @property
    def selectors(self) -> dict[str, Any]:
        """They select all that any state of the page shows."""
        return self.state.selectors | {"label": self.labels[0]}


def for_readers(snapshot: Snapshot) -> tuple[Snapshot, int]:
    """The snapshot without the groups that a page must not name, and how many those are."""
    state, groups = snapshot.state, snapshot.state.study.sample.groups
    study = without_small_groups(state.study)
    if groups is None or study is state.study:
        return snapshot, 0
    shown = study.sample.groups.levels if study.sample.groups else []
    compares = snapshot.scene.panel.indicator.comparison
    needed = {state.group, compares and compares.reference} - {None}
    if not needed <= set(shown) or (compares and len(shown) < 2):
        raise ValueError(
            f"a page gives away no set of fewer than {FEWEST_ROWS} rows, and the groups on screen "
            "would; choose another group or indicator, or save a figure as .svg or .png"
        )
    blank = replace(state, study=study, origin=None)
    return Snapshot.of(blank, features=state.features, label=state.label), len(groups.levels) - len(
        shown
    )


def choose_scope(snapshot: Snapshot, hidden_groups: int) -> Scope:
    state, study = snapshot.state, snapshot.state.study
    notes = without_notes(study.sample.notes)
    if hidden_groups:
        notes.append(
            f"Groups that would single out fewer than {FEWEST_ROWS} rows are left out, of the gaps "
            f"too: {hidden_groups:,} of them."
        )
    allowed = shown_features(study)
    first = [name for name in state.features if name in allowed]
    twins = set(first) - set(without_near_twins(study, first))
    allowed = [name for name in allowed if name not in twins]
    if not allowed:
        raise ValueError("every feature is a level of a few rows, which a page would reveal")

    opening = snapshot.scenario if state.stress else None
    if opening and names_any(state.stress, set(study.table.features) - set(allowed)):
        notes.append("The stress in force is withheld, since it names a level that is left out.")
        state, opening = replace(state, stress=type(state.stress)()), None
    if opening and _reveals_rows(state, opening):
        notes.append("The stress in force rested on so few rows that it is withheld.")
        state, opening = replace(state, stress=type(state.stress)()), None
    cards = tuple(name for name in state.features if name in allowed)
    view = state.view if state.view in SAVED_TABS else SAVED_TABS[0]
    held = state.hold_others and opening is not None
    state = replace(
        state, features=cards, view=view, pair=(), hold_others=held, predict=None, later=None
    )

    classes = study.sample.outcomes.classes if study.task == "multiclass" else []
    labels = [None, *classes] if len(classes) <= 2 * MOST_CLASSES_TOGETHER else [state.label]
    offered = [*study.indicators, *snapshot.scene.panel.others, *snapshot.scene.custom.values()]
    indicators = list({one.name: one for one in map(study.indicator, offered)}.values())
    selectors = state.selectors | {"label": labels[0]}
    per_feature = len(study.measures(indicators, **selectors).keys)
    if per_feature * len(cards) > MOST_CURVES / 2:
        indicators = [snapshot.scene.panel.indicator]
        per_feature = len(study.measures(indicators, **selectors).keys)
        state = replace(state, show_observed=False)
        notes.append("There are too many classes or groups to hold the other indicators.")

    features = _strongest(snapshot, cards, allowed, min(MOST_CURVES // per_feature, MOST_FEATURES))
    is_cut = len(features) < len(allowed)
    distinct = set(without_near_twins(study, list(dict.fromkeys([*cards, *features]))))
    rare = len(study.table.features) - len(allowed) + len(features) - len(distinct)
    features = [name for name in features if name in distinct]
    if rare:
        few = f"fewer than {FEWEST_ROWS} rows"
        notes.append(f"Levels that would single out {few} are left out: {rare:,} of them.")
    if is_cut:
        notes.append(
            f"The page holds the cards and the strongest features: {len(features)} of "
            f"{len(allowed):,}. The ranking and what else moved are among those."
        )
    cheap = study.table.n_rows * len(features) <= MOST_SOLVED_CELLS
    solved = features if cheap or not snapshot.scene.panel.indicator.is_quick else list(cards)
    if state.bands:
        notes.append("Only the cards that the page opens with have confidence bands.")
    return Scope(state, opening, features, solved, labels, indicators, notes)


def _reveals_rows(state: State, scenario: Scenario) -> bool:
    # Among the many constraints of a match or a hold, some row always stands alone; that moves
    # nothing, so only sliders are judged by leverage.
    is_wide = len(state.stress) > MOST_FEATURES / 10
    if scenario_reveals_rows(scenario, by_leverage=False):
        return True
    are_sliders = all(map(is_position, state.stress.values())) and not is_wide
    return are_sliders and scenario_reveals_rows(stress(state.study, state.stress))


def _strongest(
    snapshot: Snapshot, cards: tuple[str, ...], allowed: list[str], room: int
) -> list[str]:
    """The cards and as many others as there is room for, in the table's order."""
    if len(allowed) <= room:
        return allowed
    common, ranking = set(allowed), strongest_first(snapshot.state, snapshot.memo)
    ranked = [name for name in ranking["feature"] if name in common]
    chosen = set(list(dict.fromkeys([*cards, *ranked, *allowed]))[: max(room, len(cards), 1)])
    return [name for name in allowed if name in chosen]
