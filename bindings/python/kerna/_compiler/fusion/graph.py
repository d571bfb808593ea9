"""What a whole-array function computes, for any shapes."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from kerna import capi
from kerna._compiler.errors import Refusal
from kerna._compiler.types import Scalar

Shape = tuple[int, ...]

MOST_STEPS = 20_000
TOTALS = ("reduce", "scan")
_NEED_AN_ELEMENT = ("minimum", "maximum", "fmin", "fmax", "argmin", "argmax")

_serials = itertools.count()
_SERIAL = operator.attrgetter("serial")


@dataclass(eq=False, slots=True)
class Node:
    """An array. `name` is a row of `OPERATIONS`, "cast", "where", or one of these:

    argument   `detail` is its position
    constant   `detail` is a NumPy scalar, which the kernel may get as a parameter
    literal    the same, but always compiled in
    number     a constant that has become a parameter; `detail` is its slot
    fill       the first operand in the shape of the second, whose elements are not read
    reduce     `detail` is a `Reduction`, which is computed in the operand's type
    scan       the same, with a result for each element
    """

    name: str
    type: Scalar
    shape: Shape
    """In the call that was traced. For other calls, only its length holds."""
    args: tuple[Node, ...] = ()
    detail: Any = None
    place: int | None = None
    """Of a constant that a `HostProgram` computes, where it is among that one's values."""
    serial: int = field(default_factory=_serials.__next__)

    @property
    def ndim(self) -> int:
        return len(self.shape)


class Reduction(NamedTuple):
    operation: str
    """A row of `OPERATIONS`, "argmin" or "argmax"."""
    axes: tuple[int, ...]
    keeps_axes: bool = False
    is_mean: bool = False


def apply(name: str, type: Scalar, *args: Node, detail: Reduction | None = None) -> Node:
    return Node(name, type, result_shape(name, [arg.shape for arg in args], detail), args, detail)


def result_shape(name: str, shapes: Sequence[Shape], detail: Any = None) -> Shape:
    """Of a node whose operands have these shapes."""
    if name == "reduce":
        operation, axes, keeps_axes, _ = detail
        if operation in _NEED_AN_ELEMENT and any(shapes[0][at] == 0 for at in axes):
            raise capi.KernaValueError(f"an array of the shape {shapes[0]} has no {operation}.")
        return tuple(
            1 if at in axes else extent
            for at, extent in enumerate(shapes[0])
            if keeps_axes or at not in axes
        )
    shape = _broadcast(shapes)
    if name == "fill" and shape != shapes[1]:
        raise shape_error(shapes[0], shapes[1])
    return shape


def shape_error(shape: Shape, destination: Shape) -> Exception:
    return capi.KernaValueError(f"a result of the shape {shape} does not fit {destination}.")


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    distinct = {shape for shape in shapes if shape}
    if len(distinct) < 2:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        raise capi.KernaValueError(
            f"arrays of the shapes {' and '.join(map(str, shapes))} cannot be broadcast together."
        ) from None


def cast(node: Node, type: Scalar) -> Node:
    if node.type.kind == "c" and type.kind not in "bc":
        raise Refusal(f"a {node.type} cannot become a {type}; take its .real, .imag or abs().")
    return node if node.type is type else apply("cast", type, node)


def fill(value: Node, model: Node) -> Node:
    return apply("fill", value.type, value, model)


def needed(roots: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """The roots and what they are made of, operands first. Does not look inside `known` nodes."""
    found, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in found:
            found.add(node)
            pending += () if node in known else node.args
    return sorted(found, key=_SERIAL)
