"""Arrays, by Numba's names. A device array is a `kerna.Array`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

import kerna
from kerna import capi
from kerna._jit.arguments import order_of
from kerna._runtime import interop
from kerna._runtime.array import Array, Memory, Order
from kerna._runtime.current import context_of
from kerna._runtime.device_ndarray import MappedArray
from kerna._runtime.host_arrays import HostArray
from kerna._support.errors import type_name


def _on(stream: Any, array: Array) -> Array:
    if stream:
        array._stream = stream
    return array


def to_device(obj: Any, stream: Any = 0, copy: bool = True, to: Array | None = None) -> Array:
    """A device array with the values of `obj`, column-major if that is. `to` is one to reuse.

    What is already on the device is not copied.
    """
    if to is not None:
        if copy:
            to.copy_to_device(obj, stream)
        return to
    if is_cuda_array(obj):
        return as_cuda_array(obj)
    if not copy:
        return device_array_like(obj, stream)
    return _on(stream, kerna.current_context().to_device(obj, order=order_of(obj), stream=stream))


def auto_device(obj: Any, stream: Any = 0, copy: bool = True) -> tuple[Array, bool]:
    """`to_device`, and whether that made a new array."""
    return to_device(obj, stream, copy), not is_cuda_array(obj)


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
    """As in Numba, it is column-major if the strides grow, even with gaps."""
    model = as_cuda_array(ary) if is_cuda_array(ary) else np.asarray(ary)
    steps = [abs(step) for n, step in zip(model.shape, model.strides, strict=True) if n > 1]
    grows = len(steps) > 1 and 0 < steps[0] < steps[-1] and steps == sorted(steps)
    return model.shape, model.dtype, None, "F" if grows else "C"


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Order = "C", stream: Any = 0
) -> Array:
    """A device array whose elements are not set."""
    return _on(stream, _allocate(shape, dtype, strides, order, "device"))


def device_array_like(ary: Any, stream: Any = 0) -> Array:
    return device_array(*_like(ary), stream)


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Order = "C"
) -> HostArray:
    """A NumPy array in page-locked memory, which the device copies fastest."""
    return _allocate(shape, dtype, strides, order, "pinned").numpy()


def pinned_array_like(ary: Any) -> HostArray:
    return pinned_array(*_like(ary))


def mapped_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: Order = "C",
    stream: Any = 0,
    portable: bool = False,
    wc: bool = False,
) -> MappedArray:
    """A NumPy array that kernels use in place. Wait for them before reading or writing it."""
    return MappedArray.over(_on(stream, _allocate(shape, dtype, strides, order, "pinned")))


def mapped_array_like(
    ary: Any, stream: Any = 0, portable: bool = False, wc: bool = False
) -> MappedArray:
    return mapped_array(*_like(ary), stream)


def managed_array(
    shape: Any,
    dtype: Any = np.float64,
    strides: Any = None,
    order: Order = "C",
    stream: Any = 0,
    attach_global: bool = True,
) -> MappedArray:
    """The same, in memory that moves to whichever side uses it."""
    return MappedArray.over(_on(stream, _allocate(shape, dtype, strides, order, "managed")))


@contextlib.contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    """Does nothing: Kerna stages large copies through pinned memory by itself."""
    yield


@contextlib.contextmanager
def mapped(*arylist: Any, stream: Any = 0) -> Iterator[Array | list[Array]]:
    """Gives device arrays over the memory of NumPy arrays, and at the end waits for their work."""
    arrays = [_on(stream, kerna.current_context().pin(each)) for each in arylist]
    yield arrays[0] if len(arrays) == 1 else arrays
    for array in arrays:
        array.synchronize()


@contextlib.contextmanager
def defer_cleanup() -> Iterator[None]:
    """Does nothing, since freeing an array never waits."""
    yield


def is_cuda_array(obj: Any) -> bool:
    """Whether `obj` is an array on a device: Kerna's, CuPy's, PyTorch's or Numba's."""
    if isinstance(obj, np.ndarray):
        return isinstance(obj, MappedArray) and obj.on_device() is not None
    return isinstance(obj, Array) or not interop.is_on_host(obj)


def as_cuda_array(obj: Any, sync: bool = True) -> Array:
    """Another library's device array as one of Kerna's, over the same memory.

    Each use of it keeps order, both ways, with the stream that is current in that library now.
    """
    if isinstance(obj, Array):
        return obj
    if isinstance(obj, MappedArray) and (array := obj.on_device()) is not None:
        return array
    if hasattr(obj, "__cuda_array_interface__"):
        return context_of(obj).from_cuda_array(obj)
    if isinstance(obj, np.ndarray) or not hasattr(obj, "__dlpack__"):
        raise capi.KernaTypeError(f"a {type_name(obj)} is not on a device; use cuda.to_device().")
    return kerna.from_dlpack(obj)


def from_cuda_array_interface(
    desc: Mapping[str, Any], owner: object = None, sync: bool = True
) -> Array:
    """An array over the memory that the dictionary describes. It keeps `owner` alive."""
    return as_cuda_array(SimpleNamespace(__cuda_array_interface__=dict(desc), owner=owner))
