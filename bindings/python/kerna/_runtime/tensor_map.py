"""Tensor maps."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Literal

from kerna import _native, capi
from kerna._runtime.array import Array
from kerna._runtime.constructors import made_by
from kerna._support.errors import choose, type_name

Fill = Literal["zero", "nan"]


def _for_each_axis(values: int | Sequence[int], array: Array, what: str) -> tuple[int, ...]:
    given = _native.plain_extents(values, what)
    if len(given) != array.ndim or any(value < 1 for value in given):
        raise capi.KernaValueError(
            f"a tensor map's {what} has a positive number for each axis of its array, which has "
            f"the shape {array.shape}; got {values}."
        )
    # The library refuses an array of more dimensions than there is room for.
    return tuple(_native.read_size(value, what) for value in given[: capi.KERNA_MAX_TENSOR_DIMS])


@made_by("ctx.tensor_map(array, box)")
class TensorMap(_native.TensorMapHandle):
    """A `CUtensorMap`, which keeps its array alive and in order. See `Context.tensor_map`."""

    __slots__ = ("__weakref__", "array", "box")

    def __init__(
        self,
        array: Array,
        box: int | Sequence[int],
        steps: int | Sequence[int] | None,
        swizzle: int,
        interleave: int,
        l2_promotion: int,
        fill: Fill,
    ) -> None:
        if not isinstance(array, Array):
            raise capi.KernaTypeError(
                f"a tensor map is made of a kerna.Array, not a {type_name(array)}. Get one from "
                "ctx.to_device, or with no copy from ctx.from_dlpack."
            )
        self.array = array
        """The array that it maps."""
        self.box = _for_each_axis(box, array, "box")
        """The shape of what one instruction copies."""
        options = capi.kerna_tensor_map_options(
            box=self.box,
            steps=() if steps is None else _for_each_axis(steps, array, "list of steps"),
            swizzle_bytes=_native.read_size(swizzle, "swizzle"),
            interleave_bytes=_native.read_size(interleave, "interleave"),
            l2_promotion_bytes=_native.read_size(l2_promotion, "l2_promotion"),
            fills_with_nan=choose("fill", fill, {"zero": 0, "nan": 1}),
        )
        super().__init__(capi.kerna_tensor_map_create(array.handle, options))

    @property
    def native(self) -> bytes:
        """The `CUtensorMap`, for a struct or memory. It keeps nothing alive or in order."""
        copy = ctypes.create_string_buffer(capi.KERNA_TENSOR_MAP_BYTES)
        capi.kerna_tensor_map_get_native(self.handle, ctypes.addressof(copy))
        return copy.raw

    def __repr__(self) -> str:
        state = ", closed" if self._closed else ""
        return f"<kerna.TensorMap of {self.array.shape} {self.array.dtype} by {self.box}{state}>"
