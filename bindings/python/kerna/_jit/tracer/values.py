"""The stand-ins for NumPy's arrays and scalars, which record a graph.

A stand-in answers as the real thing would, or refuses. The function may catch that refusal, or an
error that NumPy would not have raised, and go on down a branch that NumPy never takes. So `Tracing`
notes the first error that leaves a stand-in, and the trace fails with it whatever happens next.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, NoReturn

import numpy as np

from kerna._compiler.errors import KernelError, Refusal
from kerna._compiler.fusion.graph import Node, fill, shape_error
from kerna._jit.tracer import bytecode, functions
from kerna._jit.tracer.numbers import NUMBERS
from kerna._runtime.array import Array
from kerna._support.errors import type_name

_METHODS = (
    *("astype", "clip", "round", "copy", "sum", "prod", "mean", "min", "max", "any", "all"),
    *("argmin", "argmax", "cumsum", "cumprod"),
)
_SYNONYMS = {"a_min": "min", "a_max": "max"}
# Of no dimensions, these give an array where the others give a scalar.
_ARRAY_MAKERS = ("where", "copy", "full_like", "zeros_like", "ones_like")
_ROUNDING_KEEPS_INTEGERS = np.round(_ONE := np.ones(1, int)) is _ONE  # Later versions copy them.


class Tracing:
    """What the stand-ins have noticed during one run of the function."""

    def __init__(self) -> None:
        self.error: Exception | None = None
        self.reads_shapes = False
        self.kinds: set[type] = set()
        """The classes that they have stood in for."""


tracing: ContextVar[Tracing | None] = ContextVar("tracing", default=None)

OUTLIVED = (
    "this array stood in for a real one in another call of a fused function, and has no elements; "
    "return it from there instead of keeping it."
)


def _noted(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **options: Any) -> Any:
        if (current := tracing.get()) is None:
            raise KernelError(OUTLIVED)
        try:
            return method(*args, **options)
        except Exception as error:
            current.error = current.error or error
            raise

    return call


def _refusing(reason: str) -> Callable[..., Any]:
    def method(*args: object, **options: object) -> NoReturn:
        raise Refusal(reason)

    return _noted(method)


def _lacking(name: str) -> Callable[..., Any]:
    return _refusing(
        f"a fused function cannot use an array's .{name}; do that outside, and pass the result."
    )


def _attribute(read: Callable[[Value], Any]) -> Any:
    return property(read, _refusing("a fused function cannot set an array's attributes."))


class Value:
    """Each class that one stands in for has a subclass, with the special methods of that class."""

    __slots__ = ("is_fixed", "node")
    node: Node
    is_fixed: bool
    """Whether NumPy's write to it would also reach an argument, or another array."""

    @_noted
    def _shape(self) -> tuple[int, ...]:
        current = tracing.get()
        assert current is not None
        current.reads_shapes = True
        return self.node.shape

    dtype = _attribute(lambda self: self.node.type.dtype)
    ndim = _attribute(lambda self: self.node.ndim)
    itemsize = _attribute(lambda self: self.node.type.size)
    shape = _attribute(_shape)
    size = _attribute(lambda self: _model(self).size)
    nbytes = _attribute(lambda self: _model(self).nbytes)
    real = _attribute(lambda self: call_function("real", self))
    imag = _attribute(lambda self: call_function("imag", self))

    def conj(self) -> Any:
        return self if self.dtype.kind != "c" else np.conjugate(self)

    conjugate = conj

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS:
            return functools.partial(_call_method, name, self)
        if name in ("__array_struct__", "__array_interface__"):
            return _to_numpy()
        real = getattr(self.__class__, name, self)
        if real is self:
            raise AttributeError(f"'{type_name(self)}' object has no attribute '{name}'")
        return _lacking(name) if callable(real) else _lacking(name)()

    def __repr__(self) -> str:
        return f"<{self.dtype} of the shape {self.node.shape}, being traced>"

    def __format__(self, spec: str) -> str:
        return _to_host() if spec else repr(self)

    @_noted
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        (out, *further), name = options.pop("out", [None]), ufunc.__name__
        if method in functions.UFUNC_METHODS:
            named = functions.REDUCTION_OF if method == "reduce" else functions.SCAN_OF
            call = (named[ufunc],) if ufunc in named else (method, ufunc)
            return call_function(*call, *args, out=out, **{"axis": 0} | options)
        dtype = options.pop("dtype", None)
        if method != "__call__" or options or further:
            given = "".join(f" with {option}=" for option in options)
            if method != "__call__":
                name += f".{method}"
            raise Refusal(f"{name}{given} cannot run on a device.")
        if name == "clip" and dtype is None:
            return call_function(name, *args, out=out)
        return _apply(ufunc, args, dtype, out)

    @_noted
    def __array_function__(self, function: Any, kinds: Any, args: Any, options: Any) -> Any:
        name = function.__name__
        if function in functions.QUESTIONS:
            return function(*(_model(a) if isinstance(a, Value) else a for a in args), **options)
        if name not in functions.FUNCTIONS or getattr(np, name) is not function:
            raise Refusal(f"{function.__module__}.{name} cannot run in a fused function.")
        return call_function(name, *args, **options)


