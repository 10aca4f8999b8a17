"""The one way to the rows: a block's sums under exponential tilts, and `reduce` to add them up.

A block is z, of shape (k, rows). Its weights under ξ are prior·exp(⟨ξ, z⟩ + offset). With ξ of
shape (m, k), every result has a first axis of m tilts.
"""

import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ethik_widget.solver.arrays import Floats, Ints
from ethik_widget.solver.fast import compiled

# Up to this many constraints, second moments cost little more than first ones.
NARROW = 8
SMALL_EXPONENT = 0.02
# A finite rate, under which every row off the end of a range weighs exactly 0.
STEEPEST_RATE = 1e300

Additive = TypeVar("Additive")


class Sums(NamedTuple):
    """Σw and Σwz over some rows; if they were asked for, Σwzzᵀ and Σwg for each term g."""

    total: Any
    first: Floats
    second: Floats | None = None
    terms: Floats | None = None


def blocks(n: int, size: int, first: int = 0) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(first, n, size)]


def reduce(parts: Iterable[Additive]) -> Additive:
    """The sum of blocks' results, added in order so that threads change no digit."""
    return functools.reduce(add, parts)


def add(first: Any, second: Any) -> Any:
    """Numbers and arrays add up, tuples and lists of them part by part, and None stays None."""
    if isinstance(first, tuple | list):
        parts = [add(*pair) for pair in zip(first, second, strict=True)]
        return getattr(first, "_make", type(first))(parts)
    return None if first is None else first + second


def tilt(
    z: Floats,
    xi: Floats,
    prior: Floats | None = None,
    offset: Floats | float | None = None,
    *,
    reach: float = math.inf,
    out: Floats | None = None,
) -> Floats:
    """A block's weights. A small `reach`, a bound on the exponents' sizes, makes them cheaper."""
    # `dot` would copy a block that is a view; `@` is slow on one column.
    exponents = xi @ z if len(z) > 1 else np.dot(xi, z)
    if offset is not None:
        exponents += offset
    out = exponents if out is None else out
    factors = (
        _small_exp(exponents, reach) if reach <= SMALL_EXPONENT else np.exp(exponents, out=out)
    )
    if prior is None and factors is out:
        return out
    return np.multiply(factors, 1.0 if prior is None else prior, out=out)


def weighted_sums(
    z: Floats, weights: Floats, *, second: bool = False, terms: Floats | None = None
) -> Sums:
    """A block's sums under one row of weights or many. With `second`, z may be overwritten."""
    total, first, outer = weights.sum(axis=-1), weights @ z.T, None
    if second and weights.ndim == 1:
        outer = _outer_sum(z, weights)
    elif second:
        outer = np.array([_outer_sum(z.copy(), row) for row in weights])
    return Sums(total, first, outer, None if terms is None else weights @ terms.T)


def products(weights: Floats, columns: Any) -> Floats:
    """The weights times each column, of a matrix or of a list."""
    if isinstance(columns, np.ndarray):
        return np.asarray(columns @ weights)
    return np.array([column @ weights for column in columns], float)


@compiled
def sum_by_code(codes: Ints, channels: Floats, size: int) -> Floats:
    """Of each channel, shape (channels, size)."""
    sums = [np.bincount(codes, channel, size) for channel in channels]
    return np.array(sums, float).reshape(len(channels), size)


@compiled
def sum_by_pair(first: Ints, second: Ints, weights: Floats, height: int, width: int) -> Floats:
    """A table of the weights by two codes."""
    sums = np.bincount(first * width + second, weights, height * width)
    return np.asarray(sums, float).reshape(height, width)


@compiled
def add_by_code(sums: Floats, codes: Ints, values: Floats) -> None:
    """Add to each row the value of its code."""
    sums += values[codes]


@compiled
def sum_moments(
    codes: Ints, within: Floats, first: Floats, second: Floats, size: int, powers: int
) -> Floats:
    """Σ channel·withinᵖ by code, shape (size, powers p, two channels).

    An empty channel is 1 on every row. A channel that is given twice may be summed only once.
    """
    moments = np.zeros((size, powers, 2))
    for sums, channel in zip(moments.T, (first, second)[: 2 - (first is second)], strict=False):
        factor = channel if len(channel) else None
        for power in range(powers):
            if power == 1:
                factor = within.copy() if factor is None else factor * within
            elif power:
                factor *= within  # type: ignore[operator]
            sums[power] = np.bincount(codes, factor, size)
    return moments


@compiled
def areas(weights: Floats, negatives: Ints, positives: Ints, under: Ints, up_to: Ints) -> Floats:
    """For each row of weights, the share of (negative, positive) pairs that are in order.

    The negatives are in order of score. Each positive is above `under` of them, and ties `up_to`.
    """
    found, reached = np.full(len(weights), np.nan), np.zeros(len(negatives) + 1)
    for at, own in enumerate(weights):
        np.cumsum(own[negatives], out=reached[1:])
        if reached[-1] and (total := (positive := own[positives]).sum()):
            wins = (reached[under] + reached[up_to]) / reached[-1]
            found[at] = wins @ positive / total / 2
    return found


def spread_out(n: int, count: int) -> Ints:
    """One row from each of `count` runs, at offsets that follow no period of the data."""
    run, positions = n // count, np.arange(count)
    return positions * n // count + (positions * 2654435761 >> 7) % run


def tilt_to_end(distances: Floats, rates: Floats | float, prior: Floats | None = None) -> Floats:
    """The weights prior·exp(−rate·distance), for one rate or many, which may be infinite."""
    with np.errstate(over="ignore"):
        weights = np.multiply.outer(-np.minimum(rates, STEEPEST_RATE), distances)
    np.exp(weights, out=weights)
    return weights if prior is None else np.multiply(weights, prior, out=weights)


def normalised_tilt(exponents: Floats) -> tuple[Floats, float]:
    """exp(exponents) scaled to sum to 1, in place, and the log of its sum; neither can overflow."""
    top = exponents.max()
    exponents -= top
    total = np.exp(exponents, out=exponents).sum()
    exponents /= total
    return exponents, float(top + np.log(total))


def _outer_sum(z: Floats, weights: Floats) -> Floats:
    """Σ w zzᵀ. May overwrite z."""
    if len(z) > NARROW:
        z *= np.sqrt(weights)
        return z @ z.T  # BLAS does half the work for a product with its own transpose
    # A matrix product this thin spends its time packing; a row at a time is twice as quick.
    outer = np.empty((len(z), len(z)))
    for j, column in enumerate(z):
        outer[j, : j + 1] = outer[: j + 1, j] = z[: j + 1] @ (column * weights)
    return outer


def _small_exp(values: Floats, reach: float) -> Floats:
    """exp to 1e-14, for values within ±reach, itself at most `SMALL_EXPONENT`."""
    degree = 1
    while reach ** (degree + 1) > 1e-14 * math.factorial(degree + 1):
        degree += 1
    series = values * (1 / math.factorial(degree))
    for power in range(degree - 1, 0, -1):
        series += 1 / math.factorial(power)
        series *= values
    series += 1
    return series
