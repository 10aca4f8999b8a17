"""The front door to stress on the training set."""

from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import in_user_units
from ethik_widget.analysis.training.curves import Judge, refitted_curves
from ethik_widget.analysis.training.refits import Refitter
from ethik_widget.inputs.alignment import AlignedRows
from ethik_widget.inputs.sample import sample_of
from ethik_widget.inputs.table.containers import copy_table


def training_curves(
    estimator: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    y_test: Any = None,
    *,
    features: Any = None,
    indicators: Any = "mean",
    taus: Any = 5,
    alpha: float = 0.05,
    scale: Any = "value",
    positive: Any = None,
    threshold: float | None = None,
    group_by: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """How the model would do on the test set, had its training rows been stressed.

    For each feature and τ, a clone of `estimator` is fitted to the reweighted training rows and
    scored on the untouched test set. The table has the columns of `Audit.curves`, and
    `plot_curves` draws it. `target`, `ess` and `kl` describe the training rows.

    The weights go to `fit` as `sample_weight`, in every step of a pipeline that takes them. A model
    that does not is fitted to a resample. `table.attrs["refit"]` says which was done. `seed` fixes
    the resample, and any `random_state` that is None. The other options are those of `Audit`;
    `group_by` is a column of `X_test`, or an array as long. A binary classifier that has no
    `predict_proba` is scored by its labels; given a `threshold`, or an indicator that needs scores,
    by its `decision_function`.

    >>> from sklearn.dummy import DummyRegressor
    >>> X = pd.DataFrame({"size": np.linspace(0, 100, 101)})
    >>> table = ew.training_curves(DummyRegressor(), X, 2 * X["size"], X, taus=3)
    >>> table["value"].round().tolist(), table.attrs["refit"]
    ([10.0, 100.0, 190.0], 'sample_weight')
    """
    source = copy_table(X_train, "X_train")
    # An estimator matches rows by position, so indexes that say otherwise are refused.
    AlignedRows(source, "X_train", reorders=False).matched(
        copy_table(y_train, "y_train"), "y_train"
    )
    sample = sample_of(source, "X", np.zeros(source.n_rows), task="regression", cluster=False)
    training = Study(sample, alpha=alpha, scale=scale)
    # Mistakes in these should not wait for a fit.
    names = [feature.name for feature in training.table.select(features)]
    if not names:
        raise ValueError("no feature was asked for; name some, or pass None for all of them")
    grid = tau_grid(taus)

    refitter = Refitter(estimator, X_train, y_train, seed)
    options = {"positive": positive, "threshold": threshold, "group_by": group_by}
    judge = Judge(refitter.fit(training.base_weights), X_test, y_test, indicators, **options)
    table = refitted_curves(training, refitter, judge, y_train, names, grid)
    table = in_user_units(table, training.table)
    table.attrs = {
        "refit": refitter.method,
        "notes": list(map(str, dict.fromkeys(sample.notes + judge.notes))),
    }
    return table
