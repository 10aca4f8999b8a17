"""The task, the classes, every model's predictions and the truth, made to agree."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import counted, listing, quoted, text_of, unknown
from ethik_widget.inputs.predictions import tasks
from ethik_widget.inputs.predictions.answers import Answer, class_key, read_answer
from ethik_widget.inputs.predictions.doubts import doubts_about, doubts_about_classes
from ethik_widget.inputs.predictions.scores import (
    Prediction,
    positions_in,
    read_classification,
    read_quantity,
    refuse_gaps,
    refuse_non_probabilities,
)
from ethik_widget.inputs.predictions.tasks import Task
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.solver.arrays import Floats

__all__ = ["Outcomes", "Prediction", "read_outcomes"]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Two `classes` are [negative, positive]. `truth` is a class position or a value, or NaN."""

    task: Task
    classes: list[Any]
    threshold: float
    models: dict[str | None, Prediction]
    truth: Floats | None
    name: str | None = None
    # The classes in the order of the columns of a matrix that does not name them, if it is known.
    column_order: list[Any] = field(default_factory=list, repr=False)

    def class_position(self, label: object) -> int:
        """Where a class is in `classes`, from the label or its text."""
        [position] = tasks.positions_of([label], self.classes)
        if position is None:
            raise unknown("class", label, map(text_of, self.classes))
        return position

    def read_like(self, raw: object) -> Prediction:
        """What a predict function returned, read as the audited predictions were."""
        argument = "the result of predict"
        answer = read_answer(copy_table(raw, argument), argument)
        refuse_gaps(answer)
        if self.task != "regression":
            refuse_non_probabilities(answer)
        return self._read(answer)

    def _read(self, answer: Answer) -> Prediction:
        if self.task == "regression":
            return read_quantity(answer)
        threshold = self.threshold if self.task == "binary" else None
        return read_classification(answer, self.classes, self.column_order, threshold)


def read_outcomes(
    models: dict[str | None, Answer],
    truth: Answer | None,
    notes: list[str],
    *,
    task: str | None,
    positive: object,
    classes: Any,
    threshold: float,
    name: str | None,
) -> Outcomes:
    """Settle what the options leave open, and add to `notes` what was assumed."""
    _check_options(task, threshold)
    answers = list(models.values())
    for answer in answers:
        refuse_gaps(answer)
    truth = truth and _as_one_column(truth, notes)
    asks_for_classes = positive is not None or classes is not None
    if task == "regression" and asks_for_classes:
        raise ValueError("a regression has no classes; drop positive= and classes=, or task=")
    if task == "regression" or (
        task is None and not asks_for_classes and tasks.is_regression(answers, truth)
    ):
        outcomes = Outcomes("regression", [], float(threshold), {}, None, name)
    else:
        order = _column_order(answers, truth, positive, classes)
        found = _classification(order, answers, task, positive, given=classes is not None)
        has_matrix = any(answer.matrix is not None for answer in answers)
        if not has_matrix and order != tasks.in_order(order):
            order = []  # a predict function's columns could follow either order
        outcomes = Outcomes(*found, float(threshold), {}, None, name, order)
    outcomes = replace(
        outcomes,
        models={key: outcomes._read(answer) for key, answer in models.items()},
        truth=None if truth is None else _truth_values(truth, outcomes),
    )
    for key, answer in models.items():
        notes.extend(
            doubts_about(answer.argument, outcomes.models[key], outcomes.truth, outcomes.classes)
        )
    notes.extend(doubts_about_classes(outcomes.classes))
    return outcomes


def _check_options(task: object, threshold: object) -> None:
    if task is not None and not (isinstance(task, str) and task in tasks.TASKS):
        raise ValueError(f"task must be one of {listing(tasks.TASKS)}, not {quoted(task)}")
    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise ValueError(f"threshold must be a number from 0 to 1, not {quoted(threshold)}")


def _as_one_column(truth: Answer, notes: list[str]) -> Answer:
    """The truth as labels or values, finite or NaN, and present on some row."""
    if truth.matrix is not None:
        truth = _from_one_hot(truth)
        notes.append("y_true: one-hot rows read as the class that each marks.")
    gaps = truth.gaps()
    if gaps.all():
        raise ValueError("y_true is missing on every row; leave it out to audit predictions alone")
    if gaps.any():
        notes.append(
            f"y_true is missing on {counted(gaps.sum(), 'row')}: they count for the weights, "
            "but not for the indicators that need the truth."
        )
        if truth.numbers is not None:
            truth = replace(truth, numbers=np.where(gaps, np.nan, truth.numbers))
    return truth


def _from_one_hot(truth: Answer) -> Answer:
    matrix = truth.matrix
    assert matrix is not None
    if not (((matrix == 0) | (matrix == 1)).all() and (matrix.sum(axis=1) == 1).all()):
        raise ValueError(
            f"y_true has {truth.described()}; pass one column of labels or values. "
            "If these are the probabilities, they go in y_pred"
        )
    labels = np.fromiter(truth.column_labels or range(matrix.shape[1]), dtype=object)
    answer = read_answer(copy_table(labels[matrix.argmax(axis=1)], "y_true"), "y_true")
    return replace(answer, index=truth.index)


def _column_order(
    answers: list[Answer], truth: Answer | None, positive: object, classes: Any
) -> list[Any]:
    for answer in answers:
        refuse_non_probabilities(answer)
    if classes is not None:
        order = tasks.checked_classes(classes)
    else:
        order = tasks.find_classes(answers, truth, positive)
        named = [answer for answer in answers if answer.column_labels is not None]
        for other in named[1:]:
            if set(map(class_key, other.column_labels or [])) != set(map(class_key, order)):
                raise ValueError(
                    f"the models disagree on the classes: {named[0].argument} has "
                    f"{listing(order, 8)} and {other.argument} has "
                    f"{listing(other.column_labels or [], 8)}; give their columns the same names"
                )
        if named and any(a.matrix is not None and a not in named for a in answers):
            order = tasks.in_order(order)
    limits.check_classes(len(order))
    return order


def _classification(
    order: list[Any], answers: list[Answer], task: str | None, positive: object, *, given: bool
) -> tuple[Task, list[Any]]:
    if len(order) == 2 and task != "multiclass":
        # classes= names the columns of a matrix; with no matrix its order has one meaning left.
        ordered = given and all(answer.matrix is None for answer in answers)
        return "binary", tasks.negative_then_positive(order, positive, ordered=ordered)
    if task == "binary" or positive is not None:
        asked = "task='binary'" if task == "binary" else "positive="
        raise ValueError(
            f"{asked} is for a binary task, but this one has {len(order)} classes "
            f"({listing(order, 8)}); drop it, or reduce the labels to two, as y == label does"
        )
    return "multiclass", order


def _truth_values(truth: Answer, outcomes: Outcomes) -> Floats:
    if outcomes.task == "regression":
        values = truth.as_quantities()
    else:
        positions = positions_in(truth, outcomes.classes)
        values = np.where(positions < 0, np.nan, positions)
    values.flags.writeable = False
    return values