def stand_in(node: Node, is_array: bool = False, is_fixed: bool = False) -> Value:
    kind: Any = np.ndarray if is_array or node.shape else node.type.dtype.type
    if (current := tracing.get()) is not None:
        current.kinds.add(kind)
    value: Value = object.__new__(_class_for(kind))
    value.node, value.is_fixed = node, is_fixed
    return value


def operand(value: Any) -> functions.Operand:
    if isinstance(value, Value):
        return value.node
    if type(value) is np.ndarray and value.ndim == 0:
        value = value[()]
    if not isinstance(value, NUMBERS):
        is_array = isinstance(value, (np.ndarray, Array))
        hint = "; pass it as an argument of its own" if is_array else ""
        raise Refusal(f"a fused function cannot compute with this {type_name(value)}{hint}.")
    return value


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray)


def _model(value: Value) -> Any:
    """A real array of that shape and type, in the memory of one element."""
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)


def _apply(ufunc: np.ufunc, args: Sequence[Any], dtype: Any = None, out: Any = None) -> Any:
    nodes = functions.results_of(ufunc, [operand(each) for each in args], dtype)
    if len(nodes) > 1:
        return tuple(map(stand_in, nodes))
    return stand_in(nodes[0]) if out is None else _overwrite(out, nodes[0])


@_noted
def call_ufunc(ufunc: np.ufunc, *args: Any, dtype: Any = None) -> Any:
    """Unlike a call of the ufunc itself, this is recorded even if it has only numbers."""
    return _apply(ufunc, args, dtype)


@_noted
def call_special(name: str, x: Any, dtype: Any = None) -> Value:
    return stand_in(functions.special(name, operand(x), dtype))


_signature = functools.cache(inspect.signature)


@_noted
def call_function(name: str, *args: Any, out: Any = None, **options: Any) -> Value:
    def unwrap(value: Any) -> Any:
        is_operand = isinstance(value, (Value, np.ndarray, Array, list))
        return operand(value) if is_operand else value

    function = functions.FUNCTIONS.get(name) or functions.UFUNC_METHODS[name]
    named = {_SYNONYMS.get(key, key): unwrap(each) for key, each in options.items()}
    named = {key: each for key, each in named.items() if each is not None}
    try:
        bound = _signature(function).bind(*map(unwrap, args), **named).arguments
    except TypeError as error:
        raise Refusal(f"{name} cannot run on a device in this form: {error}.") from None
    if out is not None and name in functions.ACCUMULATIONS and bound.get("dtype") is None:
        bound["dtype"] = functions.accumulator(name, bound["a"].type.dtype, out.dtype)
    node, first = function(**bound), args[0] if args else None
    if out is not None:
        if name in functions.REDUCTIONS and node.shape != out.shape:
            raise shape_error(node.shape, out.shape)
        return _overwrite(out, node)
    is_itself = name == "real" or (name.endswith("round") and _ROUNDING_KEEPS_INTEGERS)
    if is_itself and isinstance(first, Value) and first.node is node:
        return first
    keeps_kind = name in ("astype", "real", "imag") and _is_array(first)
    result = stand_in(node, name in _ARRAY_MAKERS or keeps_kind)
    if name in ("real", "imag"):
        for each in (result, *args, *options.values()):
            if isinstance(each, Value):
                each.is_fixed = True
    return result


def _call_method(name: str, value: Value, /, *args: Any, **options: Any) -> Value:
    result: Value = call_function(name, value, *args, **options)
    return stand_in(result.node) if name == "copy" and not _is_array(value) else result


def _overwrite(target: Any, node: Node) -> Value:
    if not isinstance(target, Value) or target.is_fixed or not _is_array(target):
        raise Refusal(
            "a fused function cannot change its arguments, a scalar, or an array whose .real or "
            ".imag it took; write y = y + x for y += x, and return the new value."
        )
    target.node = fill(functions.assignable(node, target.dtype), target.node)
    return target


