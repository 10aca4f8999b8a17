"""Small sums that the engine is made of: of blocks' results, by code, and under a tilt."""

import functools
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from ethik_widget.engine.arrays import Floats, Ints
from ethik_widget.engine.fast import compiled

# A finite rate, under which every row off the end of a range weighs exactly 0.
STEEPEST_RATE = 1e300

Additive = TypeVar("Additive")


def blocks(n: int, size: int, first: int = 0) -> list[slice]:
    return [slice(start, min(start + size, n)) for start in range(first, n, size)]


def add_up(parts: Iterable[Additive]) -> Additive:
    """The sum of blocks' results, added in order so that threads change no digit."""
    return functools.reduce(add, parts)


def add(first: Any, second: Any) -> Any:
    """Numbers and arrays add up, tuples and lists of them part by part, and None stays None."""
    if isinstance(first, tuple | list):
        parts = [add(*pair) for pair in zip(first, second, strict=True)]
        return getattr(first, "_make", type(first))(parts)
    return None if first is None else first + second


def products(weights: Floats, columns: Any) -> Floats:
    """The weights times each column, of a matrix or of a list."""
    if isinstance(columns, np.ndarray):
        return np.asarray(columns @ weights)
    return np.array([column @ weights for column in columns], float)


@compiled
def exp_in_place(values: Floats) -> None:
    np.exp(values, out=values)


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
def shares_below(weights: Floats, rows: Ints, under: Ints, up_to: Ints) -> Floats:
    """The share of the `rows`' weight that lies below each of some places, ties counting half.

    The rows are in order. A place is above `under` of them, and ties with those `up_to`.
    """
    reached = np.zeros(len(rows) + 1)
    np.cumsum(weights[rows], out=reached[1:])
    with np.errstate(invalid="ignore"):
        return np.asarray((reached[under] + reached[up_to]) / (2 * reached[-1]))


def largest_rows(values: Floats, count: int) -> Ints:
    """Largest first; equal values keep the order of their rows."""
    if (count := min(count, len(values))) <= 1:
        return np.array([values.argmax()] if count else [], np.intp)
    cut = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > cut)
    above = above[np.argsort(-values[above], kind="stable")]
    return np.append(above, np.flatnonzero(values == cut)[: count - len(above)])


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
