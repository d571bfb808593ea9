"""A kernel written in Python, and all that it uses, as plain data. `reader.py` is the reverse."""

from __future__ import annotations

import contextlib
import enum
import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from kerna import types
from kerna._compiler.front.calls import DeviceFunction
from kerna._jit.decorated import Decorated
from kerna._pickle import arrays, names, sources
from kerna._pickle.sources import Path
from kerna._runtime.pickling import Fields

_AS_THEY_ARE = (type(None), bool, int, float, str, bytes)
_CACHED_FUNCTION = type(functools.cache(len))
_ENUM_BASES = {enum.IntFlag: "IntFlag", enum.Flag: "Flag", int: "IntEnum", str: "StrEnum"}


def write_kernel(kernel: object) -> Fields:
    writer = _Writer()
    value = writer.value(kernel)
    writer.fill_modules()
    return {"value": value, "objects": writer.objects, "others": writer.others}


def _is_named_tuple(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def _travels_as_data(kind: type) -> bool:
    """Whether the receiver's form of an enum or a named tuple's class would lack no method."""
    for base in kind.__mro__:
        for name, member in vars(base).items():
            function = getattr(member, "fget", None) or getattr(member, "__func__", member)
            is_method = type(function) is FunctionType and name not in ("__repr__", "__str__")
            if is_method and function.__module__ == base.__module__ and not names.name_of(base):
                return False
    return True


class _Writer:
    def __init__(self) -> None:
        self.objects: list[Any] = []
        """Those that are written once and referred to by place, since they may form cycles."""
        self.others: list[object] = []
        """What has no plain form, and is left to the pickler."""
        self._places: dict[int, tuple[int, object]] = {}
        self._modules: list[tuple[ModuleType, Fields]] = []
        """The user's own that are passed around whole, each with what is written of it so far."""
        self._words: set[str] = set()
        """What any of the functions might ask such a module for."""

    def value(self, value: Any, paths: Collection[Path] = ((),)) -> Any:
        """`paths` are the attributes that are read from it. The empty one is the value itself."""
        if type(value) in _AS_THEY_ARE:
            return value
        if written := self._data(value) or self._code(value) or self._type(value):
            return written
        if () not in paths:
            return "namespace", self._members(functools.partial(getattr, value), paths)
        if isinstance(value, ModuleType):
            return self._once(value, self._module)
        if type(value) is SimpleNamespace:
            return "namespace", self._by_name(vars(value))
        self.others.append(value)
        return "other", len(self.others) - 1

    def fill_modules(self) -> None:
        """An attribute may be a function that names more of them, so this goes on until none is."""
        while missing := [
            (module, members, name)
            for module, members in self._modules
            for name in sorted((self._words & vars(module).keys()) - members.keys())
        ]:
            for module, members, name in missing:
                members[name] = self.value(getattr(module, name))

    def _module(self, module: ModuleType) -> Any:
        members: Fields = {}
        self._modules.append((module, members))
        return "namespace", members

    def _all(self, values: Iterable[Any]) -> list[Any]:
        return [self.value(each) for each in values]

    def _by_name(self, values: Mapping[str, Any]) -> Fields:
        return {name: self.value(each) for name, each in values.items()}

    def _members(self, get: Callable[[str], Any], paths: Collection[Path]) -> Fields:
        members = {}
        for name in sorted({path[0] for path in paths}):
            try:
                member = get(name)
            except (KeyError, AttributeError):
                continue  # A builtin; or else the receiver says what the sender would.
            members[name] = self.value(member, {path[1:] for path in paths if path[0] == name})
        return members

    def _once(self, value: object, write: Callable[[Any], Any]) -> tuple[str, int]:
        if id(value) not in self._places:
            place = len(self.objects)
            self._places[id(value)] = place, value
            self.objects.append(None)
            self.objects[place] = write(value)
        return "object", self._places[id(value)][0]

    def _data(self, value: Any) -> Any:
        kind = type(value)
        if kind in (tuple, list):
            return kind.__name__, self._all(value)
        if kind in (set, frozenset):
            return kind.__name__, sorted(self._all(value), key=repr)
        if kind is dict:
            return "dict", self._all(value.items())
        if kind is complex:
            return "complex", [value.real, value.imag]
        if kind in (slice, range):
            return kind.__name__, self._all([value.start, value.stop, value.step])
        if value is Ellipsis:
            return "name", "builtins", "Ellipsis"
        if isinstance(value, enum.Enum) and _travels_as_data(kind):
            return "instance", self.value(kind), [self.value(value.value)]
        if _is_named_tuple(kind) and _travels_as_data(kind):
            return "instance", self.value(kind), self._all(value)
        if isinstance(value, np.dtype):
            return "dtype", arrays.write_dtype(value)
        if isinstance(value, np.generic) and value.itemsize and not value.dtype.hasobject:
            return "scalar", arrays.write_host(np.asarray(value), "C")
        if kind is np.ndarray and not value.dtype.hasobject:
            return self._once(value, self._ndarray)
        return None

    def _ndarray(self, host: Any) -> Any:
        return "ndarray", arrays.write_host(host, "F" if np.isfortran(host) else "C")

    def _code(self, value: Any) -> Any:
        name = names.name_of(value)
        if isinstance(value, Decorated) and not (name and name[0].split(".")[0] == "kerna"):
            return self._once(value, self._decorated)
        if name:
            return "name", *name
        if type(value) is functools.partial:
            return "partial", self._all([value.func, *value.args]), self._by_name(value.keywords)
        if type(value) is _CACHED_FUNCTION:
            return self.value(value.__wrapped__)
        # Numba's decorators keep it there, and kernels call that.
        function = getattr(value, "py_func", value)
        return self._once(function, self._function) if type(function) is FunctionType else None

    def _type(self, value: Any) -> Any:
        if isinstance(value, types.NumberType):
            return "number type", arrays.write_dtype(value.dtype)
        if isinstance(value, types.ArrayType):
            return "array type", self.value(value.dtype), value.ndim, value.layout
        if isinstance(value, types.Tuple):
            return "tuple type", self._all(value)
        if isinstance(value, types.Signature):
            return "signature", self.value(value.return_type), self._all(value.args)
        if isinstance(value, enum.EnumType) and _travels_as_data(value):
            return self._once(value, self._enum)
        if _is_named_tuple(value) and _travels_as_data(value):
            return self._once(value, self._named_tuple)
        return None

    def _enum(self, kind: Any) -> Any:
        base = next((name for each, name in _ENUM_BASES.items() if issubclass(kind, each)), "Enum")
        values = {name: member.value for name, member in kind.__members__.items()}
        return "enum", base, kind.__name__, self._by_name(values)

    def _named_tuple(self, kind: Any) -> Any:
        defaults = self._all(kind._field_defaults.values())
        return "named tuple", kind.__name__, list(kind._fields), defaults

    def _decorated(self, value: Decorated) -> Any:
        recipe = value._recipe
        if type(recipe.function) is FunctionType:
            sources.text_of(recipe.function, recipe.lines)
        # A kernel with a signature keeps the globals that it met when it was defined.
        frozen = value._definition.frozen if isinstance(value, DeviceFunction) else None
        if frozen:
            function = self._once(frozen, lambda _: self._function(recipe.function, frozen))
        else:
            function = self.value(recipe.function)
        return "decorated", {
            "decorator": recipe.decorator,
            "arguments": self._all(recipe.arguments),
            "options": self._by_name(recipe.options),
            "function": function,
        }

    def _function(self, function: Any, frozen: Mapping[str, object] | None = None) -> Any:
        text = sources.text_of(function)
        self._words |= sources.attributes_named(text)
        scope = dict(function.__globals__)
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            scope.pop(name, None)
            with contextlib.suppress(ValueError):  # It has no value yet.
                scope[name] = cell.cell_contents
        scope.update(frozen or {})
        return "function", text._asdict() | {
            "name": function.__name__,
            "qualname": function.__qualname__,
            "module": function.__module__,
            "globals": self._members(scope.__getitem__, sources.paths_read(text)),
            "defaults": self._all(function.__defaults__ or ()),
            "keyword_defaults": self._by_name(function.__kwdefaults__ or {}),
        }
