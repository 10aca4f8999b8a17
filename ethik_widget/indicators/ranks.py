"""Indicators of how well the scores order the rows, with the sorting done once."""

from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.sums import shares_below
from ethik_widget.indicators.terms import ModelRows, actual


class RankStatistic:
    """A function of the negatives' and the positives' weight at each distinct score, in order."""

    def __init__(self, rows: ModelRows, kept: Any) -> None:
        distinct, ranks = np.unique(rows.score[kept], return_inverse=True)
        self._cells = 2 * ranks + actual(rows)[kept].astype(np.intp)
        self._size = 2 * len(distinct)

    def __call__(self, weights: Floats) -> float:
        negative, positive = self.by_score(weights)
        return float(self._value(negative, positive)) if self._fits(negative, positive) else np.nan

    def gradient(self, weights: Floats, ess: float | None = None) -> Floats:
        """∂ value / ∂ the weight of each row."""
        masses = self.by_score(weights)
        if not self._fits(*masses):
            return np.full(len(weights), np.nan)
        return np.column_stack(self._slopes(*masses)).ravel()[self._cells]

    def by_score(self, weights: Floats) -> Any:
        return np.bincount(self._cells, weights, self._size).reshape(-1, 2).T

    def _fits(self, negative: Floats, positive: Floats) -> bool:
        return bool(negative.any() and positive.any())

    def _value(self, negative: Floats, positive: Floats) -> Any:
        raise NotImplementedError

    def _slopes(self, negative: Floats, positive: Floats) -> tuple[Floats, Floats]:
        raise NotImplementedError


class Auc(RankStatistic):
    """P(a positive outscores a negative), ties counting for a half."""

    def __init__(self, rows: ModelRows, kept: Any) -> None:
        super().__init__(rows, kept)
        is_positive, ranks = self._cells & 1 == 1, self._cells >> 1
        negatives, self._positives = np.flatnonzero(~is_positive), np.flatnonzero(is_positive)
        # With the row in the key there is no tie, and no need for the slower, stable sort.
        self._negatives = negatives[np.argsort(ranks[negatives] * len(ranks) + negatives)]
        # How many negatives are under each positive, and how many are not over it.
        tied, own = np.bincount(self._cells, None, self._size)[::2], ranks[self._positives]
        up_to = np.cumsum(tied)[own]
        self._places = up_to - tied[own], up_to

    def __call__(self, weights: Floats) -> float:
        below = shares_below(np.ascontiguousarray(weights, float), self._negatives, *self._places)
        positive = weights[self._positives]
        return float(below @ positive / total) if (total := positive.sum()) else np.nan

    def _slopes(self, negative: Floats, positive: Floats) -> tuple[Floats, Floats]:
        return _area(negative, positive)[1:]


class Gini(Auc):
    """2 · AUC − 1."""

    def __call__(self, weights: Floats) -> float:
        return 2 * super().__call__(weights) - 1

    def _slopes(self, negative: Floats, positive: Floats) -> tuple[Floats, Floats]:
        of_negative, of_positive = super()._slopes(negative, positive)
        return 2 * of_negative, 2 * of_positive


class LorenzGini:
    """Twice the area between the diagonal and the Lorenz curve of the outcome, by prediction.

    That is `Gini`, where a row counts once as a negative, and by its outcome as a positive.
    """

    def __init__(self, rows: ModelRows, kept: Any) -> None:
        self._ranks = np.unique(rows.score[kept], return_inverse=True)[1]
        self._outcomes = rows.truth[kept]

    def __call__(self, weights: Floats) -> float:
        return self.of_masses(*self._masses(weights))[0]

    def gradient(self, weights: Floats) -> Floats:
        _, by_weight, by_outcome = self.of_masses(*self._masses(weights))
        return by_weight[self._ranks] + by_outcome[self._ranks] * self._outcomes

    @staticmethod
    def of_masses(weights: Floats, outcomes: Floats) -> tuple[float, Floats, Floats]:
        """From the two sums at each distinct prediction: the value, and its slopes by each."""
        with np.errstate(all="ignore"):
            area, *slopes = _area(weights, outcomes)
        return 2 * area - 1, 2 * slopes[0], 2 * slopes[1]

    def _masses(self, weights: Floats) -> list[Any]:
        return [np.bincount(self._ranks, own) for own in (weights, weights * self._outcomes)]


class KolmogorovSmirnov(RankStatistic):
    """The largest distance between the two classes' distribution functions."""

    def _value(self, negative: Floats, positive: Floats) -> Any:
        return np.abs(_cdf(negative) - _cdf(positive)).max()

    def _slopes(self, negative: Floats, positive: Floats) -> tuple[Floats, Floats]:
        """At a maximum, the score where it lies can be taken as fixed."""
        of_negative, of_positive = _cdf(negative), _cdf(positive)
        at = np.abs(of_negative - of_positive).argmax()
        sign = 1.0 if of_negative[at] >= of_positive[at] else -1.0
        below = np.arange(len(negative)) <= at
        return (
            sign * (below - of_negative[at]) / negative.sum(),
            sign * (of_positive[at] - below) / positive.sum(),
        )


class AveragePrecision(RankStatistic):
    """The mean, over the positives, of the precision with the cut-off at their score."""

    def _fits(self, negative: Floats, positive: Floats) -> bool:
        return bool(positive.any())

    def _value(self, negative: Floats, positive: Floats) -> Any:
        return positive @ self._precisions(negative, positive)[0] / positive.sum()

    def _slopes(self, negative: Floats, positive: Floats) -> tuple[Floats, Floats]:
        """A row changes the precision at every cut-off at or below its score."""
        precision, flagged = self._precisions(negative, positive)
        stake, total = positive / flagged, positive.sum()
        own = precision - positive @ precision / total
        return -np.cumsum(stake * precision) / total, (
            own + np.cumsum(stake * (1 - precision))
        ) / total

    @staticmethod
    def _precisions(negative: Floats, positive: Floats) -> tuple[Floats, Floats]:
        hits, flagged = (np.cumsum(mass[::-1])[::-1] for mass in (positive, negative + positive))
        flagged = np.where(flagged > 0, flagged, np.inf)
        return hits / flagged, flagged


def _area(negative: Floats, positive: Floats) -> tuple[float, Floats, Floats]:
    """The area under the ROC curve, and its slopes by each mass."""
    below = _share_below(negative)
    area = float((positive / positive.sum()) @ below)
    of_negative = (1 - _share_below(positive) - area) / negative.sum()
    return area, of_negative, (below - area) / positive.sum()


def _cdf(masses: Floats) -> Floats:
    return np.asarray(np.cumsum(masses) / masses.sum())


def _share_below(masses: Floats) -> Floats:
    return np.asarray((np.cumsum(masses) - masses / 2) / masses.sum())
