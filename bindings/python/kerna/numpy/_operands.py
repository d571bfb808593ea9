"""What the device forms share: how arguments reach a device, and results their place."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from kerna import _native, capi
from kerna._jit import eager
from kerna._runtime import host_arrays, interop, transfer
from kerna._runtime.array import Array, Order
from kerna._runtime.context import Context
from kerna._runtime.current import context_of, current_context
from kerna._runtime.device import Device, device
from kerna._runtime.stream import expression_stream
from kerna._support import dtypes
from kerna._support.errors import choose

Shape = tuple[int, ...]
PYTHON_NUMBERS = (bool, int, float, complex)


class HostOnly(capi.KernaTypeError):
    """A device form does not handle this case, which the text names: "for complex numbers"."""


def context_on(where: Any) -> Context:
    """For `device=`, which is a device, its name or number, or a context."""
    if where is None:
        return current_context()
    return where if isinstance(where, Context) else Device._context_on(device(where).id)


def upload(value: Any, context: Context) -> Array:
    """A copy of a host array, column-major if that is."""
    host = host_arrays.as_source(value)
    order: Order = "F" if np.isfortran(host) else "C"
    return transfer.upload(context, host, order=order, stream=expression_stream(context))


def holds_arrays(value: Any) -> bool:
    """Whether a list or tuple has a device array in it, at any depth."""
    kinds = set(map(type, value)) if isinstance(value, (list, tuple)) else ()
    return Array in kinds or ((list in kinds or tuple in kinds) and any(map(holds_arrays, value)))


def operand(value: Any, context: Context | None = None) -> Array:
    """`value` as a device array: itself, another library's memory, or an upload."""
    if isinstance(value, Array) and (context is None or value.device is context.device):
        return value
    if holds_arrays(value):
        return _stacked(value, context)
    context = context or context_of(value)
    stream = expression_stream(context)
    if (shared := interop.any_source(context, value, stream)) is not None:
        is_here = shared.device is context.device
        return shared if is_here else transfer.upload(context, shared, stream=stream)
    host = value if isinstance(value, np.ndarray) else np.asarray(value)
    if host.dtype.kind in "OSUTMm" or host.dtype.char in "gG":
        raise HostOnly(f"a device cannot hold {host.dtype}")
    return upload(host, context)


def _stacked(items: Sequence[Any], context: Context | None) -> Array:
    rows = [operand(each, context) for each in items] if context else operands(*items)
    if len({row.shape for row in rows}) > 1:
        shapes = " and ".join(map(str, dict.fromkeys(row.shape for row in rows)))
        raise capi.KernaValueError(f"cannot make one array of parts with the shapes {shapes}.")
    result = new(rows[0], (len(rows), *rows[0].shape), common_type(*rows))
    for at, row in enumerate(rows):
        assign(result[at, ...], row)
    return result


def operands(*values: Any) -> list[Array]:
    """All on the device of the first that has one."""
    context = context_of(*values)
    return [operand(value, context) for value in values]


def numbers(value: Any, context: Context | None = None, kinds: str = "biufc") -> Array:
    """An operand whose elements are of one of these kinds."""
    array = operand(value, context)
    if array.dtype.kind not in kinds:
        raise HostOnly(f"for {array.dtype}")
    return array


def operand_or_number(value: Any, context: Context) -> Any:
    """A number is left as it is, so that it needs no upload, and Python's adapts to arrays."""
    is_number = isinstance(value, (*PYTHON_NUMBERS, np.number, np.bool_))
    return value if is_number else operand(value, context)


def destination(value: Any) -> Array:
    """An argument that is written to, so that an upload would not do."""
    if not isinstance(value, Array):
        raise HostOnly("for a host array that it changes")
    if value.is_read_only:
        raise capi.KernaValueError("cannot assign to a read-only array; copy it first.")
    return value


def on_host(value: Any) -> Any:
    """For an argument that decides a shape or the like, such as `a.max() + 1`. This waits."""
    if isinstance(value, Array):
        return value._values()[()]
    return type(value)(map(on_host, value)) if holds_arrays(value) else value


def common_type(*values: Any) -> np.dtype[Any]:
    return np.result_type(*(each.dtype if isinstance(each, Array) else each for each in values))


def element_type(spec: Any) -> np.dtype[Any]:
    return dtypes.resolve(spec)[0]


def shape_of(shape: Any) -> Shape:
    return _native.plain_extents(on_host(shape), "shape")


def axes_of(axis: Any, ndim: int) -> tuple[int, ...]:
    """None means all."""
    if axis is None:
        return tuple(range(ndim))
    return (axis_of(axis, ndim),) if type(axis) is int else normalize_axis_tuple(axis, ndim)


def axis_of(axis: Any, ndim: int) -> int:
    return normalize_axis_index(operator.index(axis), ndim)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that indexes one axis, and always gives a view."""
    return (*[slice(None)] * axis, index, ...)


def is_dense(array: Array, order: Order) -> bool:
    return array.flags[f"{order}_CONTIGUOUS"]


def order_for(order: Any, like: Array | None = None) -> Order:
    """What one of NumPy's four letters means for an array that is made from `like`."""
    orders: dict[str, Order] = {"C": "C", "F": "F"}
    if like is not None:
        orders["K"] = like.order
        orders["A"] = "F" if is_dense(like, "F") and not is_dense(like, "C") else "C"
    return choose("order", order.upper() if isinstance(order, str) else order or "C", orders)


def new(like: Array, shape: Sequence[int], dtype: Any = None, order: Order = "C") -> Array:
    """An unset array beside another, and by default of its type."""
    return _native.allocate(
        like.context, tuple(shape), like.dtype if dtype is None else dtype, order
    )


def cast(array: Array, dtype: Any) -> Array:
    """The array itself, if it has that type."""
    return array if array.dtype == dtype else array.astype(dtype)


def check_cast(source: np.dtype[Any], target: np.dtype[Any], casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise capi.KernaTypeError(
            f"cannot convert {source} to {target} by the rule {casting!r}; use .astype()."
        )


def assign(target: Array, source: Array) -> None:
    """Copies, with broadcasting and any conversion."""
    if source.dtype != target.dtype:
        eager.function("astype", source, dtype=target.dtype, out=target)
    else:
        target[...] = source


def filled(array: Array, value: Any) -> Array:
    """`array`, with a number in each element, converted as by NumPy's `full`."""
    array.fill(np.full((), value, array.dtype), stream=expression_stream(array.context))
    return array


def finish(result: Array, out: Any = None) -> Array:
    """A new array as a function's result: in `out`, or a scalar where NumPy gives one."""
    if out is None:
        if not result.shape:
            result._become_scalar()
        return result
    if not isinstance(out, Array):
        host_arrays.check_destination(out, "out")
    if out.shape != result.shape:
        raise capi.KernaValueError(
            f"out has the shape {out.shape}, but the result has {result.shape}."
        )
    check_cast(result.dtype, out.dtype, "same_kind")
    if isinstance(out, Array):
        assign(out, operand(result, out.context))
    else:
        out[...] = result._values()
    given: Array = out
    return given


def mask_for(where: Any, array: Array) -> Array:
    """The value of `where=`, in the array's shape."""
    mask = operand(where, array.context)
    if mask.dtype != np.bool_:
        raise capi.KernaTypeError(f"where= takes an array of bool, not of {mask.dtype}.")
    return mask.broadcast_to(array.shape)
