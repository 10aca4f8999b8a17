"""Fresh copies of an estimator, fitted to weighted rows."""

import contextlib
import copy
import inspect
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints

# The parameters under which scikit-learn's meta-estimators keep other estimators.
_INNER = ("estimator", "regressor", "final_estimator")


class Refitter:
    """Passes `sample_weight` if the estimator takes it, and otherwise resamples the rows."""

    def __init__(self, estimator: Any, X: Any, y: Any, seed: int) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise TypeError(
                f"estimator must be a model with a fit method, not {estimator!r}; "
                "pass an instance, such as LogisticRegression()"
            )
        self._estimator, self._X, self._y, self._seed = estimator, X, y, seed
        self._parameters = weight_parameters(estimator)
        self.method = "sample_weight" if self._parameters else "resampling"

    def effective(self, weights: Floats) -> Floats:
        """What each row counts for in the fit: its weight, or how many times it is drawn."""
        return weights if self._parameters else draw_counts(weights, self._seed).astype(float)

    def fit(self, weights: Floats) -> Any:
        """`weights` are `effective` ones."""
        model = _unfitted(self._estimator, self._seed)
        with _without_routing():
            if self._parameters:
                model.fit(self._X, self._y, **{name: weights.copy() for name in self._parameters})
            else:
                rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
                model.fit(_take(self._X, rows), _take(self._y, rows))
        return model


def draw_counts(weights: Floats, seed: int) -> Ints:
    """Systematic resampling: each count is its weight (mean 1) rounded up or down.

    Equal weights therefore give the rows back, and one offset for all stresses keeps curves smooth.
    """
    offset = np.random.default_rng(seed).uniform(1e-6, 1 - 1e-6)
    reached = np.floor(np.cumsum(weights * (len(weights) / weights.sum())) + offset)
    return np.diff(reached, prepend=0).astype(np.intp)


def weight_parameters(estimator: Any) -> list[str]:
    """The arguments of `fit` that carry the weights; none if the model itself would miss them."""
    if hasattr(estimator, "steps"):
        found = [
            [f"{name}__{parameter}" for parameter in weight_parameters(step)]
            for name, step in estimator.steps
        ]
        return [name for names in found for name in names] if found[-1] else []
    if not hasattr(estimator, "fit"):
        return []
    inner = [weight_parameters(one) for one in _inner_estimators(estimator)]
    parameters = inspect.signature(estimator.fit).parameters
    is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    # A search, or a transform of the target, hands what it is given to its one estimator.
    forwards = hasattr(estimator, "refit") or hasattr(estimator, "inverse_func")
    if is_open and forwards and len(inner) == 1:
        return inner[0]
    is_vote = is_open and hasattr(estimator, "estimators")
    takes = "sample_weight" in parameters or is_vote
    return ["sample_weight"] if takes and all(own == ["sample_weight"] for own in inner) else []


def _inner_estimators(estimator: Any) -> list[Any]:
    named = [one for _, one in getattr(estimator, "estimators", ())]
    found = [*named, *(getattr(estimator, name, None) for name in _INNER)]
    return [one for one in found if hasattr(one, "fit")]


def _unfitted(estimator: Any, seed: int) -> Any:
    """A clone whose unseeded parts are seeded, so that only the stress differs between fits."""
    if not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    from sklearn.base import clone

    model = clone(estimator)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    if unseeded:
        model.set_params(**dict.fromkeys(unseeded, seed))
    return model


def _without_routing() -> contextlib.AbstractContextManager[Any]:
    """scikit-learn's metadata routing, if it is on, refuses `step__sample_weight`."""
    try:
        from sklearn import config_context, get_config
    except ImportError:
        return contextlib.nullcontext()
    is_on = get_config().get("enable_metadata_routing")
    return config_context(enable_metadata_routing=False) if is_on else contextlib.nullcontext()


def _take(data: Any, rows: Ints) -> Any:
    """Rows by position, in the container that the estimator was meant for."""
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if hasattr(data, "tocsr"):
        return data.tocsr()[rows]
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    if isinstance(data, dict):
        return {name: _take(column, rows) for name, column in data.items()}
    return data.take(rows) if hasattr(data, "to_pandas") and hasattr(data, "take") else data[rows]
