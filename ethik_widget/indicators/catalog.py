"""The built-in indicators. A new one is an entry of `_ON_REQUEST`."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.indicators import ranks, terms
from ethik_widget.indicators.comparison import Comparison
from ethik_widget.indicators.indicator import CLASSIFICATION, EVERY_TASK, REGRESSION, Indicator
from ethik_widget.indicators.stability import Stability
from ethik_widget.indicators.terms import ModelRows, Term
from ethik_widget.inputs.metrics import Scores
from ethik_widget.inputs.names import counted
from ethik_widget.inputs.predictions.outcomes import Outcomes


def _ratio(part: Any, whole: Any) -> Any:
    return part / whole


def _variance(mean: Any, square: Any) -> Any:
    return square - mean**2


def _r2(squared_error: Any, mean: Any, square: Any) -> Any:
    variance = _variance(mean, square)
    # What is left of a constant truth after the subtraction is rounding, not variance.
    return np.where(variance.real > 1e-11 * square.real, 1 - squared_error / variance, np.nan)


def _rate(name: str, title: str, description: str, *averaged: Term, **options: Any) -> Indicator:
    options = {
        "tasks": CLASSIFICATION,
        "unit": "share",
        "reads": "decisions",
        "bounds": (0, 1),
        "counts_rows": True,
        **options,
    }
    return Indicator(name, title, description, "Decisions", averaged, **options)


def _gap(of: Indicator, name: str, *, ratio: bool = False, **options: Any) -> Indicator:
    return replace(of.compared(Comparison(ratio), name), **options)


def _balanced_accuracy(hits: Any, actual: Any) -> Any:
    """As in scikit-learn, a class with no row is left out."""
    present = actual.real > 0
    return np.where(present, hits / actual, 0).sum(axis=-1) / present.sum(axis=-1)


def _macro_f1(hits: Any, either: Any) -> Any:
    """As in scikit-learn, a class that is neither true nor predicted of any row is left out."""
    present = either.real > 0
    return np.where(present, 2 * hits / (hits + either), 0).sum(axis=-1) / present.sum(axis=-1)


def _rows_of_an_average(rows: Floats) -> tuple[Floats, Floats]:
    """K²/Σ(1/n), and Satterthwaite's count, which is the least n if that class makes the noise."""
    with np.errstate(all="ignore"):
        inverse = np.where(rows[..., 0, :] > 0, 1 / rows[..., 0, :], 0.0)
        classes, noise = np.count_nonzero(inverse, axis=-1), inverse.sum(axis=-1)
        worth, carrying = classes**2 / noise, noise**2 / (inverse**3).sum(axis=-1)
    return np.nan_to_num(worth), np.nan_to_num(carrying) * (classes > 1)


def _rows_of_a_correlation(rows: Floats) -> tuple[Floats, Floats]:
    """The rows outside the largest class, true or predicted: of two classes, the rarer."""
    outside = (rows.sum(axis=-1) - rows.max(axis=-1)).min(axis=-1)
    return outside, outside


def _matthews(hits: Any, actual: Any, predicted: Any) -> Any:
    def spread(shares: Any) -> Any:
        # Not 1 − Σp², whose rounding would hide that there is a single class.
        return (shares * (shares.sum(axis=-1, keepdims=True) - shares)).sum(axis=-1)

    covariance = hits.sum(axis=-1) - (actual * predicted).sum(axis=-1)
    return covariance / np.sqrt(spread(actual) * spread(predicted))


def _needs(what: str, **wrong: Callable[[Floats], Mask]) -> Callable[[ModelRows, str], str | None]:
    """A check of the rows with an outcome: `y_true` and `y_pred` mark the values not allowed."""

    def out_of_domain(rows: ModelRows, model: str) -> str | None:
        known = ~np.isnan(np.asarray(rows.outcomes.truth))
        for argument, marks in wrong.items():
            name, values = ("y_true", rows.truth) if argument == "y_true" else (model, rows.score)
            if len(found := values[marks(values) & known]):
                return (
                    f"{what}, and {name} has {counted(len(found), 'value')} outside that, such "
                    f"as {found[0]:g}: leave those rows out, or choose rmse or mae"
                )
        return None

    return out_of_domain


