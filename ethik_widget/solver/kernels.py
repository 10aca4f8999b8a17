"""Compiled twins of the functions marked `@compiled`. Each releases the interpreter's lock.

They are cached on disk until this file changes, with what they use of `lanes.py` built in.
"""

import math
from typing import Any

import numba
import numpy as np

from ethik_widget.solver.lanes import (
    LINE,
    WIDTH,
    accumulate,
    add_pair,
    aligned_zeros,
    exp,
    load,
    spread,
    store,
)

_GIVEN = numba.types.Array(numba.float64, 1, "C", readonly=True)
_GIVEN_ROWS = numba.types.Array(numba.float64, 2, "C", readonly=True)
_CODES = numba.int64[::1]
_GIVEN_FLAGS = numba.types.Array(numba.boolean, 2, "C", readonly=True)
_MOST_POWERS = 5
# The products of so many `Lanes` of rows stay in the nearest cache for all the tilts.
_GROUPS = 128 // WIDTH


def _kernel(signature: Any) -> Any:
    return numba.njit(signature, cache=True, nogil=True, error_model="numpy")


@numba.njit(error_model="numpy")
def _fill_products(
    phi: Any, terms: Any, supports: Any, centre: Any, scale: Any, first: int, count: int, out: Any
) -> None:
    """Of `count` rows. Any lanes past them keep finite values."""
    size = len(phi) + 1
    place = size * (size + 1) // 2
    store(out, 0, spread(1.0))
    for j in range(len(centre)):
        source, row = (phi, j) if j < len(phi) else (terms, j - len(phi))
        at = (j + 1 if j < len(phi) else place + row * size) * WIDTH
        if count == WIDTH:
            store(
                out, at, (load(source, row * source.shape[1] + first) - centre[j]) * (1 / scale[j])
            )
        else:
            for i in range(count):
                out[at + i] = (source[row, first + i] - centre[j]) * (1 / scale[j])
    for j in range(len(supports)):
        at = (place + (len(terms) + j) * size) * WIDTH
        for i in range(count):
            out[np.uint64(at + i)] = supports[j, np.uint64(first + i)]
    at = size * WIDTH
    for a in range(1, size):
        for b in range(a, size):
            store(out, at, load(out, a * WIDTH) * load(out, b * WIDTH))
            at += WIDTH
    for _ in range(len(terms) + len(supports)):
        for b in range(1, size):
            store(out, at + b * WIDTH, load(out, at) * load(out, b * WIDTH))
        at += size * WIDTH


