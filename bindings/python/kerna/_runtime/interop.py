"""Sharing arrays without copies, by DLPack, `__cuda_array_interface__` and IPC handles."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from kerna import _native, capi
from kerna._runtime import recording
from kerna._runtime.device_ndarray import MappedArray
from kerna._runtime.stream import (
    LEGACY_STREAM,
    Stream,
    current_stream_of,
    native_of,
    resolved_stream,
)
from kerna._support import dtypes
from kerna._support.errors import SharingError, type_name

if TYPE_CHECKING:
    from kerna._runtime.array import Array
    from kerna._runtime.context import Context
    from kerna._runtime.device import Device

# DLPack's kinds of device.
CPU, CUDA, CUDA_HOST, OPENCL, CUDA_MANAGED = 1, 2, 3, 4, 13
HOST_KINDS = (CPU, CUDA_HOST)
_NO_ORDERING = -1


# Numba's programs know a device array by its `__cuda_array_interface__`; see `kerna.numba`.
has_no_cuda: Callable[[], bool] | None = None


def stands_in_for_cuda(device: Device) -> bool:
    """Whether a CPU's arrays have that interface, which no user of a real GPU can then mistake."""
    return has_no_cuda is not None and device.shares_host_memory and has_no_cuda()


def device_name(device: tuple[int, int]) -> str:
    """Kerna's name for a DLPack device."""
    kind, number = device
    if kind in HOST_KINDS:
        return "cpu"
    if kind not in (CUDA, CUDA_MANAGED, OPENCL):
        raise SharingError(f"Kerna cannot use memory on DLPack's device type {int(kind)}.")
    return f"{'opencl' if kind == OPENCL else 'cuda'}:{number}"


def check_device(context: Context, device: tuple[int, int]) -> None:
    name, ours = device_name(device), context.device
    if name == "cpu" and not ours.shares_host_memory:
        raise capi.KernaTypeError(
            f"the array is in host memory, which {ours.id} cannot use; "
            "upload it with context.to_device(array)."
        )
    if _is_another_device(context, device):
        raise capi.KernaValueError(
            f"the array is on {name}, but this context is on {ours.id}; "
            "copy it with context.to_device(array)."
        )


def _is_another_device(context: Context, device: tuple[int, int]) -> bool:
    if device[0] == CUDA_MANAGED and context.device.backend == "cuda":
        return False
    return device_name(device) not in ("cpu", context.device.id)


def is_elsewhere(context: Context, value: Any) -> bool:
    """Whether `value` says that it is neither on the host nor on the context's device."""
    return hasattr(value, "__dlpack_device__") and _is_another_device(
        context, value.__dlpack_device__()
    )


def is_on_host(value: Any) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in HOST_KINDS
    return not hasattr(value, "__cuda_array_interface__")


# Importing


def borrow(context: Context, value: Any, stream: Stream | None) -> Array | None:
    """Another library's array, for one call on `stream`. None if `value` is no array."""
    array = _native.borrow(context, value)
    if array is None and hasattr(value, "__dlpack__"):
        return from_dlpack(context, value, stream)
    return array


def device_source(context: Context, value: Any, stream: Stream | None) -> Array | None:
    """`value` as an array of the context's device, if that takes no copy from the host."""
    if isinstance(value, MappedArray):
        value = value if (mapped := value.on_device()) is None else mapped
    if isinstance(value, _native.ArrayHandle):
        return cast("Array", value) if value.context.device is context.device else None
    if isinstance(value, np.ndarray) or is_on_host(value):
        return None
    return borrow(context, value, stream)


def any_source(context: Context, value: Any, stream: Stream | None) -> Array | None:
    """`value` as an array of whichever device it is on; None if it is on the host."""
    if isinstance(value, _native.ArrayHandle):
        return cast("Array", value)
    if isinstance(value, np.ndarray) or not is_elsewhere(context, value):
        return device_source(context, value, stream)
    return context.device._context_on(device_name(value.__dlpack_device__())).from_dlpack(value)


