"""One model's answer as scores and predicted classes, once the classes are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ethik_widget.inputs import limits
from ethik_widget.inputs.names import counted, listing
from ethik_widget.inputs.predictions.answers import Answer
from ethik_widget.inputs.predictions.tasks import SLACK, is_score, positions_of, refuse_non_labels
from ethik_widget.inputs.table.levels import recode
from ethik_widget.solver.arrays import Floats, Ints

_SUM_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Prediction:
    """`scores` is (n,): the value, or the positive class's score; or (n, k) for k classes."""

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
    # The machine epsilon of the float type that the probabilities came in.
    epsilon: float = float(np.finfo(np.float64).eps)

    def __post_init__(self) -> None:
        for array in (self.scores, self.predicted):
            if array is not None:
                array.flags.writeable = False


def refuse_gaps(answer: Answer) -> None:
    gaps = answer.gaps()
    if gaps.any():
        only_first = gaps[0] and not gaps[1:].any()
        hint = " (for a row of units under a header, try pd.read_csv(…, skiprows=[1]))"
        raise ValueError(
            f"{answer.argument} is missing or infinite in {counted(gaps.sum(), 'row')} of "
            f"{len(gaps):,} (the first: {listing(answer.index[gaps][:6])}); "
            "score those rows, or drop them from every argument" + hint * bool(only_first)
        )


def read_quantity(answer: Answer) -> Prediction:
    if answer.matrix is not None:
        raise ValueError(
            f"{answer.argument} has {answer.described()}, and a regression has one; audit one "
            "output at a time, or pass several models as a dict"
        )
    return Prediction(answer.as_quantities(), None, hard=False)


def read_classification(
    answer: Answer, classes: list[Any], column_order: list[Any], threshold: float | None
) -> Prediction:
    """`threshold` is None unless the task is binary. `column_order` names unnamed columns."""
    if answer.matrix is not None:
        columns = _columns_of(classes, answer, column_order)
        scores = answer.matrix.T[columns if threshold is None else columns[1:]].T
        np.clip(scores, 0, 1, out=scores)
        if threshold is None:
            return Prediction(scores, scores.argmax(axis=1), hard=False)
        return _binary(scores[:, 0], threshold)
    if is_score(answer):
        if threshold is None:
            raise ValueError(
                f"{answer.argument} is one column of scores, but there are {len(classes)} classes "
                f"({listing(classes, 8)}); pass a column per class, as predict_proba gives, "
                "or mend the labels that are not classes"
            )
        scores, (low, high) = answer.as_numbers("(scores)"), answer.span
        return _binary(scores if low >= 0 and high <= 1 else np.clip(scores, 0, 1), threshold)
    refuse_non_labels(answer, None)
    predicted = positions_in(answer, classes)
    if threshold is not None:
        return Prediction(predicted.astype(np.float64), predicted, hard=True)
    limits.check_classes(len(classes), len(predicted))
    one_hot = np.zeros((len(classes), len(predicted)))
    one_hot[predicted, np.arange(len(predicted))] = 1
    return Prediction(one_hot.T, predicted, hard=True)


def _binary(scores: Floats, threshold: float) -> Prediction:
    return Prediction(scores, (scores >= threshold).astype(np.int32), False, threshold=threshold)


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
            "with classes="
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
            "that order or sorted; return a frame whose columns are the classes"
        )
    return by_name or [column_order.index(label) for label in classes]


def refuse_non_probabilities(answer: Answer) -> None:
    """A column per class must hold probabilities."""
    if answer.matrix is None:
        return
    low, high = answer.span
    if low < -SLACK or high > 1 + SLACK:
        raise ValueError(
            f"{answer.argument} has {answer.described()} with values from {low:.4g} to {high:.4g}: "
            "not probabilities, whose rows sum to 1. For logits pass "
            "scipy.special.softmax(y_pred, axis=1), for percentages y_pred / 100, and for several "
            "models or outputs a dict of them"
        )
    sums = answer.matrix.sum(axis=1)
    off = np.abs(sums - 1) > _SUM_TOLERANCE * (1 + 1e-9)
    if off.any():
        raise ValueError(
            f"{counted(off.sum(), 'row')} of {answer.argument} do not sum to 1 (row "
            f"{listing(answer.index[off][:1])} sums to {sums[off][0]:.4g}). For rounded "
            "probabilities divide each row by its sum, for logits pass scipy.special.softmax("
            "y_pred, axis=1), and for several models a dict of them"
        )
