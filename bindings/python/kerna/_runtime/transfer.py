"""Brings any array-like to a context's device. Unlike its methods, these take a closed context."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from kerna import _native
from kerna._runtime import host_arrays, interop
from kerna._support import dtypes

if TYPE_CHECKING:
    from kerna._runtime.array import Array, Memory, Order
    from kerna._runtime.context import Context
    from kerna._runtime.stream import Stream


def on_device(context: Context, value: Any, stream: Stream | None) -> Array:
    """`value` itself if it is already there, or else a copy."""
    array = interop.device_source(context, value, stream)
    return upload(context, value, stream=stream) if array is None else array


def upload(
    context: Context,
    value: Any,
    dtype: Any = None,
    order: Order = "C",
    memory: Memory = "device",
    stream: Stream | None = None,
) -> Array:
    wanted = None if dtype is None else dtypes.resolve(dtype)[0]
    source = interop.any_source(context, value, stream)
    if source is not None and (wanted is None or wanted == source.dtype):
        array = _native.allocate(context, source.shape, source.dtype, order, memory)
        array.copy_from(source, stream=stream)
        return array
    if source is not None:
        value = source.to_host(stream=stream if source.device is context.device else None)
    host = host_arrays.as_source(value) if wanted is None else host_arrays.converted(value, wanted)
    array = _native.allocate(context, host.shape, host.dtype, order, memory)
    array._write(host, stream)
    return array


def layout_like(context: Context, like: Any, dtype: Any) -> tuple[tuple[int, ...], Any, Order]:
    model = interop.any_source(context, like, None)
    # A host array gives what to_device would, so that the two pair up in a kernel.
    order: Order = "C" if model is None else model.order
    described = host_arrays.as_source(like) if model is None else model
    return described.shape, described.dtype if dtype is None else dtype, order
