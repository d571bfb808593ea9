"""Textures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from kerna import _native, capi
from kerna._runtime import transfer
from kerna._runtime.constructors import made_by
from kerna._runtime.stream import work_stream
from kerna._support.errors import choose

if TYPE_CHECKING:
    from kerna._runtime.array import Array
    from kerna._runtime.stream import StreamLike

Filter = Literal["nearest", "linear"]
Edge = Literal["clamp", "border", "wrap", "mirror"]

_FILTERS = {"nearest": capi.KERNA_FILTER_NEAREST, "linear": capi.KERNA_FILTER_LINEAR}
_EDGES = {
    "clamp": capi.KERNA_EDGE_CLAMP,
    "border": capi.KERNA_EDGE_BORDER,
    "wrap": capi.KERNA_EDGE_WRAP,
    "mirror": capi.KERNA_EDGE_MIRROR,
}


@made_by("ctx.texture(values)")
class Texture(_native.TextureHandle):
    """An image that kernels sample. `Context.texture` makes them."""

    __slots__ = ("__weakref__", "context", "dtype", "shape")

    def __init__(
        self, source: Array, channels: int, filter: Filter, edge: Edge, normalized: bool
    ) -> None:
        options = capi.kerna_texture_options(
            channels=channels,
            filter=choose("filter", filter, _FILTERS),
            edge=choose("edge", edge, _EDGES),
            is_normalized=bool(normalized),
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

    def __repr__(self) -> str:
        state = ", closed" if self._closed else ""
        return f"<kerna.Texture {self.shape} {self.dtype} on {self.context.device.id}{state}>"
