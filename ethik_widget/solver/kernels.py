"""Compiled twins of the functions marked `@compiled`. Each releases the interpreter's lock."""

import math
from typing import Any

import numba
import numpy as np

_MATRIX, _VECTOR = "float64[:, ::1]", "float64[::1]"
_GIVEN = numba.types.Array(numba.float64, 1, "C", readonly=True)
# Sums may be reordered so that they vectorise, but infinities and NaN keep their meaning.
_VECTORISED = {"contract", "reassoc", "arcp"}
_LOG2_E, _LN2_HIGH, _LN2_LOW = 1 / math.log(2), 0.693147180369123816490, 1.90821492927058770002e-10
# Adding this rounds to a whole number, which is then in the float's lowest bits.
_ROUNDER = 1.5 * 2.0**52
_TERMS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


def _kernel(signature: Any, fastmath: Any = False) -> Any:
    return numba.njit(signature, cache=True, nogil=True, error_model="numpy", fastmath=fastmath)


@_kernel(f"void({_MATRIX})", {"contract"})
def exponentiate(exponents: Any) -> None:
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


@_kernel(numba.void(numba.float64[:, ::1], numba.int64[::1], numba.float64[::1], _GIVEN))
def add_moments(moments: Any, codes: Any, within: Any, channel: Any) -> None:
    # By bin, so that a row touches one line of the cache.
    sums = np.zeros(moments.shape[::-1])
    for i in range(len(codes)):
        factor, own = channel[i] if len(channel) else 1.0, sums[codes[i]]
        for power in range(len(own)):
            own[power] += factor
            factor *= within[i]
    moments += sums.T
