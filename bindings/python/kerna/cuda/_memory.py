"""Arrays, by Numba's names. A device array is a `kerna.Array`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import kerna
from kerna import capi
from kerna._jit.dispatch import order_of
from kerna._runtime import interop
from kerna._runtime.array import Array, Memory, Order
from kerna._runtime.current import context_of
from kerna._runtime.host_arrays import HostArray
from kerna._support.errors import type_name


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Array | None = None) -> Array:
    """A device array with the values of `obj`, column-major if that is. `to` is one to reuse.

    What is already on the device is not copied.
    """
    if to is not None:
        if copy:
            to.copy_from(obj, stream=stream)
        return to
    if is_cuda_array(obj):
        return as_cuda_array(obj)
    if not copy:
        return device_array_like(obj)
    return kerna.current_context().to_device(obj, order=order_of(obj), stream=stream)


def _allocate(shape: Any, dtype: Any, strides: Any, order: Order, memory: Memory) -> Array:
    context = kerna.current_context()
    for each in (order,) if strides is None else (order, "C", "F"):
        array = context.empty(shape, dtype, order=each, memory=memory)
        if strides is None or array.strides == tuple(strides):
            return array
    raise capi.KernaValueError(
        f"a new array is dense, which the strides {strides} are not; slice a larger array."
    )


def _like(ary: Any) -> tuple[Any, Any, None, Order]:
    model = as_cuda_array(ary) if is_cuda_array(ary) else np.asarray(ary)
    return model.shape, model.dtype, None, order_of(model)


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Order = "C", stream: Any = 0
) -> Array:
    """A device array whose elements are not set."""
    return _allocate(shape, dtype, strides, order, "device")


def device_array_like(ary: Any, stream: Any = 0) -> Array:
    return _allocate(*_like(ary), "device")


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Order = "C"
) -> HostArray:
    """A NumPy array in page-locked memory, which the device copies fastest."""
    return _allocate(shape, dtype, strides, order, "pinned").numpy()


def pinned_array_like(ary: Any) -> HostArray:
    return pinned_array(*_like(ary))


@contextlib.contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Does nothing: Kerna stages large copies through pinned memory by itself."""
    yield


def is_cuda_array(obj: Any) -> bool:
    """Whether `obj` is an array on a device: Kerna's, CuPy's, PyTorch's or Numba's."""
    return isinstance(obj, Array) or not (isinstance(obj, np.ndarray) or interop.is_on_host(obj))


def as_cuda_array(obj: Any, sync: bool = True) -> Array:
    """Another library's device array as one of Kerna's, over the same memory.

    Each use of it keeps order, both ways, with the stream that is current in that library now.
    """
    if isinstance(obj, Array):
        return obj
    if hasattr(obj, "__cuda_array_interface__"):
        return context_of(obj).from_cuda_array(obj)
    if isinstance(obj, np.ndarray) or not hasattr(obj, "__dlpack__"):
        raise capi.KernaTypeError(f"a {type_name(obj)} is not on a device; use cuda.to_device().")
    return kerna.from_dlpack(obj)
