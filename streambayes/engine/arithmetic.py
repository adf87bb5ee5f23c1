"""Arithmetic that the compiler can turn into vector instructions."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streambayes.engine.compiler import hot_kernel, kernel

TINY = 1e-300
single: Any = np.float32
plain: Any = np.int64
"""A constant as an ordinary argument. Numba would otherwise compile a kernel for each value."""
_LN2 = math.log(2)
_ROOT_HALF = 0x3FE6A09E667F3BCD  # the bits of sqrt(1/2)
_LN2_PARTS = (0.693145751953125, 1.42860682030941723212e-6)  # the first times k is exact
_ROUNDER = 1.5 * 2**52  # adding it leaves the nearest whole number in the low bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_SERIES = tuple(2 / power for power in range(19, 0, -2))


@intrinsic
def _log(_: Any, x: Any) -> Any:
    """The natural logarithm of a positive, normal float, to within a few units in the last place.

    With x = m * 2^e and s = (m - 1) / (m + 1), ln x = e ln 2 + 2 (s + s^3/3 + s^5/5 + ...).
    A call to the C library's `log` would keep its whole loop scalar.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        whole = context.get_value_type(types.int64)
        real = args[0].type
        fused = {"flags": ("contract",)}
        bits = builder.bitcast(args[0], whole)
        e = builder.ashr(builder.sub(bits, whole(_ROOT_HALF)), whole(52))
        m = builder.bitcast(builder.sub(bits, builder.shl(e, whole(52))), real)
        s = builder.fdiv(builder.fsub(m, real(1)), builder.fadd(m, real(1)))
        square = builder.fmul(s, s)
        total = real(_SERIES[0])
        for coefficient in _SERIES[1:]:
            total = builder.fadd(builder.fmul(total, square, **fused), real(coefficient), **fused)
        exponent = builder.sitofp(builder.trunc(e, context.get_value_type(types.int32)), real)
        return builder.fadd(builder.fmul(exponent, real(_LN2)), builder.fmul(total, s), **fused)

    return types.float64(types.float64), emit


log: Any = _log


@intrinsic
def _exp_of_negative(_: Any, x: Any) -> Any:
    """e^x for x <= 0, to within a few units in the last place; 0 below the normal floats.

    With x = k ln 2 + r for a whole k, e^x = 2^k (1 + r + r^2/2! + ...).
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        whole = context.get_value_type(types.int64)
        real = args[0].type
        fused = {"flags": ("contract",)}  # and no other, so that `_ROUNDER` is not cancelled out
        rounded = builder.fadd(builder.fmul(args[0], real(1 / _LN2)), real(_ROUNDER), **fused)
        k = builder.fsub(rounded, real(_ROUNDER), **fused)
        r = args[0]
        for part in _LN2_PARTS:
            r = builder.fsub(r, builder.fmul(k, real(part), **fused), **fused)
        total = real(_TAYLOR[0])
        for coefficient in _TAYLOR[1:]:
            total = builder.fadd(builder.fmul(total, r, **fused), real(coefficient), **fused)
        exponent = builder.shl(builder.bitcast(rounded, whole), whole(52))
        scaled = builder.bitcast(builder.add(builder.bitcast(total, whole), exponent), real)
        return builder.select(builder.fcmp_ordered(">", args[0], real(-708)), scaled, real(0))

    return types.float64(types.float64), emit


exp_of_negative: Any = _exp_of_negative


@intrinsic
def _choose(_: Any, condition: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return a(types.boolean, a, a), emit


choose: Any = _choose
"""`a if condition else b` without a jump, for a condition that a processor cannot foresee."""


def _chooser(comparison: str) -> Any:
    @intrinsic
    def compare(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            if kind is types.int64:
                return builder.select(builder.icmp_signed(comparison, *args), *args)
            return builder.select(builder.fcmp_ordered(comparison, *args), *args)

        kind = types.int64 if isinstance(a, types.Integer) else types.float64
        return kind(kind, kind), emit

    return compare


# `max` and `min` of two numbers, in one instruction. With a NaN they give the second.
larger = _chooser(">")
smaller = _chooser("<")


@kernel
def sum_of(values: Any, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += values[i]
    return total


@hot_kernel
def dot(a: Any, b: Any, n: int, first: int = 0) -> float:
    total = 0.0
    for i in range(first, n):
        total += a[i] * b[i]
    return total


@hot_kernel
def rough_exp(x: Any) -> Any:
    """e^x for a single-precision x <= 0, to about five digits, and never below e^-30.

    It is the 64th power of a series in x / 64, which vectorises as the C library's does not.
    """
    one = np.float32(1)
    x = (x if x > np.float32(-30) else np.float32(-30)) * np.float32(1 / 64)
    power = one + x * (one + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x / np.float32(24))))
    for _ in range(6):
        power *= power
    return power


@intrinsic
def _add_four(_: Any, total: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        pointer = ir.VectorType(ir.FloatType(), 4).as_pointer()
        target, source = (builder.bitcast(builder.extract_value(a, 0), pointer) for a in args)
        summed = builder.fadd(builder.load(target, align=4), builder.load(source, align=4))
        builder.store(summed, target, align=4)
        return context.get_dummy_value()

    return types.none(total, addend), emit


add_four: Any = _add_four
"""`total += addend` in one instruction, for two vectors of four single-precision floats."""
