"""NumPy's basic indexing, as views made by the library."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna import capi
from kerna._support.errors import type_name

if TYPE_CHECKING:
    from kerna._runtime.array import Array

_BASIC = frozenset({int, slice, str, type(None), type(...)})


def is_index_array(part: Any, any_rank: bool = False) -> bool:
    """Or a mask. But for `any_rank`, integers of no dimensions count as one integer."""
    if isinstance(part, (bool, np.bool_, list, tuple, range)):
        return True
    if isinstance(part, np.generic) or not hasattr(part, "shape"):
        return False
    return any_rank or len(part.shape) > 0 or "bool" in str(part.dtype)


def has_index_arrays(key: Any) -> bool:
    parts = key if isinstance(key, tuple) else (key,)
    return not _BASIC.issuperset(map(type, parts)) and any(map(is_index_array, parts))


def view(array: Array, key: Any) -> tuple[Array, bool]:
    """The view that `key` selects, and whether NumPy would give its one element instead."""
    if isinstance(key, str):
        return _field(array, key), False
    parts = key if isinstance(key, tuple) else (key,)
    shape = array.shape
    ellipses = indexed = 0
    for part in parts:
        ellipses += part is Ellipsis
        indexed += part is not Ellipsis and part is not None
    if ellipses > 1:
        raise capi.KernaIndexError("an index can have only one '...'.")
    if indexed > len(shape):
        raise capi.KernaIndexError(f"{indexed} indices are too many for the shape {shape}.")

    result, axis, source_axis = array, 0, 0
    for part in parts:
        if part is Ellipsis:
            axis += len(shape) - indexed
            source_axis += len(shape) - indexed
        elif part is None:
            result = result.reshape(*result.shape[:axis], 1, *result.shape[axis:])
            axis += 1
        elif isinstance(part, slice):
            result = _slice(result, axis, part, shape[source_axis])
            axis += 1
            source_axis += 1
        else:
            result = result._select(axis, _position(part, source_axis, shape))
            source_axis += 1
    is_element = not ellipses and axis == 0 and indexed == len(shape)
    return (array.view() if result is array else result), is_element


def _slice(array: Array, axis: int, part: slice, extent: int) -> Array:
    try:
        indices = range(extent)[part]
    except (TypeError, ValueError) as reason:
        kind = capi.KernaTypeError if isinstance(reason, TypeError) else capi.KernaValueError
        raise kind(f"cannot index with {part}: {reason}.") from None
    count = len(indices)
    start, step = (indices.start if count else 0), (indices.step if count > 1 else 1)
    return array._slice(axis, start, count, step)


def _position(part: Any, axis: int, shape: tuple[int, ...]) -> int:
    try:
        position = operator.index(part)
    except TypeError:
        raise capi.KernaIndexError(
            "a device array is indexed by integers, slices, '...', None, masks and arrays of "
            f"integers, not by a {type_name(part)}."
        ) from None
    if not -shape[axis] <= position < shape[axis]:
        raise capi.KernaIndexError(
            f"index {position} is out of range for axis {axis} of the shape {shape}."
        )
    return position % shape[axis]


def _field(array: Array, name: str) -> Array:
    fields = array.dtype.fields
    if fields is None or name not in fields:
        raise capi.KernaIndexError(f"no field {name!r} in the type {array.dtype}.")
    dtype, offset = fields[name][:2]
    record_bytes, _ = view(
        array[..., None].view(np.uint8), (..., slice(offset, offset + dtype.itemsize))
    )
    return record_bytes.view(dtype.base).reshape(*array.shape, *dtype.shape)


def checked_axis(axis: int, ndim: int) -> int:
    """The axis, counted from the first. NumPy's own check would overflow for a huge one."""
    if not -ndim <= operator.index(axis) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return int(axis) % ndim
