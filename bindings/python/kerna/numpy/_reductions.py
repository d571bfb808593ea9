"""Sums, extremes and their running forms."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from kerna import capi
from kerna._jit import eager
from kerna._runtime.array import Array
from kerna.numpy._dispatch import device_form
from kerna.numpy._operands import (
    HostOnly,
    along,
    axes_of,
    axis_of,
    filled,
    finish,
    mask_for,
    new,
    numbers,
    on_host,
)

__all__ = [
    "all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum",
    "cumulative_prod", "cumulative_sum", "max", "min", "nanargmax", "nanargmin", "nancumprod",
    "nancumsum", "nanmax", "nanmin", "nanprod", "nansum", "prod", "ptp", "sum",
]  # fmt: skip


def reduced_axes(array: Array, axis: Any) -> tuple[int, ...]:
    """NumPy lets a reduction name the one axis that an array of no dimensions would have flat."""
    ndim = len(array.shape)
    return () if not ndim and axis in (0, -1) else axes_of(axis, ndim)


def reduced_count(array: Array, axes: tuple[int, ...]) -> int:
    return math.prod(array.shape[at] for at in axes)


def reduce(
    function: np.ufunc,
    a: Any,
    axis: Any,
    dtype: Any,
    out: Any,
    keepdims: Any,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """`function.reduce`."""
    array = numbers(a)
    axes = reduced_axes(array, axis)
    options = {"axis": axes, "keepdims": bool(keepdims)}
    if dtype is not None:
        options["dtype"] = np.dtype(dtype)
    if initial is not None:
        if out is not None:
            raise HostOnly("with both initial= and out=")
        initial = on_host(initial)
    if where is not True:
        neutral = function.identity
        if function in (np.maximum, np.minimum, np.fmax, np.fmin):
            neutral = initial
        if neutral is None:
            raise capi.KernaValueError(f"a {function.__name__} with where= needs initial=.")
        if dtype is not None:
            array = array.astype(dtype, copy=False)
        filling = np.asarray(neutral).astype(array.dtype)[()]
        array = eager.function("where", mask_for(where, array), array, filling)
    if initial is None:
        result: Array = eager.ufunc(
            function, "reduce", [array], None if out is None else (out,), **options
        )
        return result
    if reduced_count(array, axes) == 0:
        model = function.reduce(np.empty((0,), array.dtype), dtype=dtype, initial=initial)
        kept = [1 if at in axes else extent for at, extent in enumerate(array.shape)]
        shape = [extent for at, extent in enumerate(kept) if keepdims or at not in axes]
        return finish(filled(new(array, shape, model.dtype), model))
    result = eager.ufunc(function, "reduce", [array], None, **options)
    combined: Array = function(result, result.dtype.type(initial))
    return combined


@device_form(np.sum)
def sum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.add, a, axis, dtype, out, keepdims, initial, where)


@device_form(np.prod)
def prod(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.multiply, a, axis, dtype, out, keepdims, initial, where)


@device_form(np.max, np.amax)
def max(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.maximum, a, axis, None, out, keepdims, initial, where)


@device_form(np.min, np.amin)
def min(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.minimum, a, axis, None, out, keepdims, initial, where)


amax, amin = max, min


@device_form(np.any)
def any(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Array:
    return reduce(np.logical_or, a, axis, None, out, keepdims, None, where)


@device_form(np.all)
def all(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Array:
    return reduce(np.logical_and, a, axis, None, out, keepdims, None, where)


@eager.fused
def _range(x: Any, **how: Any) -> Any:
    return x.max(**how) - x.min(**how)


@device_form(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Array:
    array = numbers(a, kinds="iufc")
    return finish(_range(array, axis=reduced_axes(array, axis), keepdims=bool(keepdims)), out)


@eager.fused
def _count(x: Any, **how: Any) -> Any:
    return (x != 0).sum(**how)


@device_form(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    array = numbers(a)
    return finish(_count(array, axis=reduced_axes(array, axis), keepdims=bool(keepdims)))


def _place_of(name: str, a: Any, axis: Any, out: Any, keepdims: bool) -> Array:
    array = numbers(a)
    axis = None if axis is None or not reduced_axes(array, axis) else axis_of(axis, array.ndim)
    return finish(eager.function(name, array, axis=axis, keepdims=bool(keepdims)), out)


@device_form(np.argmax)
def argmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    return _place_of("argmax", a, axis, out, keepdims)


@device_form(np.argmin)
def argmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    return _place_of("argmin", a, axis, out, keepdims)


def accumulate(function: np.ufunc, a: Any, axis: int | None, dtype: Any, out: Any) -> Array:
    """`function.accumulate`, but None stands for the elements in row-major order."""
    array = numbers(a)
    if axis is None or not array.ndim:
        array, axis = array.reshape(-1), axis or 0
    if dtype is None and out is not None:
        dtype = out.dtype
    kind = None if dtype is None else np.dtype(dtype)
    result = eager.ufunc(
        function, "accumulate", [array], axis=axis_of(axis, array.ndim), dtype=kind
    )
    return finish(result, out)


@device_form(np.cumsum)
def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    return accumulate(np.add, a, axis, dtype, out)


@device_form(np.cumprod)
def cumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    return accumulate(np.multiply, a, axis, dtype, out)


def _cumulative(
    function: np.ufunc, x: Any, axis: int | None, dtype: Any, out: Any, include_initial: bool
) -> Array:
    array = numbers(x)
    if axis is None and array.ndim > 1:
        raise capi.KernaValueError(f"an array of the shape {array.shape} needs axis=.")
    if not include_initial:
        return accumulate(function, array, axis, dtype, out)
    totals = accumulate(
        function, array, axis, getattr(out, "dtype", None) if dtype is None else dtype, None
    )
    axis = axis_of(axis or 0, totals.ndim)
    result = new(totals, [extent + (at == axis) for at, extent in enumerate(totals.shape)])
    filled(result[along(axis, 0)], function.identity)
    result[along(axis, slice(1, None))] = totals
    return finish(result, out)


def cumulative_sum(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    """The array API's form of `cumsum`."""
    return _cumulative(np.add, x, axis, dtype, out, include_initial)


