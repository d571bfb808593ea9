"""Lets an unpickled fused function know the originals of what its pickle has copied.

A pickle holds enums, named tuples' classes and functions by value, so `mode is Mode.FAST` would be
false for the receiver's own `Mode`. When a call brings an object that pickles just as one of those
copies does, it goes to another reading of the pickle, which has that object in the copy's place.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FunctionType, ModuleType
from typing import Any

from kerna import capi
from kerna._jit.decorated import Decorated
from kerna._pickle import writer
from kerna._pickle.cache import LruCache, digest

_MOST_OBJECTS = 10_000


class Copies:
    def __init__(
        self, made: Mapping[int, Any], others: list[object], read: Callable[[dict[int, Any]], Any]
    ) -> None:
        """`read` makes the function again, given objects for some of the places in `made`."""
        self._others, self._read = others, read
        self._by_name: dict[str, list[tuple[int, object]]] = {}
        for place, copy in made.items():
            if isinstance(copy, (type, FunctionType, Decorated)):
                self._by_name.setdefault(_name(copy), []).append((place, copy))
        self._readings: LruCache[Any] = LruCache()

    def __call__(self, arguments: Iterable[object]) -> Any:
        """The reading for these arguments, or None if the first one serves."""
        originals = {
            place: each
            for each in _candidates([*arguments, *self._others])
            for place, copy in self._by_name.get(_name(each), ())
            if each is not copy and _form(each) == _form(copy)
        }
        if not originals:
            return None
        return self._readings.get(frozenset(originals.items()), lambda: self._read(originals))


def _name(value: object) -> str:
    return getattr(value, "__name__", "")


def _form(value: Any) -> object:
    try:
        fields = writer.write_kernel(value)
    except capi.KernaValueError as reason:
        raise capi.CompileError(
            f"an unpickled function has a copy of {_name(value)}, and cannot tell whether this "
            f"argument is the same: {reason}"
        ) from None
    return digest([fields["value"], fields["objects"]]), list(map(type, fields["others"]))


def _candidates(pending: list[Any]) -> Iterator[Any]:
    """The functions and classes among these values, their items and their attributes."""
    seen: set[int] = set()
    while pending and len(seen) < _MOST_OBJECTS:
        if id(value := pending.pop()) in seen or hasattr(type(value), "__array__"):
            continue
        seen.add(id(value))
        if isinstance(value, (type, FunctionType, Decorated)):
            yield value
        elif isinstance(value, enum.Enum):
            pending.append(type(value))
        elif isinstance(value, (tuple, list, set, frozenset)):
            pending += [type(value), *value]
        elif isinstance(value, dict):
            pending += [*value, *value.values()]
        elif not isinstance(value, (int, float, str, ModuleType)):
            slots = (
                name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())
            )
            pending += [getattr(value, name, None) for name in slots]
            pending += getattr(value, "__dict__", {}).values()
