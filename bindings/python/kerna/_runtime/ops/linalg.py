"""Matrix products of device arrays."""

from __future__ import annotations

import ctypes
import itertools
import numbers
from typing import Any

import numpy as np

from kerna import _native, capi
from kerna._runtime.array import Array
from kerna._runtime.stream import Stream, StreamLike, expression_stream, handle_of
from kerna._support.errors import type_name

Shape = tuple[int, ...]

_ZERO_AND_ONE = [capi.kerna_arg(kind=capi.KERNA_ARG_INT, bits=value) for value in (0, 1)]


def factor(name: str, value: Any) -> capi.kerna_arg:
    """`alpha` or `beta` as an argument. The library checks that it fits the arrays' type."""
    if type(value) is int and 0 <= value <= 1:
        return _ZERO_AND_ONE[value]
    if isinstance(value, numbers.Integral) and -(2**63) <= int(value) < 2**64:
        kind = capi.KERNA_ARG_INT if int(value) < 0 else capi.KERNA_ARG_UINT
        return capi.kerna_arg(kind=kind, bits=ctypes.c_uint64(int(value)).value)
    if not (hasattr(value, "__float__") or hasattr(value, "__complex__")):
        raise capi.KernaTypeError(f"{name} takes a number, not a {type_name(value)}.")
    number = np.array(complex(value))
    dtype, size = (capi.KERNA_COMPLEX128, 16) if number.imag else (capi.KERNA_FLOAT64, 8)
    argument = capi.kerna_arg(
        kind=capi.KERNA_ARG_VALUE, dtype=dtype, bits=size, pointer=number.ctypes.data
    )
    vars(argument)["pointed_to"] = number
    return argument


def product_shape(a: Shape, b: Shape) -> Shape:
    """The shape of `a @ b`, if they fit. If not, the library says why."""
    matrix = a[-2:-1] + (b[-1:] if len(b) > 1 else ())
    if a[:-2] == b[:-2]:
        return a[:-2] + matrix
    pairs = itertools.zip_longest(a[-3::-1], b[-3::-1], fillvalue=1)
    return tuple(y if x == 1 else x for x, y in pairs)[::-1] + matrix


def _conjugation(of_a: bool, of_b: bool) -> int:
    first = capi.KERNA_CONJUGATE_A if of_a else capi.KERNA_CONJUGATE_NONE
    return first | capi.KERNA_CONJUGATE_B if of_b else first


def gemm(
    alpha: complex,
    a: Array,
    b: Array,
    beta: complex,
    c: Array,
    conjugate_a: bool,
    conjugate_b: bool,
    stream: Stream | None,
) -> None:
    """Sets `c` to `alpha * a @ b + beta * c`."""
    conjugate = _conjugation(conjugate_a, conjugate_b)
    first, second = factor("alpha", alpha), factor("beta", beta)
    capi.kerna_blas_gemm(first, a.handle, b.handle, second, c.handle, conjugate, handle_of(stream))


def matmul(
    a: Array,
    b: Array,
    out: Array | None = None,
    *,
    conjugate_a: bool = False,
    conjugate_b: bool = False,
    stream: StreamLike = None,
) -> Array:
    """NumPy's `matmul`, for operands of one type. Being an expression, it joins a recording."""
    if out is None:
        out = _native.allocate(a.context, product_shape(a.shape, b.shape), a.dtype)
    conjugate = _conjugation(conjugate_a, conjugate_b)
    _native.matmul(a, b, out, conjugate, expression_stream(a.context, stream))
    return out
