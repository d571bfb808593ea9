"""Contexts: where arrays, streams, textures and modules come from."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from kerna import _native, capi
from kerna._runtime import host_arrays, interop, recording, transfer
from kerna._runtime.array import Array, Memory, Order
from kerna._runtime.constructors import made_by, make
from kerna._runtime.modules.module import (
    Language,
    LoadedModule,
    Module,
    ModuleOptions,
    Path,
    module_options,
    source_bytes,
)
from kerna._runtime.stream import (
    LEGACY_STREAM,
    CudaStream,
    Stream,
    StreamLike,
    as_stream,
    current_owner,
)
from kerna._runtime.tensor_map import Fill, TensorMap
from kerna._runtime.texture import Edge, Filter, Storage, Texture, TextureOptions, texture_options
from kerna._support import dtypes
from kerna._support.errors import type_name

if TYPE_CHECKING:
    from kerna._runtime.device import Device
    from kerna._runtime.modules.linking import Part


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
        return f"<kerna.Context on {self.device.id}{', closed' if self._closed else ''}>"

    # Modules

    def load(
        self, path: Path, language: Language | None = None, **options: Unpack[ModuleOptions]
    ) -> Module:
        """Loads a .ptx, .cu, .cl, .cubin or .fatbin file. Takes what `compile` takes."""
        self._check_open()
        settings = module_options(language, options)
        return make(
            Module,
            LoadedModule(capi.kerna_module_load(self.handle, path, settings), self, settings),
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
        hold PTX and CUDA C to the bounds of views, not just of allocations, `check="all"` has it
        find races and unwritten reads too, and `check="none"` turns its checks off.
        """
        self._check_open()
        data, settings = source_bytes(source), module_options(language, options)
        handle = capi.kerna_module_compile(self.handle, data, len(data), settings)
        return make(Module, LoadedModule(handle, self, settings))

    def link(
        self,
        parts: Iterable[Part],
        language: Language | None = None,
        **options: Unpack[ModuleOptions],
    ) -> Module:
        """Makes one module from parts that use each other's functions and variables.

        A part is a path, the bytes of a source or binary, or a `Code`. They are CUDA C, PTX, cubins
        and LTO-IR, or else all OpenCL C. The keywords are those of `compile`, for all parts.
        """
        from kerna._runtime.modules import linking

        self._check_open()
        if isinstance(parts, str | bytes) or not isinstance(parts, Iterable):
            raise capi.KernaTypeError(f"link takes a list of parts, not a {type_name(parts)}.")
        settings = module_options(language, options)
        return make(Module, linking.link(self, ((part, None) for part in parts), settings))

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
        return transfer.upload(self, source, dtype, order, memory, self._stream_or_default(stream))

    def empty_like(self, like: Any, dtype: Any = None, *, memory: Memory = "device") -> Array:
        """An array with the shape and type of another, and the order of a Kerna array."""
        shape, dtype, order = transfer.layout_like(self, like, dtype)
        return self.empty(shape, dtype, order=order, memory=memory)

    def zeros_like(self, like: Any, dtype: Any = None, *, memory: Memory = "device") -> Array:
        """The same as `empty_like`, filled with zeros."""
        shape, dtype, order = transfer.layout_like(self, like, dtype)
        return self.zeros(shape, dtype, order=order, memory=memory)

    def from_dlpack(self, source: Any, *, stream: StreamLike = None) -> Array:
        """Shares the memory of an object with `__dlpack__`, or of a DLPack capsule.

        Kerna's work follows what the producer has enqueued so far. With PyTorch and CuPy, each use
        of the array keeps order, both ways, with the stream that is current now.
        """
        self._check_open()
        if isinstance(source, Array) and source.device is self.device:
            return source.view()
        return interop.from_dlpack(self, source, self._stream_or_default(stream))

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

    def pin(self, host: Any) -> Array:
        """A pinned array over the memory of a NumPy array or a buffer, which it keeps alive.

        Copies with the result do not wait, and kernels take it. The memory stays page-locked until
        the result, its views and their work have ended.
        """
        self._check_open()
        shared = host_arrays.in_place(host)
        address, is_read_only = shared.__array_interface__["data"]
        return self._wrap(
            address, shared.shape, shared.dtype, shared.strides, is_read_only, None, shared, True
        )

    def from_ipc_handle(self, handle: bytes) -> Array:
        """An array over the memory that `Array.ipc_handle` named, in this process or another.

        Records come as plain bytes of their size; `.view(dtype)` gives them their fields.
        """
        self._check_open()
        return interop.from_ipc_handle(self, handle)

    def texture(
        self,
        source: Any,
        *,
        channels: int = 1,
        filter: Filter = "nearest",
        edge: Edge | Sequence[Edge] = "clamp",
        normalized: bool = False,
        as_fractions: bool = False,
        storage: Storage = "copy",
        border: float | Sequence[float] = 0,
        layered: bool = False,
        cubemap: bool = False,
    ) -> Texture:
        """A texture from an array of the shape (x), (y, x) or (z, y, x).

        With 2 or 4 `channels`, they are one more, last axis. "wrap" and "mirror" take `normalized`
        coordinates, which run from 0 to 1. `as_fractions` reads integers of 8 or 16 bits as floats
        from 0, or -1, to 1. `storage` is "copy"; "writable", a copy that kernels may also write,
        as a surface or an image; or "view", which reads the array's own memory.

        `edge` may be one for each coordinate, x first, and `border` a number for each channel; any
        that are left out are "clamp" and 0. With `layered`, the first axis numbers layers. With
        `cubemap` it numbers 6 faces, for each layer if there are any.
        """
        self._check_open()
        self._check_default_stream()
        if storage == "view" and not isinstance(source, Array):
            raise capi.KernaTypeError(
                f"a texture views a kerna.Array, not a {type_name(source)}; "
                "make one with to_device() or from_dlpack()."
            )
        texels = source if storage == "view" else transfer.on_device(self, source, None)
        if texels.device is not self.device:
            raise capi.KernaValueError(
                f"a texture on {self.device.id} cannot view an array on {texels.device.id}."
            )
        options = texture_options(
            channels=channels,
            filter=filter,
            edge=edge,
            border=border,
            normalized=normalized,
            as_fractions=as_fractions,
            storage=storage,
            layered=layered,
            cubemap=cubemap,
        )
        handle = capi.kerna_texture_create(texels.handle, options)
        axes = texels.ndim - (channels > 1)
        return make(Texture, handle, texels.context, texels.shape, texels.dtype, axes)

    def empty_texture(
        self, shape: Sequence[int], dtype: Any, **options: Unpack[TextureOptions]
    ) -> Texture:
        """A texture as if from an array of that shape and type, whose texels are not set."""
        self._check_open()
        dtype, code = dtypes.resolve(dtype)
        raw = texture_options(**options)
        handle = capi.kerna_texture_empty(self.handle, code, len(shape), shape, raw)
        return make(Texture, handle, self, tuple(shape), dtype, len(shape) - (raw.channels > 1))

    def tensor_map(
        self,
        array: Array,
        box: int | Sequence[int],
        *,
        steps: int | Sequence[int] | None = None,
        swizzle: int = 0,
        interleave: int = 0,
        l2_promotion: int = 0,
        fill: Fill = "zero",
    ) -> TensorMap:
        """A tensor map, with which a kernel copies tiles of the shape `box` by TMA.

        The array's last axis is the kernel's first coordinate. `steps` takes every n-th index of
        the box. `swizzle`, `interleave` and `l2_promotion` count bytes. `fill` is read outside.
        """
        self._check_open()
        return make(TensorMap, array, box, steps, swizzle, interleave, l2_promotion, fill)

    def _stands_in_for_cuda(self) -> bool:
        return interop.stands_in_for_cuda(self.device)

    def _check_device(self, device: tuple[int, int]) -> None:
        interop.check_device(self, device)

    # Streams

    @property
    def default_stream(self) -> Stream:
        """Where work goes unless told otherwise. On CUDA it keeps order with the legacy stream."""
        if self._default is None or self._default._closed:
            self._default = make(Stream, capi.kerna_context_get_stream(self.handle), self.device)
        return self._default

    def stream(self, *, priority: int = 0) -> Stream:
        """A new stream, whose work may overlap that of the others.

        It gets the nearest `priority` that the device has. As in CUDA, lower numbers go first.
        """
        self._check_open()
        handle = capi.kerna_stream_create_with_priority(self.handle, priority)
        return make(Stream, handle, self.device)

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

    def _check_default_stream(self) -> None:
        recording.check_default_stream(self)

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


def compiled_for(context: Context, owner: object) -> dict[Any, Any]:
    """Where `owner` keeps what it has loaded on the context, until either of them ends."""
    try:
        return context._compiled[owner]
    except KeyError:
        return context._compiled.setdefault(owner, {})