class Borrower:
    """Takes other libraries' arrays for one call that writes to them."""

    def __init__(self, context: Context, stream: Stream | None) -> None:
        self.context, self.stream = context, stream
        self._borrowed: list[Array] = []

    def borrow(self, value: Any) -> Array | None:
        if (array := borrow(self.context, value, self.stream)) is not None:
            self._borrowed.append(array)
        return array

    def give_back(self) -> None:
        """Off CUDA, their owners have no stream to put in order, and may read them at once."""
        if self.context.device.backend != "cuda":
            for array in self._borrowed:
                array.synchronize()


def from_dlpack(context: Context, value: Any, stream: Stream | None) -> Array:
    queue, home = stream or context._own_stream(), None
    if hasattr(value, "__dlpack__"):
        _native.check_resolved(value)
        device = value.__dlpack_device__()
        check_device(context, device)
        ordering = {}
        if device[0] in (CUDA, CUDA_MANAGED):
            home = _home_of(context, value)
            ordering["stream"] = (home or queue).native or LEGACY_STREAM
        tensor = _take_tensor(value, ordering)
        if tensor.is_copy and recording.stream_for_value(context.device):
            raise SharingError(
                f"this {type_name(value)} gives only a copy of its memory, which a graph would "
                "keep as it is now; upload it with context.to_device(array) before recording."
            )
    else:
        tensor = _native.Tensor(value)
        tensor.is_copy = False  # Whoever made the capsule has chosen what it holds.
    check_device(context, tensor.device)
    array = tensor.wrap(context, home)
    if context.device.backend == "cuda" and home is None:
        # The producer made only this stream wait. Now the others follow it.
        capi.kerna_stream_use_array(queue.handle, array.handle)
    return array


def _home_of(context: Context, value: Any) -> Stream | None:
    """The producer's own stream, which DLPack does not tell."""
    if (theirs := current_stream_of(value)) is None:
        return None
    if native_of(context.device, theirs) in (0, LEGACY_STREAM):
        return context._foreign_stream(LEGACY_STREAM)
    return context._stream_or_default(theirs)


def _take_tensor(value: Any, ordering: dict[str, int]) -> _native.Tensor:
    """The producer's own memory if it can share that, or else a copy that says so."""
    is_copy = False
    try:
        try:
            capsule = value.__dlpack__(max_version=(1, 0), copy=False, **ordering)
        except (TypeError, BufferError) as reason:
            is_copy = isinstance(reason, BufferError)
            capsule = value.__dlpack__(max_version=(1, 0), **ordering)
    except TypeError:
        capsule = value.__dlpack__(**ordering)
    tensor = _native.Tensor(capsule)
    tensor.is_copy |= is_copy
    return tensor


def from_ipc_handle(context: Context, handle: bytes) -> Array:
    if not isinstance(handle, bytes | bytearray | memoryview):
        raise capi.KernaTypeError(f"an IPC handle is bytes, not a {type_name(handle)}.")
    data, size = bytes(handle), ctypes.sizeof(capi.kerna_ipc_handle)
    if len(data) != size:
        raise capi.KernaValueError(f"an IPC handle has {size} bytes, not {len(data)}.")
    raw = capi.kerna_array_import(context.handle, capi.kerna_ipc_handle.from_buffer_copy(data))
    info = capi.kerna_array_get_info(raw)
    names = {code: name for name, code in dtypes.CODES.items()}
    dtype, _ = dtypes.resolve(names.get(info.dtype, f"V{info.item_bytes}"))
    return _native.array_of(raw, context, dtype)


# Exporting


def dlpack_device(array: Array) -> tuple[int, int]:
    device, memory = array.device, array.memory
    if device.backend == "cuda" and memory != "pinned":
        return (CUDA if memory == "device" else CUDA_MANAGED), device.ordinal
    if memory != "device":
        return CPU, 0
    # A wrapped cl_mem has no host address, even on a CPU.
    if device.shares_host_memory and not capi.kerna_array_get_native(array.handle).buffer:
        return CPU, 0
    return OPENCL, device.ordinal


