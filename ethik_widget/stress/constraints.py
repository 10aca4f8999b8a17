"""Constraints on means, and the ones that a mean, a share, a spread or a correlation needs."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ethik_widget.solver.arrays import Floats
from ethik_widget.stress import formats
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


class Line(NamedTuple):
    """One thing that was asked, and how to read it off any weights."""

    caption: str
    read: Callable[[Floats], str]


def observed_mean(values: Any, weights: Floats) -> float:
    weighted = values @ weights
    if math.isnan(weighted):
        known = ~np.isnan(values)
        values, weights = values[known], weights[known]
        weighted = values @ weights
    total = weights.sum()
    return float(weighted / total) if total > 0 else math.nan


def observed_moments(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = observed_mean(values, weights)
    return mean, math.sqrt(observed_mean((values - mean) ** 2, weights))


def observed_correlation(first: Floats, second: Floats, weights: Floats) -> float:
    first, second = on_common_rows(first, second), on_common_rows(second, first)
    (mean1, sd1), (mean2, sd2) = observed_moments(first, weights), observed_moments(second, weights)
    covariance = observed_mean((first - mean1) * (second - mean2), weights)
    return covariance / (sd1 * sd2) if sd1 * sd2 > 0 else math.nan


def on_common_rows(values: Floats, other: Floats) -> Floats:
    return np.where(np.isnan(other), np.nan, values)


def show_spread(subject: Subject, sd: float) -> str:
    unit = "duration" if subject.feature.unit in ("date", "duration") else "number"
    return formats.quantity(sd, unit)


def mean_constraint(subject: Subject, target: float) -> Constraint:
    kind = "share" if subject.feature.unit == "share" else "mean"
    return Constraint(
        subject.key,
        f"the {kind} of {subject.name}",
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
        lambda: subject.sliders.stressed_values(subject.name),
        target,
        subject.gaps,
        lambda rank: f"τ={subject.slider.tau(rank):+.2f}",
    )


def share_constraint(
    subject: Subject, part: str, where: Hashable, column: Callable[[], Any], share: float
) -> Constraint:
    identity = ("share", subject.key, where)
    title = f"the share of {part}"
    return Constraint(subject.key, title, identity, column, share, subject.gaps, formats.percent)


def sd_constraint(subject: Subject, mean: float, sd: float) -> Constraint:
    """E[(x − mean)²] = sd², in units of the unstressed sd so that squares cannot overflow."""
    unit = subject.slider.sd or 1.0
    return Constraint(
        subject.key,
        f"the standard deviation of {subject.name}",
        ("sd", subject.key, mean),
        lambda: ((subject.values() - mean) / unit) ** 2,
        (sd / unit) ** 2,
        subject.gaps,
        lambda square: show_spread(subject, unit * math.sqrt(max(square, 0))),
    )


def correlation_constraints(
    pair: tuple[Subject, Subject], moments: list[tuple[float, float]], correlation: float
) -> list[Constraint]:
    """Both features standardised by the `moments` that they are to have, and E[z₁z₂] = r."""
    key = (pair[0].key, pair[1].key)
    gaps = tuple(sorted({*pair[0].gaps, *pair[1].gaps}))

    def standard(i: int) -> Floats:
        mean, sd = moments[i]
        return (on_common_rows(pair[i].values(), pair[1 - i].values()) - mean) / sd

    def constraint(title: str, column: Any, target: float, shown: Any) -> Constraint:
        return Constraint(key, title, (title, key, *moments), column, target, gaps, shown)

    def held(i: int) -> list[Constraint]:
        subject, (mean, sd) = pair[i], moments[i]
        return [
            constraint(
                f"the mean of {subject.name}",
                lambda: standard(i),
                0.0,
                lambda z: subject.show(mean + sd * z),
            ),
            constraint(
                f"the standard deviation of {subject.name}",
                lambda: standard(i) ** 2,
                1.0,
                lambda square: show_spread(subject, sd * math.sqrt(max(square, 0))),
            ),
        ]

    title = f"the correlation of {pair[0].name} and {pair[1].name}"
    product = constraint(title, lambda: standard(0) * standard(1), correlation, formats.number)
    return [*held(0), *held(1), product]
