"""Arrays that are put together from copies of others."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from kerna import capi
from kerna._jit import eager
from kerna._runtime.array import Array
from kerna.numpy._creation import asarray, full
from kerna.numpy._dispatch import device_form
from kerna.numpy._operands import (
    HostOnly,
    along,
    assign,
    axis_of,
    check_cast,
    common_type,
    element_type,
    finish,
    new,
    on_host,
    operand,
    operands,
    shape_of,
)
from kerna.numpy._views import atleast_1d, atleast_2d, atleast_3d, expand_dims

__all__ = [
    "append", "column_stack", "concat", "concatenate", "dstack", "hstack", "meshgrid", "pad",
    "roll", "stack", "tile", "vstack",
]  # fmt: skip


def _parts(arrays: Any) -> list[Array]:
    if isinstance(arrays, Array):
        return [arrays[at, ...] for at in range(len(arrays))]
    if not hasattr(arrays, "__getitem__"):
        raise capi.KernaTypeError("the arrays to join come in a sequence, such as a list.")
    if not len(arrays):
        raise capi.KernaValueError("there are no arrays to join.")
    return operands(*arrays)


@device_form(np.concatenate, np.concat)
def concatenate(
    arrays: Any,
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Array:
    parts = _parts(arrays)
    if axis is None:
        parts, axis = [each.reshape(-1) for each in parts], 0
    if out is not None and dtype is not None:
        raise capi.KernaTypeError("concatenate takes `out` or `dtype`, but not both.")
    first = parts[0]
    if not first.ndim:
        raise capi.KernaValueError("arrays of no dimensions have no axis to join; use stack.")
    axis = axis_of(axis, first.ndim)
    if dtype is None:
        dtype = common_type(*parts) if out is None else out.dtype
    shape = list(first.shape)
    for part in parts:
        shape[axis : axis + 1] = part.shape[axis : axis + 1]
        if tuple(shape) != part.shape or part.ndim != first.ndim:
            raise capi.KernaValueError(
                f"cannot join the shapes {first.shape} and {part.shape} along axis {axis}."
            )
        check_cast(part.dtype, element_type(dtype), casting)
    shape[axis] = sum(part.shape[axis] for part in parts)
    result, start = new(first, shape, dtype), 0
    for part in parts:
        assign(result[along(axis, slice(start, start := start + part.shape[axis]))], part)
    return finish(result, out)


concat = concatenate


@device_form(np.stack)
def stack(
    arrays: Any, axis: int = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Array:
    parts = [expand_dims(each, operator.index(axis)) for each in _parts(arrays)]
    return concatenate(parts, axis, out, dtype=dtype, casting=casting)


@device_form(np.vstack)
def vstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    return concatenate([*map(atleast_2d, _parts(tup))], 0, dtype=dtype, casting=casting)


@device_form(np.hstack)
def hstack(tup: Any, *, dtype: Any = None, casting: Any = "same_kind") -> Array:
    parts = [*map(atleast_1d, _parts(tup))]
    return concatenate(parts, min(parts[0].ndim - 1, 1), dtype=dtype, casting=casting)


@device_form(np.dstack)
def dstack(tup: Any) -> Array:
    return concatenate([*map(atleast_3d, _parts(tup))], 2)


@device_form(np.column_stack)
def column_stack(tup: Any) -> Array:
    return concatenate([each.reshape(-1, 1) if each.ndim < 2 else each for each in _parts(tup)], 1)


@device_form(np.append)
def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    return concatenate([arr, values], axis)


def repeated(array: Array, counts: Sequence[int], as_wholes: bool) -> Array:
    """Along each axis, the whole array or each of its elements is there `counts` times."""
    narrow, wide = [], []
    for extent, count in zip(array.shape, counts, strict=True):
        if count < 0:
            raise capi.KernaValueError(f"cannot repeat an array {count} times.")
        pairs = [(extent, extent), (1, count)][:: -1 if as_wholes else 1]
        narrow += [before for before, after in pairs if after != 1]
        wide += [after for _, after in pairs if after != 1]
    shape = tuple(map(operator.mul, array.shape, counts))
    return array.reshape(narrow).broadcast_to(wide).copy().reshape(shape)


@device_form(np.tile)
def tile(A: Any, reps: Any) -> Array:
    array, counts = operand(A), shape_of(reps)
    missing = len(counts) - array.ndim
    return repeated(array.reshape((1,) * missing + array.shape), (1,) * -missing + counts, True)


@device_form(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Array:
    array = operand(a)
    if axis is None:
        return roll(array.reshape(-1), shift, 0).reshape(array.shape)
    pairs: Iterable[Any] = np.broadcast(np.array(on_host(shift), object), axis)
    shifts: dict[int, int] = {}
    for distance, each in pairs:
        at = axis_of(each, array.ndim)
        shifts[at] = shifts.get(at, 0) + int(distance)
    result = array
    for at, distance in shifts.items():
        if array.size and (cut := -distance % array.shape[at]):
            ends = result[along(at, slice(cut, None))], result[along(at, slice(cut))]
            result = concatenate(ends, at)
    return array.copy(array.order) if result is array else result


@device_form(np.pad)
def pad(
    array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = None
) -> Array:
    source = operand(array)
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric") or not source.size:
        raise HostOnly(f"with mode={mode!r}" if source.size else "for an empty array")
    if isinstance(pad_width, dict):
        raise HostOnly("with a dict of widths")
    if constant_values is not None and mode != "constant":
        raise capi.KernaValueError(f"the mode {mode!r} takes no constant_values.")
    given = np.asarray(on_host(pad_width))
    if given.dtype.kind not in "iu" or (given < 0).any():
        raise capi.KernaValueError(f"pad_width holds counts from 0 up, not {pad_width}.")
    widths = np.broadcast_to(given, (source.ndim, 2)).tolist()
    constants = 0 if constant_values is None else on_host(constant_values)
    values = np.broadcast_to(constants, (source.ndim, 2))

    spans = [(low, low + extent) for (low, _), extent in zip(widths, source.shape, strict=True)]
    result = new(source, [end + high for (_, end), (_, high) in zip(spans, widths, strict=True)])
    done = [slice(*span) for span in spans]
    result[(*done, ...)] = source
    for axis, (start, end) in enumerate(spans):
        done[axis] = slice(None)
        part = result[(*done, ...)]
        for side, margin in enumerate((slice(start), slice(end, None))):
            if not (width := widths[axis][side]):
                continue
            if mode == "constant":
                filling = full((), values[axis, side], source.dtype, device=source.context)
            else:
                places = _folded(
                    eager.indices(source.context, width) + (end if side else 0) - start,
                    end - start,
                    mode=mode,
                )
                filling = np.take(part, places + start, axis)
            part[along(axis, margin)] = filling
    return result


@eager.fused
def _folded(i: Any, extent: Any, *, mode: str) -> Any:
    """The index within an axis whose element stands at `i`, outside it."""
    if mode == "edge":
        return np.clip(i, 0, extent - 1)
    if mode == "wrap":
        return i % extent
    period = 2 * extent if mode == "symmetric" else np.maximum(2 * extent - 2, 1)
    i = i % period
    return np.where(i < extent, i, period - i - (mode == "symmetric"))


@device_form(np.meshgrid)
def meshgrid(
    *xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise capi.KernaValueError(f"indexing is 'xy' or 'ij', not {indexing!r}.")
    axes = list(range(len(xi)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    grids = [
        vector.reshape([vector.size if at == axis else 1 for at in range(len(xi))])
        for vector, axis in zip(operands(*xi), axes, strict=True)
    ]
    if not sparse:
        shape = np.broadcast_shapes(*(each.shape for each in grids))
        grids = [each.broadcast_to(shape) for each in grids]
    return tuple(asarray(each, order="C", copy=True) if copy else each for each in grids)