def to_dlpack(
    array: Array,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    if dtypes.resolve(array.dtype)[1] == capi.KERNA_RECORD:
        raise SharingError("DLPack has no records; export one field, or array.view('uint8').")
    own = dlpack_device(array)
    device = own if dl_device is None else (int(dl_device[0]), dl_device[1])
    if device not in (own, (CPU, 0)):
        raise SharingError(f"the array is on DLPack's device {own}, and cannot move to {device}.")
    moves = device != own and own[0] != CUDA_MANAGED
    if moves and copy is False:
        raise SharingError(f"the host cannot reach an array on {array.device.id} without a copy.")
    if moves or copy:
        source, memory = array, "pinned" if moves else array.memory
        array = _native.allocate(array.context, array.shape, array.dtype, "C", memory)
        array.copy_from(source)

    versioned = max_version is not None and max_version[0] >= 1
    if array.is_read_only and not versioned:
        raise SharingError("only DLPack 1.0 can mark an array as read-only; export array.copy().")
    axes = zip(array.shape, array.strides, strict=True)
    if any(extent > 1 and stride % array.itemsize for extent, stride in axes):
        raise SharingError("DLPack's strides are whole elements; export array.copy().")

    consumer = _order_for_consumer(array, device[0], stream)
    native = capi.kerna_array_get_native(array.handle)
    data = {CPU: native.host, OPENCL: native.buffer}.get(device[0], native.address)
    offset = native.offset if device[0] == OPENCL else 0
    return _native.export_dlpack(
        array, consumer, device, data, offset, versioned, moves or bool(copy)
    )


def _order_for_consumer(array: Array, kind: int, stream: int | None) -> Stream | None:
    """Makes the array ready on `stream`. Returns the stream that its memory's reuse must follow."""
    if kind not in (CUDA, CUDA_MANAGED):
        if stream not in (None, _NO_ORDERING):
            raise capi.KernaValueError(f"this array is exported with stream=None, not {stream!r}.")
        array.synchronize()
        return None
    if stream is not None and (not isinstance(stream, int) or stream == 0 or stream < -1):
        raise capi.KernaValueError(
            f"DLPack's stream is None, -1, 1, 2 or a CUstream as an int, not {stream!r}."
        )
    legacy = array.context._foreign_stream(LEGACY_STREAM)
    if stream == _NO_ORDERING:
        return legacy
    if stream is None and kind == CUDA_MANAGED:
        array.synchronize()  # The consumer may be NumPy.
    consumer = array.context._foreign_stream(stream or LEGACY_STREAM, keep=True)
    capi.kerna_stream_use_array(consumer.handle, array.handle)
    # A stream whose owner is unknown may be destroyed before the loan ends.
    return legacy if consumer._owner is None else consumer


def to_cuda_array_interface(array: Array) -> dict[str, Any]:
    if array.device.backend != "cuda" and not (
        stands_in_for_cuda(array.device) and not capi.kerna_array_get_native(array.handle).buffer
    ):
        raise AttributeError(f"an array on {array.device.id} has no __cuda_array_interface__")
    stream = resolved_stream(array.context, array.stream)
    capi.kerna_stream_use_array(stream.handle, array.handle)
    # The consumer holds only this object, which free() would otherwise leave without memory.
    if not hasattr(array, "_loan"):
        array._loan = _native.lend(array, stream)
    is_dense = array.is_contiguous and array.order == "C"
    return {
        "version": 3,
        "shape": array.shape,
        "typestr": array.dtype.str,
        "descr": array.dtype.descr,
        "strides": None if is_dense else array.strides,
        "data": (array.ptr, array.is_read_only),
        "stream": stream.native,
    }
