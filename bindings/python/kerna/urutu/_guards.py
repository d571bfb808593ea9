"""Proves that a thread-level function would be translated as it was last time."""

from __future__ import annotations

import enum
from types import FunctionType
from typing import Any

import numpy as np

from kerna import types
from kerna._compiler.front.calls import DeviceFunction
from kerna._compiler.front.dialect import HANDLERS, Intrinsic, Special
from kerna._jit.tracer import bytecode
from kerna._jit.tracer.guards import MISSING, Guards


class KernelGuards(Guards):
    """The translator runs none of the function's code. It only looks up names and attributes."""

    def __init__(self) -> None:
        super().__init__()
        self._attributes: set[str] = set()
        self._functions: list[object] = []

    def _check_code(self, function: FunctionType, found: bytecode.Summary) -> None:
        # Through a local variable, a kernel could read a function's own attributes.
        self._attributes |= found.attributes
        self._functions.append(function)
        self._require(all(self._attributes.isdisjoint(vars(each)) for each in self._functions))

    def _follow(self, value: object, attributes: tuple[str, ...]) -> object:
        for name in attributes:
            if value is MISSING or isinstance(value, (np.ndarray, np.generic)):
                break
            value = self._watch(getattr, value, name, MISSING)
        return value

    def _fix_other(self, value: Any) -> None:
        if type(value) is np.ndarray and not value.dtype.hasobject:
            was = value.dtype, value.shape, value.tobytes()
            self._watch(lambda: (value.dtype, value.shape, value.tobytes()) == was)
        elif isinstance(value, enum.Enum):
            self._fix(value.value)
        elif isinstance(value, DeviceFunction):
            self._functions.append(value)
            self._fix(value._definition.function)
        else:
            is_known = type(value).__hash__ is not None and value in HANDLERS
            self._require(is_known or isinstance(value, (Intrinsic, Special, types.NumberType)))
