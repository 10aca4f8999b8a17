"""`project`: the projection of any Φ, with its arguments checked."""

import numpy as np
from numpy.typing import ArrayLike

from ethik_widget.engine.arrays import Floats
from ethik_widget.engine.errors import InfeasibleStress
from ethik_widget.engine.joint.projector import Projector
from ethik_widget.engine.joint.tilt import Projection

__all__ = ["Projection", "project"]


def project(
    phi: ArrayLike, target: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Projection:
    """The weights nearest to the sample, in KL divergence, under which `phi` has mean `target`.

        λᵢ = exp⟨ξ, Φᵢ⟩ / meanⱼ exp⟨ξ, Φⱼ⟩,   where ξ minimises log meanⱼ exp⟨ξ, Φⱼ − t⟩

    `phi` holds a number for each row, or is (n, k) with a column for each of k targets, in the
    same order. Every mean is met to 1e-9 of its standard deviation under the weights. A target on
    the edge of what the rows allow gives the exact limit, in which some rows weigh 0; one beyond
    it raises `InfeasibleStress`, with the range that can be reached.

    >>> ages = np.array([20, 30, 40, 50])
    >>> projection = ew.project(ages, 40)
    >>> round(float(np.average(ages, weights=projection.weights)), 6)
    40.0
    >>> ew.project(ages, 50).weights.tolist()
    [0.0, 0.0, 0.0, 4.0]
    """
    _check_labels(phi, "columns", target, "target[phi.columns]")
    _check_labels(phi, "index", sample_weight, "sample_weight.loc[phi.index]")
    values, targets = _numbers("phi", phi), np.atleast_1d(_numbers("target", target))
    if values.ndim not in (1, 2) or not len(values):
        raise ValueError(
            f"phi must have shape (n,) or (n, k) with at least one row, not {values.shape}"
        )
    columns = values[None] if values.ndim == 1 else values.T
    if targets.shape != (len(columns),):
        raise ValueError(
            f"target must hold one number for each column of phi, which has {len(columns)} (its "
            f"shape is {values.shape}); the shape of target is {targets.shape}"
        )
    weights = None if sample_weight is None else _checked_weights(sample_weight, len(values))
    projector = Projector(columns, weights, n_rows=len(values))
    try:
        return projector.solve(targets).projection
    except InfeasibleStress:
        constraint, (low, high) = projector.explain(targets)
    which = "phi" if len(columns) == 1 else f"column {constraint} of phi"
    given = "" if len(columns) == 1 else "given the other targets, "
    raise InfeasibleStress(
        f"no weights give {which} a mean of {targets[constraint]:.12g}: {given}"
        f"it can reach {low:.12g} to {high:.12g}",
        constraint=constraint,
        reachable=(low, high),
    )


def _check_labels(phi: object, axis: str, other: object, fix: str) -> None:
    """Everything goes by position, which would be a trap for the same labels in another order."""
    ours, theirs = getattr(phi, axis, None), getattr(other, "index", None)
    if (
        ours is None
        or theirs is None
        or not (hasattr(ours, "equals") and hasattr(theirs, "equals"))
    ):
        return
    if not ours.equals(theirs) and set(ours) == set(theirs):
        raise ValueError(f"the labels of phi's {axis} come in another order; pass {fix}")


def _numbers(name: str, given: ArrayLike) -> Floats:
    try:
        array = np.asarray(given)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        numbers = np.asarray(array, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"{name} must be a dense array of real numbers ({error}); "
            "turn levels into 0/1 columns and dates into numbers first"
        ) from None
    if isinstance(given, np.ma.MaskedArray):
        numbers = np.where(np.ma.getmaskarray(given), np.nan, numbers)
    if not np.isfinite(numbers).all():
        places = np.argwhere(~np.isfinite(np.atleast_1d(numbers)))
        raise ValueError(
            f"{name} has {len(places)} missing or infinite value(s), the first at position "
            f"{places[0][0]}; drop or fill them"
        )
    return numbers


def _checked_weights(sample_weight: ArrayLike, n: int) -> Floats:
    weights = _numbers("sample_weight", sample_weight)
    if weights.shape != (n,):
        raise ValueError(
            f"sample_weight must hold one number for each of the {n} rows of phi; "
            f"its shape is {weights.shape}"
        )
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative at position {weights.argmin()}; weights must be 0 or more"
        )
    if not weights.any():
        raise ValueError("sample_weight is 0 on every row; give some rows a positive weight")
    return weights
