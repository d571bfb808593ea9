"""Indexing by arrays, sorting, searching, histograms and random numbers."""

from __future__ import annotations

import operator
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from kerna import _native, capi
from kerna._runtime.array import Array
from kerna._runtime.indexing import checked_axis
from kerna._runtime.stream import StreamLike, expression_stream, handle_of
from kerna._support.errors import choose

_INDEX = np.dtype(np.int64)
_MODES = {
    "raise": capi.KERNA_INDEX_FROM_END,
    "wrap": capi.KERNA_INDEX_WRAP,
    "clip": capi.KERNA_INDEX_CLIP,
}
_COMBINES = {
    "replace": capi.KERNA_COMBINE_REPLACE,
    "add": capi.KERNA_COMBINE_ADD,
    "multiply": capi.KERNA_COMBINE_MULTIPLY,
    "minimum": capi.KERNA_COMBINE_MINIMUM,
    "maximum": capi.KERNA_COMBINE_MAXIMUM,
}


_draws = threading.Lock()


class StoppedIndexError(capi.StoppedError, IndexError):
    """An index on the device was out of range."""


capi._failure_makers[-capi.KERNA_ERROR_INDEX] = lambda message: StoppedIndexError(
    message, -capi.KERNA_ERROR_INDEX
)


def _stream(array: Array, stream: StreamLike) -> int | None:
    return handle_of(expression_stream(array.context, stream))


def _handle(array: Array | None) -> int | None:
    return None if array is None else array.handle


