"""A user's metric, called on the truth and the predictions as they were passed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.compat.reading import Scored, order_notes
from ethik_widget.compat.solving import Reader
from ethik_widget.engine.arrays import Floats, Mask
from ethik_widget.inputs.names import counted
from ethik_widget.inputs.table.containers import copy_table
from ethik_widget.inputs.warn import warn

Metric = Callable[..., Any]
_TAKEN = ("group", "feature", "tau", "target", "ksi", "label", "converged", "influence")


def metric_name(metric: Metric) -> str:
    inner = metric.func if isinstance(metric, partial) else metric
    if not callable(metric):
        raise TypeError(
            f"metric must be a function f(y_true, y_pred, sample_weight=…), not {metric!r}; "
            "pass one such as sklearn.metrics.accuracy_score"
        )
    name = str(getattr(metric, "__name__", getattr(inner, "__name__", type(inner).__name__)))
    if name.removesuffix("_low").removesuffix("_high") in _TAKEN:
        raise ValueError(f"a metric cannot be named {name!r}, as a column is; rename the function")
    return name


def metric_reader(scored: Scored, y_test: Any, y_pred: Any, metric: Metric) -> Reader:
    """Rows with no truth count for the weights, and the metric never sees them."""
    name, truth = metric_name(metric), copy_table(y_test, "y_test")
    if truth.n_rows != scored.n_given:
        raise ValueError(
            f"lengths differ: X_test has {counted(scored.n_given, 'row')} and y_test has "
            f"{truth.n_rows:,}; pass one for each row of X_test, in the same order"
        )
    for note in order_notes(scored.index, truth, "y_test"):
        warn(note)
    positions = scored.study.table.index.to_numpy()
    known = ~truth.are_empty()[positions]
    if not known.any():
        raise ValueError("y_test is missing on every row; use explain_influence, which needs none")
    if not known.all():
        warn(f"y_test is missing on {counted((~known).sum(), 'row')}, which {name} does not see.")
    predictions = y_pred if isinstance(y_pred, pd.Series | pd.DataFrame) else np.asarray(y_pred)
    truths = _as_array(y_test, positions[known])
    predictions = predictions.take(positions[known], axis=0)

    def read(weights: Floats, rows: Mask | None) -> float:
        # take() copies, so the metric is free to change what it is given.
        kept = np.arange(len(truths)) if rows is None else np.flatnonzero(rows[known])
        shares = weights[known][kept]
        if not shares.any():
            return np.nan
        value = metric(
            truths.take(kept, axis=0),
            predictions.take(kept, axis=0),
            sample_weight=shares / shares.sum(),
        )
        if value is None or np.size(value) != 1:
            raise TypeError(f"the metric {name} must return one number, not {value!r}")
        return float(np.asarray(value).item())

    return read


def _as_array(y_test: Any, positions: Any) -> np.ndarray:
    """Numbers that were objects only for the sake of their gaps are numbers again."""
    cells = np.asarray(y_test)[positions]
    return pd.Series(cells).infer_objects().to_numpy() if cells.ndim == 1 else cells
