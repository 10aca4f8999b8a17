"""`Lanes`, a value for Numba's kernels: many floats that the processor works on at once.

Numba's own loops use half of the widest registers, and wait on each step of a long formula. Here
LLVM is handed a long vector, which it cuts to fit any processor. Arithmetic is as for floats, in
the precision of the array that the lanes were loaded from.

Numba's cache watches only the text of `kernels.py`, which therefore holds this file's checksum.
"""

import math
import operator
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model
from numpy.polynomial import Chebyshev, Polynomial

# Numba passes an intrinsic its first argument, which type checkers would ask of the caller.
intrinsic: Any = numba.extending.intrinsic

# In bytes. Running sums are folded to one register.
REGISTER = 64 if "+avx512f" in get_host_cpu_features() else 32
# As many doubles as eight registers hold, which leaves room to spare.
WIDTH = REGISTER
_CACHE_LINE = 64
_INDEX = ir.IntType(32)
# ln(2) in two parts. The first is so short that its whole multiples are exact.
_LN2_HIGH, _LN2_LOW = 355 / 512, -2.121944400546905827679e-4


class _Precision(NamedTuple):
    number: Any
    mantissa_bits: int
    exponent_bias: int
    degree: int  # of the polynomial for exp
    least_exponent: float


_PRECISIONS = {
    # It stops well above its least float, since products that fall under that are slow.
    types.float32: _Precision(ir.FloatType(), 23, 127, 5, -70.0),
    types.float64: _Precision(ir.DoubleType(), 52, 1023, 10, -708.0),
}


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype = dtype


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_PRECISIONS[kind.dtype].number, WIDTH))


def _vector(builder: Any, value: Any) -> Any:
    """A float stands for itself in every lane."""
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INDEX(0))
    return _picked(builder, first, [0] * WIDTH)


