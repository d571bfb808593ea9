"""Functions of each element that are not ufuncs."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from kerna import capi
from kerna._jit import eager
from kerna._runtime.array import Array
from kerna._runtime.current import context_of
from kerna.numpy._dispatch import NO_VALUE, device_form
from kerna.numpy._indexing import nonzero
from kerna.numpy._joining import concatenate
from kerna.numpy._operands import (
    HostOnly,
    along,
    axis_of,
    destination,
    finish,
    numbers,
    operand,
    operand_or_number,
    operands,
)

__all__ = [
    "allclose", "angle", "around", "array_equal", "clip", "diff", "isclose", "iscomplex",
    "isneginf", "isposinf", "isreal", "nan_to_num", "polyval", "round", "select", "sinc", "where",
]  # fmt: skip


def _mixed(*values: Any) -> list[Any]:
    """Arrays on one device, and numbers as they are."""
    context = context_of(*values)
    return [None if each is None else operand_or_number(each, context) for each in values]


@device_form(np.where)
def where(condition: Any, x: Any = NO_VALUE, y: Any = NO_VALUE, /) -> Any:
    if x is NO_VALUE and y is NO_VALUE:
        return nonzero(condition)
    if x is NO_VALUE or y is NO_VALUE:
        raise capi.KernaValueError("where takes a condition alone, or with both x and y.")
    if x is None or y is None:
        raise HostOnly("a device cannot hold None")
    return eager.function("where", *_mixed(condition, x, y))


@device_form(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise capi.KernaValueError("select takes one or more conditions, and a choice for each.")
    count = len(condlist)
    *given, result = _mixed(*condlist, *choicelist, default)
    if any(np.result_type(each) != np.bool_ for each in given[:count]):
        raise capi.KernaTypeError("the conditions of select must be arrays of bool.")
    result = np.result_type(*given[count:], result).type(result) if np.isscalar(result) else result
    for condition, choice in zip(given[count - 1 :: -1], given[: count - 1 : -1], strict=True):
        result = eager.function("where", condition, choice, result)
    return result


@device_form(np.clip)
def clip(
    a: Any,
    min: Any = None,
    max: Any = None,
    out: Any = None,
    *,
    a_min: Any = None,
    a_max: Any = None,
) -> Array:
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise capi.KernaTypeError("clip got one bound by two names.")
    bounds = (a_min if min is None else min), (a_max if max is None else max)
    result: Array = eager.function("clip", *_mixed(a, *bounds), out=out)
    return result


@device_form(np.round, np.around)
def round(a: Any, decimals: int = 0, out: Any = None) -> Array:
    result: Array = eager.function("round", numbers(a), decimals=operator.index(decimals), out=out)
    return result


around = round


@device_form(np.angle)
def angle(z: Any, deg: bool = False) -> Array:
    result: Array = eager.function("angle", numbers(z))
    return result * (180 / np.pi) if deg else result


@eager.fused
def _sinc(x: Any) -> Any:
    y = np.pi * x
    return np.where(x == 0, 1, np.sin(y) / y)


@device_form(np.sinc)
def sinc(x: Any) -> Array:
    return finish(_sinc(numbers(x)))


@eager.fused
def _cleaned(x: Any, nan: Any, high: Any, low: Any) -> Any:
    return np.where(np.isnan(x), nan, np.where(np.isinf(x), np.where(x > 0, high, low), x))


@device_form(np.nan_to_num)
def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    array = numbers(x) if copy or not isinstance(x, np.ndarray) else destination(x)
    if any(np.ndim(each) for each in (nan, posinf, neginf)):
        raise HostOnly("with arrays to put in")
    result = array.copy(array.order) if copy else array
    if array.dtype.kind in "fc":
        limits = np.finfo(array.dtype)
        high, low = (
            limits.max if posinf is None else posinf,
            limits.min if neginf is None else neginf,
        )
        for part in (result.real, result.imag)[: 1 + (array.dtype.kind == "c")]:
            _cleaned(part, *map(limits.dtype.type, (nan, high, low)), out=part)
    return finish(result) if copy else result


@device_form(np.isposinf)
def isposinf(x: Any, out: Any = None) -> Array:
    return finish(numbers(x, kinds="biuf") == np.inf, out)


@device_form(np.isneginf)
def isneginf(x: Any, out: Any = None) -> Array:
    return finish(numbers(x, kinds="biuf") == -np.inf, out)


@device_form(np.isreal)
def isreal(x: Any) -> Any:
    return numbers(x).imag == 0


@device_form(np.iscomplex)
def iscomplex(x: Any) -> Any:
    return numbers(x).imag != 0


@eager.fused
def _close(x: Any, y: Any, rtol: Any, atol: Any, *, equal_nan: bool, every: bool) -> Any:
    y = y * 1.0 if np.result_type(y).kind in "biu" else y
    close = ((abs(x - y) <= atol + rtol * abs(y)) & np.isfinite(y)) | (x == y)
    if equal_nan:
        close = close | (np.isnan(x) & np.isnan(y))
    return close.all() if every else close


def _compared(a: Any, b: Any, *tolerances: Any, equal_nan: bool, every: bool) -> Array:
    x, y, rtol, atol = _mixed(a, b, *tolerances)
    x = x if isinstance(y, Array) else operand(x)
    result: Array = _close(x, y, rtol, atol, equal_nan=bool(equal_nan), every=every)
    return result


@device_form(np.isclose)
def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    return _compared(a, b, rtol, atol, equal_nan=equal_nan, every=False)


@device_form(np.allclose)
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """As in NumPy, this gives a bool, so it waits."""
    return bool(_compared(a, b, rtol, atol, equal_nan=equal_nan, every=True))


@eager.fused
def _equal(x: Any, y: Any, *, equal_nan: bool) -> Any:
    return ((x == y) | (np.isnan(x) & np.isnan(y)) if equal_nan else x == y).all()


@device_form(np.array_equal)
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """As in NumPy, this gives a bool, so it waits."""
    try:
        x, y = map(numbers, operands(a1, a2))
    except ValueError:
        return False  # Ragged lists.
    return x.shape == y.shape and bool(_equal(x, y, equal_nan=bool(equal_nan)))


@device_form(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    array = numbers(a)
    if n < 0:
        raise capi.KernaValueError(f"diff cannot have the order {n}.")
    if n == 0:
        return array
    axis = axis_of(axis, array.ndim)
    if prepend is not None or append is not None:
        edge = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
        parts = [
            operand(each, array.context) for each in (prepend, array, append) if each is not None
        ]
        array = concatenate(
            [each if each.ndim else each.broadcast_to(edge) for each in parts], axis
        )
    difference = np.not_equal if array.dtype == np.bool_ else np.subtract
    for _ in range(min(n, array.shape[axis] + 1)):
        array = difference(array[along(axis, slice(1, None))], array[along(axis, slice(-1))])
    return array


@eager.fused
def _horner_step(total: Any, x: Any, coefficient: Any) -> Any:
    return total * x + coefficient


@device_form(np.polyval)
def polyval(p: Any, x: Any) -> Any:
    if isinstance(x, np.poly1d):
        raise HostOnly("for a poly1d")
    coefficients, points = operands(p, x)
    total = eager.function("zeros_like", points)
    for at in range(len(coefficients)):
        total = _horner_step(total, points, coefficients[at, ...])
    return total
