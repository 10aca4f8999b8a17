"""The weighted area under the ROC curve, with the sorting done once."""

from typing import Any

import numpy as np

from ethik_widget.indicators.terms import ModelRows, actual
from ethik_widget.solver.arrays import Floats


class Auc:
    """P(a positive outscores a negative), ties counting for a half, from the rows' weights."""

    def __init__(self, rows: ModelRows, kept: Any) -> None:
        distinct, ranks = np.unique(rows.score[kept], return_inverse=True)
        self._cells = 2 * ranks + actual(rows)[kept].astype(np.intp)
        self._size = 2 * len(distinct)

    def __call__(self, weights: Floats) -> float:
        negative, positive = self._by_score(weights)
        if not (negative.any() and positive.any()):
            return np.nan
        return float((positive / positive.sum()) @ _share_below(negative))

    def gradient(self, weights: Floats) -> Floats:
        """∂ value / ∂ the weight of each row."""
        (negative, positive), here = self._by_score(weights), self(weights)
        of_negative = (1 - _share_below(positive) - here) / negative.sum()
        of_positive = (_share_below(negative) - here) / positive.sum()
        return np.column_stack([of_negative, of_positive]).ravel()[self._cells]

    def _by_score(self, weights: Floats) -> Any:
        return np.bincount(self._cells, weights, self._size).reshape(-1, 2).T


def _share_below(masses: Floats) -> Floats:
    return np.asarray((np.cumsum(masses) - masses / 2) / masses.sum())
