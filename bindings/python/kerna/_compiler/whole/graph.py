"""What a whole-array function computes, for any shapes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kerna._compiler.errors import Refusal
from kerna._compiler.types import Scalar

MOST_STEPS = 20_000

_serials = itertools.count()


@dataclass(eq=False, slots=True)
class Node:
    """An array. `name` is a row of `OPERATIONS`, "cast", "where", or one of these:

    argument   `detail` is its position
    number     `detail` is its place among the results of the `HostProgram`
    constant   `detail` is its value
    reduce     `detail` is a `Reduction`
    count      how many elements go into each result of the reduce node `detail`
    """

    name: str
    type: Scalar
    ndim: int
    args: tuple[Node, ...] = ()
    detail: Any = None
    serial: int = field(default_factory=_serials.__next__)


class Reduction(NamedTuple):
    operation: str
    axes: tuple[int, ...]
    keeps_axes: bool


def apply(name: str, type: Scalar, *args: Node) -> Node:
    return Node(name, type, max(arg.ndim for arg in args), args)


def cast(node: Node, type: Scalar) -> Node:
    if node.type.kind == "c" and type.kind not in "bc":
        raise Refusal(f"a {node.type} cannot become a {type}; take its .real, .imag or abs().")
    return node if node.type is type else apply("cast", type, node)


def needed(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """The roots and what they are made of, operands first. Does not look inside `known` nodes."""
    found, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += () if node in known else node.args
    return sorted(found, key=lambda node: node.serial)


class _Step(NamedTuple):
    function: Callable[..., Any]
    operands: tuple[int, ...]
    kind: type
    promised: str | None


class HostProgram:
    """The arithmetic that involves no array, which Python repeats at each call.

    So numbers behave exactly as they would without Kerna, and a new value needs no new kernel.
    """

    def __init__(self, arguments: Sequence[Any]) -> None:
        self.values = list(arguments)
        """Of the call being traced: the arguments, and then the result of each step."""
        self._steps: list[_Step] = []

    def add(self, function: Callable[..., Any], *operands: int, is_promise: bool = False) -> int:
        """Returns the result's place. With `is_promise`, the trace holds only for that result."""
        if len(self._steps) >= MOST_STEPS:
            raise Refusal(f"a fused function can take {MOST_STEPS} steps at most.")
        result = function(*(self.values[place] for place in operands))
        # Unlike ==, the text tells the zeros apart and finds a NaN the same as itself.
        promised = repr(result) if is_promise else None
        self._steps.append(_Step(function, operands, type(result), promised))
        self.values.append(result)
        return len(self.values) - 1

    def run(self, arguments: list[Any]) -> list[Any] | None:
        """The values for another call, or None if the function would take another course."""
        values = arguments.copy()
        for function, operands, kind, promised in self._steps:
            try:
                result = function(*[values[place] for place in operands])
            except (ArithmeticError, ValueError):
                return None  # Tracing again raises it, from the user's own line.
            if type(result) is not kind or (promised is not None and repr(result) != promised):
                return None
            values.append(result)
        return values
