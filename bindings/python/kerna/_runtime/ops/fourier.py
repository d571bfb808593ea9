"""Fourier transforms of device arrays."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from kerna import _native, capi
from kerna._runtime.array import Array
from kerna._runtime.indexing import checked_axis
from kerna._runtime.stream import StreamLike, expression_stream

Ints = tuple[int, ...]


def transform(
    x: Array,
    axes: Sequence[int],
    lengths: Sequence[int] | None = None,
    *,
    kind: Literal["c2c", "r2c", "c2r"] = "c2c",
    inverse: bool = False,
    scale: float = 1.0,
    out: Array | None = None,
    stream: StreamLike = None,
) -> Array:
    """`scale` times the transform of `x`, cut or padded to `lengths` along `axes`.

    The last of the axes has half a spectrum in the result of "r2c", and in the input of "c2r".
    """
    given = None if lengths is None else tuple(map(operator.index, lengths))
    axes, given, shape, dtype = _sides(
        x.shape, x.dtype, tuple(map(operator.index, axes)), given, kind
    )
    if out is None:
        out = _native.allocate(x.context, shape, dtype, x.order)
    direction = capi.KERNA_FFT_INVERSE if inverse else capi.KERNA_FFT_FORWARD
    _native.fft(x, out, axes, given, direction, scale, expression_stream(x.context, stream))
    return out


@functools.lru_cache(maxsize=256)
def _sides(
    extents: Ints, dtype: np.dtype[Any], axes: Ints, given: Ints | None, kind: str
) -> tuple[Ints, Ints, Ints, np.dtype[Any]]:
    """The axes and their lengths, then the result's shape and type."""
    shape = list(extents)
    axes = tuple(checked_axis(axis, len(shape)) for axis in axes)
    lengths = [shape[axis] for axis in axes] if given is None else list(given)
    if given is None and kind == "c2r" and axes:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if len(lengths) != len(axes):
        raise capi.KernaValueError(f"an FFT along {len(axes)} axes got {len(lengths)} lengths.")
    if dtype.char not in {"c2c": "fdFD", "r2c": "fd", "c2r": "FD"}[kind]:
        raise capi.KernaTypeError(f"an FFT of kind {kind} does not take {dtype}.")
    for axis, length in zip(axes, lengths, strict=True):
        shape[axis] = max(length, 0)  # The library refuses it.
    if kind == "r2c" and axes:
        shape[axes[-1]] = shape[axes[-1]] // 2 + 1
    result = np.dtype(dtype.char.lower() if kind == "c2r" else dtype.char.upper())
    return axes, tuple(lengths), tuple(shape), result
