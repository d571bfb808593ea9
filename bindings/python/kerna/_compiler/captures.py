"""Notices a change in what a function reads from outside, and so has had compiled in."""

from __future__ import annotations

import contextlib
import dis
import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from kerna._compiler.front.source import with_nested

# Every call compares these again.
_MOST_ITEMS = 4096
_LIBRARIES = sys.stdlib_module_names | {"numpy", "kerna", "numba", "torch", "cupy"}


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Those of the functions inside it too."""
    for each in with_nested(code):
        yield from dis.get_instructions(each)


def _is_users(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES


def _contents(cell: CellType) -> object:
    with contextlib.suppress(ValueError):
        return cell.cell_contents
    return None


class Captures:
    """Follows globals, closures and defaults, through the attributes that the code names."""

    def __init__(self, *roots: object) -> None:
        self._objects: list[tuple[Callable[[], object], object]] = []
        self._contents: list[tuple[Callable[[], object], object]] = []
        self._seen: dict[int, object] = {}
        """Keeps them alive, so that no other object gets one of their ids."""
        self._pending = list(roots)
        self._attributes = {"__call__", "__getitem__"}
        self._owners: list[tuple[object, set[str]]] = []
        """Each with the attributes that have been looked at."""
        while self._pending:
            thing = self._pending.pop()
            if id(thing) not in self._seen:
                self._seen[id(thing)] = thing
                self._follow(thing)
            if not self._pending:
                # A helper may name an attribute of an object that only its caller names.
                for owner, done in self._owners:
                    for name in self._attributes - done:
                        self._watch_attribute(owner, name)
                    done |= self._attributes

    def are_unchanged(self) -> bool:
        for read, value in self._objects:
            if read() is not value:
                return False
        return not self._contents or all(read() == value for read, value in self._contents)

    def _watch(self, read: Callable[..., object], *args: Any) -> None:
        self._objects.append((functools.partial(read, *args), value := read(*args)))
        self._pending.append(value)

    def _watch_contents(self, read: Callable[[], object]) -> None:
        self._contents.append((read, read()))

    def _follow(self, thing: Any) -> None:
        kind = type(thing)
        if kind is FunctionType and _is_users(thing.__module__):
            self._follow_function(thing)
        elif kind in (MethodType, staticmethod, classmethod):
            self._pending += [thing.__func__, getattr(thing, "__self__", None)]
        elif kind is property:
            self._pending.append(thing.fget)
        elif kind is functools.partial:
            self._pending += [thing.func, thing.args, thing.keywords]
        elif issubclass(kind, np.ndarray):
            if thing.size <= _MOST_ITEMS:
                self._watch_contents(thing.tobytes)
        elif issubclass(kind, (tuple, list, dict)):
            items = thing.values() if issubclass(kind, dict) else thing
            if len(thing) <= _MOST_ITEMS:
                self._pending += items
                if not issubclass(kind, tuple):
                    self._watch_contents(lambda: list(map(id, items)))
        elif kind is ModuleType:
            if _is_users(thing.__name__):
                self._owners.append((thing, set()))
        elif "__wrapped__" in getattr(thing, "__dict__", ()):
            self._pending.append(thing.__wrapped__)
        else:
            self._owners.append((thing, set()))

    def _follow_function(self, function: FunctionType) -> None:
        names = set()
        for instruction in instructions(function.__code__):
            if instruction.opname == "LOAD_GLOBAL":
                names.add(instruction.argval)
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                self._attributes.add(instruction.argval)
        for name in names & function.__globals__.keys():
            self._watch(function.__globals__.get, name)
        for cell in function.__closure__ or ():
            self._watch(_contents, cell)
        self._pending += [function.__defaults__, function.__kwdefaults__]

    def _watch_attribute(self, owner: object, name: str) -> None:
        is_class = isinstance(owner, type)
        classes = (owner if isinstance(owner, type) else type(owner)).__mro__
        scopes: list[Mapping[str, object]] = [vars(c) for c in classes if _is_users(c.__module__)]
        if not is_class:
            if any(type(scope.get(name)) is MemberDescriptorType for scope in scopes):
                return self._watch(getattr, owner, name, None)
            scopes.append(getattr(owner, "__dict__", {}))
        if any(name in scope for scope in scopes):
            for scope in scopes:
                self._watch(scope.get, name)
