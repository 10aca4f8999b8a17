"""What the page offers to choose from, and where the widget starts."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ethik_widget.analysis.memo import Memo
from ethik_widget.analysis.ranking import leading, ranking
from ethik_widget.analysis.readings import Checkpoint, carry_on
from ethik_widget.analysis.study import Study
from ethik_widget.charts.screen.state import State
from ethik_widget.charts.views.tables import VIEWS
from ethik_widget.indicators.status import STATUS_WORDS
from ethik_widget.inputs.names import text_of
from ethik_widget.inputs.table.table import Table

FIRST_CARDS = 6
# With more classes than this, the widget opens on one of them.
MOST_CLASSES_TOGETHER = 10


def catalog(state: State) -> dict[str, Any]:
    sample = state.study.sample
    outcomes = sample.outcomes
    return {
        "summary": _summary(state.study),
        "notes": list(sample.notes),
        "columns": [[column, _offered(sample.table, column)] for column in sample.table.columns],
        "classes": [text_of(c) for c in outcomes.classes] if outcomes.task == "multiclass" else [],
        "models": [model for model in outcomes.models if model is not None],
        "groups": list(sample.groups.levels) if sample.groups else [],
        "tabs": [list(tab) for tab in VIEWS.tabs.values()],
        "canPredict": state.predict is not None,
        "statusWords": STATUS_WORDS,
    }


def kept_ranking(state: State, memo: Memo, checkpoint: Checkpoint = carry_on) -> pd.DataFrame:
    """The ranking for the state's indicator, of the whole sample unless a group is chosen."""
    chosen = state.one_group
    return memo.get(
        (state.study, "ranking", state.indicator, *chosen.values()),
        lambda: ranking(state.study, state.indicator, checkpoint=checkpoint, **chosen),
    )


def first_features(state: State, memo: Memo) -> list[str]:
    """The cards that there are, then the strongest feature of each of the strongest columns."""
    study = state.study
    # Ranking by an indicator with no formula would take a solve for every feature.
    quick = replace(state, indicator="mean") if study.indicator(state.indicator).scorer else state
    strongest = leading(study, kept_ranking(quick, memo), state.features, FIRST_CARDS)
    return [*state.features, *(listed_as(study.table, name) for name in strongest)]


def first_label(study: Study) -> Any:
    classes = study.sample.outcomes.classes
    return classes[0] if len(classes) > MOST_CLASSES_TOGETHER else None


def listed_as(table: Table, feature: str) -> str:
    """The selector's entry for a feature: itself, or the other level of a two-level column."""
    offered = _offered(table, table.features[feature].column)
    return feature if feature in offered else offered[0]


def _offered(table: Table, column: str) -> list[str]:
    features = table.features_of(column)
    mirrored = [feature.kind for feature in features] == ["level", "level"]
    return [feature.name for feature in features[: 1 if mirrored else None]]


def _summary(study: Study) -> str:
    outcomes = study.sample.outcomes
    task: str = outcomes.task
    if task == "binary":
        task = f"binary, positive “{text_of(outcomes.classes[1])}”"
    elif task == "multiclass":
        task = f"{len(outcomes.classes)} classes"
    return f"{study.table.n_rows:,} rows · {task}"
