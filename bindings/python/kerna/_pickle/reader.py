"""Makes a kernel written in Python of what `writer.py` wrote. The kernel compiles when launched."""

from __future__ import annotations

import builtins
import collections
import enum
import functools
from types import FunctionType, SimpleNamespace
from typing import Any

from kerna import capi, types
from kerna._jit.fuse import Fused
from kerna._pickle import arrays, names, sources
from kerna._pickle.cache import LruCache, digest
from kerna._pickle.copies import Copies
from kerna._runtime.pickling import Fields

_loaded: LruCache[Any] = LruCache()


def read_kernel(fields: Fields) -> Any:
    def read() -> Any:
        reader = _Reader(fields, {})
        kernel = reader.value(fields["value"])
        if isinstance(kernel, Fused):
            own = (kernel, kernel._function)
            made = {at: each for at, each in reader.made.items() if not any(each is o for o in own)}
            if made:
                kernel._other_reading = Copies(
                    made,
                    fields["others"],
                    lambda given: _Reader(fields, given).value(fields["value"]),
                )
        return kernel

    # Nothing tells whether the pickler's own objects are the same as last time.
    return read() if fields["others"] else _loaded.get(digest(fields), read)


class _Reader:
    def __init__(self, fields: Fields, given: dict[int, Any]) -> None:
        """`given` has objects to use for some places."""
        self._objects, self._others = fields["objects"], fields["others"]
        self.made = dict(given)

    def value(self, written: Any) -> Any:
        if not isinstance(written, tuple):
            return written
        match written:
            case "object", place:
                return self._object(place)
            case "other", place:
                return self._others[place]
            case "name", module, path:
                return names.named(module, path)
            case "namespace", members:
                return SimpleNamespace(**self._by_name(members))
            case ("tuple" | "list" | "set" | "frozenset" | "dict") as kind, items:
                return getattr(builtins, kind)(self._all(items))
            case ("complex" | "slice" | "range") as kind, parts:
                return getattr(builtins, kind)(*self._all(parts))
            case "instance", maker, parts:
                return self.value(maker)(*self._all(parts))
            case "partial", parts, keywords:
                function, *arguments = self._all(parts)
                return functools.partial(function, *arguments, **self._by_name(keywords))
            case "dtype", dtype:
                return arrays.read_dtype(dtype)
            case "scalar", fields:
                return arrays.read_host(fields).copy()[()]
            case "ndarray", fields:
                return arrays.read_host(fields).copy("K")
            case "enum", base, name, members:
                return getattr(enum, base)(name, self._by_name(members))
            case "named tuple", name, fields, defaults:
                return collections.namedtuple(
                    name, fields, rename=True, defaults=self._all(defaults)
                )
            case "number type", dtype:
                return types.from_dtype(arrays.read_dtype(dtype))
            case "array type", element, ndim, layout:
                return types.Array(self.value(element), ndim, layout)
            case "tuple type", items:
                return types.Tuple(self._all(items))
            case "signature", result, arguments:
                return self.value(result)(*self._all(arguments))
            case "decorated", fields:
                return self._decorated(fields)
        raise capi.KernaValueError(f"the pickled kernel is damaged: it holds a {written[:1]}.")

    def _all(self, written: list[Any]) -> list[Any]:
        return [self.value(each) for each in written]

    def _by_name(self, written: Fields) -> Fields:
        return {name: self.value(each) for name, each in written.items()}

    def _object(self, place: int) -> Any:
        if place not in self.made:
            match self._objects[place]:
                case "function", fields:
                    # It exists before its globals do, since they may lead back to it.
                    text = sources.Text(fields["file"], fields["line"], fields["source"])
                    self.made[place] = sources.function_of(text)
                    self._complete(self.made[place], fields)
                case "namespace", members:  # Two modules may import each other.
                    self.made[place] = SimpleNamespace()
                    vars(self.made[place]).update(self._by_name(members))
                case written:
                    self.made.setdefault(place, self.value(written))
        return self.made[place]

    def _complete(self, function: FunctionType, fields: Fields) -> None:
        function.__name__, function.__qualname__ = fields["name"], fields["qualname"]
        function.__module__ = fields["module"]
        function.__defaults__ = tuple(self._all(fields["defaults"])) or None
        function.__kwdefaults__ = self._by_name(fields["keyword_defaults"]) or None
        function.__globals__.update(self._by_name(fields["globals"]))

    def _decorated(self, fields: Fields) -> Any:
        decorator = names.named(*fields["decorator"].rsplit(".", 1))
        if fields["arguments"] or fields["options"]:
            decorator = decorator(
                *self._all(fields["arguments"]), **self._by_name(fields["options"])
            )
        return decorator(self.value(fields["function"]))
