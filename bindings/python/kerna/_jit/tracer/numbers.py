"""Repeats a function's arithmetic on its number arguments, without running the function.

A call that skips the trace still needs the numbers that the kernel takes, and must know that Python
would take the same course. So a second trace gets a `Number` for each such argument, which
records both.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kerna._compiler.errors import Refusal
from kerna._compiler.fusion.graph import MOST_STEPS

NUMBERS = (int, float, complex, np.number, np.bool_)
PLAIN_NUMBERS = frozenset({int, float, complex, *(np.dtype(c).type for c in "?bBhHiIlLqQefdFD")})
"""Without subclasses, such as enums, and without bool, which `is` may test."""


class _Step(NamedTuple):
    """As `_native.Replay` takes it."""

    function: Any
    """With no operands, the result itself."""
    operands: tuple[int, ...]
    kind: type
    promised: str | bool | None


def fingerprint(value: Any) -> str | bool:
    """Unlike ==, this tells the zeros apart, and finds a NaN the same as one of its sign."""
    if type(value) is bool:
        return value
    text = repr(value)
    return np.asarray(value).tobytes().hex() if "nan" in text else text


class HostProgram:
    """The arithmetic that involves no array, which is repeated at each call."""

    def __init__(self, arguments: Sequence[Any]) -> None:
        self.values = list(arguments)
        """Of the call being traced: the arguments, and then the result of each step."""
        self.steps: list[_Step] = []
        self._places: dict[object, int] = {}

    def add(self, function: Callable[..., Any], *operands: int, is_promise: bool = False) -> int:
        """Returns the result's place. With `is_promise`, the trace holds only for that result."""
        key = function, operands, is_promise
        if key not in self._places:
            result = function(*(self.values[place] for place in operands))
            promised = fingerprint(result) if is_promise else None
            self._append(key, _Step(function, operands, type(result), promised), result)
        return self._places[key]

    def hold(self, number: Any) -> int:
        key = type(number), fingerprint(number)
        if key not in self._places:
            self._append(key, _Step(number, (), type(number), None), number)
        return self._places[key]

    def _append(self, key: object, step: _Step, result: Any) -> None:
        if len(self.steps) >= MOST_STEPS:
            raise Refusal(f"a fused function can take {MOST_STEPS} steps at most.")
        self.steps.append(step)
        self._places[key] = len(self.values)
        self.values.append(result)


def _itself(value: Any) -> Any:
    return value


class Number:
    """Records what is done with it. Where Python needs the value, the trace is tied to that."""

    __slots__ = ("place", "program")

    def __init__(self, program: HostProgram, place: int) -> None:
        self.program, self.place = program, place

    def then(self, function: Callable[[Any], Any]) -> Number:
        return Number(self.program, self.program.add(function, self.place))

    def _promise(self, function: Callable[[Any], Any]) -> Any:
        return self.program.values[self.program.add(function, self.place, is_promise=True)]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Makes isinstance() answer for the number."""
        return type(sample(self))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in ("real", "imag"):
            return compute(operator.attrgetter(name), self)
        return getattr(self._promise(_itself), name)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self._promise(_itself), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if options or method != "__call__":
            return NotImplemented  # With out=, a step would change what the next call starts from.
        return compute(ufunc, *args)

    def __hash__(self) -> int:
        return hash(self._promise(_itself))


def sample(operand: Any) -> Any:
    """The value in the call being traced, of which only the type may be relied on."""
    return operand.program.values[operand.place] if type(operand) is Number else operand


def compute(function: Callable[..., Any], *operands: Any) -> Any:
    """NotImplemented if an operand is an array, which then takes its turn."""
    operands = tuple(each[()] if _is_0d(each) else each for each in operands)
    if not all(type(each) is Number or issubclass(type(each), NUMBERS) for each in operands):
        return NotImplemented
    program = next(each.program for each in operands if type(each) is Number)
    places = [each.place if type(each) is Number else program.hold(each) for each in operands]
    result = Number(program, program.add(function, *places))
    if type(parts := sample(result)) is tuple:
        return tuple(result.then(operator.itemgetter(at)) for at in range(len(parts)))
    return result


def _is_0d(value: object) -> bool:
    return type(value) is np.ndarray and value.ndim == 0


def _equal(one: Any, other: Any) -> Any:
    if one is other and one != other:
        raise ValueError("a tuple or a list would find this NaN by its identity")
    return one == other


def _compare(number: Number, other: Any) -> Any:
    """Where no NaN can be found by its identity, a replay need call no Python."""
    is_plain = type(other) is int or (type(other) is float and not math.isnan(other))
    return compute(operator.eq if is_plain else _equal, number, other)


def _define(name: str, function: Callable[..., Any], is_reflected: bool = False) -> None:
    def method(*operands: Any) -> Any:
        return compute(function, *(operands[::-1] if is_reflected else operands))

    setattr(Number, f"__r{name}__" if is_reflected else f"__{name}__", method)


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():  # noqa: SIM905
    _define(_name, getattr(operator, f"__{_name}__"))
    _define(_name, getattr(operator, f"__{_name}__"), is_reflected=True)
for _name in ("lt", "le", "ne", "gt", "ge", "neg", "pos", "abs", "invert"):
    _define(_name, getattr(operator, _name))
for _function in (divmod, round, math.floor, math.ceil, math.trunc):
    _define(_function.__name__, _function)
_define("divmod", divmod, is_reflected=True)
setattr(Number, "__eq__", _compare)  # noqa: B010 (mypy refuses the assignment)
for _kind in (bool, int, float, complex, operator.index, str, repr):
    setattr(Number, f"__{_kind.__name__}__", lambda self, kind=_kind: self._promise(kind))
