"""A constraint on a weighted mean, which is what every ask comes down to."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.rows.vectors import reduce
from ethik_widget.stress.subjects import Subject

# Held at a share this small, a level cannot sway a result, however its few rows are weighted.
_RARE_SHARE = 0.01


@dataclass(frozen=True)
class Constraint:
    """The weighted mean of `column()` is `target`, among the rows where it is not NaN."""

    key: Any
    title: str
    # Equal identities promise equal columns, so that a drag can keep its prepared solver.
    identity: Hashable
    column: Callable[[], Any]
    target: float
    # The columns whose missing rows are the NaNs.
    gaps: tuple[str, ...]
    # A value of the mean, as the quantity that the user asked about.
    show: Callable[[float], str]
    # A nuisance constraint marks rows whose total weight is merely kept as it is.
    nuisance: bool = False
    # If it is given, the mean is weighted by this too.
    exposure: Floats | None = None


def observed_mean(values: Any, weights: Floats) -> float:
    weighted, mass = reduce(_known_sums, values, weights)
    return float(weighted / mass) if mass > 0 else math.nan


def _known_sums(values: Any, weights: Floats) -> tuple[float, float]:
    weighted = values @ weights
    if math.isnan(weighted):
        known = ~np.isnan(values)
        values, weights = values[known], weights[known]
        weighted = values @ weights
    return weighted, weights.sum()


def observed_moments(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = observed_mean(values, weights)
    return mean, math.sqrt(observed_mean((values - mean) ** 2, weights))


def mean_constraint(subject: Subject, target: float) -> Constraint:
    return Constraint(
        subject.key,
        f"the {subject.mean_word} of {subject.name}",
        ("mean", subject.key),
        subject.column,
        target,
        subject.gaps,
        subject.show,
        subject.feature.kind != "number"
        and target <= _RARE_SHARE
        and math.isclose(target, subject.slider.mean),
    )


def rank_constraint(subject: Subject, target: float) -> Constraint:
    return Constraint(
        subject.key,
        f"the mean rank of {subject.name}",
        ("rank", subject.key),
        partial(subject.sliders.stressed_values, subject.name),
        target,
        subject.gaps,
        subject.show_rank,
    )
