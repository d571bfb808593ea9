"""Contexts: where arrays, streams, textures and modules come from."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from kerna import _dtypes, _host, _interop, _native, _recording, capi
from kerna._array import Array, Memory, Order
from kerna._errors import type_name
from kerna._made import made_by, make
from kerna._module import (
    Language,
    Module,
    ModuleOptions,
    Origin,
    Path,
    module_options,
    source_bytes,
)
from kerna._stream import LEGACY_STREAM, CudaStream, Stream, StreamLike, as_stream, current_owner
from kerna._texture import Edge, Filter, Texture

if TYPE_CHECKING:
    from kerna._device import Device


class _Selection(threading.local):
    context: Context | None = None


selection = _Selection()


@made_by("kerna.device().create_context()")
class Context(_native.ContextHandle):
    """A default stream and loaded modules, on one device. `Device.create_context` makes them.

    All contexts of a device share its memory, so an array of one works in any other.
    """

    __slots__ = ("__weakref__", "_compiled", "_default", "_own", "device")

    def __init__(self, handle: int, device: Device) -> None:
        super().__init__(handle)
        self.device = device
        """The device that its work runs on."""
        self._cuda_ordinal = device.ordinal if device.backend == "cuda" else -1
        self._default: Stream | None = None
        self._own: Stream | None = None
        self._compiled: weakref.WeakKeyDictionary[object, dict[Any, Any]] = (
            weakref.WeakKeyDictionary()
        )
        """What each Python function has loaded here. Kept by the function, it would outlive us."""

    def close(self) -> None:
        """Refuses new objects. The context ends with the last of those that it made."""
        super().close()
        self._compiled.clear()

    @property
    def native(self) -> int:
        """The `CUcontext`, which is the device's primary context, or the `cl_context`."""
        return capi.kerna_context_get_native(self.handle)

    def select(self) -> None:
        """Makes this the calling thread's `kerna.current_context()`."""
        self._check_open()
        selection.context = self

    @contextlib.contextmanager
    def selected(self) -> Iterator[Context]:
        """Selects this context for the length of a `with` block."""
        previous = selection.context
        self.select()
        try:
            yield self
        finally:
            selection.context = previous

    def __repr__(self) -> str:
        return f"<kerna.Context on {self.device.id}{', closed' * self._closed}>"

    # Modules

    def load(
        self, path: Path, language: Language | None = None, **options: Unpack[ModuleOptions]
    ) -> Module:
        """Loads a .ptx, .cu, .cl, .cubin or .fatbin file. Takes what `compile` takes."""
        self._check_open()
        settings = module_options(language, options)
        return make(
            Module, Origin(capi.kerna_module_load(self.handle, path, settings), self, settings)
        )

    def compile(
        self,
        source: str | bytes | bytearray | memoryview,
        language: Language | None = None,
        **options: Unpack[ModuleOptions],
    ) -> Module:
        """Makes a module from text, or from the bytes of a cubin or fatbin.

        Without a `language`, the content decides. `include_dirs` lists folders; `defines` maps
        macros to text, numbers or None; `options` are the compiler's own; `instances` names the
        template kernels to compile, such as "scale<float>"; `name` is what messages call the
        source; `cache=False` neither reads nor writes the disk cache; `check=True` makes a CPU
        hold PTX and CUDA C to the bounds of views, not just of allocations, and `check="none"`
        turns its checks off.
        """
        self._check_open()
        data, settings = source_bytes(source), module_options(language, options)
        handle = capi.kerna_module_compile(self.handle, data, len(data), settings)
        return make(Module, Origin(handle, self, settings))

    # Arrays

    def to_device(
        self,
        source: Any,
        /,
        dtype: Any = None,
        *,
        order: Order = "C",
        memory: Memory = "device",
        stream: StreamLike = None,
    ) -> Array:
        """A new, dense array with the values of any array-like, on the host or on any device."""
        self._check_open()
        return self._upload(source, dtype, order, memory, self._stream_or_default(stream))

    def empty_like(self, like: Any, dtype: Any = None, *, memory: Memory = "device") -> Array:
        """An array with the shape and type of another, and the order of a Kerna array."""
        shape, dtype, order = self._layout_like(like, dtype)
        return self.empty(shape, dtype, order=order, memory=memory)

    def zeros_like(self, like: Any, dtype: Any = None, *, memory: Memory = "device") -> Array:
        """The same as `empty_like`, filled with zeros."""
        shape, dtype, order = self._layout_like(like, dtype)
        return self.zeros(shape, dtype, order=order, memory=memory)

    def from_dlpack(self, source: Any, *, stream: StreamLike = None) -> Array:
        """Shares the memory of an object with `__dlpack__`, or of a DLPack capsule.

        Kerna's work follows what the producer has enqueued so far. With PyTorch and CuPy, each use
        of the array keeps order, both ways, with the stream that is current now.
        """
        self._check_open()
        if isinstance(source, Array) and source.device is self.device:
            return source.view()
        return _interop.from_dlpack(self, source, self._stream_or_default(stream))

    def from_cuda_array(self, source: Any) -> Array:
        """Shares the memory of an object with `__cuda_array_interface__`, and keeps that alive.

        Each use of the array keeps order, both ways, with the stream that the producer names.
        """
        self._check_open()
        interface = getattr(source, "__cuda_array_interface__", None)
        if interface is None:
            raise capi.KernaTypeError(
                f"this {type_name(source)} has no __cuda_array_interface__; "
                "try from_dlpack(), or copy it with to_device()."
            )
        if "stream" not in interface and hasattr(source, "__dlpack__"):
            return self.from_dlpack(source)  # The interface names no stream, as with PyTorch.
        return _native.from_interface(self, source, interface, True)

    def wrap(
        self,
        address: int,
        shape: _native.Extents,
        dtype: Any,
        *,
        strides: _native.Extents | None = None,
        read_only: bool = False,
        owner: object = None,
    ) -> Array:
        """An array over memory at a device address. `owner` is kept until Kerna is done with it."""
        self._check_open()
        return self._wrap(address, shape, dtype, strides, read_only, None, owner)

    def texture(
        self,
        source: Any,
        *,
        channels: int = 1,
        filter: Filter = "nearest",
        edge: Edge = "clamp",
        normalized: bool = False,
    ) -> Texture:
        """A texture with a copy of an array of the shape (x), (y, x) or (z, y, x).

        With 2 or 4 `channels`, they are one more, last axis. "wrap" and "mirror" take `normalized`
        coordinates, which run from 0 to 1.
        """
        self._check_open()
        self._check_default_stream()
        return make(Texture, self._on_device(source, None), channels, filter, edge, normalized)

    def _check_device(self, device: tuple[int, int]) -> None:
        _interop.check_device(self, device)

    def _device_source(self, value: Any, stream: Stream | None) -> Array | None:
        """`value` as an array of this device, if that takes no copy from the host."""
        if isinstance(value, Array):
            return value if value.device is self.device else None
        if isinstance(value, np.ndarray) or _interop.is_on_host(value):
            return None
        return _interop.borrow(self, value, stream)

    def _any_source(self, value: Any, stream: Stream | None) -> Array | None:
        """`value` as an array of whichever device it is on; None if it is on the host."""
        if isinstance(value, Array):
            return value
        if isinstance(value, np.ndarray) or not _interop.is_elsewhere(self, value):
            return self._device_source(value, stream)
        from kerna._current import from_dlpack

        return from_dlpack(value)

    def _on_device(self, value: Any, stream: Stream | None) -> Array:
        array = self._device_source(value, stream)
        return self._upload(value, stream=stream) if array is None else array

    def _upload(
        self,
        value: Any,
        dtype: Any = None,
        order: Order = "C",
        memory: Memory = "device",
        stream: Stream | None = None,
    ) -> Array:
        wanted = None if dtype is None else _dtypes.resolve(dtype)[0]
        source = self._any_source(value, stream)
        if source is not None and (wanted is None or wanted == source.dtype):
            array = self._allocate(source.shape, source.dtype, order, memory)
            array.copy_from(source, stream=stream)
            return array
        if source is not None:
            value = source.to_host(stream=stream if source.device is self.device else None)
        host = _host.as_source(value) if wanted is None else _host.converted(value, wanted)
        array = self._allocate(host.shape, host.dtype, order, memory)
        array._write(host, stream)
        return array

    def _layout_like(self, like: Any, dtype: Any) -> tuple[tuple[int, ...], Any, Order]:
        model = self._any_source(like, None)
        # A host array gives what to_device would, so that the two pair up in a kernel.
        order: Order = "C" if model is None else model.order
        described = _host.as_source(like) if model is None else model
        return described.shape, described.dtype if dtype is None else dtype, order

    # Streams

    @property
    def default_stream(self) -> Stream:
        """Where work goes unless told otherwise. On CUDA it keeps order with the legacy stream."""
        if self._default is None or self._default._closed:
            self._default = make(Stream, capi.kerna_context_get_stream(self.handle), self.device)
        return self._default

    def stream(self) -> Stream:
        """A new stream, whose work may overlap that of the others."""
        self._check_open()
        return make(Stream, capi.kerna_stream_create(self.handle), self.device)

    def wrap_stream(self, stream: CudaStream | int) -> Stream:
        """A stream of PyTorch or CuPy as one of Kerna's, which keeps it alive.

        An integer is a `CUstream` or `cl_command_queue`, which must outlive the result.
        """
        self._check_open()
        if isinstance(stream, int):
            return make(Stream, capi.kerna_stream_wrap(self.handle, stream), self.device)
        return self._stream_or_default(stream) or self.default_stream

    def _stream_or_default(self, stream: StreamLike) -> Stream | None:
        return as_stream(self.device, stream, self.handle)

    def _work_stream(self, stream: StreamLike) -> Stream | None:
        """For a call whose work runs at once on the default stream, unless it names another."""
        if stream is not None and (queue := self._stream_or_default(stream)) is not None:
            return queue
        _recording.check_default_stream(self)
        return None

    def _expression_stream(self, stream: StreamLike = None) -> Stream | None:
        """For an array expression, which goes to this thread's recording unless it names one."""
        if stream is not None and (queue := self._stream_or_default(stream)) is not None:
            return queue
        return _recording.stream_for_expression(self.device)

    def _check_default_stream(self) -> None:
        _recording.check_default_stream(self)

    def _own_stream(self) -> Stream:
        """The default stream, through a handle that users cannot close."""
        if self._own is None:
            self._own = make(Stream, capi.kerna_context_get_stream(self.handle), self.device)
        return self._own

    def _foreign_stream(self, native: int, keep: bool = False) -> Stream:
        if native not in (0, LEGACY_STREAM):
            owner = current_owner(native) if keep else None
            return make(Stream, capi.kerna_stream_wrap(self.handle, native), self.device, owner)
        if self._legacy is None:
            self._legacy = make(
                Stream, capi.kerna_stream_wrap(self.handle, LEGACY_STREAM), self.device
            )
        return self._legacy
