"""Checking that several columns are one model's probabilities, and naming what they are if not."""

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.inputs.names import counted, listing
from ethik_widget.inputs.predictions.answers import ONE_OUTPUT, SLACK, Answer, label_column_error

_SUM_TOLERANCE = 1e-3
_BFLOAT16_EPSILON = 2.0**-7


def check_probabilities(answer: Answer) -> None:
    """Refuse a matrix that is not a probability for each class."""
    matrix = answer.matrix
    if matrix is None:
        return
    low, high = answer.span
    in_range = low >= -SLACK and high <= 1 + SLACK
    if in_range and not rows_off_one(matrix).any():
        return
    if (at := _label_column(matrix)) is not None:
        raise label_column_error(answer.argument, (answer.column_labels or range(at + 1))[at])
    if not in_range:
        raise ValueError(
            f"{answer.argument} has {answer.described()} with values from {low:.4g} to {high:.4g}: "
            "not probabilities, whose rows sum to 1. For logits pass "
            "scipy.special.softmax(y_pred, axis=1), and for percentages y_pred / 100. If the "
            f"columns are several outputs, {ONE_OUTPUT}"
        )
    off = rows_off_one(matrix)
    raise ValueError(
        f"{counted(off.sum(), 'row')} of {answer.argument} do not sum to 1 (row "
        f"{listing(answer.index[off][:1])} sums to {matrix[off.argmax()].sum():.4g}). If the "
        f"columns are several outputs, as a multi-label model's are, {ONE_OUTPUT}. If they are "
        "the scores of rival classes, divide each row by its sum"
    )


def rows_off_one(matrix: Floats) -> Mask:
    """The rows whose sum is farther from 1 than the rounding of their cells explains."""
    error = np.abs(matrix.sum(axis=1) - 1) / (1 + 1e-4)
    if error.max() <= _SUM_TOLERANCE:
        return np.zeros(len(matrix), dtype=bool)
    return np.asarray(error > max(_rounding(matrix), _SUM_TOLERANCE))


def _rounding(matrix: Floats) -> float:
    """The most by which the form that the cells were saved in can move a row's sum."""
    for decimals in (2, 3, 4):
        if all(np.abs(column - column.round(decimals)).max() < 1e-7 for column in matrix.T):
            return matrix.shape[1] * 0.5 * 10.0**-decimals
    # A bfloat16 is the first half of a float32, so it still shows after any widening.
    if not any((column.astype(np.float32).view(np.uint32) & 0xFFFF).any() for column in matrix.T):
        return _BFLOAT16_EPSILON
    return 0.0


def _label_column(matrix: Floats) -> int | None:
    """A column of whole numbers, if the others are probabilities."""
    whole = [at for at, column in enumerate(matrix.T) if (column == np.floor(column)).all()]
    for at in whole[:3] if len(whole) < matrix.shape[1] else []:
        others = np.delete(matrix, at, axis=1)
        in_range = others.min() >= -SLACK and others.max() <= 1 + SLACK
        if in_range and (others.shape[1] == 1 or not rows_off_one(others).any()):
            return at
    return None
