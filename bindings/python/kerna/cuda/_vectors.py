"""CUDA's vector types, such as `float32x4`. In a kernel, each is a named tuple."""

from __future__ import annotations

import functools
from collections import namedtuple
from typing import TYPE_CHECKING

import numpy as np

from kerna._compiler import types
from kerna._compiler.errors import Refusal
from kerna._compiler.front import values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import Value

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

_C_NAMES = {
    "int8": "char", "int16": "short", "int32": "int", "int64": "long longlong",
    "uint8": "uchar", "uint16": "ushort", "uint32": "uint", "uint64": "ulong ulonglong",
    "float32": "float", "float64": "double",
}  # fmt: skip


@functools.cache
def _class(name: str, count: int) -> type:
    return namedtuple(f"{name}x{count}", list("xyzw"[:count]))


def _make(name: str, count: int, t: Translator, /, *parts: Value) -> Value:
    """A vector of numbers, and of the numbers in shorter vectors."""
    items = [item for part in parts for item in (part if isinstance(part, tuple) else (part,))]
    if len(items) != count:
        raise Refusal(f"a {name}x{count} has {count} numbers, not {len(items)}.")
    type = types.number_of(np.dtype(name))
    numbers = (t.build.cast(values.number(item, "a vector's part"), type) for item in items)
    return values.tuple_like(_class(name, count)(*items), numbers)


VECTORS: dict[str, Intrinsic] = {}
for _name, _aliases in _C_NAMES.items():
    for _count in (1, 2, 3, 4):
        _vector = Intrinsic(functools.partial(_make, _name, _count), f"{_name}x{_count}")
        VECTORS |= {f"{stem}{_count}": _vector for stem in (f"{_name}x", *_aliases.split())}