def _compile_in_literal(node: Node) -> None:
    """A division or a power is much quicker by a known number, and a literal never changes."""
    caller = sys._getframe(3)  # Above this, the operator, and `_noted`.
    is_literal = caller.f_lasti in bytecode.literal_operands(caller.f_code)
    if is_literal and len(node.args) == 2 and node.args[1].name == "constant":
        node.args[1].name = "literal"


def _operator(ufunc: np.ufunc, is_in_place: bool = False) -> Callable[..., Any]:
    gains_from_literal = ufunc in (np.divide, np.floor_divide, np.remainder, np.power)

    def method(self: Value, other: Any) -> Any:
        if getattr(type(other), "__array_ufunc__", True) is None and not is_in_place:
            return NotImplemented
        if ufunc is np.power and (self.dtype.kind != "b" or _is_array(self)):
            node = functions.power(self.node, operand(other))
        else:
            node = functions.ufunc(ufunc, (self.node, operand(other)))
        if gains_from_literal:
            _compile_in_literal(node)
        return _overwrite(self, node) if is_in_place else stand_in(node)

    return _noted(method)


def _plain(ufunc: np.ufunc, step: int = 1) -> Callable[..., Any]:
    return _noted(lambda *args: _apply(ufunc, args[::step]))


def _iterate(value: Value) -> Any:
    """Only taking an element is refused, since `iter` alone asks whether there are any."""
    return (_index() for _ in range(len(value)))


def _round(value: Value, decimals: Any = None) -> Any:
    return _to_host() if decimals is None else call_function("round", value, decimals)


_to_host = _refusing(
    "an array cannot come to the host inside a fused function. Use NumPy's functions and not "
    "those of `math`, and .astype() to convert."
)
_to_numpy = _refusing(
    "a fused function cannot give an array to numpy.asarray, numpy.array or a type such as "
    "numpy.float32, alone or in a list. Its arguments are arrays already; use .astype() to convert."
)
_index = _refusing(
    "a fused function cannot index an array or loop over it; slice it outside, and pass the slices."
)
_ARITHMETIC: dict[str, np.ufunc] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "matmul": np.matmul},
    **{"truediv": np.divide, "floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power},
    **{"lshift": np.left_shift, "rshift": np.right_shift},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
}
_COMPARISONS: dict[str, np.ufunc] = {
    **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
    **{"eq": np.equal, "ne": np.not_equal},
}
_UNARY: dict[str, np.ufunc] = {
    **{"neg": np.negative, "pos": np.positive, "invert": np.invert, "abs": np.absolute},
}
OPERATORS = _ARITHMETIC | _COMPARISONS | _UNARY
_SPECIAL_METHODS: dict[str, Callable[..., Any]] = {
    **{name: _operator(ufunc) for name, ufunc in (_ARITHMETIC | _COMPARISONS).items()},
    **{f"i{name}": _operator(ufunc, is_in_place=True) for name, ufunc in _ARITHMETIC.items()},
    **{f"r{name}": _plain(ufunc, -1) for name, ufunc in _ARITHMETIC.items()},
    **{"divmod": _plain(np.divmod), "rdivmod": _plain(np.divmod, -1)},
    **{name: _plain(ufunc) for name, ufunc in _UNARY.items()},
    **dict.fromkeys(("float", "int", "complex", "index", "array", "reduce_ex"), _to_host),
    **dict.fromkeys(("floor", "ceil", "trunc", "hash", "contains"), _to_host),
    **dict.fromkeys(("getitem", "setitem"), _index),
    "iter": _iterate,
    "len": lambda self: len(_model(self)),
    "round": _round,
    **dict.fromkeys(("copy", "deepcopy"), lambda self, *memo: self.copy()),
    "bool": _refusing(
        "an array has no one truth value. For `if`, use numpy.where; for `and`, `or` and `not`, "
        "use &, | and ~; for max() and min(), use numpy.maximum and numpy.minimum."
    ),
}


def _without_iter(value: Value, name: str) -> Any:
    if name == "__iter__":
        raise AttributeError(name)
    return object.__getattribute__(value, name)


@functools.cache
def _class_for(kind: type) -> type:
    members: dict[str, Any] = {
        f"__{name}__": method
        for name, method in _SPECIAL_METHODS.items()
        if any(vars(base).get(f"__{name}__") for base in kind.__mro__)
    }
    if kind is np.ndarray:
        members["__hash__"] = None
    else:
        # Python would loop over anything that has __getitem__.
        members |= {"__iter__": None, "__getattribute__": _without_iter}
    members |= {"__class__": kind, "__module__": kind.__module__, "__slots__": ()}
    members["__new__"] = lambda _, *args, **options: kind(*args, **options)
    return type(kind.__name__, (Value,), members)
