"""What a Python expression in a kernel can be. A number is an expression of the typed tree."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

from kerna._compiler.builder import known_integer
from kerna._compiler.errors import Refusal
from kerna._compiler.tree import Const, Expr, Op, Var
from kerna._compiler.types import Element, Record

if TYPE_CHECKING:
    from kerna._compiler.front.flow import Frame

NUMBERS = (Const, Var, Op)


@dataclass(frozen=True, eq=False, slots=True)
class Static:
    """A Python object that is known while compiling: a module, function, type, text or None."""

    object: Any


NONE = Static(None)


@dataclass(frozen=True, eq=False, slots=True)
class ArrayView:
    element: Element
    pointer: Expr
    shape: tuple[Expr, ...]
    strides: tuple[Expr, ...]
    alignment: int
    """What every element's address is a multiple of."""


@dataclass(frozen=True, eq=False, slots=True)
class RecordView:
    record: Record
    pointer: Expr
    alignment: int


@dataclass(frozen=True, eq=False, slots=True)
class Builtin:
    """A slice, a pointer, a member of an enum, or a sequence such as a `range`, with its parts."""

    name: str
    args: tuple[Value, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Method:
    """A function of the compiler, bound to a value: `x.conjugate`."""

    call: Callable[..., Value]
    receiver: Value


@dataclass(frozen=True, eq=False, slots=True)
class Closure:
    """A `def` or a `lambda` inside a kernel."""

    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Value]


@dataclass(frozen=True, eq=False, slots=True)
class Maybe:
    """None on some paths, and `value` on the others."""

    is_present: Expr
    value: Value


@dataclass(frozen=True, eq=False, slots=True)
class Conflict:
    """Paths have met with values that no one type holds. That is an error only if it is read."""

    first: str
    second: str


Value: TypeAlias = (
    "Expr | tuple[Value, ...] | Static | ArrayView | RecordView | Builtin | Method | Closure"
    " | Maybe | Conflict"
)


def tuple_like(model: object, items: Iterable[Value]) -> tuple[Value, ...]:
    """Keeps a named tuple's class."""
    kind: Any = type(model) if hasattr(model, "_fields") else tuple
    result: tuple[Value, ...] = tuple.__new__(kind, items)
    return result


def member(kind: type | None, value: Value) -> Builtin:
    """It stands for its value, except beside another member."""
    return Builtin("member", (Static(kind), value))


def enum_of(value: Value) -> type | None:
    match value:
        case Builtin("member", (Static(type() as kind), _)):
            return kind
    return None


def member_value(value: Value) -> Value:
    return value.args[1] if isinstance(value, Builtin) and value.name == "member" else value


def map_numbers(value: Value, change: Callable[[Expr], Expr]) -> Value:
    """`value`, with each number and pointer in it changed."""
    match value:
        case Const() | Var() | Op():
            return change(value)
        case tuple():
            return tuple_like(value, [map_numbers(item, change) for item in value])
        case ArrayView():
            pointer, shape = change(value.pointer), tuple(map(change, value.shape))
            strides = tuple(map(change, value.strides))
            return ArrayView(value.element, pointer, shape, strides, value.alignment)
        case RecordView():
            return replace(value, pointer=change(value.pointer))
        case Builtin():
            return Builtin(value.name, tuple(map_numbers(arg, change) for arg in value.args))
        case Maybe():
            return Maybe(change(value.is_present), map_numbers(value.value, change))
        case Method():
            return Method(value.call, map_numbers(value.receiver, change))
    return value


def numbers_in(value: Value) -> list[Expr]:
    found: list[Expr] = []

    def note(number: Expr) -> Expr:
        found.append(number)
        return number

    map_numbers(value, note)
    return found


def describe(value: Value) -> str:
    match value:
        case Const() | Var() | Op():
            return f"{'an' if value.type.name[0] == 'i' else 'a'} {value.type}"
        case tuple():
            return f"a tuple of {len(value)}"
        case ArrayView():
            memory = value.pointer.type.name.split()[0]
            return f"a {len(value.shape)}-dimensional {memory} array of {value.element}"
        case RecordView():
            return f"a {value.record}"
        case Builtin():
            return f"a {value.name} object"
        case Static(None):
            return "None"
        case Static(thing):
            name = getattr(thing, "__name__", None)
            return f"the {type(thing).__name__} {name}" if name else f"a {type(thing).__name__}"
        case Maybe():
            return f"{describe(value.value)} or None"
        case Conflict():
            return f"{value.first} or {value.second}"
    return "a function"


def is_none(value: Value) -> bool:
    return isinstance(value, Static) and value.object is None


def number(value: Value, what: str) -> Expr:
    if not isinstance(value, NUMBERS):
        hint = " Kernels have no whole-array arithmetic: index the array, in a loop if need be."
        raise Refusal(
            f"{what} must be a number, but is {describe(value)}."
            + (hint if isinstance(value, ArrayView) else "")
        )
    return value


def integer(value: Value, what: str) -> Expr:
    if not isinstance(value, NUMBERS) or not value.type.is_integer:
        is_float = isinstance(value, NUMBERS) and value.type.kind == "f"
        hint = " Convert it with int(), or divide with //."
        raise Refusal(
            f"{what} must be an integer, but is {describe(value)}." + (hint if is_float else "")
        )
    return value


def constant_integer(value: Value, what: str) -> int:
    known = known_integer(integer(value, what))
    if known is None:
        raise Refusal(
            f"{what} must be known when the kernel is compiled: a literal, a global, or "
            "arithmetic on those."
        )
    return known
