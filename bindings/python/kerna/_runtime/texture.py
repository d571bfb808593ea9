"""Textures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from kerna import _native, capi
from kerna._runtime import transfer
from kerna._runtime.constructors import made_by, make
from kerna._runtime.stream import expression_stream, handle_of, work_stream
from kerna._support.errors import choose, type_name

if TYPE_CHECKING:
    import numpy as np

    from kerna._runtime.array import Array
    from kerna._runtime.context import Context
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


class Sampling(TypedDict, total=False):
    filter: Filter
    edge: Edge | Sequence[Edge]
    border: float | Sequence[float]
    normalized: bool
    as_fractions: bool


class TextureOptions(Sampling, total=False):
    channels: int
    storage: Storage
    layered: bool
    cubemap: bool


def _padded(name: str, values: Sequence[Any], count: int) -> list[Any]:
    """The library reads as many as the texture has axes or channels."""
    if not 1 <= len(values) <= count:
        raise capi.KernaValueError(f"{name} takes 1 to {count} values, but got {len(values)}.")
    return [*values, *[0] * (count - len(values))]


def texture_options(
    *,
    channels: int = 1,
    filter: Filter = "nearest",
    edge: Edge | Sequence[Edge] = "clamp",
    border: float | Sequence[float] = 0,
    normalized: bool = False,
    as_fractions: bool = False,
    storage: Storage = "copy",
    layered: bool = False,
    cubemap: bool = False,
) -> capi.kerna_texture_options:
    edges = edge if isinstance(edge, tuple | list) else [edge] * 3
    return capi.kerna_texture_options(
        channels=channels,
        filter=choose("filter", filter, _FILTERS),
        edges=_padded("edge", [choose("edge", each, _EDGES) for each in edges], 3),
        border=_padded("border", border if isinstance(border, Sequence) else [border] * 4, 4),
        is_normalized=bool(normalized),
        as_fractions=bool(as_fractions),
        storage=choose("storage", storage, _STORAGES),
        is_layered=bool(layered),
        is_cubemap=bool(cubemap),
    )


@made_by("ctx.texture(values)")
class Texture(_native.TextureHandle):
    """An image that kernels sample, and may write. `Context.texture` makes them."""

    __slots__ = ("__weakref__", "_axes", "context", "dtype", "shape")

    def __init__(
        self, handle: int, context: Context, shape: tuple[int, ...], dtype: np.dtype[Any], axes: int
    ) -> None:
        super().__init__(handle)
        self.context = context
        """The context of the array that it was made from."""
        self.shape = shape
        """That array's shape."""
        self.dtype = dtype
        """That array's type."""
        self._axes = axes  # without the one for channels

    def share(self, **sampling: Unpack[Sampling]) -> Texture:
        """Another texture over the same texels, sampled as these options of `ctx.texture` say."""
        if unknown := sampling.keys() - Sampling.__optional_keys__:
            raise capi.KernaTypeError(f"share() takes no option {min(unknown)}.")
        handle = capi.kerna_texture_share(self.handle, texture_options(**sampling))
        return make(Texture, handle, self.context, self.shape, self.dtype, self._axes)

    @property
    def texture_object(self) -> int:
        """Its `cudaTextureObject_t`, for a struct or an array. Streams do not order such a use."""
        return capi.kerna_texture_get_native(self.handle).texture

    @property
    def surface_object(self) -> int:
        """Likewise its `cudaSurfaceObject_t`; 0 unless it is writable."""
        return capi.kerna_texture_get_native(self.handle).surface

    def copy_from(
        self, source: Any, *, at: Sequence[int] | None = None, stream: StreamLike = None
    ) -> None:
        """Refills the texture from an array of its shape and type. Does not wait for a device's.

        With `at`, an index for each axis but that of channels, it fills a box that starts there.
        """
        queue = work_stream(self.context, stream)
        texels = transfer.on_device(self.context, source, queue)
        if at is None:
            self._fill(texels, queue)
        else:
            origin = self._origin(at)
            capi.kerna_texture_copy_box(self.handle, origin, texels.handle, handle_of(queue))

    def to_array(
        self,
        out: Array | None = None,
        *,
        at: Sequence[int] | None = None,
        stream: StreamLike = None,
    ) -> Array:
        """Copies the texels to a new array, or to one of its shape and type. Does not wait.

        With `at`, it copies the box of the shape of `out` that starts there.
        """
        if out is None:
            out = _native.allocate(self.context, self.shape, self.dtype)
        elif not isinstance(out, _native.ArrayHandle):
            raise capi.KernaTypeError(f"out must be a kerna.Array, not a {type_name(out)}.")
        queue = expression_stream(self.context, stream)
        origin = None if at is None else self._origin(at)
        capi.kerna_texture_read_box(self.handle, origin, out.handle, handle_of(queue))
        return out

    def _origin(self, at: Sequence[int]) -> Sequence[int]:
        if len(at) != self._axes:
            raise capi.KernaValueError(f"at takes {self._axes} indices, but got {len(at)}.")
        return at

    def __repr__(self) -> str:
        state = ", closed" if self._closed else ""
        return f"<kerna.Texture {self.shape} {self.dtype} on {self.context.device.id}{state}>"
