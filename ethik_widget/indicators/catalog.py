"""The built-in indicators. A new one is an entry of `CATALOG`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ethik_widget.indicators import terms
from ethik_widget.indicators.indicator import CLASSIFICATION, REGRESSION, Indicator
from ethik_widget.indicators.ranks import Auc
from ethik_widget.indicators.terms import Term


def _ratio(part: Any, whole: Any) -> Any:
    return part / whole


def _variance(mean: Any, square: Any) -> Any:
    return square - mean**2


def _r2(squared_error: Any, mean: Any, square: Any) -> Any:
    variance = _variance(mean, square)
    # What is left of a constant truth after the subtraction is rounding, not variance.
    return np.where(variance.real > 1e-11 * square.real, 1 - squared_error / variance, np.nan)


def _rate(name: str, title: str, description: str, *averaged: Term, **options: Any) -> Indicator:
    options = {"tasks": CLASSIFICATION, "unit": "share", "reads": "decisions", **options}
    return Indicator(name, title, description, "Decisions", averaged, **options)


def _gap(of: Indicator, name: str, title: str, prominence: int = 0) -> Indicator:
    description = f"The highest group's {of.title} minus the lowest group's."
    return replace(
        of,
        name=name,
        title=title,
        description=description,
        family="Fairness",
        across_groups=lambda lowest, highest: highest - lowest,
        names_outcome=False,
        prominence=prominence,
        worse="max",
    )


_POSITIVE_RATE = _rate(
    "positive_rate",
    "positive rate",
    "The share of rows that the model puts in the class.",
    terms.predicted,
    needs_truth=False,
    names_outcome=True,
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
)

_INDICATORS = (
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
        tasks=REGRESSION,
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
    ),
    _rate(
        "error_rate",
        "error rate",
        "The share of rows that the model gets wrong.",
        terms.wrong,
        per_class=False,
        worse="max",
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
        scorer=Auc,
        supports=(terms.actual, terms.actual_negative),
        tasks=CLASSIFICATION,
        bounds=(0, 1),
        worse="min",
    ),
    _gap(_POSITIVE_RATE, "parity_gap", "parity gap", prominence=2),
    replace(
        _POSITIVE_RATE,
        name="disparate_impact",
        title="disparate impact",
        description="The lowest group's positive rate over the highest group's.",
        family="Fairness",
        across_groups=_ratio,
        unit="number",
        names_outcome=False,
        prominence=1,
        bounds=(0, 1),
        worse="min",
    ),
    _gap(_TPR, "tpr_gap", "true positive rate gap"),
    _gap(_FPR, "fpr_gap", "false positive rate gap"),
)

CATALOG = {indicator.name: indicator for indicator in _INDICATORS}
