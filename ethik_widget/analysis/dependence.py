"""Partial dependence: the mean prediction with every row set to one value."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ethik_widget.analysis.curves import curves
from ethik_widget.analysis.grids import tau_grid
from ethik_widget.analysis.study import Study
from ethik_widget.analysis.tables import pick, stress_columns
from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.table.table import CategoricalColumn, Feature
from ethik_widget.progress import Checkpoint, progress

# Each value that stands in for a missing one costs a call of the model.
MOST_VALUES = 20


def partial_dependence(
    study: Study,
    feature: Any,
    predict: Callable[[Any], Any],
    *,
    taus: Any = 21,
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    if not callable(predict):
        raise TypeError(
            f"predict is the model's function, not {type(predict).__name__}; "
            "pass model.predict, or model.predict_proba"
        )
    study.indicator("mean")  # It is refused if there are no predictions.
    chosen, grid = study.table.feature(feature), tau_grid(taus)
    targets = _targets(study, chosen, grid)

    def mean_at(name: str, value: float) -> Floats:
        if checkpoint:
            checkpoint()
        raw = predict(study.table.with_value(name, value))
        scores = study.sample.outcomes.read_like(raw, study.table.n_rows).scores
        if len(scores) != study.table.n_rows:
            raise ValueError(
                f"predict gave {len(scores):,} predictions for {study.table.n_rows:,} rows; "
                "it must score the table that it is given, one prediction to a row"
            )
        return np.atleast_1d(study.base_weights @ scores / study.base_weights.sum())

    if chosen.unit == "share":
        # No row can be 30% a level: a share sets that part of the rows, at random, on average.
        without, within = _without(study, chosen, mean_at), mean_at(chosen.name, 1.0)
        values = without + targets[:, None] * (within - without)
    else:
        distinct, positions = np.unique(targets, return_inverse=True)
        steps = progress(distinct, len(distinct), "partial dependence", checkpoint)
        values = np.stack([mean_at(chosen.name, float(target)) for target in steps])[positions]

    labels = study.sample.outcomes.classes if study.task == "multiclass" else [None]
    columns = stress_columns([chosen.name], np.zeros(1, np.intp), grid, targets, len(labels))
    label = pick(labels, np.tile(np.arange(len(labels)), len(grid)))
    return pd.DataFrame(columns | {"label": label, "value": values.ravel()})


def _without(study: Study, feature: Feature, mean_at: Callable[[str, float], Floats]) -> Floats:
    """With no row at this level: the other levels take its place, in their present proportions."""
    column = study.table.columns[feature.column]
    if not isinstance(column, CategoricalColumn):
        if feature.kind != "missing":
            return mean_at(feature.name, 0.0)
        values, weights = _typical(column.values(), study.base_weights)
        return np.average([mean_at(column.name, float(v)) for v in values], 0, weights)
    others = [f.name for f in study.table.features_of(feature.column) if f != feature]
    shares = [study.sliders[name].mean for name in others]
    return np.average([mean_at(name, 1.0) for name in others], axis=0, weights=shares)


def _typical(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The values that are present, with their weights; if many, the means of equal slices."""
    present = ~np.isnan(values) & (weights > 0)
    distinct, which = np.unique(values[present], return_inverse=True)
    mass = np.bincount(which, weights[present]).astype(np.float64)
    if len(distinct) <= MOST_VALUES:
        return distinct, mass
    middles = (np.cumsum(mass) - mass / 2) / mass.sum()
    slices = np.unique((middles * MOST_VALUES).astype(int), return_inverse=True)[1]
    totals = np.bincount(slices, mass).astype(np.float64)
    return np.bincount(slices, mass * distinct) / totals, totals


def _targets(study: Study, feature: Feature, taus: Floats) -> Floats:
    slider = study.sliders[feature.name]
    if not slider.ranked:
        return np.asarray(slider.target(taus), dtype=np.float64)
    targets = curves(study, feature.name, taus=taus, group=None)["target"].to_numpy()
    return targets[:: len(targets) // len(taus)]
