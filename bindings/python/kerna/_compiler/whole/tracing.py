"""Runs a whole-array function on stand-ins for its arguments, and records what it computes."""

from __future__ import annotations

import inspect
import os
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

import kerna
from kerna._array import Array
from kerna._compiler.errors import KernelError, Place, Refusal
from kerna._compiler.whole import functions
from kerna._compiler.whole.graph import MOST_STEPS, HostProgram, Node, cast, needed
from kerna._compiler.whole.numbers import NUMBERS, Number
from kerna._errors import type_name

_LIBRARIES = tuple(os.path.join(module.__path__[0], "") for module in (kerna, np))
_METHODS = ("astype", "clip", "round", "copy", "sum", "prod", "mean", "min", "max", "any", "all")
_REDUCTIONS: dict[np.ufunc, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "min",
    np.maximum: "max",
    np.logical_or: "any",
    np.logical_and: "all",
}
_SYNONYMS = {"a_min": "min", "a_max": "max"}


def _refuse(reason: str) -> Callable[..., NoReturn]:
    def method(*args: object, **options: object) -> NoReturn:
        raise Refusal(reason)

    return method


class Value(NDArrayOperatorsMixin):
    """The stand-in for an array."""

    __slots__ = ("is_argument", "is_shared", "node")

    def __init__(self, node: Node, is_argument: bool = False) -> None:
        self.node, self.is_argument = node, is_argument
        self.is_shared = False
        """Whether NumPy would have another array over the same memory."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.node.type.dtype

    @property
    def ndim(self) -> int:
        return self.node.ndim

    @property
    def real(self) -> Value:
        return _call("real", self)

    @property
    def imag(self) -> Value:
        return _call("imag", self)

    def conj(self) -> Value:
        return self if self.dtype.kind != "c" else np.conjugate(self)  # type: ignore[return-value]

    conjugate = conj

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return lambda *args, **options: _call(name, self, *args, **options)
        if name.startswith("_"):
            raise AttributeError(name)
        raise Refusal(
            f"a fused function cannot use an array's .{name}; do that outside, and pass the result."
        )

    def __pow__(self, exponent: Any) -> Value:
        return Value(functions.power(self.node, _operand(exponent)))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method == "reduce" and ufunc in _REDUCTIONS:
            return _call(_REDUCTIONS[ufunc], *args, **{"axis": 0} | options)
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        out, dtype = options.pop("out", None), options.pop("dtype", None)
        if method != "__call__" or options or (out and ufunc.nout > 1):
            given = "".join(f" with {option}=" for option in options)
            raise Refusal(f"{name}{given} cannot run on a device.")
        operands = [_operand(each) for each in args]
        if ufunc is np.divmod:
            parts = (np.floor_divide, np.remainder)
            return tuple(Value(functions.ufunc(part, operands, dtype)) for part in parts)
        node = functions.ufunc(ufunc, operands, dtype)
        return Value(node) if out is None else _overwrite(out[0], node)

    def __array_function__(self, function: Any, kinds: Any, args: Any, options: Any) -> Any:
        name = function.__name__
        if name not in functions.FUNCTIONS or getattr(np, name) is not function:
            raise Refusal(f"{function.__module__}.{name} cannot run in a fused function.")
        return _call(name, *args, **options)

    __bool__ = _refuse(
        "an array has no one truth value. For `if`, use numpy.where; for `and`, `or` and `not`, "
        "use &, | and ~; for max() and min(), use numpy.maximum and numpy.minimum."
    )
    __float__ = __int__ = __complex__ = __index__ = __array__ = _refuse(
        "an array cannot come to the host inside a fused function. Use NumPy's functions and not "
        "those of `math`, and .astype() to convert."
    )
    __getitem__ = __setitem__ = __iter__ = __len__ = _refuse(
        "a fused function cannot index an array, loop over it or take its length; slice it "
        "outside, and pass the slices."
    )


def _operand(value: Any) -> functions.Operand:
    if isinstance(value, Value):
        return value.node
    if type(value) is np.ndarray and value.ndim == 0:
        value = value[()]
    if not isinstance(value, NUMBERS):
        hint = "; pass it as an argument" * isinstance(value, (np.ndarray, Array))
        raise Refusal(f"a fused function cannot compute with this {type_name(value)}{hint}.")
    return value


def _call(name: str, *args: Any, **options: Any) -> Value:
    def unwrap(value: Any) -> Any:
        is_operand = isinstance(value, (Value, np.ndarray, Array, list))
        return _operand(value) if is_operand else value

    function = functions.FUNCTIONS[name]
    named = {_SYNONYMS.get(key, key): unwrap(each) for key, each in options.items()}
    named = {key: each for key, each in named.items() if each is not None}
    try:
        bound = inspect.signature(function).bind(*map(unwrap, args), **named)
    except TypeError as error:
        raise Refusal(f"{name} cannot run on a device in this form: {error}.") from None
    result = Value(function(*bound.args, **bound.kwargs))
    if name in ("real", "imag"):
        result.is_shared = args[0].is_shared = True
    return result


def assignable(node: Node, dtype: np.dtype[Any]) -> Node:
    """`node` as it is stored in an existing array, by the rule of NumPy's `out=`."""
    if not np.can_cast(node.type.dtype, dtype, "same_kind"):
        raise Refusal(f"a result of {node.type} cannot be stored in {dtype}; use .astype().")
    return cast(node, functions.scalar_of(dtype))


