"""An explainer's arguments, read by the audits' reader and named as ethik names them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.study import Study
from ethik_widget.compat.settings import Settings
from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.names import text_of, unknown
from ethik_widget.inputs.predictions.answers import MOST_WHOLE_CLASSES, read_answer
from ethik_widget.inputs.sample import Sample, sample_of
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.table.source import Source
from ethik_widget.inputs.table.table import Feature, Table
from ethik_widget.inputs.warn import warn

LEVEL_SEPARATOR = " = "
_CONSTANT = "it is constant"


@dataclass(frozen=True)
class Variable:
    """What ethik calls a feature. A constant one has its `constant`, and no engine's `feature`."""

    name: Hashable
    column: Hashable
    feature: Feature | None
    constant: float = np.nan

    @property
    def unit(self) -> str:
        return self.feature.unit if self.feature else "number"


@dataclass(frozen=True, eq=False)
class Scored:
    """A test set. `predictions` has a row per label; `n_given` counts blank rows too."""

    study: Study
    variables: list[Variable]
    labels: list[Hashable]
    predictions: Floats
    n_given: int
    # Whether the predictions are a classifier's, and read best in percent.
    are_shares: bool
    # The index that X_test came with, if any.
    index: pd.Index | None

    def position(self, name: Any) -> int:
        """Where a variable is, from ethik's name for it or from this package's."""
        for at, variable in enumerate(self.variables):
            if name == variable.name or (variable.feature and name == variable.feature.name):
                return at
        raise unknown("feature", name, [text_of(variable.name) for variable in self.variables])

    def number(self, position: int, value: Any) -> float:
        feature = self.variables[position].feature
        return self.study.table.to_number(feature.name, value) if feature else float(value)


def read_scored(
    settings: Settings,
    X: Any,
    y_pred: Any,
    *,
    classifier: bool,
    pixel_names: Sequence[Hashable] | None = None,
) -> Scored:
    """Each column of `y_pred` is a label of its own, whatever the others hold."""
    source, given = copy_table(X, "X_test"), copy_table(y_pred, "y_pred")
    index = source.index if source.indexed else None
    notes = order_notes(index, given, "y_pred")
    # With positions for an index, the table says which rows it kept.
    source = replace(source, index=pd.RangeIndex(source.n_rows))
    are_words = classifier and _are_words(given)
    several = dict(zip(given.names, given.arrays, strict=True)) if len(given.names) > 1 else None
    sample = sample_of(
        source,
        "X",
        several or y_pred,
        task=None if are_words else "regression",
        max_levels=None,
        by_position=True,
        cluster=False,
    )
    labels, predictions = _classes(sample) if are_words else _columns(sample, given)
    are_shares = classifier and predictions.min() >= 0 and predictions.max() <= 1
    if pixel_names is None:
        flat = f"{_CONSTANT}, so its curve is flat"
        notes += [note.replace(f"left out because {_CONSTANT}", flat) for note in sample.notes]
    if notes:
        warn(" ".join(notes))
    study = Study(
        sample,
        # The smallest α there is stands for 0: the sliders run from one extreme to the other.
        alpha=max(settings.alpha, 1e-300),
        n_jobs=settings.n_jobs if settings.n_jobs and settings.n_jobs > 0 else None,
        tail_rule=False,
    )
    variables = _variables(source, sample.table, pixel_names or source.labels.tolist())
    return Scored(study, variables, labels, predictions, source.n_rows, bool(are_shares), index)


def warn_of_class_numbers(predictions: Floats) -> None:
    """ethik averages a classifier's 0, 1, 2… as they are, which seldom means anything."""
    is_whole = len(predictions) == 1 and (predictions == predictions.round()).all()
    if is_whole and 2 < len(np.unique(predictions)) <= MOST_WHOLE_CLASSES:
        warn(
            "y_pred seems to hold the numbers of several classes, and those numbers are averaged; "
            "for the share of each class, pass pd.get_dummies(y_pred)."
        )


def order_notes(ours: pd.Index | None, given: Source, argument: str) -> list[str]:
    theirs = given.index
    if ours is None or not given.indexed or len(ours) != len(theirs) or ours.equals(theirs):
        return []
    # A fresh index is what a wrapped array has, and says nothing about the order.
    if theirs.equals(pd.RangeIndex(len(theirs))) or not ours.isin(theirs).all():
        return []
    return [
        f"The indexes of X_test and {argument} hold the same labels in another order, and rows are "
        f"matched by position; to match them by label, pass {argument}.loc[X_test.index]."
    ]


def _are_words(given: Source) -> bool:
    answer = read_answer(given, "y_pred") if len(given.arrays) == 1 else None
    if answer is None or answer.words is None:
        return False
    return not all(level.isdigit() for level in answer.words.levels)


def _classes(sample: Sample) -> tuple[list[Hashable], Floats]:
    classes, predicted = sample.outcomes.classes, sample.outcomes.models[None].predicted
    return classes, np.equal(np.asarray(predicted), np.arange(len(classes))[:, None]) * 1.0


def _columns(sample: Sample, given: Source) -> tuple[list[Hashable], Floats]:
    return given.labels.tolist(), np.stack([m.scores for m in sample.outcomes.models.values()])


def _variables(source: Source, table: Table, labels: Sequence[Hashable]) -> list[Variable]:
    """The columns of numbers and then the levels, which is ethik's order."""
    numbers, levels = [], []
    for name, label, cells in zip(source.names, labels, source.arrays, strict=True):
        prefix = f"{label}{LEVEL_SEPARATOR}"
        if table.left_out.get(name) == _CONSTANT:
            value = np.asarray(cells[table.index[:1].to_numpy()])[0]
            if isinstance(value, Real | np.bool_):
                numbers.append(Variable(label, label, None, float(value)))
            else:
                levels.append(Variable(f"{prefix}{value}", label, None, 1.0))
        for feature in table.features_of(name) if name in table.columns else ():
            if feature.kind == "number":
                numbers.append(Variable(label, label, feature))
            elif feature.kind == "level":
                levels.append(Variable(f"{prefix}{feature.level}", label, feature))
    return numbers + levels
