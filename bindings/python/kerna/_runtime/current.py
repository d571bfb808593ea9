"""The context that a call uses when it names none."""

from __future__ import annotations

from typing import Any

from kerna import _native
from kerna._runtime import interop, transfer
from kerna._runtime.array import Array, Memory
from kerna._runtime.context import Context, selection
from kerna._runtime.device import Device, device


def current_context() -> Context:
    """The context that this thread has selected, or else the default device's own."""
    selected = selection.context
    return device().default_context if selected is None or selected._closed else selected


def context_of(*arrays: Any) -> Context:
    """The context of the first Kerna array, or one on the device of the first foreign array."""
    for array in arrays:
        if isinstance(array, Array):
            return array.context
    for array in arrays:
        if hasattr(type(array), "__dlpack_device__") and not interop.is_on_host(array):
            return Device._context_on(interop.device_name(array.__dlpack_device__()))
    return current_context()


def from_dlpack(source: Any) -> Array:
    """Shares the memory of an object with `__dlpack__`, on the device where that memory is."""
    if isinstance(source, Array):
        return source.view()
    if not hasattr(source, "__dlpack_device__"):
        return current_context().from_dlpack(source)
    return Device._context_on(interop.device_name(source.__dlpack_device__())).from_dlpack(source)


def empty_like(like: Any, dtype: Any = None, *, memory: Memory = "device") -> Array:
    """`Context.empty_like`, in the array's own context; for a host array, in the current one."""
    context = context_of(like)
    return _native.allocate(context, *transfer.layout_like(context, like, dtype), memory)


def zeros_like(like: Any, dtype: Any = None, *, memory: Memory = "device") -> Array:
    """The same as `empty_like`, filled with zeros."""
    context = context_of(like)
    return _native.allocate(
        context, *transfer.layout_like(context, like, dtype), memory, zeroed=True
    )
