"""Fourier transforms of device arrays."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Literal

import numpy as np

from kerna import _native, capi
from kerna._runtime.array import Array
from kerna._runtime.stream import StreamLike, expression_stream, handle_of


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
    shape = list(x.shape)
    axes = [_axis(axis, len(shape)) for axis in axes]
    if lengths is None:
        lengths = [shape[axis] for axis in axes]
        if kind == "c2r" and axes:
            lengths[-1] = 2 * (lengths[-1] - 1)
    if len(lengths) != len(axes):
        raise capi.KernaValueError(f"an FFT along {len(axes)} axes got {len(lengths)} lengths.")
    if x.dtype.char not in {"c2c": "fdFD", "r2c": "fd", "c2r": "FD"}[kind]:
        raise capi.KernaTypeError(f"an FFT of kind {kind} does not take {x.dtype}.")
    if out is None:
        for axis, length in zip(axes, lengths, strict=True):
            shape[axis] = max(length, 0)  # The library refuses it.
        if kind == "r2c" and axes:
            shape[axes[-1]] = shape[axes[-1]] // 2 + 1
        dtype = np.dtype(x.dtype.char.lower() if kind == "c2r" else x.dtype.char.upper())
        out = _native.allocate(x.context, tuple(shape), dtype, x.order)
    direction = capi.KERNA_FFT_INVERSE if inverse else capi.KERNA_FFT_FORWARD
    queue = expression_stream(x.context, stream)
    capi.kerna_fft(
        x.handle, out.handle, len(axes), axes, lengths, direction, scale, handle_of(queue)
    )
    return out


def _axis(axis: int, ndim: int) -> int:
    if not -ndim <= operator.index(axis) < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return int(axis) % ndim
