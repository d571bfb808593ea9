"""Proves that a function would do the same again, so that a call can skip the trace.

Python can reach changing state in too many ways to watch them all. So nothing counts unless it is
listed here: instructions that only compute, values that cannot change, and functions of NumPy,
`math` and Python that depend on their arguments alone. Each variable on the way from the function
to such a value gets a guard, which checks by identity that it still holds that value.
"""

from __future__ import annotations

import cmath
import functools
import math
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, CellType, FunctionType, ModuleType
from typing import Any, Self

import numpy as np

from kerna._jit.tracer import bytecode, functions
from kerna._jit.tracer.numbers import PLAIN_NUMBERS

MISSING = object()

_IMMUTABLE = PLAIN_NUMBERS | {bool, str, bytes, range, type(None), type(...)}
_PURE: tuple[object, ...] = (
    *(abs, all, any, divmod, enumerate, isinstance, len, list, map, max, min, pow, reversed),
    *(round, sum, tuple, zip, AssertionError, NotImplementedError, TypeError, ValueError),
    *(np.dtype, np.finfo, np.iinfo, np.ndarray, np.floating, np.integer, np.isscalar),
    *_IMMUTABLE,
    *functions.QUESTIONS,
    *(getattr(np, name, None) for name in functions.FUNCTIONS),
    *(each for each in vars(np).values() if type(each) is np.ufunc),
    *(
        each
        for module in (math, cmath)
        for each in vars(module).values()
        if type(each) is BuiltinFunctionType
    ),
)
_PURE_IDS = frozenset(map(id, _PURE))
# Whatever fixed value has one of these, it leads only to other fixed values.
_ATTRIBUTES = frozenset(
    {*functions.FUNCTIONS, "conj", "conjugate", "reduce", "accumulate", "dtype", "ndim", "shape"}
    | {"size", "itemsize", "nbytes", "kind", "type", "eps", "tiny", "append"}
)
# Missing on purpose: imports, `is`, try and with, classes, and stores outside the function.
_FAMILIES = ("LOAD_FAST", "STORE_FAST", "UNARY_", "BINARY_", "JUMP_", "POP_JUMP_", "UNPACK_")
_OPERATIONS = frozenset(
    """RESUME NOP NOT_TAKEN POP_TOP PUSH_NULL COPY SWAP RETURN_VALUE RETURN_CONST
    LOAD_CONST LOAD_SMALL_INT LOAD_GLOBAL LOAD_ATTR LOAD_METHOD
    LOAD_DEREF LOAD_CLOSURE MAKE_CELL COPY_FREE_VARS MAKE_FUNCTION SET_FUNCTION_ATTRIBUTE
    COMPARE_OP CONTAINS_OP TO_BOOL GET_ITER FOR_ITER END_FOR POP_ITER RETURN_GENERATOR YIELD_VALUE
    BUILD_TUPLE BUILD_LIST BUILD_SLICE BUILD_MAP BUILD_CONST_KEY_MAP DICT_MERGE STORE_SUBSCR
    LIST_APPEND LIST_EXTEND LIST_TO_TUPLE PRECALL KW_NAMES CALL CALL_KW CALL_FUNCTION_EX
    CALL_INTRINSIC_1 RAISE_VARARGS RERAISE LOAD_ASSERTION_ERROR LOAD_COMMON_CONSTANT""".split()  # noqa: SIM905
)


class Inlined:
    """A decorated function that, called during a trace, only calls `_function`."""

    _function: Callable[..., Any]
    _is_own = False
    """Whether it is one of Kerna's, which depend on their arguments alone."""


def contents(cell: CellType) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


class _UnprovedError(Exception):
    pass


class Guards:
    def __init__(self) -> None:
        self.checks: list[tuple[Callable[[], object], object]] = []
        self._seen: set[int] = set()

    @classmethod
    def of(cls, values: Iterable[object]) -> Self | None:
        """For a function and its arguments. None if it might read what no guard covers."""
        guards = cls()
        try:
            for value in values:
                guards._fix(value)
        except (_UnprovedError, RecursionError):
            return None
        return guards

    def hold(self) -> bool:
        for read, value in self.checks:  # noqa: SIM110 (a generator takes twice as long)
            if read() is not value:
                return False
        return True

    def _watch(self, read: Callable[..., object], *args: object) -> Any:
        self.checks.append((functools.partial(read, *args), value := read(*args)))
        return value

    @staticmethod
    def _require(condition: bool) -> None:
        if not condition:
            raise _UnprovedError

    def _fix(self, value: Any) -> None:
        """Guards all that can be reached through `value`."""
        kind = type(value)
        if kind in _IMMUTABLE or id(value) in _PURE_IDS or id(value) in self._seen:
            return
        self._seen.add(id(value))
        if kind in (tuple, frozenset):
            for item in value:
                self._fix(item)
        elif kind is FunctionType:
            self._fix_function(value)
        elif issubclass(kind, np.dtype):
            self._require(value.kind in "biufc" and value.metadata is None)
        else:
            self._fix_other(value)

    def _fix_other(self, value: Any) -> None:
        self._require(isinstance(value, Inlined) and _ATTRIBUTES.isdisjoint(vars(value)))
        if not value._is_own:
            self._fix(value._function)

    def _fix_function(self, function: FunctionType) -> None:
        code = self._watch(getattr, function, "__code__")
        found = bytecode.summary(code)
        self._check_code(function, found)
        self._fix(self._watch(getattr, function, "__defaults__"))
        if code.co_kwonlyargcount and (named := self._watch(getattr, function, "__kwdefaults__")):
            for name in list(named):
                self._fix(self._watch(named.get, name, MISSING))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        variables: dict[tuple[str, bool], object] = {}
        for name, is_captured, attributes in found.reads:
            if (name, is_captured) not in variables:
                variables[name, is_captured] = (
                    self._watch(contents, cells[name])
                    if is_captured
                    else self._watch_global(function, name)
                )
            if (value := self._follow(variables[name, is_captured], attributes)) is not MISSING:
                self._fix(value)

    def _check_code(self, function: FunctionType, found: bytecode.Summary) -> None:
        self._require(all(each.startswith(_FAMILIES) for each in found.operations - _OPERATIONS))
        self._require(found.attributes <= _ATTRIBUTES and _ATTRIBUTES.isdisjoint(vars(function)))

    def _watch_global(self, function: Any, name: str) -> object:
        for scope in (function.__globals__, function.__builtins__):
            self._require(type(scope) is dict)
            if (value := self._watch(scope.get, name, MISSING)) is not MISSING:
                break
        return value

    def _follow(self, value: object, attributes: tuple[str, ...]) -> object:
        """Goes through modules, of which the function then sees nothing else."""
        while attributes and type(value) is ModuleType:
            value = self._watch(vars(value).get, attributes[0], MISSING)
            self._require(value is not MISSING)  # The module may compute it.
            attributes = attributes[1:]
        self._require(_ATTRIBUTES.issuperset(attributes))
        return value
