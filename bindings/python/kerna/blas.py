"""Linear algebra, through cuBLAS, CLBlast or Kerna's own kernels.

Operands are device arrays, Kerna's or another library's, of one type of number, in any layout.
Only `dot` without `out` waits.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from kerna import _native, capi
from kerna._runtime import interop
from kerna._runtime.array import Array
from kerna._runtime.current import context_of
from kerna._runtime.ops import linalg
from kerna._runtime.stream import StreamLike, handle_of, work_stream
from kerna._support.errors import type_name

__all__ = ["axpy", "dot", "gemv", "matmul"]


class _Call(interop.Borrower):
    """The context, stream and operands of one call."""

    def __init__(self, name: str, stream: StreamLike, *operands: Any) -> None:
        context = context_of(*operands)
        super().__init__(context, work_stream(context, stream))
        self.name = name

    def operand(self, value: Any) -> Array:
        if isinstance(value, Array):
            return value
        array = None if isinstance(value, np.ndarray) else self.borrow(value)
        if array is None:
            raise capi.KernaTypeError(
                f"{self.name} takes device arrays, not a {type_name(value)}; "
                "upload it with context.to_device(array)."
            )
        return array

    def result(self, out: Any, beta: complex, shape: tuple[int, ...], like: Array) -> Array:
        if out is not None:
            return self.operand(out)
        if beta != 0:
            raise capi.KernaValueError(f"{self.name}: beta scales `out`, so it needs one.")
        return _native.allocate(self.context, shape, like.dtype)

    def run(self, function: Any, *arguments: Any) -> None:
        plain = (value.handle if isinstance(value, Array) else value for value in arguments)
        function(*plain, handle_of(self.stream))
        self.give_back()


def matmul(
    a: Any,
    b: Any,
    out: Any = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    conjugate_a: bool = False,
    conjugate_b: bool = False,
    stream: StreamLike = None,
) -> Any:
    """`alpha * a @ b + beta * out`, in `out` or in a new row-major array.

    As in NumPy, an operand may be a vector, and axes before the last two are broadcast.
    """
    call = _Call("matmul", stream, a, b, out)
    left, right = call.operand(a), call.operand(b)
    result = call.result(out, beta, linalg.product_shape(left.shape, right.shape), left)
    linalg.gemm(alpha, left, right, beta, result, conjugate_a, conjugate_b, call.stream)
    call.give_back()
    return result if out is None else out


def gemv(
    a: Any,
    x: Any,
    out: Any = None,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    stream: StreamLike = None,
) -> Any:
    """The vector `alpha * a @ x + beta * out`, in `out` or in a new array."""
    return matmul(a, x, out, alpha=alpha, beta=beta, stream=stream)


def dot(x: Any, y: Any, out: Any = None, *, stream: StreamLike = None) -> Any:
    """The sum of `x[i] * y[i]`: a NumPy number, or `out`, an array of one element."""
    call = _Call("dot", stream, x, y, out)
    left, right = call.operand(x), call.operand(y)
    result = call.result(out, 0, (), left)
    call.run(capi.kerna_blas_dot, left, right, result)
    return result.to_host(stream=call.stream)[()] if out is None else out


def axpy(alpha: complex, x: Any, y: Any, *, beta: complex = 1, stream: StreamLike = None) -> Any:
    """Sets `y` to `alpha * x + beta * y`, for arrays of one shape, and returns it."""
    call = _Call("axpy", stream, x, y)
    of_x, of_y = linalg.factor("alpha", alpha), linalg.factor("beta", beta)
    call.run(capi.kerna_blas_axpby, of_x, call.operand(x), of_y, call.operand(y))
    return y
