"""Diagonals and triangles."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from kerna import capi
from kerna._jit import eager
from kerna._runtime.array import Array
from kerna._runtime.context import Context
from kerna.numpy._creation import asarray, zeros
from kerna.numpy._dispatch import device_form
from kerna.numpy._operands import HostOnly, cast, context_on, destination, filled, numbers, operand
from kerna.numpy._views import diagonal, writable_diagonal

__all__ = ["diag", "diagflat", "eye", "fill_diagonal", "identity", "trace", "tri", "tril", "triu"]


@device_form(np.eye)
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: Any = None,
    order: Any = "C",
    *,
    device: Any = None,
) -> Array:
    result = zeros((N, N if M is None else M), dtype, order, device=device)
    filled(writable_diagonal(result, k), 1)
    return result


@device_form(np.identity)
def identity(n: int, dtype: Any = None) -> Array:
    return eye(n, dtype=dtype)


@device_form(np.diag)
def diag(v: Any, k: int = 0) -> Array:
    array = operand(v)
    if array.ndim not in (1, 2):
        raise capi.KernaValueError(f"diag takes a vector or a matrix, not the shape {array.shape}.")
    return diagonal(array, k) if array.ndim == 2 else diagflat(array, k)


@device_form(np.diagflat)
def diagflat(v: Any, k: int = 0) -> Array:
    values = operand(v).reshape(-1)
    result = zeros((values.size + abs(k),) * 2, values.dtype, device=values.context)
    writable_diagonal(result, k)[...] = values
    return result


@device_form(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    array = destination(a)
    if array.ndim != 2 or (wrap and array.shape[0] > array.shape[1]):
        raise HostOnly("with wrap=" if array.ndim == 2 else f"for {array.ndim} dimensions")
    line = writable_diagonal(array)
    if isinstance(val, (int, float, complex, np.generic)):
        filled(line, val)
    elif (values := asarray(val, array.dtype, device=array.context)).size in (1, line.size):
        line[...] = values.reshape(-1)
    else:
        raise HostOnly("with another number of values than the diagonal has")


@device_form(np.trace)
def trace(
    a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None
) -> Array:
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


def _positions(context: Context, rows: int, columns: int, k: int) -> tuple[Array, Array, int]:
    """The row and column of each element, and a `k` that fits their type."""
    k = max(-rows, min(operator.index(k), columns))
    return eager.indices(context, rows).reshape(rows, 1), eager.indices(context, columns), k


@eager.fused
def _triangle(x: Any, row: Any, column: Any, k: Any, *, lower: bool) -> Any:
    return np.where(column - row <= k if lower else column - row >= k, x, x.dtype.type(0))


def _masked(m: Any, k: int, lower: bool) -> Array:
    array = numbers(m)
    if not array.ndim:
        raise capi.KernaValueError("an array of no dimensions has no triangle.")
    rows, columns = (array.shape * 2)[-2:]
    result: Array = _triangle(array, *_positions(array.context, rows, columns, k), lower=lower)
    return result


@device_form(np.tril)
def tril(m: Any, k: int = 0) -> Array:
    return _masked(m, k, lower=True)


@device_form(np.triu)
def triu(m: Any, k: int = 0) -> Array:
    return _masked(m, k, lower=False)


@device_form(np.tri)
def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> Array:
    row, column, k = _positions(context_on(None), max(N, 0), max(N if M is None else M, 0), k)
    return cast(column <= row + k, dtype)
