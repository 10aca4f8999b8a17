"""`Lanes`, a value for Numba's kernels: many floats that the processor works on at once.

Numba's own loops use half of the widest registers, and wait on each step of a long formula. Here
LLVM is handed a long vector, which it cuts to fit any processor. Arithmetic is as for floats.
"""

import math
import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

# Numba passes an intrinsic its first argument, which type checkers would ask of the caller.
intrinsic: Any = numba.extending.intrinsic

# As many as the registers hold with room to spare.
WIDTH = 64 if "+avx512f" in get_host_cpu_features() else 32
# Running sums are folded to this many floats, which fill one cache line.
FOLDED = 8
_FLOAT, _INDEX = ir.DoubleType(), ir.IntType(32)
_VECTOR, _BITS = ir.VectorType(_FLOAT, WIDTH), ir.VectorType(ir.IntType(64), WIDTH)
_LOG2_E, _LN2_HIGH, _LN2_LOW = 1 / math.log(2), 0.693147180369123816490, 1.90821492927058770002e-10
# Adding this rounds to a whole number, which is then in the float's lowest bits.
_ROUNDER = 1.5 * 2.0**52
_TERMS = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _vector(builder: Any, value: Any) -> Any:
    """A float stands for itself in every lane."""
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INDEX(0))
    return _picked(builder, first, [0] * WIDTH)


def _picked(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _place(context: Any, builder: Any, kind: Any, where: Any, width: int) -> Any:
    """`where` is an array and a position in it."""
    data = context.make_array(kind)(context, builder, where[0]).data
    return builder.bitcast(builder.gep(data, [where[1]]), ir.VectorType(_FLOAT, width).as_pointer())


@intrinsic
def spread(_: Any, value: Any) -> Any:
    return _lanes(types.float64), lambda _, builder, __, given: _vector(builder, given[0])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The floats of a contiguous array from a flat position on. No bound is checked."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_place(context, builder, array, given, WIDTH), align=8)

    return _lanes(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[2], _place(context, builder, array, given[:2], WIDTH), align=8)

    return types.void(array, types.intp, _lanes), build


@intrinsic
def accumulate(_: Any, sums: Any, at: Any, first: Any, second: Any) -> Any:
    """Add the lanes' products to the `at`-th run of `FOLDED` floats."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        start = builder.mul(given[1], given[1].type(FOLDED))
        place = _place(context, builder, sums, (given[0], start), FOLDED)
        total = builder.load(place, align=8)
        for lane in range(0, WIDTH, FOLDED):
            parts = (_picked(builder, one, range(lane, lane + FOLDED)) for one in given[2:])
            total = builder.fadd(
                total, builder.fmul(*parts, flags=["contract"]), flags=["contract"]
            )
        builder.store(total, place, align=8)

    return types.void(sums, types.intp, _lanes, _lanes), build


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
            vectors = (_vector(builder, one) for one in given)
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        return _lanes(*(one if one == _lanes else types.float64 for one in (first, second))), build

    def applied(first: Any, second: Any) -> Any:
        return apply(first, second)

    @overload(operation)
    def choose(first: Any, second: Any) -> Any:
        return applied if _lanes in (first, second) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def _clipped(_: Any, value: Any, low: Any, high: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        kept = given[0]
        for beyond, end in zip("<>", given[1:], strict=True):
            ends = _vector(builder, end)
            kept = builder.select(builder.fcmp_ordered(beyond, kept, ends), ends, kept)
        return kept

    return _lanes(_lanes, types.float64, types.float64), build


@intrinsic
def _power_of_two(_: Any, rounded: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        biased = builder.add(builder.bitcast(given[0], _BITS), _BITS([1023] * WIDTH))
        return builder.bitcast(builder.shl(biased, _BITS([52] * WIDTH)), _VECTOR)

    return _lanes(_lanes), build


@numba.njit(inline="always")
def exp(exponents: Any) -> Any:
    """exp(x) = 2ᵏ·exp(r), with |r| ≤ ln(2) / 2 and Taylor's series for it."""
    x = _clipped(exponents, -708.0, 709.0)
    rounded = x * _LOG2_E + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LN2_HIGH - k * _LN2_LOW
    series = spread(_TERMS[0])
    for at in range(1, len(_TERMS)):
        series = series * r + _TERMS[at]
    return series * _power_of_two(rounded)


@numba.njit
def aligned_zeros(count: int) -> Any:
    """They start on a cache line, so that no load straddles two."""
    spare = np.zeros(count + FOLDED)
    skipped = -(np.intp(spare.ctypes.data) // 8) % FOLDED
    return spare[skipped : skipped + count]
