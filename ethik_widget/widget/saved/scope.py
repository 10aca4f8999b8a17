"""Which of a table's features, classes and indicators fit in a page."""

from dataclasses import dataclass, replace
from typing import Any

from ethik_widget.analysis.scenario import Scenario
from ethik_widget.charts.screen.privacy import (
    FEWEST_ROWS,
    without_near_twins,
)
from ethik_widget.charts.screen.shared import Shared
from ethik_widget.charts.screen.snapshot import Snapshot, strongest_first
from ethik_widget.charts.screen.state import State
from ethik_widget.charts.views.tables import MOST_CLASSES_TOGETHER
from ethik_widget.indicators.indicator import Indicator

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


def choose_scope(shared: Shared) -> Scope:
    snapshot, allowed = shared.snapshot, shared.features
    state, study, cards = snapshot.state, snapshot.state.study, snapshot.state.features
    notes = [*(note.shared for note in study.sample.notes), *shared.notes]
    opening = snapshot.scenario if state.stress else None
    view = state.view if state.view in SAVED_TABS else SAVED_TABS[0]
    state = replace(state, view=view, pair=(), predict=None, later=None)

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
    rare = len(set(study.table.features) - set(allowed)) + len(features) - len(distinct)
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
        notes.append(
            "Only the cards that the page opens with have confidence bands, and only "
            "the indicator that it opens on has those of its changes."
        )
    return Scope(state, opening, features, solved, labels, indicators, notes)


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