def _new(like: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    return _native.allocate(like.context, shape, dtype)


def _indexing(a: Array, axis: int, stream: StreamLike, **fields: int) -> capi.kerna_index_options:
    # A mask of no dimensions may come after the last axis, so the library checks that end.
    first = checked_axis(axis, a.ndim) if axis < 0 else axis
    return capi.kerna_index_options(stream=_stream(a, stream), axis=first, **fields)


def gather(
    a: Array,
    indices: Sequence[Array],
    axis: int = 0,
    *,
    mode: str = "raise",
    along: bool = False,
    stream: StreamLike = None,
) -> Array:
    """`a[:, ..., *indices]`, with `axis` slices first; or with `along`, `take_along_axis`."""
    options = _indexing(a, axis, stream, mode=choose("mode", mode, _MODES), is_along=along)
    handles = [each.handle for each in indices]
    return a._derive(capi.kerna_gather(a.handle, handles, len(handles), options))


def scatter(
    a: Array,
    indices: Sequence[Array],
    values: Array,
    axis: int = 0,
    *,
    mode: str = "raise",
    along: bool = False,
    combine: str | None = None,
    unique: bool = False,
    stream: StreamLike = None,
) -> None:
    """Assigns to what `gather` reads; or combines, as `at` of the ufunc of that name does."""
    options = _indexing(
        a,
        axis,
        stream,
        mode=choose("mode", mode, _MODES),
        combine=choose("combine", combine or "replace", _COMBINES),
        is_along=along,
        are_unique=unique,
    )
    handles = [each.handle for each in indices]
    capi.kerna_scatter(a.handle, handles, len(handles), values.handle, options)


def select(
    a: Array, mask: Array, axis: int = 0, *, count: Array | None = None, stream: StreamLike = None
) -> Array:
    """`a[:, ..., mask]`. Given `count`, for the length, it pads with zeros and does not wait."""
    options = _indexing(a, axis, stream)
    return a._derive(capi.kerna_select(a.handle, mask.handle, _handle(count), options))


def place(
    a: Array, mask: Array, values: Array, axis: int = 0, *, stream: StreamLike = None
) -> None:
    """`a[:, ..., mask] = values`."""
    if mask.dtype != np.bool_:
        raise capi.KernaTypeError(f"a mask holds bool, not {mask.dtype}.")
    scatter(a, [mask], values, axis, stream=stream)


def flatnonzero(mask: Array, *, stream: StreamLike = None) -> Array:
    options = _indexing(mask, 0, stream)
    return mask._derive(capi.kerna_select(None, mask.handle, None, options), _INDEX)


def argwhere(mask: Array, *, stream: StreamLike = None) -> Array:
    options = _indexing(mask, 0, stream, gives_coordinates=True)
    return mask._derive(capi.kerna_select(None, mask.handle, None, options), _INDEX)


def count_true(mask: Array, *, stream: StreamLike = None) -> int:
    return flatnonzero(mask, stream=stream).size


def _sort(
    a: Array,
    values: Array | None,
    order: Array | None,
    axis: int,
    descending: bool,
    stream: StreamLike,
) -> None:
    options = capi.kerna_sort_options(
        stream=_stream(a, stream), axis=checked_axis(axis, a.ndim), is_descending=bool(descending)
    )
    capi.kerna_sort(a.handle, _handle(values), _handle(order), options)


def sort(
    a: Array,
    axis: int = -1,
    *,
    descending: bool = False,
    out: Array | None = None,
    stream: StreamLike = None,
) -> Array:
    """Stable, with NaN last either way. `out` may be `a`."""
    values = _new(a, a.shape, a.dtype) if out is None else out
    _sort(a, values, None, axis, descending, stream)
    return values


def argsort(
    a: Array, axis: int = -1, *, descending: bool = False, stream: StreamLike = None
) -> Array:
    order = _new(a, a.shape, _INDEX)
    _sort(a, None, order, axis, descending, stream)
    return order


def sort_with_order(
    a: Array, axis: int = -1, *, descending: bool = False, stream: StreamLike = None
) -> tuple[Array, Array]:
    values, order = _new(a, a.shape, a.dtype), _new(a, a.shape, _INDEX)
    _sort(a, values, order, axis, descending, stream)
    return values, order


def searchsorted(
    table: Array, values: Array, side: str = "left", *, stream: StreamLike = None
) -> Array:
    options = capi.kerna_sort_options(
        stream=_stream(values, stream),
        is_after_equals=choose("side", side, {"left": False, "right": True}),
    )
    places = _new(values, values.shape, _INDEX)
    capi.kerna_search(table.handle, values.handle, places.handle, options)
    return places


def _totals(
    values: Array, edges: Array | None, weights: Array | None, length: int, stream: StreamLike
) -> Array:
    totals = _new(values, (length,), _INDEX if weights is None else weights.dtype)
    capi.kerna_histogram(
        values.handle, _handle(edges), _handle(weights), totals.handle, _stream(values, stream)
    )
    return totals


def bincount(
    values: Array, length: int, weights: Array | None = None, *, stream: StreamLike = None
) -> Array:
    """Counts as int64, or sums in the weights' type."""
    return _totals(values, None, weights, length, stream)


def histogram(
    values: Array, edges: Array, weights: Array | None = None, *, stream: StreamLike = None
) -> Array:
    """Likewise. The edges have the values' type."""
    return _totals(values, edges, weights, max(edges.size - 1, 0), stream)


def _integer(number: int) -> int:
    if not -(2**63) <= (number := operator.index(number)) < 2**64:
        raise capi.KernaValueError(f"{number} fits no type of integer.")
    return int(number)


class RandomSource:
    """Fills arrays with the numbers of a seed. `draw` counts the calls so far."""

    def __init__(self, seed: int, draw: int = 0) -> None:
        self.seed, self.draw = seed, draw

    def uniform(
        self, out: Array, low: float = 0.0, high: float = 1.0, *, stream: StreamLike = None
    ) -> Array:
        return self._fill(out, capi.KERNA_RANDOM_UNIFORM, float(low), float(high), stream)

    def normal(
        self, out: Array, mean: float = 0.0, deviation: float = 1.0, *, stream: StreamLike = None
    ) -> Array:
        return self._fill(out, capi.KERNA_RANDOM_NORMAL, float(mean), float(deviation), stream)

    def integers(self, out: Array, first: int, last: int, *, stream: StreamLike = None) -> Array:
        return self._fill(out, capi.KERNA_RANDOM_INTEGERS, _integer(first), _integer(last), stream)

    def _fill(self, out: Array, kind: int, a: float, b: float, stream: StreamLike) -> Array:
        with _draws:  # Two threads must not get the same numbers.
            draw, self.draw = self.draw, self.draw + 1
        _native.random(out, kind, a, b, self.seed, draw, expression_stream(out.context, stream))
        return out
