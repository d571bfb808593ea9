"""One operation on device arrays at a time, each as a fused function of its own."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna import _native, capi
from kerna._compiler.options import Options
from kerna._jit.fuse import Fused, is_array_like
from kerna._jit.tracer import functions, values
from kerna._jit.tracer.numbers import NUMBERS
from kerna._jit.tracer.values import Value, tracing
from kerna._runtime.array import Array
from kerna._runtime.context import compiled_for
from kerna._runtime.ops.operation import prepare
from kerna._runtime.stream import expression_stream
from kerna._support.errors import type_name
from kerna._support.operands import Operand

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.stream import Stream


class _Operation(Fused):
    _is_own = True

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        super().__init__(function, Options(fma=False), name)

    def _call(self, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """Keywords but `out` go to the function as they are, and must be hashable."""
        out = named.pop("out", None)
        operation = _with_options(self, **named) if named else self
        if tracing.get() is not None and out is None and not _are_real(args):
            return operation._function(*args)
        return operation._run(list(args), out if out is None or type(out) is tuple else [out])

    def _convert(self, context: Context, value: Any, position: int, stream: Stream | None) -> Any:
        if value is None or isinstance(value, (bool, str)):
            return value
        if isinstance(value, (*NUMBERS, list, tuple)):
            value = np.asarray(value)
        if type(value) is np.ndarray and value.ndim == 0 and isinstance(value[()], NUMBERS):
            return value[()]
        if not is_array_like(value):
            raise capi.KernaTypeError(
                f"{self._name} takes arrays and numbers, but operand {position + 1} is a "
                f"{type_name(value)}."
            )
        return super()._convert(context, value, position, stream)


def _are_real(args: Sequence[Any]) -> bool:
    """A function that is being traced may also compute on arrays that are not its arguments."""
    return Array in map(type, args) and not any(isinstance(each, Value) for each in args)


@functools.lru_cache(maxsize=1024, typed=True)
def _with_options(operation: _Operation, /, **options: Any) -> Fused:
    return _Operation(operation._name, functools.partial(operation._function, **options))


def fused(formula: Callable[..., Any], name: str | None = None) -> Fused:
    """One of Kerna's own functions of NumPy arrays, which must depend on its arguments alone."""
    return _Operation(name or formula.__name__, formula)


@functools.cache
def elementwise(name: str) -> Fused:
    """NumPy's ufunc of this name, or one of `functions.SPECIAL`. Takes `out` and `dtype`."""
    if name in functions.SPECIAL:
        return _Operation(name, functools.partial(values.call_special, name))
    return _Operation(name, functools.partial(values.call_ufunc, getattr(np, name)))


@functools.cache
def _function(name: str) -> Fused:
    return _Operation(name, functools.partial(values.call_function, name))


def function(name: str, *operands: Any, out: Any = None, **options: Any) -> Any:
    """One of `functions.FUNCTIONS`."""
    if out is None:  # A call with no keywords takes its shortcut at once.
        return _with_options(_function(name), **options)(*operands)
    _accumulate_as_in(out, name, operands[0], options)
    return _function(name)(*operands, out=out, **options)


@functools.lru_cache(maxsize=1024)
def _ufunc(function: np.ufunc, method: str, options: tuple[tuple[str, Any], ...]) -> Fused:
    call = function if method == "__call__" else getattr(function, method)
    return _Operation(function.__name__, functools.partial(call, **dict(options)))


def _accumulate_as_in(out: Any, name: str | None, array: Any, options: dict[str, Any]) -> None:
    if name in functions.ACCUMULATIONS and options.get("dtype") is None and hasattr(out, "dtype"):
        elements = array.dtype if isinstance(array, Array) else np.asarray(array).dtype
        options["dtype"] = functions.accumulator(name, elements, out.dtype)


def ufunc(
    function: np.ufunc, method: str, args: Sequence[Any], out: Any = None, **options: Any
) -> Any:
    if method == "__call__" and not options and getattr(np, function.__name__, None) is function:
        operation = elementwise(function.__name__)
    else:
        if method in functions.UFUNC_METHODS and out:
            _accumulate_as_in(out[0], functions.REDUCTION_OF.get(function), args[0], options)
        operation = _ufunc(function, method, tuple(options.items()))
    return operation(*args) if out is None else operation._run(list(args), out)


power = _Operation("power", operator.pow)
"""`**`, which unlike the ufunc has quicker forms for some exponents."""


def indices(context: Context, count: int) -> Array:
    """The int64s from 0 up to `count`."""
    loaded, int64 = compiled_for(context, indices), np.dtype(np.int64)
    if not loaded:
        index = Operand("i", int64, capi.KERNA_ROLE_INDEX)
        out = Operand("out", int64, capi.KERNA_ROLE_OUT)
        loaded["operation"] = prepare(context, [index, out], "out = i;", name="indices")
    results: list[Any] = [None]
    loaded["operation"].run(results, expression_stream(context), shape=count)
    array: Array = results[0]
    return array


def _operators() -> dict[str, _native.FusedHandle]:
    """What `Arithmetic`'s special methods come to, so that the extension can take shortcuts."""
    found: dict[str, _native.FusedHandle] = {}
    for name, each in values.OPERATORS.items():
        forms = (name, f"r{name}", f"i{name}")
        found |= dict.fromkeys((f"__{form}__" for form in forms), elementwise(each.__name__))
    return found | {"__pow__": power}


_native.set_operators(_operators())
