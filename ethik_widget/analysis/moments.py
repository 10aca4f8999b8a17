"""The mean and the spread of every feature at once."""

from typing import NamedTuple

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.rows.vectors import each
from ethik_widget.inputs.table.encoding import UNSEEN
from ethik_widget.inputs.table.table import CategoricalColumn, Feature, Table
from ethik_widget.stress.constraints import observed_mean, observed_moments


class FeatureMoments(NamedTuple):
    """In the order of the table's features."""

    means: Floats
    sds: Floats


def level_shares(
    column: CategoricalColumn, codes: Ints, weights: Floats | None, features: list[Feature]
) -> dict[str, float]:
    """The means of a column's features. The `codes` may be another table's, with unseen levels."""
    totals = np.bincount(codes.astype(np.intp) - UNSEEN, weights, len(column.levels) - UNSEEN)
    _, missing, *levels = totals / totals.sum()
    shares = dict(zip(column.levels, levels, strict=True))
    return {f.name: missing if f.level is None else shares[f.level] for f in features}


def feature_means(table: Table, weights: Floats) -> Floats:
    """One pass per column, however many levels it has."""

    def of_column(name: str) -> dict[str, float]:
        column, features = table.columns[name], table.features_of(name)
        if not isinstance(column, CategoricalColumn):
            found = each(lambda f: observed_mean(table.values(f.name), weights), features, weights)
            return {feature.name: mean for feature, mean in zip(features, found, strict=True)}
        return level_shares(column, column.codes, weights, features)

    means = {k: v for own in each(of_column, table.columns, weights) for k, v in own.items()}
    return np.array([means[name] for name in table.features], dtype=np.float64)


def feature_moments(table: Table, weights: Floats) -> FeatureMoments:
    means = feature_means(table, weights)
    sds = [
        observed_moments(table.values(feature.name), weights)[1]
        if feature.kind == "number"
        else np.sqrt(max(mean * (1 - mean), 0))
        for feature, mean in zip(table.features.values(), means, strict=True)
    ]
    return FeatureMoments(means, np.array(sds, dtype=np.float64))