def _picked(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _place(context: Any, builder: Any, kind: Any, where: Any, width: int) -> Any:
    """`where` is an array and a position in it."""
    data = context.make_array(kind)(context, builder, where[0]).data
    run = ir.VectorType(_PRECISIONS[kind.dtype].number, width)
    return builder.bitcast(builder.gep(data, [where[1]]), run.as_pointer())


@intrinsic
def spread(_: Any, value: Any) -> Any:
    return _Lanes(value)(value), lambda _, builder, __, given: _vector(builder, given[0])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The floats of a contiguous array from a flat position on. No bound is checked."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_place(context, builder, array, given, WIDTH), align=4)

    return _Lanes(array.dtype)(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Rounds them if the array's precision is lower."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        stored = builder.fptrunc(given[2], context.get_value_type(_Lanes(array.dtype)))
        builder.store(stored, _place(context, builder, array, given, WIDTH), align=4)

    return types.void(array, types.intp, value), build


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for what a later `load` will read. It may lie past the array's end."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        start = builder.bitcast(_place(context, builder, array, given, 1), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for ahead in range(0, WIDTH * array.dtype.bitwidth // 8, _CACHE_LINE):
            # For reading, into the second cache, as data.
            builder.call(call, [builder.gep(start, [_INDEX(ahead)]), *map(_INDEX, (0, 2, 1))])

    return types.void(array, types.intp), build


def _fold(sums: Any, join: Any) -> Any:
    """Joins lanes, a register of them at a time, to one of the `sums`' registers."""
    folded = 8 * REGISTER // sums.dtype.bitwidth

    def build(context: Any, builder: Any, _: Any, given: Any) -> None:
        start = builder.mul(given[1], given[1].type(folded))
        place = _place(context, builder, sums, (given[0], start), folded)
        total = builder.load(place, align=4)
        for lane in range(0, WIDTH, folded):
            parts = (_picked(builder, one, range(lane, lane + folded)) for one in given[2:])
            total = join(builder, *parts, total)
        builder.store(total, place, align=4)

    return build


def _times_plus(builder: Any, first: Any, second: Any, third: Any) -> Any:
    return builder.fadd(builder.fmul(first, second, flags=["contract"]), third, flags=["contract"])


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@intrinsic
def accumulate(_: Any, sums: Any, at: Any, first: Any, second: Any) -> Any:
    """Add the lanes' products to the `at`-th `REGISTER` of the sums."""
    return types.void(sums, types.intp, first, second), _fold(sums, _times_plus)


@intrinsic
def keep_largest(_: Any, sums: Any, at: Any, values: Any) -> Any:
    """Raise the `at`-th `REGISTER` of the sums to the lanes that exceed it."""
    return types.void(sums, types.intp, values), _fold(sums, _larger)


def _power_adder(powers: int) -> Any:
    """Adds two floats, and then each times x, x² and so on, to the sums from a position on."""

    @intrinsic
    def add(_: Any, sums: Any, at: Any, first: Any, second: Any, x: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, given: Any) -> None:
            def paired(*values: Any) -> Any:
                pair = ir.VectorType(values[0].type, 2)(None)
                for lane, value in enumerate(values):
                    pair = builder.insert_element(pair, value, _INDEX(lane))
                return pair

            parts = [paired(*given[2:4])]
            while len(parts) < powers:
                parts.append(builder.fmul(parts[-1], paired(given[4], given[4])))
            while len(parts) > 1:
                width = 2 * parts[0].type.count
                both = ir.VectorType(_INDEX, width)(list(range(width)))
                parts = [
                    builder.shuffle_vector(*parts[at : at + 2], both)
                    for at in range(0, len(parts), 2)
                ]
            place = _place(context, builder, sums, given, 2 * powers)
            builder.store(builder.fadd(builder.load(place, align=4), parts[0]), place, align=4)

        return types.void(sums, types.intp, *[sums.dtype] * 3), build

    return add


add_one_power, add_four_powers = _power_adder(1), _power_adder(4)


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
            vectors = (_vector(builder, one) for one in given)
            return getattr(builder, instruction)(*vectors, flags=["contract"])

        lanes = first if isinstance(first, _Lanes) else second
        return lanes(*(one if one == lanes else lanes.dtype for one in (first, second))), build

    def applied(first: Any, second: Any) -> Any:
        return apply(first, second)

    @overload(operation)
    def choose(first: Any, second: Any) -> Any:
        return applied if isinstance(first, _Lanes) or isinstance(second, _Lanes) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _exp_coefficients(degree: int) -> list[float]:
    """Taylor's series cut short in Chebyshev's basis, which spreads its error over the range."""
    taylor = Polynomial([1 / math.factorial(power) for power in range(degree + 4)])
    even = taylor.convert([-math.log(2) / 2, math.log(2) / 2], Chebyshev)
    return list(even.cutdeg(degree).convert(kind=Polynomial).coef)


@intrinsic
def exp(_: Any, exponents: Any) -> Any:
    """exp(x) = 2ᵏ·exp(r), with |r| ≤ ln(2) / 2 and a polynomial for it."""
    _, mantissa_bits, bias, degree, least = _PRECISIONS[exponents.dtype]

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        x, floats = given[0], given[0].type
        bits = ir.VectorType(ir.IntType(exponents.dtype.bitwidth), WIDTH)

        def each(value: float, kind: Any = floats) -> Any:
            return kind([value] * WIDTH)

        times_plus = partial(_times_plus, builder)
        for beyond, end in (("<", each(least)), (">", each(bias * math.log(2)))):
            x = builder.select(builder.fcmp_ordered(beyond, x, end), end, x)
        # Adding this rounds to a whole number. With the bias, it is then the float's lowest bits.
        rounder = each(1.5 * 2.0**mantissa_bits + bias)
        rounded = times_plus(x, each(1 / math.log(2)), rounder)
        k = builder.fsub(rounded, rounder)
        r = times_plus(k, each(-_LN2_LOW), times_plus(k, each(-_LN2_HIGH), x))
        series, *lower = map(each, reversed(_exp_coefficients(degree)))
        for coefficient in lower:
            series = times_plus(series, r, coefficient)
        power_of_two = builder.shl(builder.bitcast(rounded, bits), each(mantissa_bits, bits))
        return builder.fmul(series, builder.bitcast(power_of_two, floats))

    return exponents(exponents), build


@numba.njit
def aligned_zeros(count: int, dtype: Any) -> Any:
    """They start on a cache line, so that no load straddles two."""
    spare = np.zeros(count + _CACHE_LINE, dtype)
    skipped = -np.intp(spare.ctypes.data) % _CACHE_LINE // spare.itemsize
    return spare[skipped : skipped + count]
