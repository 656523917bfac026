"""Arithmetic on 16-bit integers for compiled loops.

Numba widens each sum to 64 bits, which leaves a vector a quarter of the lanes. These do not.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from cbir_nav.geometry.vectors import inlined

_WIDE = ir.IntType(32)


@intrinsic
def plus(typing_context: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, signature, args: builder.add(*args)


@intrinsic
def difference(typing_context: Any, a: Any, b: Any) -> Any:
    """Signed, whatever `a` and `b` are."""
    return numba.int16(a, a), lambda context, builder, signature, args: builder.sub(*args)


@intrinsic
def product(typing_context: Any, a: Any, b: Any) -> Any:
    """Of signed numbers, in 32 bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.mul(*(builder.sext(each, _WIDE) for each in args))

    return numba.int32(numba.int16, numba.int16), build


@intrinsic
def share(typing_context: Any, a: Any, b: Any) -> Any:
    """`a` 65,536ths of `b`, both unsigned."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = builder.mul(*(builder.zext(each, _WIDE) for each in args))
        return builder.trunc(builder.lshr(whole, _WIDE(16)), args[0].type)

    return numba.uint16(numba.uint16, numba.uint16), build


@inlined
def packed(value: float) -> Any:
    """A float's upper half. These keep the order of positive numbers, and rank the others below."""
    return np.int16(np.float32(value).view(np.int32) >> 16)


@inlined
def unpacked(half: int) -> Any:
    return np.int32(half << 16).view(np.float32)
