"""Discrete Fourier transforms, as in `numpy.fft`. Single precision stays single."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kerna import capi
from kerna._jit import eager
from kerna._runtime.array import Array
from kerna._runtime.ops import fourier
from kerna._support.errors import choose
from kerna.numpy._dispatch import device_form
from kerna.numpy._joining import roll
from kerna.numpy._operands import (
    HostOnly,
    Shape,
    axes_of,
    axis_of,
    cast,
    context_on,
    finish,
    numbers,
    operand,
)

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift",
    "ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip


def _settings(
    kind: str, inverse: bool, shape: Shape, dtype: Any, lengths: Any, axes: Any, norm: Any
) -> tuple[Shape, Shape, float, np.dtype[Any]]:
    """The axes, their lengths, the scale, and the type to work in."""
    if kind == "r2c" and dtype.kind == "c":
        raise capi.KernaTypeError(f"a real transform cannot take {dtype}; use fft, or .real.")
    if axes is None:
        axes = range(len(shape)) if lengths is None else range(-len(lengths), 0)
    axes = [axis_of(axis, len(shape)) for axis in axes]
    if len(set(axes)) < len(axes) or not axes:
        raise HostOnly("with an axis that is named twice" if axes else "with no axes")
    given = [None] * len(axes) if lengths is None else list(lengths)
    if len(given) != len(axes):
        raise capi.KernaValueError(f"there are {len(given)} lengths for {len(axes)} axes.")
    if kind == "c2r" and given[-1] is None:
        given[-1] = 2 * (shape[axes[-1]] - 1)
    sizes = [
        shape[axis] if length in (None, -1) else operator.index(length)
        for length, axis in zip(given, axes, strict=True)
    ]
    if min(sizes) < 1:
        raise capi.KernaValueError(f"a transform cannot have the length {min(sizes)}.")
    powers = {"backward": float(inverse), "ortho": 0.5, "forward": float(not inverse)}
    scale = math.prod(sizes) ** -choose("norm", "backward" if norm is None else norm, powers)

    inexact = np.result_type(dtype, 1.0)
    working = np.promote_types(inexact, np.complex64 if kind == "c2r" else np.float32)
    return tuple(axes), tuple(sizes), scale, working


_usual_settings = functools.lru_cache(maxsize=256)(_settings)


def _are_ints(axes: Any) -> bool:
    """Whether they can be a key. 1.0 equals 1, but is no axis."""
    return axes is None or (type(axes) is tuple and set(map(type, axes)) == {int})


def _transform(
    kind: Any, inverse: bool, a: Any, lengths: Any, axes: Any, norm: Any, out: Any
) -> Array:
    array = numbers(a)
    request = kind, inverse, array.shape, array.dtype, lengths, axes, norm
    is_usual = lengths is None and (norm is None or type(norm) is str) and _are_ints(axes)
    axes, sizes, scale, working = (_usual_settings if is_usual else _settings)(*request)
    source = cast(array, working)
    result = fourier.transform(source, axes, sizes, kind=kind, inverse=inverse, scale=scale)
    return finish(result, out)


def _named(form: Callable[..., Array], name: str) -> Callable[..., Array]:
    form.__name__ = form.__qualname__ = name
    return device_form(getattr(np.fft, name))(form)


def _along_one(name: str, kind: str, inverse: bool) -> Callable[..., Array]:
    def transform(
        a: Any, n: int | None = None, axis: int = -1, norm: str | None = None, out: Any = None
    ) -> Array:
        if n is not None and n < 1:
            raise capi.KernaValueError(f"a transform cannot have the length {n}.")
        return _transform(kind, inverse, a, None if n is None else [n], (axis,), norm, out)

    return _named(transform, name)


def _along_many(name: str, kind: str, inverse: bool) -> Callable[..., Array]:
    def transform(
        a: Any,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = (-2, -1) if name.endswith("2") else None,
        norm: str | None = None,
        out: Any = None,
    ) -> Array:
        return _transform(kind, inverse, a, s, axes, norm, out)

    return _named(transform, name)


fft, ifft = _along_one("fft", "c2c", False), _along_one("ifft", "c2c", True)
rfft, irfft = _along_one("rfft", "r2c", False), _along_one("irfft", "c2r", True)
hfft, ihfft = _along_one("hfft", "c2r", False), _along_one("ihfft", "r2c", True)
fft2, ifft2 = _along_many("fft2", "c2c", False), _along_many("ifft2", "c2c", True)
rfft2, irfft2 = _along_many("rfft2", "r2c", False), _along_many("irfft2", "c2r", True)
fftn, ifftn = _along_many("fftn", "c2c", False), _along_many("ifftn", "c2c", True)
rfftn, irfftn = _along_many("rfftn", "r2c", False), _along_many("irfftn", "c2r", True)


@eager.fused
def _frequencies(i: Any, first_negative: Any, n: Any, step: Any, *, dtype: Any) -> Any:
    return (np.where(i < first_negative, i, i - n) * step).astype(dtype)


def _bins(n: int, count: int, positive: int, d: float, dtype: Any, device: Any) -> Array:
    if operator.index(n) < 1:
        raise capi.KernaValueError(f"a transform cannot have the length {n}.")
    places = eager.indices(context_on(device), count)
    result: Array = _frequencies(places, positive, n, 1 / (n * d), dtype=np.dtype(dtype))
    return result


def fftfreq(n: int, d: float = 1.0, device: Any = None, *, dtype: Any = None) -> Array:
    """The frequency of each element of `fft`, for `n` samples that are `d` apart."""
    return _bins(n, n, (n + 1) // 2, d, dtype, device)


def rfftfreq(n: int, d: float = 1.0, device: Any = None, *, dtype: Any = None) -> Array:
    """The frequency of each element of `rfft`, for `n` samples that are `d` apart."""
    return _bins(n, n // 2 + 1, n, d, dtype, device)


def _shifted(x: Any, axes: Any, sign: int) -> Array:
    array = operand(x)
    axes = axes_of(axes, array.ndim)
    return roll(array, [sign * (array.shape[axis] // 2) for axis in axes], axes)


@device_form(np.fft.fftshift)
def fftshift(x: Any, axes: Any = None) -> Array:
    return _shifted(x, axes, 1)


@device_form(np.fft.ifftshift)
def ifftshift(x: Any, axes: Any = None) -> Array:
    return _shifted(x, axes, -1)
