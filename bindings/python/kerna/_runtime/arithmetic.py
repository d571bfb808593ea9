"""The operators and reductions of device arrays. The first use of one imports the compiler."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

if TYPE_CHECKING:
    from kerna._runtime.array import Array

Axes = int | tuple[int, ...] | None

_SEQUENCES = frozenset({list, tuple, str, bytes})


@functools.cache
def _eager() -> ModuleType:
    from kerna._jit import eager

    return eager


def _is_numeric(value: object) -> bool:
    return isinstance(value, (int, float, complex, list, tuple)) or hasattr(value, "shape")


def _in_place(name: str) -> Callable[..., Any]:
    """As in NumPy, `total += 1` makes a new scalar, and other names keep the old one."""
    write = getattr(NDArrayOperatorsMixin, name)
    return lambda self, other: NotImplemented if self._is_immutable else write(self, other)


def _product(name: str) -> Callable[..., Any]:
    """As in NumPy, `[0] * count` repeats the list."""
    multiply = getattr(NDArrayOperatorsMixin, name)

    def method(self: Array, other: Any) -> Any:
        repeats = type(other) in _SEQUENCES and self._is_scalar and self.dtype.kind in "iu"
        return NotImplemented if repeats else multiply(self, other)

    return method


class Arithmetic(NDArrayOperatorsMixin):
    """Each of these is as in NumPy, runs on the device, and returns a new array without waiting."""

    __slots__ = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return _eager().ufunc(ufunc, method, args, **options)

    def __eq__(self, other: object) -> Any:
        return super().__eq__(other) if _is_numeric(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return super().__ne__(other) if _is_numeric(other) else NotImplemented

    def __hash__(self: Any) -> int:
        return hash(self.item()) if not self._closed and self._is_scalar else object.__hash__(self)

    __mul__, __rmul__ = _product("__mul__"), _product("__rmul__")

    def __pow__(self, exponent: Any) -> Any:
        return _eager().power(self, exponent)

    def _method(self, name: str, out: Any = None, **options: Any) -> Array:
        result: Array = _eager().method(name, self, out, **options)
        return result

    def astype(self, dtype: Any) -> Array:
        return self._method("astype", dtype=np.dtype(dtype))

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Array:
        result: Array = _eager().clip(self, min, max, out)
        return result

    def sum(
        self, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Array:
        return self._method("sum", out, axis=axis, dtype=dtype, keepdims=keepdims)

    def prod(
        self, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Array:
        return self._method("prod", out, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(
        self, axis: Axes = None, dtype: Any = None, out: Any = None, keepdims: bool = False
    ) -> Array:
        return self._method("mean", out, axis=axis, dtype=dtype, keepdims=keepdims)

    def min(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        return self._method("min", out, axis=axis, keepdims=keepdims)

    def max(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        return self._method("max", out, axis=axis, keepdims=keepdims)

    def any(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        return self._method("any", out, axis=axis, keepdims=keepdims)

    def all(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        return self._method("all", out, axis=axis, keepdims=keepdims)


for _name in "add sub mul truediv floordiv mod pow lshift rshift and or xor".split():  # noqa: SIM905
    setattr(Arithmetic, f"__i{_name}__", _in_place(f"__i{_name}__"))