def cumulative_prod(
    x: Any,
    /,
    *,
    axis: int | None = None,
    dtype: Any = None,
    out: Any = None,
    include_initial: bool = False,
) -> Array:
    """The array API's form of `cumprod`."""
    return _cumulative(np.multiply, x, axis, dtype, out, include_initial)


if hasattr(np, "cumulative_sum"):  # From NumPy 2.1
    device_form(np.cumulative_sum)(cumulative_sum)
    device_form(np.cumulative_prod)(cumulative_prod)


@eager.fused
def _nan_as(x: Any, value: Any) -> Any:
    return np.where(np.isnan(x), value, x)


def _without_nan(a: Any, value: float) -> Array:
    array = numbers(a)
    return _nan_as(array, value) if array.dtype.kind in "fc" else array


@device_form(np.nansum)
def nansum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.add, _without_nan(a, 0), axis, dtype, out, keepdims, initial, where)


@device_form(np.nanprod)
def nanprod(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.multiply, _without_nan(a, 1), axis, dtype, out, keepdims, initial, where)


@device_form(np.nancumsum)
def nancumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    return accumulate(np.add, _without_nan(a, 0), axis, dtype, out)


@device_form(np.nancumprod)
def nancumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Array:
    return accumulate(np.multiply, _without_nan(a, 1), axis, dtype, out)


@device_form(np.nanmax)
def nanmax(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.fmax, a, axis, None, out, keepdims, initial, where)


@device_form(np.nanmin)
def nanmin(
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return reduce(np.fmin, a, axis, None, out, keepdims, initial, where)


def _place_without_nan(
    name: str, a: Any, worst: float, axis: Any, out: Any, keepdims: bool
) -> Array:
    """This waits, to refuse a row that has only NaN, as NumPy does."""
    array = numbers(a)
    if array.dtype.kind in "fc" and array.size and any(all(np.isnan(array), axis)):
        raise capi.KernaValueError(f"nan{name} found a row with nothing but NaN.")
    return _place_of(name, _without_nan(array, worst), axis, out, keepdims)


@device_form(np.nanargmax)
def nanargmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    return _place_without_nan("argmax", a, -np.inf, axis, out, keepdims)


@device_form(np.nanargmin)
def nanargmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    return _place_without_nan("argmin", a, np.inf, axis, out, keepdims)
