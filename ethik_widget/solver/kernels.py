"""Compiled twins of the functions marked `@compiled`. Each releases the interpreter's lock."""

import math
from typing import Any

import numba
import numpy as np
from numba.core.codegen import get_host_cpu_features

_MATRIX, _VECTOR = "float64[:, ::1]", "float64[::1]"
_GIVEN = numba.types.Array(numba.float64, 1, "C", readonly=True)
_GIVEN_ROWS = numba.types.Array(numba.float64, 2, "C", readonly=True)
_CODES = numba.int64[::1]
_FLOATS = numba.float64, numba.float32
_MOST_POWERS = 5
# Sums may be reordered so that they vectorise, but infinities and NaN keep their meaning.
_VECTORISED = {"contract", "reassoc", "arcp"}
_LOG2_E, _LN2_HIGH, _LN2_LOW = 1 / math.log(2), 0.693147180369123816490, 1.90821492927058770002e-10
# Adding this rounds to a whole number, which is then in the float's lowest bits.
_ROUNDER = 1.5 * 2.0**52
_TERMS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


def _kernel(signature: Any, fastmath: Any = False) -> Any:
    return numba.njit(signature, cache=True, nogil=True, error_model="numpy", fastmath=fastmath)


def _exponentiate(exponents: Any) -> None:
    """exp(x) = 2ᵏ·exp(r), with |r| ≤ ln(2) / 2 and Taylor's series for it."""
    flat = exponents.ravel()
    for i in range(len(flat)):
        x = min(max(flat[i], -708.0), 709.0)
        rounded = x * _LOG2_E + _ROUNDER
        k = rounded - _ROUNDER
        r = x - k * _LN2_HIGH - k * _LN2_LOW
        series = 0.0
        for term in _TERMS:
            series = series * r + term
        bits = (np.float64(rounded).view(np.int64) + 1023) << 52
        flat[i] = series * np.int64(bits).view(np.float64)


# With AVX-512, NumPy's own `exp` is twice as quick as this one; without, it is far slower.
if "+avx512f" not in get_host_cpu_features():
    exponentiate = _kernel(f"void({_MATRIX})", {"contract"})(_exponentiate)


@_kernel(f"void({_MATRIX}, {_MATRIX}, {_MATRIX}, {_MATRIX}, {_MATRIX})", _VECTORISED)
def add_effects(shares: Any, distances: Any, residuals: Any, of_rows: Any, of_effects: Any) -> None:
    tilts, rows = shares.shape
    each = len(residuals) // tilts
    for t in range(tilts):
        p, inflated = shares[t], distances[t]
        second = fourth = squares = eighth = 0.0
        for i in range(rows):
            leverage = p[i] * inflated[i]
            inflated[i] = p[i] / (1 - leverage)
            q, h, s = inflated[i] ** 2, leverage**2, p[i] ** 2
            second += q
            fourth += q * q
            squares += (s * s) ** 2
            eighth += (h * h) ** 2
            p[i] = s
        for place, total in enumerate((second, fourth, squares, eighth)):
            of_rows[t, place] += total
        for f in range(t * each, (t + 1) * each):
            r = residuals[f]
            second = third = fourth = 0.0
            for i in range(rows):
                u = inflated[i] * r[i]
                second += u * u
                third += u * u * u
                fourth += (u * u) ** 2
            for place, total in enumerate((second, third, fourth)):
                of_effects[f, place] += total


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
    flat, stride = np.zeros(size * powers * 2), np.uint64(2 * powers)
    for i in range(len(codes)):
        a, b = first[i] if len(first) else 1.0, second[i] if len(second) else 1.0
        at, x = np.uint64(codes[i]) * stride, within[i]
        # A loop of a fixed length is unrolled.
        for power in range(_MOST_POWERS):
            if power < powers:
                flat[at + np.uint64(2 * power)] += a
                flat[at + np.uint64(2 * power + 1)] += b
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


@_kernel([numba.void(_GIVEN_ROWS, _GIVEN, _GIVEN, _GIVEN_ROWS, kind[:, ::1]) for kind in _FLOATS])
def fill_products(phi: Any, centre: Any, scale: Any, channels: Any, out: Any) -> None:
    place = size = len(phi) + 1
    rows = out.shape[1]
    out[0] = 1.0
    for j in range(size - 1):
        middle, factor = centre[j], 1 / scale[j]
        for i in range(rows):
            out[j + 1, i] = (phi[j, i] - middle) * factor
    for first in range(1, size):
        for second in range(first, size):
            for i in range(rows):
                out[place, i] = out[first, i] * out[second, i]
            place += 1
    for channel in range(len(channels)):
        for j in range(size):
            for i in range(rows):
                out[place, i] = channels[channel, i] * out[j, i]
            place += 1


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