@_kernel(
    [
        numba.float64[:, ::1](
            *(_GIVEN_ROWS, _GIVEN, _GIVEN_ROWS, _GIVEN_FLAGS, _GIVEN, _GIVEN),
            *(real[:, ::1], real[:, ::1], real[:, :, ::1]),
            *(numba.float64, numba.int64, numba.int64, numba.int64),
        )
        for real in (numba.float32, numba.float64)
    ]
)
def sum_piece(
    phi: Any,
    prior: Any,
    terms: Any,
    supports: Any,
    centre: Any,
    scale: Any,
    rates: Any,
    distances: Any,
    residuals: Any,
    heaviest: float,
    start: int,
    stop: int,
    _block: int,
) -> Any:
    size, tilts, functions = len(phi) + 1, len(rates), residuals.shape[1]
    pairs, marked = size * (size + 1) // 2, len(supports) * size
    width = pairs + len(terms) * size + marked
    # Each tilt's sums lie in the order of `Totals`.
    rows_at = width + size + marked
    each = rows_at + 4 + 3 * functions if len(distances) else width
    real, folded = rates.dtype, LINE // rates.itemsize
    sums = aligned_zeros(tilts * each * folded, real)
    held = aligned_zeros(_GROUPS * width * WIDTH, real)
    priors, ceilings = aligned_zeros(_GROUPS * WIDTH, real), aligned_zeros(_GROUPS * WIDTH, real)
    for block in range(start, stop, _GROUPS * WIDTH):
        count = min(stop - block, _GROUPS * WIDTH)
        groups = -(-count // WIDTH)
        for i in range(groups * WIDTH):
            priors[i] = 0.0 if i >= count else prior[block + i] if len(prior) else 1.0
            ceilings[i] = heaviest if priors[i] else 0.0
        for group in range(groups):
            first, out = block + group * WIDTH, held[group * width * WIDTH :]
            _fill_products(
                phi, terms, supports, centre, scale, first, min(stop - first, WIDTH), out
            )
        for t in range(tilts):
            for group in range(groups):
                base, own = group * width * WIDTH, t * each
                exponents = spread(rates[t, 0])
                for j in range(1, size):
                    exponents = exponents + rates[t, j] * load(held, base + j * WIDTH)
                factor = exp(exponents)
                p = factor * load(priors, group * WIDTH)
                for j in range(width):
                    accumulate(sums, own + j, p, load(held, base + j * WIDTH))
                if not len(distances):
                    continue
                distance = spread(distances[t, 0])
                for j in range(1, pairs):
                    distance = distance + distances[t, j] * load(held, base + j * WIDTH)
                h, square = factor * load(ceilings, group * WIDTH) * distance, p * p
                q = p / (1.0 - p * distance)
                for j in range(size + marked):
                    at = j if j < size else width - marked + j - size
                    accumulate(sums, own + width + j, square, load(held, base + at * WIDTH))
                own += rows_at
                square, h = square * square, (h * h) * (h * h)
                accumulate(sums, own + 2, square, square)
                accumulate(sums, own + 3, h, h)
                accumulate(sums, own, q, q)
                accumulate(sums, own + 1, q * q, q * q)
                for f in range(functions):
                    r = spread(residuals[t, f, 0])
                    for j in range(1, size + len(terms)):
                        if residuals[t, f, j] != 0:
                            at = j if j < size else pairs + (j - size) * size
                            r = r + residuals[t, f, j] * load(held, base + at * WIDTH)
                    u = q * r
                    square = u * u
                    accumulate(sums, own + 4 + 3 * f, u, u)
                    accumulate(sums, own + 5 + 3 * f, square, u)
                    accumulate(sums, own + 6 + 3 * f, square, square)
    found = np.zeros((tilts, each))
    for at in range(len(sums)):
        found[at // folded // each, at // folded % each] += sums[at]
    return found


@_kernel(numba.float64[::1](_GIVEN, numba.float64, numba.float64))
def outside(values: Any, low: float, high: float) -> Any:
    kept, count = np.empty(len(values) + 1), np.uint64(0)
    for value in values:
        # Always written and seldom kept, since a branch would be guessed wrong.
        kept[count] = value
        count += np.uint64((value < low) | (value > high))
    return kept[:count].copy()


@_kernel(numba.void(_GIVEN, numba.float64, numba.float64, numba.int64, _CODES, numba.float64[::1]))
def find_bins(
    values: Any, origin: float, factor: float, bins: int, codes: Any, within: Any
) -> None:
    spare_bits = 52 - round(math.log2(bins))
    first, exponent = np.float64(1.0).view(np.int64) >> spare_bits, np.float64(bins).view(np.int64)
    mask, middle = (1 << spare_bits) - 1, bins + 0.5
    for i in range(len(values)):
        bits = np.float64((values[i] - origin) * factor + 1.0).view(np.int64)
        codes[i] = (bits >> spare_bits) - first
        within[i] = np.int64(bits & mask | exponent).view(np.float64) - middle


@_kernel(numba.float64[:, :, ::1](_CODES, _GIVEN, _GIVEN, _GIVEN, numba.int64, numba.int64))
def sum_moments(codes: Any, within: Any, first: Any, second: Any, size: int, powers: int) -> Any:
    flat = aligned_zeros(size * powers * 2, np.float64)
    for i in range(len(codes)):
        a, b = first[i] if len(first) else 1.0, second[i] if len(second) else 1.0
        at, x = codes[i] * 2 * powers, within[i] if powers > 1 else 0.0
        # A loop of a fixed length is unrolled.
        for power in range(_MOST_POWERS):
            if power < powers:
                add_pair(flat, at + 2 * power, a, b)
                a, b = a * x, b * x
    return flat.reshape(size, powers, 2)


@_kernel(numba.float64[:, ::1](_GIVEN, _GIVEN, numba.int64))
def sum_in_lanes(weighted: Any, values: Any, lanes: int) -> Any:
    sums = np.zeros((2, lanes))
    first, second = sums[0], sums[1]
    for start in range(0, len(values), lanes):
        own, run = weighted[start : start + lanes], values[start : start + lanes]
        for i in range(len(run)):
            first[i] += own[i]
            second[i] += own[i] * run[i]
    return sums


@_kernel(numba.float64[::1](_GIVEN_ROWS, _CODES, _CODES, _CODES, _CODES))
def areas(weights: Any, negatives: Any, positives: Any, under: Any, up_to: Any) -> Any:
    found, reached = np.empty(len(weights)), np.zeros(len(negatives) + 1)
    for t in range(len(weights)):
        own, total, wins, mass = weights[t], 0.0, 0.0, 0.0
        for i in range(len(negatives)):
            total += own[np.uint64(negatives[i])]
            reached[i + 1] = total
        for i in range(len(positives)):
            weight = own[np.uint64(positives[i])]
            wins += weight * ((reached[np.uint64(under[i])] + reached[np.uint64(up_to[i])]) / total)
            mass += weight
        found[t] = wins / mass / 2
    return found
