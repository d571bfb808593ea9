"""Linear algebra through cuBLAS or CLBlast.

Operands are device arrays, Kerna's or another library's, all float32 or all float64, in any layout.
Only `dot` without `out` waits.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from kerna import _native, capi
from kerna._runtime import interop
from kerna._runtime.array import Array
from kerna._runtime.current import context_of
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

    def result(self, out: Any, beta: float, shape: tuple[int, ...], like: Array) -> Array:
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
    a: Any, b: Any, out: Any = None, *, alpha: float = 1, beta: float = 0, stream: StreamLike = None
) -> Any:
    """The matrix `alpha * a @ b + beta * out`, in `out` or in a new row-major array."""
    call = _Call("matmul", stream, a, b, out)
    left, right = call.operand(a), call.operand(b)
    result = call.result(out, beta, left.shape[:1] + right.shape[1:], left)
    call.run(capi.kerna_blas_matmul, alpha, left, right, beta, result)
    return result if out is None else out


def gemv(
    a: Any, x: Any, out: Any = None, *, alpha: float = 1, beta: float = 0, stream: StreamLike = None
) -> Any:
    """The vector `alpha * a @ x + beta * out`, in `out` or in a new array."""
    call = _Call("gemv", stream, a, x, out)
    matrix, vector = call.operand(a), call.operand(x)
    result = call.result(out, beta, matrix.shape[:1], matrix)
    call.run(capi.kerna_blas_gemv, alpha, matrix, vector, beta, result)
    return result if out is None else out


def dot(x: Any, y: Any, out: Any = None, *, stream: StreamLike = None) -> Any:
    """The dot product of two vectors: a NumPy number, or `out`, an array of one element."""
    call = _Call("dot", stream, x, y, out)
    left, right = call.operand(x), call.operand(y)
    result = call.result(out, 0, (), left)
    call.run(capi.kerna_blas_dot, left, right, result)
    return result.to_host(stream=call.stream)[()] if out is None else out


def axpy(alpha: float, x: Any, y: Any, *, stream: StreamLike = None) -> Any:
    """Adds `alpha * x` to `y`, an array of the same shape, and returns that."""
    call = _Call("axpy", stream, x, y)
    call.run(capi.kerna_blas_axpy, alpha, call.operand(x), call.operand(y))
    return y
