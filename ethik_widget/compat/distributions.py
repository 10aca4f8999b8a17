"""One feature stressed to given means: the weights, and the distributions that they give."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ethik_widget.compat.reading import Scored
from ethik_widget.compat.solving import weights_at
from ethik_widget.engine.arrays import Floats
from ethik_widget.inputs.names import listing


def only_feature(scored: Scored) -> str:
    """The engine's name for the one feature of `feature_values`."""
    first, *others = scored.variables
    if others or first.feature is None:
        names = listing(variable.name for variable in scored.variables)
        raise ValueError(
            f"feature_values must be one column of numbers, but gives the features {names}; "
            'pass one column, and for a level pass column == "level"'
        )
    return first.feature.name


def weights_by_target(scored: Scored, targets: Any) -> dict[Any, Floats]:
    only_feature(scored)
    if isinstance(targets, str) or not isinstance(targets, Iterable):
        raise TypeError(f"targets is a list of means, such as [30, 50], not {targets!r}")
    return {target: weights_at(scored, scored.number(0, target)) for target in targets}


def distribution(
    values: Floats, weights: Floats, *, bins: Any, density: bool, kde: bool
) -> dict[str, Any]:
    """The histogram and mean of the values that are not missing, and their kernel density."""
    known = ~np.isnan(values)
    values, weights = values[known], weights[known] / weights[known].sum()
    if bins is None:
        bins = max(int(math.log(len(values))), 1)
    edges = np.histogram_bin_edges(values, bins)
    heights, _ = np.histogram(values, edges, weights=weights, density=density)
    smooth = None
    # All the weight on one value has no density.
    if kde and np.ptp(values[weights > 0]) > 0:
        from scipy.stats import gaussian_kde

        smooth = gaussian_kde(values, weights=weights)
    return {"edges": edges, "hist": heights, "kde": smooth, "average": float(values @ weights)}


def heaviest_first(weights: Floats) -> Floats:
    """The weight that the 0, 1, … n heaviest rows carry."""
    return np.concatenate([[0.0], np.cumsum(np.sort(weights)[::-1])])
