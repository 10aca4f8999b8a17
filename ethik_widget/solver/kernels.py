"""Compiled twins of the functions marked `@compiled`. Each releases the interpreter's lock.

They are cached on disk until this file changes, with what they use of `lanes.py` built in. So that
a change there renews them too, a test holds this to its CRC-32: fde8039e.
"""

import math
from typing import Any

import numba
import numpy as np

from ethik_widget.solver.lanes import (
    REGISTER,
    WIDTH,
    accumulate,
    add_four_powers,
    add_one_power,
    aligned_zeros,
    exp,
    keep_largest,
    load,
    prefetch,
    spread,
    store,
)

_GIVEN = numba.types.Array(numba.float64, 1, "C", readonly=True)
_GIVEN_ROWS = numba.types.Array(numba.float64, 2, "C", readonly=True)
_CODES = numba.int64[::1]
_GIVEN_CODES = numba.types.Array(numba.int64, 1, "C", readonly=True)
_GIVEN_FLAGS = numba.types.Array(numba.boolean, 2, "C", readonly=True)
# The products of so many `Lanes` of rows stay in the nearest cache for all the tilts.
_GROUPS = 128 // WIDTH
# Sums in single precision drift where rows repeat, so after this many they move to double.
_SINGLE_ROWS = 2048


def _kernel(signature: Any) -> Any:
    return numba.njit(signature, cache=True, nogil=True, error_model="numpy")


@numba.njit(error_model="numpy", inline="always")
def _fill(
    source: Any, row: int, first: int, count: int, centre: float, scale: float, out: Any, at: int
) -> None:
    """Put `count` values of a row, standardised, in the `at`-th `Lanes`. Any others stay."""
    if count == WIDTH:
        start = row * source.shape[1] + first
        prefetch(source, start + _GROUPS * WIDTH)
        store(out, at * WIDTH, (load(source, start) - centre) * (1 / scale))
    else:
        for i in range(count):
            out[at * WIDTH + i] = (source[row, first + i] - centre) * (1 / scale)


