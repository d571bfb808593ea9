"""Norms and products, as in `numpy.linalg`. Its solvers and factorisations go through the host."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from kerna import capi
from kerna._jit import eager
from kerna._runtime.array import Array
from kerna.numpy import _matrices, _products, _views
from kerna.numpy._dispatch import borrowed, device_form
from kerna.numpy._operands import HostOnly, axes_of, finish, numbers, operands
from kerna.numpy._products import tensordot, vecdot
from kerna.numpy._reductions import reduced_count
from kerna.numpy._views import matrix_transpose

__all__ = [
    "LinAlgError", "cross", "diagonal", "matmul", "matrix_norm", "matrix_power", "matrix_transpose",
    "norm", "outer", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


@eager.fused
def _vector_norm(x: Any, *, ord: float, **how: Any) -> Any:
    x = x if x.dtype.kind in "fc" else x.astype(float)
    real = np.finfo(x.dtype).dtype
    x = x.astype(np.promote_types(x.dtype, np.float32))
    if ord == 2:
        squares = x.real**2 + x.imag**2 if x.dtype.kind == "c" else x**2
        size = np.sqrt(squares.sum(**how))
    elif ord in (np.inf, -np.inf):
        size = abs(x).max(**how) if ord > 0 else abs(x).min(**how)
    elif ord in (0, 1):
        size = (abs(x) if ord else x != 0).sum(**how)
    else:
        size = (abs(x) ** ord).sum(**how) ** (1 / ord)
    return size.astype(real)


@device_form(np.linalg.vector_norm)
def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: float = 2) -> Array:
    array = numbers(x)
    if isinstance(ord, str):
        raise capi.KernaValueError(f"{ord!r} is not a norm of vectors.")
    axes = axes_of(axis, array.ndim)
    if ord == np.inf and not reduced_count(array, axes):
        ord = 1  # Of no elements, both are 0.
    return finish(_vector_norm(array, ord=float(ord), axis=axes, keepdims=bool(keepdims)))


def _matrix_norm(array: Array, ord: Any, axes: tuple[int, ...], keepdims: bool) -> Array:
    if ord in (None, "fro", "f"):
        return vector_norm(array, axis=axes, keepdims=keepdims)
    if ord in (2, -2, "nuc"):
        raise HostOnly(f"with ord={ord!r}, which takes singular values")
    if ord not in (1, -1, np.inf, -np.inf):
        raise capi.KernaValueError(f"{ord!r} is not a norm of matrices.")
    sums = vector_norm(array, axis=axes[abs(ord) != 1], keepdims=True, ord=1)
    return vector_norm(sums, axis=axes, keepdims=keepdims, ord=np.inf if ord > 0 else -np.inf)


@device_form(np.linalg.matrix_norm)
def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Array:
    array = numbers(x)
    return _matrix_norm(array, ord, axes_of((-2, -1), array.ndim), keepdims)


@device_form(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    array = numbers(x)
    axes = axes_of(axis, array.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(array, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise capi.KernaValueError(f"a norm is over one axis or two, not {len(axes)}.")
    return _matrix_norm(array, ord, axes, keepdims)


@device_form(np.linalg.matmul)
def matmul(x1: Any, x2: Any, /) -> Array:
    return _products.matmul(x1, x2)


@device_form(np.linalg.matrix_power)
def matrix_power(a: Any, n: int) -> Array:
    square = numbers(a)
    if square.ndim < 2 or square.shape[-1] != square.shape[-2]:
        raise LinAlgError(f"a power takes square matrices, not the shape {square.shape}.")
    if (n := operator.index(n)) < 0:
        raise HostOnly("for a negative power, which takes an inverse")
    if n == 0:
        one = _matrices.eye(square.shape[-1], dtype=square.dtype, device=square.context)
        return one.broadcast_to(square.shape).copy()
    result = square
    for bit in f"{n:b}"[1:]:
        result = matmul(result, result)
        result = matmul(result, square) if bit == "1" else result
    return result


@device_form(np.linalg.outer)
def outer(x1: Any, x2: Any, /) -> Any:
    first, second = operands(x1, x2)
    if first.ndim != 1 or second.ndim != 1:
        raise capi.KernaValueError(f"outer takes vectors, not {first.shape} and {second.shape}.")
    return _products.outer(first, second)


@device_form(np.linalg.cross)
def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    if np.shape(x1)[axis] != 3 or np.shape(x2)[axis] != 3:
        raise capi.KernaValueError("cross takes vectors of 3 elements.")
    return _products.cross(x1, x2, axis=axis)


@device_form(np.linalg.diagonal)
def diagonal(x: Any, /, *, offset: int = 0) -> Array:
    return _views.diagonal(x, offset, -2, -1)


@device_form(np.linalg.trace)
def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Array:
    return _matrices.trace(x, offset, -2, -1, dtype)


def __getattr__(name: str) -> Any:
    return borrowed(np.linalg, name)
