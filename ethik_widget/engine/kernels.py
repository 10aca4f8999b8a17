"""Plain loops, compiled by Numba, that stand in for the functions marked `@compiled`.

Each adds its numbers in the order that its NumPy namesake does, so the two agree to the bit. Only
the exponential may differ in its last, and so it serves long tables alone, from their first pass.
Unsigned positions spare Numba a test for negative ones.
"""

import math
from typing import Any

import numba
import numpy as np

_FLOATS = numba.types.Array(numba.float64, 1, "C", readonly=True)
_ROWS = numba.types.Array(numba.float64, 2, "C", readonly=True)
_CODES = numba.types.Array(numba.int64, 1, "C", readonly=True)
_FLOATS_OUT, _CODES_OUT = numba.float64[::1], numba.int64[::1]
_FLOAT, _INT = numba.float64, numba.int64

_LEAST_EXPONENT, _MOST_EXPONENT = -708.0, 709.0
_ROUNDER = 1.5 * 2.0**52 + 1023
# ln 2 in two parts, of which the first times k is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


def _kernel(*arguments: Any, **options: Any) -> Any:
    return numba.njit([arguments], cache=True, nogil=True, error_model="numpy", **options)


@_kernel(_FLOATS_OUT, fastmath={"contract"})
def exp_in_place(values: Any) -> None:
    """exp(x) = 2ᵏ·exp(r) with |r| ≤ ½ ln 2, in a form that the compiler can vectorise."""
    for i in range(len(values)):
        x = values[i]
        inside = min(max(x, _LEAST_EXPONENT), _MOST_EXPONENT)
        # Adding this constant rounds to a whole k, and leaves k + 1023 in the last bits.
        rounded = inside * (1 / math.log(2)) + _ROUNDER
        k = rounded - _ROUNDER
        r, series = inside - k * _LN2_HIGH - k * _LN2_LOW, 0.0
        for coefficient in _TAYLOR:
            series = series * r + coefficient
        found = series * np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
        values[i] = 0.0 if x < _LEAST_EXPONENT else found if x <= _MOST_EXPONENT else x * np.inf


@_kernel(_FLOATS, _FLOAT, _FLOAT)
def outside(values: Any, low: float, high: float) -> Any:
    kept, count = np.empty(len(values) + 1), np.uint64(0)
    for value in values:
        # Always written and seldom kept, since a branch would be guessed wrong.
        kept[count] = value
        count += np.uint64((value < low) | (value > high))
    return kept[:count].copy()


@_kernel(_FLOATS, _FLOAT, _FLOAT, _INT, _CODES_OUT, _FLOATS_OUT)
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


@_kernel(_CODES, _ROWS, _INT)
def sum_by_code(codes: Any, channels: Any, size: int) -> Any:
    sums = np.zeros((len(channels), size))
    for j in range(len(channels)):
        own, channel = sums[j], channels[j]
        for i in range(len(codes)):
            own[np.uint64(codes[i])] += channel[i]
    return sums


@_kernel(_CODES, _CODES, _FLOATS, _INT, _INT)
def sum_by_pair(first: Any, second: Any, weights: Any, height: int, width: int) -> Any:
    sums = np.zeros((height, width))
    for i in range(len(weights)):
        sums[np.uint64(first[i]), np.uint64(second[i])] += weights[i]
    return sums


@_kernel(_FLOATS_OUT, _CODES, _FLOATS)
def add_by_code(sums: Any, codes: Any, values: Any) -> None:
    for i in range(len(codes)):
        sums[i] += values[np.uint64(codes[i])]


@_kernel(_CODES, _FLOATS, _FLOATS, _FLOATS, _INT, _INT)
def sum_moments(codes: Any, within: Any, first: Any, second: Any, size: int, powers: int) -> Any:
    sums = np.zeros((size, powers, 2))
    for i in range(len(codes)):
        a, b = first[i] if len(first) else 1.0, second[i] if len(second) else 1.0
        code, x = np.uint64(codes[i]), within[i] if powers > 1 else 0.0
        for power in range(powers):
            sums[code, power, 0] += a
            sums[code, power, 1] += b
            a, b = a * x, b * x
    return sums


@_kernel(_FLOATS, _FLOATS, _INT)
def sum_in_lanes(weighted: Any, values: Any, lanes: int) -> Any:
    sums = np.zeros((2, lanes))
    first, second = sums[0], sums[1]
    for start in range(0, len(values), lanes):
        own, run = weighted[start : start + lanes], values[start : start + lanes]
        for i in range(len(run)):
            first[i] += own[i]
            second[i] += own[i] * run[i]
    return sums


@_kernel(_FLOATS, _CODES, _CODES, _CODES)
def shares_below(weights: Any, rows: Any, under: Any, up_to: Any) -> Any:
    reached, shares = np.zeros(len(rows) + 1), np.empty(len(under))
    total = 0.0
    for i in range(len(rows)):
        total += weights[np.uint64(rows[i])]
        reached[i + 1] = total
    for i in range(len(under)):
        shares[i] = (reached[np.uint64(under[i])] + reached[np.uint64(up_to[i])]) / (2 * total)
    return shares
