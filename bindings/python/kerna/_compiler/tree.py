"""The typed tree, which every front end makes and the emitter reads.

It has only numbers and pointers: a front end takes tuples and arrays apart, and inlines calls.
Expressions have no effects and touch no memory. Every conversion is written out.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple, TypeAlias

from kerna._compiler.errors import Place
from kerna._compiler.types import ArrayType, Scalar, Space

Number: TypeAlias = bool | int | float | complex

# Expressions


@dataclass(eq=False, slots=True)
class Const:
    type: Scalar
    value: Number


@dataclass(eq=False, slots=True)
class Var:
    """A variable of one thread. `name` is only a hint for the emitter."""

    type: Scalar
    name: str = "t"
    natural_bits: int | None = None
    """If set, its value is always from 0 to 2**natural_bits - 1."""
    between: tuple[Expr, Expr] | None = None
    """If set, its value is never below the first, nor above the second."""
    is_negative: Expr | None = None
    """If set, the 65th bit of an int64 that may hold a uint64; see `mixed`."""


@dataclass(eq=False, slots=True)
class Op:
    """A row of `operations.OPERATIONS`, or a primitive of the target that has no effect."""

    type: Scalar
    name: str
    args: tuple[Expr, ...] = ()
    depth: int = 1
    callee: Callee | None = None
    """If set, what it calls instead."""


Expr: TypeAlias = Const | Var | Op


def sign_bit(value: Expr) -> Expr | None:
    return value.is_negative if isinstance(value, Var) else None


# Statements


@dataclass(eq=False, slots=True)
class Assign:
    target: Var
    value: Expr


@dataclass(eq=False, slots=True)
class Load:
    target: Var
    address: Expr
    is_aligned: bool = True
    hint: str = ""
    """PTX's letters for how to cache it, such as "cs"."""


@dataclass(eq=False, slots=True)
class Store:
    address: Expr
    value: Expr
    is_aligned: bool = True
    hint: str = ""


@dataclass(eq=False, slots=True)
class Effect:
    """A primitive of the target that must stay where it is. It may write through a pointer."""

    target: Var | None
    name: str
    args: tuple[Expr, ...] = ()
    callee: Callee | None = None


@dataclass(eq=False, slots=True)
class Print:
    """`format` is the target's printf's."""

    format: str
    args: tuple[Expr, ...] = ()


@dataclass(eq=False, slots=True)
class Barrier:
    """Waits for the block. An int32 `target` gets the number of threads whose `vote` is true."""

    place: Place | None = None
    target: Var | None = None
    vote: Expr | None = None


class Failure(NamedTuple):
    """An exception that a kernel can raise. `message` is as kerna_function_with_failures takes."""

    kind: type
    message: str
    place: Place


@dataclass(eq=False, slots=True)
class Check:
    """Ends the thread with a failure unless 0 <= `position` < `extent`. The user wrote `index`."""

    position: Expr
    extent: Expr
    index: Expr
    failure: Failure


@dataclass(eq=False, slots=True)
class Fail:
    """Reports a failure. The `Leave` that ends the thread follows it."""

    failure: Failure


@dataclass(eq=False, slots=True)
class If:
    condition: Expr
    then: Body
    otherwise: Body = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Loop:
    """Repeats until a `Leave` ends a block around it."""

    body: Body


@dataclass(eq=False, slots=True)
class Block:
    label: int
    body: Body


@dataclass(eq=False, slots=True)
class Leave:
    """Goes to the end of the enclosing block with this label: a break, a continue or a return."""

    label: int


@dataclass(eq=False, slots=True)
class Call:
    """Runs `body`, which has no barrier and no jump out of it, as a function of its own."""

    body: Body


@dataclass(eq=False, slots=True)
class Line:
    """Says which line the next statements come from, for profilers."""

    place: Place


Statement: TypeAlias = (
    Assign
    | Load
    | Store
    | Effect
    | Print
    | Barrier
    | Check
    | Fail
    | If
    | Loop
    | Block
    | Leave
    | Call
    | Line
)
Body: TypeAlias = list[Statement]

KERNEL_END = 1
"""The label whose `Leave` ends the thread."""

# Kernels


@dataclass(eq=False, slots=True)
class ArrayParameter:
    """One argument, which the library passes as a pointer, an offset, extents and strides."""

    name: str
    type: ArrayType
    pointer: Var
    """The address of the first element."""
    shape: tuple[Var, ...]
    strides: tuple[Var, ...]
    """In bytes."""
    is_constant: bool = False
    """Whether nothing writes its memory during the launch, so that a GPU may cache it anywhere."""


Parameter: TypeAlias = Var | ArrayParameter


