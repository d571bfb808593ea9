"""One thread's work on every element of an array: `a[:] = b`, and `np.add(a, b, out)`.

NumPy copies an input that overlaps the output. A kernel has no room for that, so like `memmove` it
goes through memory in the direction that reads each element before writing it. Where no direction
is sure to, the thread fails.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from kerna._compiler.builder import Builder, const
from kerna._compiler.errors import Refusal
from kerna._compiler.front import arrays, values
from kerna._compiler.front.values import ArrayView, Value
from kerna._compiler.tree import Expr
from kerna._compiler.types import BOOL, INT64

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

_FALSE, _ZERO, _ONE = const(False, BOOL), const(0), const(1)


def assign(
    t: Translator, out: ArrayView, inputs: Sequence[Value], compute: Callable[..., Value]
) -> None:
    """Sets each element to `compute` of the inputs, of which the arrays are broadcast."""
    arrays.check_writable(out)
    held: Any = t.hold((out, *inputs))
    out = held[0]
    operands = [_broadcast(t, x, out) if isinstance(x, ArrayView) else x for x in held]
    views = [each for each in operands[1:] if isinstance(each, ArrayView)]
    if rivals := [each for each in views if each.pointer.type is out.pointer.type and each.shape]:
        flips = _axes_to_reverse(t, out, rivals)
        operands = [
            _reversed(t.build, x, flips) if isinstance(x, ArrayView) else x for x in operands
        ]

    def visit(view: Value, *given: Value) -> None:
        assert isinstance(view, ArrayView)
        if not view.shape:
            read = (arrays.read(t.build, x) if isinstance(x, ArrayView) else x for x in given)
            return arrays.write(t, view, compute(*read))
        with t.build.count(view.shape[0]) as index:
            row = functools.partial(arrays.row_view, t.build, index=index)
            visit(*(row(x) if isinstance(x, ArrayView) else x for x in (view, *given)))

    visit(*operands)


def _broadcast(t: Translator, array: ArrayView, out: ArrayView) -> ArrayView:
    build, added = t.build, len(out.shape) - len(array.shape)
    if added < 0:
        raise Refusal(f"{values.describe(array)} does not fit in {values.describe(out)}.")
    strides: list[Expr] = [_ZERO] * added
    for extent, stride, wanted in zip(array.shape, array.strides, out.shape[added:], strict=True):
        if extent is not wanted:
            differs = build.hold(build.op("not_equal", extent, wanted))
            is_wrong = build.op("logical_and", differs, build.op("not_equal", extent, _ONE))
            t.fail_if(is_wrong, ValueError, "the shapes of these arrays do not match")
            stride = build.hold(build.where(differs, _ZERO, stride))
        strides.append(stride)
    return replace(array, shape=out.shape, strides=tuple(strides))


def _any(build: Builder, *tests: Expr) -> Expr:
    return build.hold(functools.reduce(functools.partial(build.op, "logical_or"), (_FALSE, *tests)))


def _all(build: Builder, *tests: Expr) -> Expr:
    return build.hold(functools.reduce(functools.partial(build.op, "logical_and"), tests))


def _span(build: Builder, array: ArrayView) -> tuple[Expr, Expr, Expr]:
    """The addresses of its first element, of its lowest byte, and past its highest."""
    first = low = build.hold(build.primitive("address", INT64, array.pointer))
    high = build.index("+", first, array.element.size)
    for extent, stride in zip(array.shape, array.strides, strict=True):
        reach = build.hold(build.index("*", build.index("-", extent, 1), stride))
        low = build.index("+", low, build.op("fmin", reach, _ZERO))
        high = build.index("+", high, build.op("fmax", reach, _ZERO))
    return first, build.hold(low), build.hold(high)


def _axes_to_reverse(t: Translator, out: ArrayView, inputs: Sequence[ArrayView]) -> list[Expr]:
    build, op = t.build, t.build.op
    first, low, high = _span(build, out)
    is_long = [build.hold(op("greater", extent, _ONE)) for extent in out.shape]
    # Unless each axis steps over all of the later ones, loops do not go in the order of addresses.
    is_unordered: Expr = _FALSE
    for axis in range(len(out.shape) - 1):
        later = slice(axis + 1, None)
        _, start, end = _span(
            build, replace(out, shape=out.shape[later], strides=out.strides[later])
        )
        is_short = op("less", op("absolute", out.strides[axis]), build.index("-", end, start))
        is_unordered = _any(build, is_unordered, _all(build, is_long[axis], is_short))
    up: Expr = _FALSE
    down: Expr = _FALSE
    is_unsafe: Expr = _FALSE
    for array in inputs:
        other, start, end = _span(build, array)
        meets = _all(build, op("less", start, high), op("less", low, end))
        axes = zip(is_long, out.strides, array.strides, strict=True)
        differs = _any(build, *(_all(build, x, op("not_equal", y, z)) for x, y, z in axes))
        is_unsafe = _any(build, is_unsafe, _all(build, meets, differs))
        up = _any(build, up, _all(build, meets, op("less", first, other)))
        down = _any(build, down, _all(build, meets, op("greater", first, other)))
    is_shifted = _any(build, up, down)
    is_unsafe = _any(build, is_unsafe, _all(build, up, down), _all(build, is_shifted, is_unordered))
    is_unsafe = _all(build, is_unsafe, op("greater", arrays.size(build, out), _ZERO))
    t.fail_if(is_unsafe, ValueError, "these arrays may overlap; go through a local array, or loop")
    return [
        _all(build, is_shifted, op("logical_xor", down, op("less", stride, _ZERO)))
        for stride in out.strides
    ]


def _reversed(build: Builder, array: ArrayView, flips: Sequence[Expr]) -> ArrayView:
    pointer, strides = array.pointer, []
    for extent, stride, flips_it in zip(array.shape, array.strides, flips, strict=True):
        last = build.index("*", build.index("-", extent, 1), stride)
        pointer = build.advance(pointer, build.where(flips_it, last, _ZERO))
        strides.append(build.hold(build.where(flips_it, build.op("negative", stride), stride)))
    return replace(array, pointer=build.hold(pointer), strides=tuple(strides))
