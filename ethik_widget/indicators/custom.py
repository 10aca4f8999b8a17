"""A user's function `f(y_true, y_pred, sample_weight=…)` as an indicator."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.indicators.indicator import Indicator
from ethik_widget.indicators.terms import ModelRows
from ethik_widget.solver.arrays import Floats

_SCORE_PARAMETERS = ("y_score", "y_prob", "y_proba")


def custom_indicator(function: Callable[..., Any], has_truth: bool) -> Indicator:
    inner = function.func if isinstance(function, partial) else function
    name = str(getattr(function, "__name__", getattr(inner, "__name__", type(inner).__name__)))
    parameters = inspect.signature(function).parameters
    if "sample_weight" not in parameters and not any(
        parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()
    ):
        raise TypeError(
            f"the indicator {name} has no sample_weight parameter, so it cannot see a stress; "
            f"define it as {name}(y_true, y_pred, sample_weight=None)"
        )
    from_sklearn = str(getattr(inner, "__module__", "")).startswith("sklearn.")
    scorer = _Scorer(
        function,
        name,
        # Older versions of scikit-learn call the probabilities of log_loss y_pred.
        wants_scores=any(p in parameters for p in _SCORE_PARAMETERS)
        or (from_sklearn and name == "log_loss"),
        wants_positive="pos_label" in parameters
        and "pos_label" not in getattr(function, "keywords", {}),
        wants_sorted_classes=from_sklearn,
    )
    description = f"Your function {name}."
    return Indicator(
        name, name, description, "Your own", scorer=scorer, needs_truth=has_truth, per_class=False
    )


@dataclass(frozen=True, eq=False)
class _Scorer:
    function: Callable[..., Any]
    name: str
    wants_scores: bool
    wants_positive: bool
    wants_sorted_classes: bool

    def __call__(self, rows: ModelRows, kept: Any) -> Callable[[Floats], float]:
        outcomes = rows.outcomes
        truth = None if outcomes.truth is None else self._as_labels(rows, rows.truth[kept])
        options = {}
        if self.wants_positive and outcomes.task == "binary":
            options["pos_label"] = outcomes.classes[1]
        if rows.prediction.predicted is None:
            predictions = rows.prediction.scores[kept]
        elif self.wants_scores:
            predictions = self._scores(rows)[kept]
        else:
            predictions = self._as_labels(rows, rows.prediction.predicted[kept])

        def evaluate(weights: Floats) -> float:
            # Copies, since the function is free to change what it is given.
            given = None if truth is None else truth.copy()
            try:
                value = self.function(
                    given, predictions.copy(), sample_weight=weights.copy(), **options
                )
            except (TypeError, ValueError, AttributeError) as error:
                if truth is not None:
                    raise
                raise ValueError(
                    f"the indicator {self.name} failed with y_true=None; "
                    "pass y_true=… to the audit if it needs the truth"
                ) from error
            return self._as_number(value)

        return evaluate

    def _scores(self, rows: ModelRows) -> Floats:
        """scikit-learn reads scores in the classes' sorted order, unless it is told pos_label."""
        scores = rows.prediction.scores
        if not self.wants_sorted_classes or (self.wants_positive and scores.ndim == 1):
            return scores
        order = np.argsort(np.asarray(rows.outcomes.classes))
        if scores.ndim == 2:
            return scores[:, order]
        return scores if order[1] == 1 else 1 - scores

    @staticmethod
    def _as_labels(rows: ModelRows, positions: Any) -> Any:
        classes = rows.outcomes.classes
        return np.asarray(classes)[positions.astype(np.intp)] if classes else positions

    def _as_number(self, value: Any) -> float:
        if value is None or np.size(value) != 1 or isinstance(value, str):
            raise TypeError(
                f"the indicator {self.name} must return one number, not {value!r}; "
                "wrap it in a function that picks or averages"
            )
        return float(np.asarray(value).item())