@numba.njit(error_model="numpy")
def _fill_products(
    phi: Any, terms: Any, supports: Any, centre: Any, scale: Any, first: int, count: int, out: Any
) -> None:
    """Of `count` rows. Any lanes past them keep finite values."""
    size = len(phi) + 1
    place = size * (size + 1) // 2
    store(out, 0, spread(1.0))
    for j in range(len(phi)):
        _fill(phi, j, first, count, centre[j], scale[j], out, j + 1)
    for j in range(len(terms)):
        at = len(phi) + j
        _fill(terms, j, first, count, centre[at], scale[at], out, place + j * size)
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
            *(numba.float64, numba.int64, numba.int64, numba.int64, numba.int64),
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
    stride: int,
) -> Any:
    size, tilts, functions = len(phi) + 1, len(rates), residuals.shape[1]
    pairs, marked = size * (size + 1) // 2, len(supports) * size
    width = pairs + len(terms) * size + marked
    # Each tilt's sums lie in the order of `Totals`.
    rows_at = width + size + marked
    each = rows_at + 4 + 3 * functions if len(distances) else width
    real, folded = rates.dtype, REGISTER // rates.itemsize
    sums = aligned_zeros(tilts * each * folded, real)
    held = aligned_zeros(_GROUPS * width * WIDTH, real)
    priors, ceilings = aligned_zeros(_GROUPS * WIDTH, real), aligned_zeros(_GROUPS * WIDTH, real)
    carried = np.zeros(len(sums))
    for block in range(start, stop, _GROUPS * WIDTH):
        if (block - start) // _SINGLE_ROWS % stride:
            continue
        if rates.itemsize == 4 and (block - start) % _SINGLE_ROWS == 0:
            carried += sums
            sums[:] = 0
        count = min(stop - block, _GROUPS * WIDTH)
        groups = -(-count // WIDTH)
        is_even = not len(prior) and heaviest == 1 and count == groups * WIDTH
        for i in range(0 if is_even else groups * WIDTH):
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
                p = factor if is_even else factor * load(priors, group * WIDTH)
                for j in range(width):
                    accumulate(sums, own + j, p, load(held, base + j * WIDTH))
                if not len(distances):
                    continue
                distance = spread(distances[t, 0])
                for j in range(1, pairs):
                    distance = distance + distances[t, j] * load(held, base + j * WIDTH)
                h, square = p * distance, p * p
                highest = h if is_even else factor * load(ceilings, group * WIDTH) * distance
                keep_largest(sums, own + each - 2, p)
                keep_largest(sums, own + each - 1, highest)
                q = p / (1.0 - h)
                for j in range(size + marked):
                    at = j if j < size else width - marked + j - size
                    accumulate(sums, own + width + j, square, load(held, base + at * WIDTH))
                own += rows_at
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
                    accumulate(sums, own + 2 + 3 * f, u, u)
                    accumulate(sums, own + 3 + 3 * f, square, u)
                    accumulate(sums, own + 4 + 3 * f, square, square)
    registers = (carried + sums).reshape(tilts, each, folded)
    found = registers.sum(axis=2)
    for t in range(len(distances)):
        for at in (each - 2, each - 1):
            found[t, at] = registers[t, at].max()
    return found


@_kernel(
    numba.float64[::1](
        *(_GIVEN_ROWS, _GIVEN, _GIVEN_ROWS, _GIVEN, _GIVEN, _GIVEN_ROWS),
        *(numba.int64, numba.int64, numba.float64[:, ::1]),
    )
)
def sum_scored(
    phi: Any,
    prior: Any,
    terms: Any,
    centre: Any,
    scale: Any,
    lines: Any,
    start: int,
    stop: int,
    out: Any,
) -> Any:
    size, width = len(phi) + 1, len(phi) + 1 + len(terms)
    held, priors = aligned_zeros(width * WIDTH, np.float64), aligned_zeros(WIDTH, np.float64)
    held[:WIDTH], priors[:] = 1.0, 1.0
    sums = aligned_zeros((width + 1) * REGISTER // 8, np.float64)
    for first in range(start, stop, WIDTH):
        count = min(stop - first, WIDTH)
        for j in range(len(phi)):
            _fill(phi, j, first, count, centre[j], scale[j], held, j + 1)
        for j in range(len(terms)):
            _fill(terms, j, first, count, 0.0, 1.0, held, size + j)
        for i in range(0 if len(prior) else count, WIDTH):
            priors[i] = prior[first + i] if i < count else 0.0
        for row in range(2):
            line = spread(lines[row, 0])
            for j in range(1, size):
                line = line + lines[row, j] * load(held, j * WIDTH)
            store(out, row * out.shape[1] + first - start, line)
        factor, score = exp(load(out, first - start)), load(out, out.shape[1] + first - start)
        weighted = factor * load(priors, 0) * (score * score)
        accumulate(sums, width, weighted, score * score)
        for j in range(width):
            accumulate(sums, j, weighted, load(held, j * WIDTH))
    return sums.reshape(width + 1, -1).sum(axis=1)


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


@_kernel(numba.float64[:, ::1](_GIVEN_CODES, _GIVEN_ROWS, numba.int64))
def sum_by_code(codes: Any, channels: Any, size: int) -> Any:
    sums = np.zeros((len(channels), size))
    for j in range(len(channels)):
        own, channel = sums[j], channels[j]
        for i in range(len(codes)):
            own[np.uint64(codes[i])] += channel[i]
    return sums


@_kernel(numba.float64[:, ::1](_GIVEN_CODES, _GIVEN_CODES, _GIVEN, numba.int64, numba.int64))
def sum_by_pair(first: Any, second: Any, weights: Any, height: int, width: int) -> Any:
    sums = np.zeros((height, width))
    for i in range(len(weights)):
        sums[np.uint64(first[i]), np.uint64(second[i])] += weights[i]
    return sums


@_kernel(numba.void(numba.float64[::1], _GIVEN_CODES, _GIVEN))
def add_by_code(sums: Any, codes: Any, values: Any) -> None:
    for i in range(len(codes)):
        sums[i] += values[np.uint64(codes[i])]


@_kernel(numba.float64[:, :, ::1](_CODES, _GIVEN, _GIVEN, _GIVEN, numba.int64, numba.int64))
def sum_moments(codes: Any, within: Any, first: Any, second: Any, size: int, powers: int) -> Any:
    flat = aligned_zeros(size * powers * 2, np.float64)
    for i in range(len(codes)):
        a, b = first[i] if len(first) else 1.0, second[i] if len(second) else 1.0
        at, x = codes[i] * 2 * powers, within[i] if powers > 1 else 0.0
        if powers == 4:
            add_four_powers(flat, at, a, b, x)
        elif powers == 1:
            add_one_power(flat, at, a, b, x)
        else:
            for power in range(powers):
                add_one_power(flat, at + 2 * power, a, b, x)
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