_POSITIVE_RATE = _rate(
    "positive_rate",
    "positive rate",
    "The share of rows that the model puts in the class.",
    terms.predicted,
    needs_truth=False,
    names_outcome=True,
    events=("rows flagged", "rows not flagged"),
)
_TPR = _rate(
    "tpr",
    "true positive rate",
    "Of the rows that are in the class, the share that the model finds.",
    terms.true_positive,
    terms.actual,
    formula=_ratio,
    supports=(terms.actual,),
    worse="min",
    prominence=1,
    events=("positives found", "missed positives"),
)
_FPR = _rate(
    "fpr",
    "false positive rate",
    "Of the rows that are not in the class, the share that the model puts in it.",
    terms.false_positive,
    terms.actual_negative,
    formula=_ratio,
    supports=(terms.actual_negative,),
    worse="max",
    prominence=1,
    events=("false alarms", "negatives passed"),
)

_BOTH_CLASSES = (terms.actual, terms.actual_negative)
# What `Scenario.indicators()` lists unasked is a promise: a new one goes in `_ON_REQUEST`.
_LISTED = (
    Indicator(
        "mean",
        "mean prediction",
        "The average of the model's predictions.",
        "Predictions",
        (terms.score,),
        needs_truth=False,
        unit="prediction",
        names_outcome=True,
        prominence=1,
    ),
    Indicator(
        "variance",
        "variance of the predictions",
        "How widely the predictions spread around their mean.",
        "Predictions",
        (terms.centred_score, terms.squared_score),
        _variance,
        needs_truth=False,
        bounds=(0, math.inf),
    ),
    _POSITIVE_RATE,
    Indicator(
        "observed",
        "observed mean",
        "The average of what really happened.",
        "Predictions",
        (terms.actual,),
        unit="outcome",
        names_outcome=True,
        prominence=1,
    ),
    Indicator(
        "rmse",
        "root mean squared error",
        "The typical size of an error, with large errors counting more.",
        "Errors",
        (terms.squared_error,),
        np.sqrt,
        tasks=REGRESSION,
        bounds=(0, math.inf),
        worse="max",
        names_outcome=True,
        prominence=2,
    ),
    Indicator(
        "mae",
        "mean absolute error",
        "The average size of an error.",
        "Errors",
        (terms.absolute_error,),
        tasks=REGRESSION,
        bounds=(0, math.inf),
        worse="max",
        names_outcome=True,
    ),
    Indicator(
        "bias",
        "bias",
        "The prediction minus the truth, on average.",
        "Calibration",
        (terms.error,),
        listed_in=REGRESSION,
        reads="probabilities",
        unit="outcome",
        share_bounds=(-1, 1),
        names_outcome=True,
        prominence=1,
    ),
    Indicator(
        "r2",
        "R²",
        "The part of the truth's variance that the model explains.",
        "Errors",
        (terms.squared_error, terms.centred_truth, terms.squared_truth),
        _r2,
        tasks=REGRESSION,
        bounds=(-math.inf, 1),
        worse="min",
        prominence=1,
    ),
    _rate(
        "accuracy",
        "accuracy",
        "The share of rows that the model gets right.",
        terms.wrong,
        formula=lambda wrong: 1 - wrong,
        per_class=False,
        worse="min",
        prominence=2,
        events=("right answers", "mistakes"),
    ),
    _rate(
        "error_rate",
        "error rate",
        "The share of rows that the model gets wrong.",
        terms.wrong,
        per_class=False,
        worse="max",
        events=("mistakes", "right answers"),
    ),
    _TPR,
    _FPR,
    _rate(
        "precision",
        "precision",
        "Of the rows that the model puts in the class, the share that belong there.",
        terms.true_positive,
        terms.predicted,
        formula=_ratio,
        supports=(terms.predicted,),
        worse="min",
        events=("true alarms", "false alarms"),
    ),
    _rate(
        "f1",
        "F1 score",
        "The harmonic mean of the precision and the true positive rate.",
        terms.true_positive,
        terms.actual,
        terms.predicted,
        formula=lambda hits, actual, predicted: 2 * hits / (actual + predicted),
        supports=(terms.actual_or_predicted,),
        worse="min",
        events=("positives found", "mistakes"),
    ),
    Indicator(
        "log_loss",
        "log loss",
        "Minus the logarithm of the probability given to the truth, on average.",
        "Errors",
        (terms.log_loss,),
        tasks=CLASSIFICATION,
        reads="soft probabilities",
        per_class=False,
        bounds=(0, math.inf),
        worse="max",
    ),
    Indicator(
        "brier",
        "Brier score",
        "The mean squared distance between the probabilities and the truth.",
        "Errors",
        (terms.squared_error,),
        tasks=CLASSIFICATION,
        reads="probabilities",
        per_class=False,
        bounds=(0, 1),
        # A sum over several classes can reach twice the binary bound.
        multiclass_bounds=(0, 2),
        worse="max",
    ),
    Indicator(
        "auc",
        "area under the ROC curve",
        "The chance that a row of the class scores above a row outside it.",
        "Ranking",
        scorer=ranks.Auc,
        sorts=terms.score,
        supports=_BOTH_CLASSES,
        tasks=CLASSIFICATION,
        bounds=(0, 1),
        worse="min",
    ),
    _gap(_POSITIVE_RATE, "parity_gap", title="parity gap", prominence=2),
    _gap(_POSITIVE_RATE, "disparate_impact", ratio=True, title="disparate impact", prominence=1),
    _gap(_TPR, "tpr_gap"),
    _gap(_FPR, "fpr_gap"),
)
_ON_REQUEST = (
    Indicator(
        "total",
        "predicted total",
        "The sum of the predictions, each times its row's weight and exposure.",
        "Predictions",
        (terms.score,),
        summed=True,
        needs_truth=False,
        reads="probabilities",
        names_outcome=True,
    ),
    Indicator(
        "observed_total",
        "observed total",
        "The sum of what really happened, each times its row's weight and exposure.",
        "Predictions",
        (terms.actual,),
        summed=True,
        names_outcome=True,
    ),
    Indicator(
        "ae_ratio",
        "actual over expected",
        "What really happened, over what the model predicted. It is 1 if they agree.",
        "Calibration",
        (terms.actual, terms.score),
        _ratio,
        reads="probabilities",
        is_ratio=True,
    ),
    Indicator(
        "gini",
        "Gini coefficient",
        "Twice the area under the ROC curve, less 1: 0 for chance, and 1 for a perfect order.",
        "Ranking",
        scorer=ranks.Gini,
        sorts=terms.score,
        supports=_BOTH_CLASSES,
        tasks=CLASSIFICATION,
        bounds=(-1, 1),
        worse="min",
    ),
    Indicator(
        "ks",
        "Kolmogorov–Smirnov statistic",
        "The widest gap between the score distributions of the rows in and outside the class.",
        "Ranking",
        scorer=ranks.KolmogorovSmirnov,
        sorts=terms.score,
        supports=_BOTH_CLASSES,
        tasks=CLASSIFICATION,
        bounds=(0, 1),
        worse="min",
    ),
    Indicator(
        "average_precision",
        "average precision",
        "The area under the curve of precision against recall.",
        "Ranking",
        scorer=ranks.AveragePrecision,
        sorts=terms.score,
        supports=_BOTH_CLASSES,
        tasks=CLASSIFICATION,
        bounds=(0, 1),
        worse="min",
    ),
    _rate(
        "balanced_accuracy",
        "balanced accuracy",
        "The share of a class's rows that the model gets right, averaged over the classes.",
        terms.true_positive,
        terms.actual,
        formula=_balanced_accuracy,
        over_classes=True,
        supports=(terms.actual,),
        pools=_rows_of_an_average,
        averages_classes=True,
        per_class=False,
        worse="min",
    ),
    replace(
        _TPR,
        name="fnr",
        title="false negative rate",
        description="Of the rows that are in the class, the share that the model misses.",
        formula=lambda hits, actual: 1 - hits / actual,
        events=_TPR.events[::-1],
        worse="max",
        prominence=0,
    ),
    replace(
        _FPR,
        name="tnr",
        title="true negative rate",
        description="Of the rows that are not in the class, the share that the model keeps out.",
        formula=lambda alarms, negative: 1 - alarms / negative,
        events=_FPR.events[::-1],
        worse="min",
        prominence=0,
    ),
    _rate(
        "mcc",
        "Matthews correlation",
        "The correlation between the predicted and the true classes: 0 for chance.",
        terms.true_positive,
        terms.actual,
        terms.predicted,
        formula=_matthews,
        over_classes=True,
        supports=(terms.actual, terms.predicted),
        pools=_rows_of_a_correlation,
        per_class=False,
        unit="number",
        counts_rows=False,
        bounds=(-1, 1),
        worse="min",
    ),
    Indicator(
        "mape",
        "mean absolute percentage error",
        "The average size of an error, as a share of the truth.",
        "Errors",
        (terms.relative_error,),
        tasks=REGRESSION,
        out_of_domain=_needs("outcomes other than 0", y_true=lambda y: y == 0),
        unit="share",
        bounds=(0, math.inf),
        worse="max",
    ),
    Indicator(
        "poisson_deviance",
        "Poisson deviance",
        "The mean loss of a model of counts or frequencies.",
        "Errors",
        (terms.poisson_deviance,),
        tasks=REGRESSION,
        out_of_domain=_needs(
            "outcomes of 0 or more and predictions above 0",
            y_true=lambda y: y < 0,
            y_pred=lambda y: y <= 0,
        ),
        bounds=(0, math.inf),
        worse="max",
    ),
    Indicator(
        "gamma_deviance",
        "gamma deviance",
        "The mean loss of a model of positive amounts, such as the size of a claim.",
        "Errors",
        (terms.gamma_deviance,),
        tasks=REGRESSION,
        out_of_domain=_needs(
            "outcomes and predictions above 0", y_true=lambda y: y <= 0, y_pred=lambda y: y <= 0
        ),
        bounds=(0, math.inf),
        worse="max",
    ),
    _rate(
        "macro_f1",
        "macro F1 score",
        "Each class's F1 score, averaged over the classes.",
        terms.true_positive,
        terms.actual_or_predicted,
        formula=_macro_f1,
        over_classes=True,
        supports=(terms.actual_or_predicted,),
        pools=_rows_of_an_average,
        averages_classes=True,
        per_class=False,
        worse="min",
    ),
    Indicator(
        "psi",
        "population stability index",
        "How far the stress moves the scores among their ten unstressed bins. Over 0.25 is much.",
        "Predictions",
        scorer=Stability,
        against_baseline=True,
        needs_truth=False,
        bounds=(0, math.inf),
        worse="max",
    ),
)
CATALOG = {one.name: replace(one, listed_in=one.listed_in or EVERY_TASK) for one in _LISTED}
CATALOG |= {one.name: one for one in _ON_REQUEST}

