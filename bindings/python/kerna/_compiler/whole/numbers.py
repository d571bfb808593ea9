"""The stand-in for a number among a traced function's arguments."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from kerna._compiler.whole.graph import HostProgram

NUMBERS = (int, float, complex, np.number, np.bool_)


class Number:
    """Records what is done with it. Where Python needs the value, the trace is tied to that."""

    __slots__ = ("place", "program")

    def __init__(self, program: HostProgram, place: int) -> None:
        self.program, self.place = program, place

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
        return getattr(self._promise(lambda value: value), name)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self._promise(lambda value: value), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return compute(lambda *values: getattr(ufunc, method)(*values, **options), *args)

    def __hash__(self) -> int:
        return hash(self._promise(lambda value: value))


def sample(operand: Any) -> Any:
    """The value in the call being traced, of which only the type may be relied on."""
    return operand.program.values[operand.place] if type(operand) is Number else operand


def compute(function: Callable[..., Any], *operands: Any) -> Any:
    """NotImplemented if an operand is an array, which then takes its turn."""
    if not all(isinstance(each, NUMBERS) or _is_0d(each) for each in operands):
        return NotImplemented
    program = next(each.program for each in operands if type(each) is Number)
    places = [each.place if type(each) is Number else _hold(program, each) for each in operands]
    result = Number(program, program.add(function, *places))
    if type(parts := sample(result)) is tuple:
        getters = map(operator.itemgetter, range(len(parts)))
        return tuple(Number(program, program.add(each, result.place)) for each in getters)
    return result


def _is_0d(value: object) -> bool:
    return type(value) is np.ndarray and value.ndim == 0


def _hold(program: HostProgram, constant: Any) -> int:
    return program.add(lambda: constant)


def _define(name: str, function: Callable[..., Any], is_reflected: bool = False) -> None:
    def method(*operands: Any) -> Any:
        return compute(function, *(operands[::-1] if is_reflected else operands))

    setattr(Number, f"__{'r' * is_reflected}{name}__", method)


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():  # noqa: SIM905
    _define(_name, getattr(operator, f"__{_name}__"))
    _define(_name, getattr(operator, f"__{_name}__"), is_reflected=True)
for _name in ("lt", "le", "eq", "ne", "gt", "ge", "neg", "pos", "abs", "invert"):
    _define(_name, getattr(operator, _name))
for _function in (divmod, round, math.floor, math.ceil, math.trunc):
    _define(_function.__name__, _function)
_define("divmod", divmod, is_reflected=True)
for _kind in (bool, int, float, complex, operator.index, str):
    setattr(Number, f"__{_kind.__name__}__", lambda self, kind=_kind: self._promise(kind))
