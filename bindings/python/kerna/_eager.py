"""One operation on device arrays at a time, each as a fused function of its own."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kerna._array import Array
from kerna._compiler.program import Options
from kerna._fuse import Fused

_OPTIONS = ("dtype", "axis", "keepdims")


def _fused(name: str, function: Callable[..., Any]) -> Fused:
    return Fused(function, Options(fma=False), name)


@functools.cache
def _ufunc(function: np.ufunc, method: str, options: tuple[tuple[str, Any], ...]) -> Fused:
    call = function if method == "__call__" else getattr(function, method)
    return _fused(function.__name__, functools.partial(call, **dict(options)))


@functools.cache
def _method(name: str, options: tuple[tuple[str, Any], ...]) -> Fused:
    return _fused(name, operator.methodcaller(name, **dict(options)))


def _operands(args: Sequence[Any]) -> list[Any]:
    return [np.asarray(each) if isinstance(each, (list, tuple)) else each for each in args]


def ufunc(
    function: np.ufunc, method: str, args: Sequence[Any], out: Any = None, **options: Any
) -> Any:
    # Any other option is refused by its name, and its value may not be hashable.
    key = tuple((name, value if name in _OPTIONS else ...) for name, value in options.items())
    return _ufunc(function, method, key)._run(_operands(args), out)


_POWER = _fused("power", operator.pow)


def power(base: Array, exponent: Any) -> Any:
    return _POWER._run(_operands([base, exponent]))


def method(name: str, array: Array, out: Any, **options: Any) -> Any:
    return _method(name, tuple(options.items()))._run([array], None if out is None else [out])