def _overwrite(target: Any, node: Node) -> Value:
    if isinstance(target, Value) and target.ndim == 0 and not target.is_argument:
        return Value(node)  # In NumPy it is a scalar, which `+=` replaces.
    if not isinstance(target, Value) or target.is_argument or target.is_shared:
        raise Refusal(
            "a fused function cannot change its arguments, or an array whose .real or .imag it "
            "took; write y = y + x for y += x, and return the new value."
        )
    target.node = assignable(node, target.dtype)
    return target


class Trace(NamedTuple):
    results: tuple[Node, ...]
    packing: type | None
    """The kind of sequence that holds the results; None for a single one."""
    program: HostProgram
    place: Place


def trace(
    function: Callable[..., Any],
    arguments: Sequence[Any],
    stored_as: Sequence[np.dtype[Any]] | None = None,
) -> Trace:
    """`stored_as` has the types of the arrays that will take the results, if those exist."""
    program = HostProgram(arguments)
    place = _definition(function)
    try:
        returned = function(*(_stand_in(program, at) for at in range(len(arguments))))
        packing = type(returned) if isinstance(returned, (tuple, list)) else None
        if returned is None:
            raise Refusal("a fused function must return its results, and this returns None.")
        results = [
            functions.node_of(_operand(each)) for each in (returned if packing else [returned])
        ]
        if stored_as is not None:
            results = [assignable(*pair) for pair in zip(results, stored_as, strict=True)]
        if len(needed(results)) > MOST_STEPS:
            raise Refusal(f"a fused function can take {MOST_STEPS} steps at most.")
    except Refusal as refusal:
        frames = traceback.extract_tb(refusal.__traceback__)
        raise KernelError(str(refusal), _users_line(frames) or place) from None
    finally:
        program.values.clear()
    return Trace(tuple(results), packing, program, place)


def can_vary(argument: object) -> bool:
    """Whether one trace serves for other values. Not for a bool, which `is` may test."""
    return isinstance(argument, NUMBERS) and type(argument) is not bool


def _stand_in(program: HostProgram, position: int) -> Any:
    value = program.values[position]
    if isinstance(value, Array):
        node = Node("argument", functions.scalar_of(value.dtype), value.ndim, detail=position)
        return Value(node, is_argument=True)
    return Number(program, position) if can_vary(value) else value


def _users_line(frames: Sequence[traceback.FrameSummary]) -> Place | None:
    place = None
    for frame in frames:
        if not frame.filename.startswith(_LIBRARIES):
            place = Place(frame.filename, frame.lineno or 0, frame.name, place)
    return place


def _definition(function: Callable[..., Any]) -> Place:
    """Where the user's function starts or, for one of Kerna's own, where it was called."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is not None and not code.co_filename.startswith(_LIBRARIES):
        return Place(code.co_filename, code.co_firstlineno, code.co_name)
    frame = inspect.currentframe()
    assert frame is not None
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
