"""Refuses the questions that a stand-in cannot answer, and is never told of.

`type(x) is np.ndarray`, `x is weights` and `except FloatingPointError` call no method. So they can
only be found in the code: that of the function, and of the helpers and methods that it names.
A helper that it finds by `getattr`, in a large table or by an import shows only when it is called.
Watching for such calls slows a trace, so it goes on only for a function that has made one.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import itertools
import sys
from collections.abc import Collection, Iterable, Iterator
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from kerna._compiler.errors import KernelError, Place
from kerna._compiler.front.source import with_nested
from kerna._jit.tracer import bytecode
from kerna._jit.tracer.guards import MISSING, Inlined, contents
from kerna._jit.tracer.numbers import NUMBERS
from kerna._jit.tracer.values import Value

_LIBRARIES = sys.stdlib_module_names | {"numpy", "kerna"}
_LEAVES = (*NUMBERS, str, bytes, type(None), enum.Enum, enum.EnumType, np.ufunc, np.dtype)
_MOST_ITEMS = 64

Callees = dict[CodeType, FunctionType]


def _is_users(module: object) -> bool:
    return str(module).partition(".")[0] not in _LIBRARIES


def _holds_stand_in(value: Any) -> bool:
    items = value.values() if type(value) is dict else value if type(value) in (tuple, list) else ()
    some = itertools.islice(items, _MOST_ITEMS)
    return any(issubclass(type(each), Value) for each in (value, *some))


@contextlib.contextmanager
def watch(is_wanted: bool) -> Iterator[Callees | None]:
    """Collects the user's functions that get a stand-in. None if a profiler has Python's hook."""
    callees: Callees = {}

    def note(frame: FrameType, event: str, detail: object) -> None:
        if event != "call" or not _is_users(frame.f_globals.get("__name__")):
            return
        code, variables = frame.f_code, frame.f_locals
        if code not in callees and any(map(_holds_stand_in, variables.values())):
            # A frame does not tell its function, so this is one that reads the same.
            cells = tuple(CellType(variables.get(name, MISSING)) for name in code.co_freevars)
            callees[code] = FunctionType(code, frame.f_globals, closure=cells)
        # Before 3.13, Python writes these back next, and another thread may have changed a cell.
        _ = frame.f_locals

    if not is_wanted or sys.getprofile() is not None:
        yield None
        return
    sys.setprofile(note)
    try:
        yield callees
    finally:
        sys.setprofile(None)


class ReachableCode:
    """What a function names, directly or through others."""

    def __init__(self, roots: Iterable[object]) -> None:
        self._found: dict[int, object] = {}
        self._attributes = set[str]()
        self._scopes: list[Any] = []
        self.type_test: Place | None = None
        self.identity_test: Place | None = None
        self.extend(roots)

    def unnamed(self, callees: Callees) -> list[FunctionType]:
        functions = [each for each in self._found.values() if type(each) is FunctionType]
        named = {code for each in functions for code in with_nested(each.__code__)}
        return [function for code, function in callees.items() if code not in named]

    def extend(self, roots: Iterable[object]) -> None:
        pending = list(roots)
        while pending:
            for thing in pending:
                self._found[id(thing)] = thing
            following = [each for thing in pending for each in self._follow(thing)]
            # A helper may name an attribute of an object that only its caller names.
            following += [
                scope[name] for scope in self._scopes for name in self._attributes if name in scope
            ]
            pending = [
                each
                for each in following
                if id(each) not in self._found and not issubclass(type(each), _LEAVES)
            ]

    def check(self, arrays: Iterable[object], kinds: Collection[type]) -> None:
        """`arrays` are the arguments that get stand-ins, and `kinds` what those stood in for."""
        if self.identity_test and any(id(each) in self._found for each in arrays):
            raise KernelError(
                "a fused function that uses `is` cannot also reach one of its array arguments by "
                "another name; make the test outside, and pass its result.",
                self.identity_test,
            )
        if self.type_test and self._names_any(kinds):
            raise KernelError(
                "in a fused function, type() of an array is not NumPy's class; use isinstance().",
                self.type_test,
            )

    def _names_any(self, kinds: Collection[type]) -> bool:
        """Whether one of these classes, a base of one, or a real array is within reach."""
        bases = {base for kind in kinds for base in kind.__mro__ if base.__module__ == "numpy"}
        return any(base.__name__ in self._attributes for base in bases) or any(
            (each if type(each) is type else type(each)) in bases for each in self._found.values()
        )

    def _follow(self, thing: Any) -> Iterable[object]:
        kind = type(thing)
        if kind is FunctionType:
            wrapped = [vars(thing).get("__wrapped__")]
            return self._follow_function(thing) if _is_users(thing.__module__) else wrapped
        if kind in (MethodType, staticmethod, classmethod):
            return thing.__func__, getattr(thing, "__self__", None)
        if kind is functools.partial:
            return thing.func, thing.args, thing.keywords
        if kind is property:
            return [thing.fget]
        if issubclass(kind, Inlined):
            return [thing._function]
        if kind in (tuple, list, set, frozenset, dict):
            is_long = len(thing) > _MOST_ITEMS
            return () if is_long else [*thing, *thing.values()] if kind is dict else thing
        classes = thing.__mro__ if issubclass(kind, type) else kind.__mro__
        scopes = [vars(each) for each in classes if _is_users(each.__module__)]
        self._scopes += scopes
        if kind.__dictoffset__ and not issubclass(kind, type):
            self._scopes.append(vars(thing))
        # Python calls special methods that no code names.
        return [
            member
            for scope in scopes
            for name, member in scope.items()
            if type(member) is FunctionType and name.startswith("__")
        ]

    def _follow_function(self, function: FunctionType) -> Iterable[object]:
        code = function.__code__
        found = bytecode.summary(code)
        place = Place(code.co_filename, code.co_firstlineno, code.co_name)
        if found.catches_float_errors:
            raise KernelError(
                "a device raises no FloatingPointError; test the result with numpy.isfinite.", place
            )
        self.type_test = self.type_test or (place if found.tests_type else None)
        self.identity_test = self.identity_test or (place if found.tests_identity else None)
        self._attributes |= found.attributes
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for name, is_captured, attributes in found.reads:
            value = contents(cells[name]) if is_captured else function.__globals__.get(name)
            while attributes and type(value) is ModuleType:
                value, attributes = vars(value).get(attributes[0]), attributes[1:]
            self._attributes.update(attributes)
            yield value
        yield from (function.__defaults__, function.__kwdefaults__)
