"""One model's scores and predicted classes, once the task and the classes are known."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.inputs import limits
from ethik_widget.inputs.floats import as_stored
from ethik_widget.inputs.names import counted, listing
from ethik_widget.inputs.predictions.answers import ONE_OUTPUT, Answer
from ethik_widget.inputs.predictions.classes import positions_of
from ethik_widget.inputs.predictions.tasks import refuse_non_labels
from ethik_widget.inputs.table.levels import recode


@dataclass(frozen=True, eq=False)
class Prediction:
    """One model's output on every row.

    `scores` is (n,): the value, or the positive class's score; or (n, k) for k classes.
    """

    scores: Floats
    # Class positions (1 is positive, in a binary task). None in a regression, and for a ranking
    # score that has no threshold.
    predicted: Ints | None
    # The model gave labels, and `scores` only marks them with 0 and 1.
    hard: bool
    # The scores order the rows but are no probabilities: points, grades, logits. Binary only.
    ranking: bool = False
    # The score from which a row is positive. None unless the task is binary and there are scores.
    threshold: float | None = None
    # The float type that the scores came in.
    float_type: type[np.floating] = np.float64

    def __post_init__(self) -> None:
        for array in (self.scores, self.predicted):
            if array is not None:
                array.flags.writeable = False

    @property
    def epsilon(self) -> float:
        """The machine epsilon of the float type that the scores came in."""
        return float(np.finfo(self.float_type).eps)

    def with_threshold(self, threshold: float | None) -> "Prediction":
        """Binary scores with the decisions of this cut-off. None leaves no decisions."""
        if threshold is None:
            return replace(self, predicted=None, threshold=None)
        predicted = (self.scores >= as_stored(threshold, self.float_type)).astype(np.int32)
        return replace(self, predicted=predicted, threshold=threshold)


def refuse_gaps(answer: Answer, otherwise: str = "") -> None:
    gaps = answer.gaps()
    if gaps.any():
        only_first = gaps[0] and not gaps[1:].any()
        hint = " (for a row of units under a header, try pd.read_csv(…, skiprows=[1]))"
        raise ValueError(
            f"{answer.argument} is missing or infinite in {counted(gaps.sum(), 'row')} of "
            f"{len(gaps):,} (the first: {listing(answer.index[gaps][:6])}); "
            "score those rows, or drop them from every argument"
            + (hint if only_first else otherwise)
        )


def read_quantity(answer: Answer) -> Prediction:
    if answer.matrix is not None:
        raise ValueError(
            f"{answer.argument} has {answer.described()}, and a regression has one; if they are "
            f"several outputs, {ONE_OUTPUT}"
        )
    return Prediction(answer.as_quantities(), None, hard=False)


def read_ranking(answer: Answer) -> Prediction:
    """A ranking score, with no threshold yet."""
    scores = answer.as_quantities("(a ranking score)")
    return Prediction(scores, None, hard=False, ranking=True, float_type=answer.float_type)


def read_classification(
    answer: Answer, classes: list[Any], column_order: list[Any], *, binary: bool
) -> Prediction:
    """Labels, or probabilities with no threshold yet. `column_order` names unnamed columns."""
    if answer.matrix is not None:
        columns = _columns_of(classes, answer, column_order)
        scores = answer.matrix.T[columns[1:] if binary else columns].T
        np.clip(scores, 0, 1, out=scores)
        if binary:
            return Prediction(scores[:, 0], None, hard=False, float_type=answer.float_type)
        return Prediction(scores, scores.argmax(axis=1), hard=False, float_type=answer.float_type)
    if answer.is_probability:
        if not binary:
            raise ValueError(
                f"{answer.argument} is one column of scores, but there are {len(classes)} classes "
                f"({listing(classes, 8)}); pass a column per class, as predict_proba gives, "
                "or make the labels that are not classes missing"
            )
        scores, (low, high) = answer.as_numbers("(scores)"), answer.span
        scores = scores if low >= 0 and high <= 1 else np.clip(scores, 0, 1)
        return Prediction(scores, None, hard=False, float_type=answer.float_type)
    refuse_non_labels(answer)
    predicted = positions_in(answer, classes)
    if binary:
        return Prediction(predicted.astype(np.float64), predicted, hard=True)
    limits.check_classes(len(classes), len(predicted))
    one_hot = np.zeros((len(classes), len(predicted)))
    one_hot[predicted, np.arange(len(predicted))] = 1
    return Prediction(one_hot.T, predicted, hard=True)


def positions_in(answer: Answer, classes: list[Any]) -> Ints:
    """Each row's position among the classes; −1 where it is missing."""
    codes, labels = answer.coded
    limits.check_classes(len(labels))
    found = positions_of(labels, classes)
    strangers = [label for label, at in zip(labels, found, strict=True) if at is None]
    if strangers:
        raise ValueError(
            f"{answer.argument} holds {listing(strangers, 8)}, not among the classes "
            f"({listing(classes, 8)}); spell them alike, or name the classes of y_pred's columns "
            "with the Audit's classes="
        )
    return recode(codes, np.array(found, dtype=int))


def _columns_of(classes: list[Any], answer: Answer, column_order: list[Any]) -> list[int]:
    """The column that holds each class's probability."""
    assert answer.matrix is not None
    if answer.matrix.shape[1] != len(classes):
        raise ValueError(
            f"{answer.argument} has {answer.described()}, but there are {len(classes)} classes "
            f"({listing(classes, 8)}); pass one column for each class"
        )
    labels = answer.column_labels or []
    by_name = [at for at in positions_of(classes, labels) if at is not None]
    if 0 < len(by_name) < len(classes):
        raise ValueError(
            f"the columns of {answer.argument} ({listing(labels, 8)}) are not the classes "
            f"({listing(classes, 8)}); give them the same names"
        )
    if not (by_name or column_order):
        raise ValueError(
            f"the columns of {answer.argument} could be the classes ({listing(classes, 8)}) in "
            "that order or sorted; make it a frame whose columns are the classes"
        )
    return by_name or [column_order.index(label) for label in classes]