_IN_A_REGRESSION = CATALOG | {
    "gini": replace(
        CATALOG["gini"],
        description="Twice the area between the Lorenz curve and the diagonal: 0 for chance.",
        scorer=ranks.LorenzGini,
        supports=(terms.nonzero,),
        tasks=REGRESSION,
        out_of_domain=_needs("outcomes of 0 or more", y_true=lambda y: y < 0),
    )
}


def catalog_for(outcomes: Outcomes) -> dict[str, Indicator]:
    """Only `gini` differs by task."""
    return _IN_A_REGRESSION if outcomes.task == "regression" else CATALOG


def of_metric(name: str, scores: Scores) -> Indicator:
    """The mean of a score that the user gave for each row."""
    what = "The share of rows that score 1" if scores.is_share else "The mean of this score"
    way = {"min": " Higher is better.", "max": " Lower is better.", None: ""}[scores.worse]
    return Indicator(
        name,
        name,
        f"{what}, among the rows that have one.{way}",
        "Your scores",
        (terms.score,),
        metric=name,
        counts_rows=scores.is_share,
        events=("rows that score 1", "rows that score 0"),
        needs_truth=False,
        per_class=False,
        unit="share" if scores.is_share else "number",
        bounds=(0, 1) if scores.is_share else Indicator.bounds,
        worse=scores.worse,
        prominence=2,
    )
