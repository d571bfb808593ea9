"""Loads and stores that tell a GPU how to cache them. Elsewhere they are plain ones."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from kerna._compiler import tree, types
from kerna._compiler.errors import Refusal
from kerna._compiler.front import arrays, values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.evaluate import locate
from kerna._compiler.front.values import NONE, ArrayView, Value
from kerna._compiler.tree import Var
from kerna._compiler.types import POINTERS, Scalar

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator


def _element(t: Translator, name: str, array: Value, i: Value) -> tuple[ArrayView, Scalar, bool]:
    """The element, its type, and whether the hint applies to it."""
    view = locate(t, array, i)
    if view.shape or not isinstance(type := view.element, Scalar) or type.kind not in "iuf":
        raise Refusal(f"{name} takes an array of integers or floats, and an index for each axis.")
    is_gpu = t.build.target.language == "cuda" and not t.build.target.is_cpu
    is_global = view.pointer.type is POINTERS["global"] and view.alignment >= type.size
    return view, type, is_gpu and is_global


def _load(name: str, t: Translator, array: Value, i: Value) -> Value:
    view, type, applies = _element(t, name, array, i)
    if not applies:
        return arrays.read(t.build, view)
    bits = Var(types.scalar("u", type.size))
    t.build.emit(tree.Load(bits, view.pointer, hint=name[2:]))
    return t.build.bitcast(bits, type)


def _store(name: str, t: Translator, array: Value, i: Value, value: Value) -> Value:
    view, type, applies = _element(t, name, array, i)
    number = t.build.cast(values.number(value, "what is stored"), type)
    if applies:
        bits = t.build.bitcast(number, types.scalar("u", type.size))
        t.build.emit(tree.Store(view.pointer, bits, hint=name[2:]))
    else:
        arrays.write(t, view, number)
    return NONE


ldca, ldcg, ldcs, ldlu, ldcv = (
    Intrinsic(functools.partial(_load, name), name)
    for name in ("ldca", "ldcg", "ldcs", "ldlu", "ldcv")
)
stcg, stcs, stwb, stwt = (
    Intrinsic(functools.partial(_store, name), name) for name in ("stcg", "stcs", "stwb", "stwt")
)
