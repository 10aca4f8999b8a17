"""One model's rows as one class sees them, and the per-row terms that indicators average."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ethik_widget.cache import cached_property
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.engine.rows.vectors import rowwise
from ethik_widget.inputs.predictions.outcomes import Outcomes, Prediction


@dataclass(frozen=True, eq=False)
class ModelRows:
    """`position` is the class that counts as positive; None in regression or for a whole model."""

    outcomes: Outcomes
    prediction: Prediction
    position: int | None
    # The `typical` score and truth, where all the blocks of a table must agree on them.
    agreed: tuple[float, float] | None = None

    @cached_property
    def typical(self) -> tuple[float, float]:
        """Squares are taken about these, so that E[x²] − E[x]² does not cancel."""
        if self.agreed:
            return self.agreed
        truth = self.outcomes.truth
        known = np.zeros(1) if truth is None else truth[~np.isnan(truth)]
        whole_model = self.position is None and self.prediction.scores.ndim > 1
        return 0.0 if whole_model else _middle(self.score), _middle(known)

    @cached_property
    def score(self) -> Floats:
        scores = self.prediction.scores
        return (
            scores if scores.ndim == 1 else rowwise(np.ascontiguousarray, scores[:, self.position])
        )

    def of(self, term: "Term") -> Floats | Mask:
        """A term on these rows, lazy if they are."""
        return rowwise(_applied, self.prediction.scores, term, self)  # type: ignore[no-any-return]

    @cached_property
    def truth(self) -> Floats:
        """Values or class positions, with 0 on the rows that have none and are masked later."""
        assert self.outcomes.truth is not None
        return np.nan_to_num(self.outcomes.truth)


Term = Callable[[ModelRows], Floats | Mask]


def score(rows: ModelRows) -> Floats:
    return rows.score


def actual(rows: ModelRows) -> Floats | Mask:
    return rows.truth if rows.position is None else rows.truth == rows.position


def actual_negative(rows: ModelRows) -> Mask:
    return rows.truth != rows.position


def nonzero(rows: ModelRows) -> Mask:
    return np.asarray(rows.truth != 0)


def predicted(rows: ModelRows) -> Mask:
    return np.asarray(rows.prediction.predicted == rows.position)


def true_positive(rows: ModelRows) -> Floats | Mask:
    return predicted(rows) * actual(rows)


def false_positive(rows: ModelRows) -> Mask:
    return predicted(rows) & actual_negative(rows)


def actual_or_predicted(rows: ModelRows) -> Mask:
    return predicted(rows) | ~actual_negative(rows)


def wrong(rows: ModelRows) -> Mask:
    return np.asarray(rows.prediction.predicted != rows.truth)


def error(rows: ModelRows) -> Floats:
    return rows.score - actual(rows)


def absolute_error(rows: ModelRows) -> Floats:
    return np.abs(error(rows))


def relative_error(rows: ModelRows) -> Floats:
    return absolute_error(rows) / np.abs(rows.truth)


def poisson_deviance(rows: ModelRows) -> Floats:
    logs = np.log(np.where(rows.truth > 0, rows.truth / rows.score, 1.0))
    return 2 * (rows.truth * logs + error(rows))


def gamma_deviance(rows: ModelRows) -> Floats:
    ratios = rows.truth / rows.score
    return 2 * (ratios - 1 - np.log(ratios))


def squared_error(rows: ModelRows) -> Floats:
    scores = rows.prediction.scores
    if scores.ndim == 1:
        return error(rows) ** 2
    return np.einsum("ij,ij->i", scores, scores) - 2 * _probability_of_truth(rows) + 1


def log_loss(rows: ModelRows) -> Floats:
    # As scikit-learn does, by the precision that the probabilities came in.
    epsilon = rows.prediction.epsilon
    return -np.log(np.clip(_probability_of_truth(rows), epsilon, 1 - epsilon))


def centred_score(rows: ModelRows) -> Floats:
    return rows.score - rows.typical[0]


def squared_score(rows: ModelRows) -> Floats:
    return centred_score(rows) ** 2


def centred_truth(rows: ModelRows) -> Floats:
    return rows.truth - rows.typical[1]


def squared_truth(rows: ModelRows) -> Floats:
    return centred_truth(rows) ** 2


def _applied(_: Floats, term: Term, rows: ModelRows) -> Floats | Mask:
    return term(rows)


def _middle(known: Floats) -> float:
    return float(np.median(known[:: max(len(known) // 1000, 1)]))


def _probability_of_truth(rows: ModelRows) -> Floats:
    scores = rows.prediction.scores
    if scores.ndim == 1:
        return np.where(rows.truth == 1, scores, 1 - scores)
    return scores[np.arange(len(scores)), rows.truth.astype(np.intp)]