@dataclass(eq=False, slots=True)
class Buffer:
    """Memory that a kernel declares."""

    pointer: Var
    space: Space
    nbytes: int
    contents: bytes = b""
    """For constant memory."""
    alignment: int = 16
    name: str = ""
    """The first that the user gave it."""


@dataclass(eq=False, slots=True)
class Callee:
    """A function of CUDA C: one that is linked in, or with a `body`, a recursive one."""

    name: str
    result: Scalar | None = None
    links: tuple[object, ...] = ()
    """The code that defines it, as paths or `LinkableCode`."""
    body: Kernel | None = None
    place: Place | None = None


@dataclass(eq=False, slots=True)
class Kernel:
    name: str
    parameters: list[Parameter] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    body: Body = field(default_factory=list)
    results: list[Var] = field(default_factory=list)
    """What it sets, if it is no kernel but a scalar function; see `scalar`."""
    dynamic_shared: tuple[Var, Var] | None = None
    """If it is used, the address and size of the shared memory that the launch gives."""
    report: Var | None = None
    """If it can fail, the address of the `kerna_report` that the library passes last."""
    failures: dict[Failure, int] = field(default_factory=dict)
    """The number by which it reports each."""
    captured: list[object] = field(default_factory=list)
    """The device arrays that are its globals. They are its last parameters."""
    calls_out: bool = False
    """Whether it may have a `Callee`."""
    last_label: int = KERNEL_END

    def new_label(self) -> int:
        self.last_label += 1
        return self.last_label


def bodies(statement: Statement) -> tuple[Body, ...]:
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    return (statement.body,) if isinstance(statement, (Loop, Block, Call)) else ()


def walk(body: Body) -> Iterator[Statement]:
    """Every statement, in the order of the text."""
    pending = body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for inner in reversed(bodies(statement)):
            pending += reversed(inner)


def holds_barrier(statement: Statement) -> bool:
    return any(isinstance(each, Barrier) for each in walk([statement]))


def exits(body: Body) -> set[int]:
    """The labels outside `body` that it may leave for."""
    statements = list(walk(body))
    own = {each.label for each in statements if isinstance(each, Block)}
    return {each.label for each in statements if isinstance(each, Leave)} - own


def redirected(body: Body, labels: Collection[int], jump: Callable[[int], Body]) -> Body:
    """`body`, with `jump(label)` for each `Leave` for one of the labels."""
    result: Body = []
    for statement in body:
        for inner in bodies(statement):
            inner[:] = redirected(inner, labels, jump)
        if isinstance(statement, Leave) and statement.label in labels:
            result += jump(statement.label)
        else:
            result.append(statement)
    return result


def substitute(statement: Statement, change: Callable[[Expr], Expr]) -> None:
    """Applies `change` to the statement's target, and to each part of its operands."""

    def changed(value: Expr) -> Expr:
        if isinstance(value, Op) and value.args:
            value = replace(value, args=tuple(map(changed, value.args)))
        return change(value)

    for each in fields(statement):
        value = getattr(statement, each.name)
        if each.name == "args":
            setattr(statement, each.name, tuple(map(changed, value)))
        elif isinstance(value, (Var, Op)):
            setattr(statement, each.name, changed(value))


def targets(body: Body) -> Iterator[Var]:
    """Each variable, as often as it is set."""
    for statement in walk(body):
        if isinstance(target := getattr(statement, "target", None), Var):
            yield target


def occurrences(body: Body) -> Iterator[Var]:
    """Each variable, as often as it is read or set."""
    for statement in walk(body):
        yield from variables(*operands(statement))
        if isinstance(target := getattr(statement, "target", None), Var):
            yield target


def operands(statement: Statement) -> tuple[Expr, ...]:
    match statement:
        case Assign():
            return (statement.value,)
        case Load():
            return (statement.address,)
        case Store():
            return statement.address, statement.value
        case Check():
            return statement.position, statement.extent, statement.index
        case If():
            return (statement.condition,)
        case Effect() | Print():
            return statement.args
        case Barrier() if statement.vote is not None:
            return (statement.vote,)
    return ()


def parts(*expressions: Expr) -> Iterator[Expr]:
    """The expressions, and all those inside them."""
    pending = list(expressions)
    while pending:
        expression = pending.pop()
        yield expression
        if isinstance(expression, Op):
            pending += expression.args


def variables(*expressions: Expr) -> list[Var]:
    return [part for part in parts(*expressions) if isinstance(part, Var)]


def callees(kernel: Kernel) -> list[Callee]:
    """All that it calls, however indirectly."""
    found: dict[Callee, None] = {}
    pending = [kernel] * kernel.calls_out
    while pending:
        for statement in walk(pending.pop().body):
            for each in (statement, *parts(*operands(statement))):
                if (callee := getattr(each, "callee", None)) and callee not in found:
                    found[callee] = None
                    pending += [callee.body] if callee.body else []
    return list(found)
