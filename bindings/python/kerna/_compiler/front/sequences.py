"""The length and the items of whatever a `for` can go over."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from kerna._compiler.builder import const, known_integer
from kerna._compiler.errors import Refusal
from kerna._compiler.front import arrays, values
from kerna._compiler.front.values import ArrayView, Builtin, Value
from kerna._compiler.known_bits import EXTENT_BITS
from kerna._compiler.tree import Expr

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator


def bounds(sequence: Builtin) -> list[Expr]:
    """A range's start, stop and step, or the extents of an ndindex."""
    return values.numbers_in(sequence)


def length(t: Translator, sequence: Value) -> Expr:
    match sequence:
        case tuple():
            return const(len(sequence))
        case ArrayView() if sequence.shape:
            return sequence.shape[0]
        case Builtin("range"):
            return arrays.range_length(t.build, *bounds(sequence))
        case Builtin("enumerate" | "reversed"):
            return length(t, sequence.args[0])
        case Builtin("flat", (ArrayView() as array,)):
            return arrays.size(t.build, array)
        case Builtin("ndindex"):
            return arrays.product(t.build, bounds(sequence))
        case Builtin("zip"):
            lengths = [length(t, each) for each in sequence.args] or [const(0)]
            return functools.reduce(functools.partial(t.build.op, "fmin"), lengths)
    raise Refusal(f"{values.describe(sequence)} has no length, and no items to loop over.")


def item(t: Translator, sequence: Value, index: Expr) -> Value:
    """The item at an index from 0 to the length."""
    build = t.build
    match sequence:
        case tuple():
            return arrays.tuple_item(t, sequence, index, is_inside=True)
        case ArrayView():
            return arrays.row(build, sequence, index)
        case Builtin("range"):
            start, _, step = bounds(sequence)
            return build.op("add", start, build.op("multiply", index, step))
        case Builtin("enumerate", (inner, first)):
            return build.op("add", values.number(first, "a start"), index), item(t, inner, index)
        case Builtin("reversed", (inner,)):
            last = build.index("-", length(t, inner), 1)
            return item(t, inner, build.hold(build.index("-", last, index)))
        case Builtin("zip"):
            return tuple(item(t, each, index) for each in sequence.args)
        case Builtin("flat", (ArrayView() as array,)):
            return arrays.read(build, flat_element(t, array, index))
        case Builtin("ndindex"):
            return unravel(t, index, bounds(sequence))
    raise AssertionError(sequence)


def unravel(t: Translator, flat: Expr, shape: Sequence[Expr]) -> tuple[Expr, ...]:
    """The index along each axis of the element that is `flat` from the first, row by row."""
    build, indices = t.build, []
    for extent in shape[:0:-1]:
        flat = build.hold(flat)
        outer = build.hold(build.index("/", flat, extent))
        index = build.snapshot(build.index("-", flat, build.index("*", outer, extent)))
        index.natural_bits = EXTENT_BITS
        indices.append(index)
        flat = outer
    return (flat, *indices[::-1]) if shape else ()


def flat_element(t: Translator, array: ArrayView, index: Expr) -> ArrayView:
    return arrays.subscript(t, array, unravel(t, index, array.shape), is_inside=True)


def unpack(t: Translator, sequence: Value, count: int | None = None) -> tuple[Value, ...]:
    """All the items. Unless their number is known while compiling, `count` must give it."""
    if isinstance(sequence := t.present(sequence, items=False), tuple):
        return sequence
    actual = length(t, sequence)
    known = known_integer(actual)
    if known is None and count is not None:
        differs = t.build.op("not_equal", actual, const(count))
        t.fail_if(differs, ValueError, f"there are not {count} values to unpack")
        known = count
    if known is None or known > 1024:
        raise Refusal(f"{values.describe(sequence)} cannot be unpacked here; loop over it.")
    return tuple(item(t, sequence, const(index)) for index in range(known))
