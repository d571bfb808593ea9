"""Textures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from kerna import _native, capi
from kerna._runtime import transfer
from kerna._runtime.constructors import made_by
from kerna._runtime.stream import expression_stream, handle_of, work_stream
from kerna._support.errors import choose, type_name

if TYPE_CHECKING:
    from kerna._runtime.array import Array
    from kerna._runtime.stream import StreamLike

Filter = Literal["nearest", "linear"]
Edge = Literal["clamp", "border", "wrap", "mirror"]
Storage = Literal["copy", "writable", "view"]

_FILTERS = {"nearest": capi.KERNA_FILTER_NEAREST, "linear": capi.KERNA_FILTER_LINEAR}
_EDGES = {
    "clamp": capi.KERNA_EDGE_CLAMP,
    "border": capi.KERNA_EDGE_BORDER,
    "wrap": capi.KERNA_EDGE_WRAP,
    "mirror": capi.KERNA_EDGE_MIRROR,
}
_STORAGES = {
    "copy": capi.KERNA_STORAGE_COPY,
    "writable": capi.KERNA_STORAGE_WRITABLE,
    "view": capi.KERNA_STORAGE_VIEW,
}


@made_by("ctx.texture(values)")
class Texture(_native.TextureHandle):
    """An image that kernels sample, and may write. `Context.texture` makes them."""

    __slots__ = ("__weakref__", "context", "dtype", "shape")

    def __init__(
        self,
        source: Array,
        channels: int,
        filter: Filter,
        edge: Edge,
        normalized: bool,
        as_fractions: bool,
        storage: Storage,
    ) -> None:
        options = capi.kerna_texture_options(
            channels=channels,
            filter=choose("filter", filter, _FILTERS),
            edge=choose("edge", edge, _EDGES),
            is_normalized=bool(normalized),
            as_fractions=bool(as_fractions),
            storage=choose("storage", storage, _STORAGES),
        )
        super().__init__(capi.kerna_texture_create(source.handle, options))
        self.context = source.context
        """The context of the array that it was made from."""
        self.shape = source.shape
        """That array's shape."""
        self.dtype = source.dtype
        """That array's type."""

    def copy_from(self, source: Any, *, stream: StreamLike = None) -> None:
        """Refills the texture from an array of its shape and type. Does not wait for a device's."""
        queue = work_stream(self.context, stream)
        self._fill(transfer.on_device(self.context, source, queue), queue)

    def to_array(self, out: Array | None = None, *, stream: StreamLike = None) -> Array:
        """Copies the texels to a new array, or to one of its shape and type. Does not wait."""
        if out is None:
            out = _native.allocate(self.context, self.shape, self.dtype)
        elif not isinstance(out, _native.ArrayHandle):
            raise capi.KernaTypeError(f"out must be a kerna.Array, not a {type_name(out)}.")
        queue = expression_stream(self.context, stream)
        capi.kerna_texture_read(self.handle, out.handle, handle_of(queue))
        return out

    def __repr__(self) -> str:
        state = ", closed" if self._closed else ""
        return f"<kerna.Texture {self.shape} {self.dtype} on {self.context.device.id}{state}>"
