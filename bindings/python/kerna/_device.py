"""Devices, and the context that calls use when they name none."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, NoReturn

from kerna import _interop, _native, capi
from kerna._array import Array
from kerna._context import Context, selection
from kerna._errors import choose, type_name
from kerna._module import LANGUAGES

Backend = Literal["cuda", "opencl"]

_BACKENDS = {"cuda": capi.KERNA_BACKEND_CUDA, "opencl": capi.KERNA_BACKEND_OPENCL}


class MemoryInfo(NamedTuple):
    """How much of a device's memory Kerna holds, over all contexts."""

    used_bytes: int
    """Held by device and managed arrays."""
    pooled_bytes: int
    """Released by such arrays, and kept for the next."""
    limit_bytes: int
    """The most that those two may add up to."""
    pinned_bytes: int
    """Host memory held by pinned arrays, or pooled for them."""
    staging_bytes: int
    """Host memory pinned to speed up large copies."""


class Device:
    """A GPU or CPU that runs kernels. `kerna.device` gives the one object for each."""

    def __init__(self, handle: int) -> None:
        info = capi.kerna_device_get_info(handle)
        self.handle = handle
        self.id: str = info.id
        """Such as "cuda:0" or "opencl:1"."""
        self.name: str = info.name
        self.driver: str = info.driver
        self.backend: Backend = "cuda" if info.backend == capi.KERNA_BACKEND_CUDA else "opencl"
        self.ordinal: int = info.ordinal
        self.is_cpu = bool(info.is_cpu)
        self.shares_host_memory = bool(info.shares_host_memory)
        self.has_float64 = bool(info.has_float64)
        self.capability: tuple[int, int] = (info.capability_major, info.capability_minor)
        """The compute capability on CUDA; the version on OpenCL."""
        self.compute_units: int = info.compute_units
        self.warp_size: int = info.warp_size
        self.languages = tuple(name for name, code in LANGUAGES.items() if info.formats >> code & 1)
        """The kinds of module that it loads."""
        self.memory_bytes: int = info.memory_bytes
        self.max_allocation_bytes: int = info.max_allocation_bytes
        self.max_shared_bytes: int = info.max_shared_bytes
        self.max_constant_bytes: int = info.max_constant_bytes
        self.max_block_threads: int = info.max_block_threads
        self.max_block: tuple[int, ...] = tuple(info.max_block)
        self.max_grid: tuple[int, ...] = tuple(info.max_grid)
        self.max_texture: tuple[int, ...] = tuple(info.max_texture)
        """The longest side of a texture of one, two and three dimensions."""
        self.native: int = info.native
        """The `CUdevice` or `cl_device_id`."""
        self._default_context: Context | None = None

    def create_context(self) -> Context:
        """A new context, with a default stream of its own."""
        return Context(capi.kerna_context_create(self.handle), self)

    @property
    def default_context(self) -> Context:
        """The context that the device has from the start, shared with other languages."""
        if self._default_context is None or self._default_context._closed:
            self._default_context = Context(capi.kerna_device_get_context(self.handle), self)
        return self._default_context

    def attribute(self, code: int) -> int:
        """A numeric attribute, by the driver's `CUdevice_attribute` or `cl_device_info`."""
        return capi.kerna_device_get_attribute(self.handle, code)

    def memory(self) -> MemoryInfo:
        """The memory in use and pooled."""
        info = capi.kerna_device_get_memory(self.handle)
        return MemoryInfo(*(getattr(info, field) for field in MemoryInfo._fields))

    def set_memory_limit(self, nbytes: int | None) -> None:
        """Limits the memory that arrays may take. None lifts the limit."""
        limit = 0 if nbytes is None else _native.read_size(nbytes, "a memory limit")
        capi.kerna_device_set_memory_limit(self.handle, limit)

    def trim_memory(self) -> None:
        """Gives pooled memory back to the driver. Waits for work that still uses it."""
        capi.kerna_device_trim_memory(self.handle)

    def __reduce__(self) -> NoReturn:
        raise capi.KernaTypeError(f"a kerna.Device cannot be pickled; send its id, {self.id!r}.")

    def __repr__(self) -> str:
        return f"<kerna.Device {self.id}: {self.name}>"


_known: dict[int, Device] = {}


def _device_of(handle: int) -> Device:
    return _known.get(handle) or _known.setdefault(handle, Device(handle))


def devices() -> list[Device]:
    """CUDA GPUs, then OpenCL GPUs, then CPUs. With no driver installed, the list is empty."""
    return [_device_of(capi.kerna_device_get(i)) for i in range(capi.kerna_device_count())]


def device(which: int | str | Device | None = None) -> Device:
    """A device by its place in `devices()` or by name: "cuda:0", "opencl:1", "cuda" or "cpu".

    The default is what `KERNA_DEVICE` names, or else number 0, the best.
    """
    if isinstance(which, Device):
        return which
    if which is None or isinstance(which, str):
        return _device_of(capi.kerna_device_find(which))
    if not hasattr(which, "__index__"):
        raise capi.KernaTypeError(
            f"a device is named by a number or by text, such as 'cuda:0', not a {type_name(which)}."
        )
    return _device_of(capi.kerna_device_find(str(int(which))))


def check_backend(backend: Backend) -> None:
    """Raises `UnavailableError`, with the reason, if "cuda" or "opencl" has no device."""
    capi.kerna_backend_check(choose("backend", backend, _BACKENDS))


def current_context() -> Context:
    """The context that this thread has selected, or else the default device's own."""
    selected = selection.context
    return device().default_context if selected is None or selected._closed else selected


def _context_on(name: str) -> Context:
    selected, wanted = selection.context, device(name)
    is_usable = selected is not None and selected.device is wanted and not selected._closed
    return selected if selected and is_usable else wanted.default_context


def context_of(*arrays: Any) -> Context:
    """The context of the first Kerna array, or one on the device of the first foreign array."""
    for array in arrays:
        if isinstance(array, Array):
            return array.context
    for array in arrays:
        if hasattr(array, "__dlpack_device__") and not _interop.is_on_host(array):
            return _context_on(_interop.device_name(array.__dlpack_device__()))
    return current_context()


def from_dlpack(source: Any) -> Array:
    """Shares the memory of an object with `__dlpack__`, on the device where that memory is."""
    if isinstance(source, Array):
        return source.view()
    if not hasattr(source, "__dlpack_device__"):
        return current_context().from_dlpack(source)
    return _context_on(_interop.device_name(source.__dlpack_device__())).from_dlpack(source)


def empty_like(like: Any, dtype: Any = None) -> Array:
    """`Context.empty_like`, in the array's own context; for a host array, in the current one."""
    context = context_of(like)
    return context._allocate(*context._layout_like(like, dtype))


def zeros_like(like: Any, dtype: Any = None) -> Array:
    """The same as `empty_like`, filled with zeros."""
    context = context_of(like)
    return context._allocate(*context._layout_like(like, dtype), zeroed=True)
