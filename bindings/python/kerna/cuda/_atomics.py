"""`cuda.atomic`. What a target has no primitive for is a loop of compare-and-swap."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import TYPE_CHECKING

from kerna._compiler import tree, types
from kerna._compiler.builder import Builder, const
from kerna._compiler.errors import Refusal
from kerna._compiler.front import arrays, values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import ArrayView, Value
from kerna._compiler.tree import Expr
from kerna._compiler.types import POINTERS, Scalar

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

Update = Callable[[Builder, Expr, Expr], Expr]


def _row(name: str) -> Update:
    return lambda build, old, value: build.op(name, old, value)


def _if_beyond(comparison: str) -> Update:
    """A NaN neither replaces a number nor is replaced."""
    return lambda build, old, value: build.where(build.op(comparison, value, old), value, old)


def _increment(build: Builder, old: Expr, limit: Expr) -> Expr:
    next = build.op("add", old, const(1, old.type))
    return build.where(build.op("greater_equal", old, limit), const(0, old.type), next)


def _decrement(build: Builder, old: Expr, limit: Expr) -> Expr:
    # At 0 this wraps to the largest value, which is over the limit too.
    previous = build.op("subtract", old, const(1, old.type))
    return build.op("fmin", previous, limit)


# The kinds of element that each takes, and what it stores.
_UPDATES: dict[str, tuple[str, Update]] = {
    "add": ("iuf", _row("add")),
    "sub": ("iuf", _row("subtract")),
    "and_": ("iu", _row("bitwise_and")),
    "or_": ("iu", _row("bitwise_or")),
    "xor": ("iu", _row("bitwise_xor")),
    "exch": ("iuf", lambda build, old, value: value),
    "max": ("iuf", _if_beyond("greater")),
    "min": ("iuf", _if_beyond("less")),
    "nanmax": ("iuf", _row("fmax")),
    "nanmin": ("iuf", _row("fmin")),
    "inc": ("u", _increment),
    "dec": ("u", _decrement),
}


def _element(
    t: Translator, name: str, kinds: str, array: Value, index: Value
) -> tuple[Expr, Scalar]:
    if not isinstance(array, ArrayView):
        raise Refusal(f"atomic.{name} takes an array and an index, not {values.describe(array)}.")
    view = arrays.subscript(t, array, index)
    type = view.element
    arrays.check_writable(view)
    if view.shape:
        raise Refusal(f"atomic.{name} needs an index for each of {len(array.shape)} dimensions.")
    if not isinstance(type, Scalar) or type.kind not in kinds or type.size < 4:
        taken = [each.name for each in types.SCALARS if each.kind in kinds and each.size >= 4]
        raise Refusal(f"atomic.{name} takes an array of {', '.join(taken)}; not of {type}.")
    if view.pointer.type is POINTERS["local"] or view.alignment < type.size:
        raise Refusal(f"atomic.{name} takes aligned elements of a device or shared array.")
    return t.build.hold(view.pointer, "element"), type


def _update(name: str, t: Translator, ary: Value, idx: Value, val: Value) -> Value:
    build, (kinds, update) = t.build, _UPDATES[name]
    address, type = _element(t, name, kinds, ary, idx)
    value = build.hold(build.cast(values.number(val, f"the value of atomic.{name}"), type))
    if name == "sub":
        value, name, update = build.op("negative", value), "add", _row("add")
    primitive = f"atomic_{name.strip('_').removeprefix('nan')}"
    if build.target.primitive(primitive, type):
        return build.effect(primitive, type, address, value)

    word = types.scalar("u", type.size)
    # In the element's own type if possible, so that C sees the thread's earlier stores.
    loaded = type if build.target.primitive("atomic_load", type) else word
    first = build.bitcast(build.effect("atomic_load", loaded, address), word)
    expected = build.variable(first, "expected")
    with build.loop() as leave:
        old = build.hold(build.bitcast(expected, type))
        new = build.hold(build.bitcast(update(build, old, value), word))
        with build.when(build.op("equal", new, expected)):
            build.emit(leave)
        seen = build.effect("atomic_cas", word, address, expected, new)
        with build.when(build.op("equal", seen, expected)):
            build.emit(leave)
        build.emit(tree.Assign(expected, seen))
    return build.variable(build.bitcast(expected, type))


def _cas(t: Translator, ary: Value, idx: Value, old: Value, val: Value) -> Value:
    build = t.build
    address, type = _element(t, "cas", "iu", ary, idx)
    word = types.scalar("u", type.size)
    words = (build.cast(values.integer(each, "a value of atomic.cas"), word) for each in (old, val))
    return build.cast(build.effect("atomic_cas", word, address, *words), type)


def _compare_and_swap(t: Translator, ary: Value, old: Value, val: Value) -> Value:
    return _cas(t, ary, const(0), old, val)


atomic = SimpleNamespace(
    **{name: Intrinsic(functools.partial(_update, name), f"atomic.{name}") for name in _UPDATES},
    cas=Intrinsic(_cas, "atomic.cas"),
    compare_and_swap=Intrinsic(_compare_and_swap, "atomic.compare_and_swap"),
)
