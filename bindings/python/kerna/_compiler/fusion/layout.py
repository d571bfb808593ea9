"""The cheapest way to walk several arrays together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

Shape = tuple[int, ...]
Step = Literal["none", "dense", "any"]

VECTOR_BYTES = 16


class Layout(NamedTuple):
    shape: Shape
    strides: Shape
    itemsize: int
    is_aligned: bool = True
    """Whether the first element is at a multiple of `VECTOR_BYTES`."""

    @staticmethod
    def dense(shape: Shape, itemsize: int, order: str) -> Layout:
        faster = (shape[at + 1 :] if order == "C" else shape[:at] for at in range(len(shape)))
        return Layout(shape, tuple(itemsize * math.prod(each) for each in faster), itemsize)

    def stride(self, axis: int, ndim: int) -> int:
        """Along an axis of the `ndim` that it is broadcast to."""
        own = axis - ndim + len(self.shape)
        return 0 if own < 0 or self.shape[own] == 1 else self.strides[own]


class Axis(NamedTuple):
    extent: int
    strides: Shape
    """One for each array."""


def preferred_order(shape: Shape, layouts: Sequence[Layout]) -> Literal["C", "F"]:
    """Column-major if all the arrays that have an order are."""
    grows = set()
    for layout in layouts:
        strides = [abs(step) for at in range(len(shape)) if (step := layout.stride(at, len(shape)))]
        if len(strides) > 1:
            grows.add(strides[0] < strides[-1])
    return "F" if grows == {True} else "C"


def merge(shape: Shape, axes: Sequence[int], layouts: Sequence[Layout]) -> list[Axis]:
    """`axes`, given from the slowest to the fastest, as the fewest that walk the same way."""
    merged: list[Axis] = []
    for at in axes:
        extent, strides = shape[at], tuple(each.stride(at, len(shape)) for each in layouts)
        if merged and merged[-1].strides == tuple(extent * stride for stride in strides):
            merged[-1] = Axis(merged[-1].extent * extent, strides)
        elif extent != 1:
            merged.append(Axis(extent, strides))
    return merged or [Axis(1, tuple(each.itemsize for each in layouts))]


def steps(axis: Axis, layouts: Sequence[Layout]) -> tuple[Step, ...]:
    """What a kernel may take for granted of each array's stride."""
    return tuple(
        "none" if stride == 0 else "dense" if stride == layout.itemsize else "any"
        for stride, layout in zip(axis.strides, layouts, strict=True)
    )


def vector_width(axes: Sequence[Axis], layouts: Sequence[Layout], allows_tail: bool) -> int:
    """How many neighbours along the last axis can be loaded, and stored, at once."""
    *outer, inner = axes
    moving = [(at, each) for at, each in enumerate(layouts) if inner.strides[at]]
    width = min([4, *(VECTOR_BYTES // each.itemsize for _, each in moving)])
    fits = all(
        each.is_aligned
        and inner.strides[at] == each.itemsize
        and not any(
            axis.extent > 1 and axis.strides[at] % (width * each.itemsize) for axis in outer
        )
        for at, each in moving
    )
    return width if fits and (allows_tail or inner.extent % width == 0) else 1
