"""A sweep over some arrays, as a typed tree."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kerna._compiler import mixed, tree, types
from kerna._compiler.builder import Builder, const
from kerna._compiler.errors import KernelError, Place
from kerna._compiler.fusion.graph import Node, needed
from kerna._compiler.fusion.layout import Step
from kerna._compiler.targets import Target
from kerna._compiler.tree import Const, Expr
from kerna._compiler.types import INT64, UINT8, UINT16, ArrayType, Scalar

MOST_PARAMETERS = 256


class Sweep(NamedTuple):
    """All that one kernel's code depends on.

    Its parameters are the arrays that it reads, stores and reduces into; its numbers; for each
    axis, the extent and the strides that are "any"; and, if it reduces, those of `Split`.
    """

    reads: tuple[Node, ...]
    numbers: tuple[Node, ...]
    stores: tuple[Node, ...]
    reductions: tuple[tuple[str, Node], ...]
    ndims: tuple[int, ...]
    """Of each array."""
    kept: tuple[tuple[Step, ...], ...]
    """For each axis that is not reduced, how the arrays that are read and stored move along it."""
    reduced: tuple[tuple[Step, ...], ...]
    width: int
    """How many neighbours along the last axis a thread takes at once."""
    block: int
    cooperates: bool
    """Whether a team may have more than one thread."""


class Split(NamedTuple):
    """Each result of a reduction is cut into pieces, and a team of threads reduces each."""

    pieces: int
    piece_length: int
    """In vectors."""
    team_bits: int
    """The binary logarithm of a team's size."""


def translate(name: str, sweep: Sweep, target: Target) -> tree.Kernel:
    translator = _Translator(name, sweep, target)
    if sweep.reductions:
        translator.reduce()
    else:
        translator.map()
    return translator.build.kernel


def check_size(kernel: tree.Kernel, place: Place) -> None:
    count = sum(
        1 if isinstance(each, tree.Var) else 2 + 2 * each.type.ndim for each in kernel.parameters
    )
    if count > MOST_PARAMETERS:
        raise KernelError(
            f"the arrays, their shapes and the numbers need {count} parameters, but a kernel can "
            f"have {MOST_PARAMETERS}; split the function in two.",
            place,
        )


class _Axis(NamedTuple):
    extent: Expr
    strides: list[Expr]


def _identity(operation: str, type: Scalar) -> Const:
    if operation not in ("minimum", "maximum"):
        return const(int(operation in ("multiply", "logical_and")), type)
    is_least = operation == "maximum"
    if type.kind == "b":
        return const(not is_least, type)
    if type.is_integer:
        limits = np.iinfo(type.dtype)
        return const(limits.min if is_least else limits.max, type)
    end = -math.inf if is_least else math.inf
    return const(complex(end, end) if type.kind == "c" else end, type)


def _lane_type(type: Scalar) -> Scalar:
    return {"bool": UINT8, "float16": UINT16}.get(type.name, type.real)


class _Translator:
    def __init__(self, name: str, sweep: Sweep, target: Target) -> None:
        self.sweep, self.build = sweep, Builder(name, target)
        build, reduced = self.build, [node for _, node in sweep.reductions]
        self.nodes = needed([*sweep.stores, *reduced], set(sweep.reads))
        arrays = [("in", node) for node in sweep.reads]
        arrays += [("out", node) for node in (*sweep.stores, *reduced)]
        pointers: list[Expr] = [
            build.array_parameter(role, ArrayType(node.type, ndim)).pointer
            for (role, node), ndim in zip(arrays, sweep.ndims, strict=True)
        ]
        self.walked = [*sweep.reads, *sweep.stores]
        self.pointers, self.totals = pointers[: len(self.walked)], pointers[len(self.walked) :]
        self.numbers: dict[Node, Expr] = {
            node: build.scalar_parameter("number", node.type) for node in sweep.numbers
        }
        self.kept = [self.axis(steps) for steps in sweep.kept]
        self.reduced = [self.axis(steps) for steps in sweep.reduced]

    def axis(self, steps: Sequence[Step]) -> _Axis:
        extent = self.build.scalar_parameter("extent", INT64)
        strides: list[Expr] = [
            self.build.scalar_parameter("stride", INT64)
            if step == "any"
            else const(node.type.size if step == "dense" else 0)
            for step, node in zip(steps, self.walked, strict=True)
        ]
        return _Axis(extent, strides)

    def size(self, axes: Sequence[_Axis]) -> Expr:
        multiply = functools.partial(self.build.index, "*")
        return self.build.hold(functools.reduce(multiply, (axis.extent for axis in axes)), "size")

    def divide(self, index: Expr, extent: Expr) -> tuple[Expr, Expr]:
        build = self.build
        quotient = build.hold(build.index("/", index, extent))
        return quotient, build.hold(build.index("-", index, build.index("*", quotient, extent)))

    def locate(self, pointers: Sequence[Expr], axes: Sequence[_Axis], index: Expr) -> list[Expr]:
        """Moves each array's pointer to the element that is `index` from it along `axes`."""
        build = self.build
        for at, axis in reversed(list(enumerate(axes))):
            index, position = self.divide(index, axis.extent) if at else (index, index)
            pointers = [
                build.advance(pointer, build.index("*", position, stride))
                for pointer, stride in zip(pointers, axis.strides, strict=True)
            ]
        return [build.hold(pointer, "address") for pointer in pointers]

    # Elements

    def load(self, address: Expr, type: Scalar, width: int) -> list[Expr]:
        build, lane_type = self.build, _lane_type(type)
        if width == 1:
            return [build.load(address, type)]
        count = width * type.size // lane_type.size
        vector = build.load(address, types.vector(lane_type, count))
        lanes = [build.primitive(f"lane_{axis}", lane_type, vector) for axis in "xyzw"[:count]]
        if type.kind == "c":
            return [build.complex(lanes[at], lanes[at + 1], type) for at in range(0, count, 2)]
        convert = build.bitcast if type.kind == "f" else build.cast
        return [convert(lane, type) for lane in lanes]

    def store(self, address: Expr, values: Sequence[Expr]) -> None:
        build, type = self.build, values[0].type
        if len(values) == 1:
            build.emit(tree.Store(address, values[0]))
            return
        if type.kind == "c":
            lanes = [build.op(part, value) for value in values for part in ("real", "imag")]
        else:
            convert = build.bitcast if type.kind == "f" else build.cast
            lanes = [convert(value, _lane_type(type)) for value in values]
        vector = build.primitive("vector", types.vector(lanes[0].type, len(lanes)), *lanes)
        build.emit(tree.Store(address, vector))

    def evaluate(self, node: Node, args: Sequence[Expr]) -> Expr:
        if node.name in ("constant", "literal"):
            return const(node.detail.item(), node.type)
        if node.name == "fill":
            return args[0]
        if node.name == "cast":
            return self.build.cast(args[0], node.type)
        if node.name == "where":
            return self.build.where(*args)
        if args[0].type is not args[-1].type:
            return mixed.compare(self.build, node.name, *args)
        return self.build.op(node.name, *args)

    def visit(self, addresses: Sequence[Expr], width: int) -> list[dict[Node, Expr]]:
        """Loads, computes and stores `width` neighbours. Returns every node's value at each."""
        sweep = self.sweep
        lanes = [dict(self.numbers) for _ in range(width)]
        steps = (sweep.reduced or sweep.kept)[-1]
        for node, address, step in zip(sweep.reads, addresses, steps, strict=False):
            loaded = self.load(address, node.type, 1 if step == "none" else width)
            for at, values in enumerate(lanes):
                values[node] = self.build.hold(loaded[at % len(loaded)])
        for values in lanes:
            for node in self.nodes:
                if node not in values:
                    args = [values[arg] for arg in node.args]
                    values[node] = self.build.hold(self.evaluate(node, args))
        for node, address in zip(sweep.stores, addresses[len(sweep.reads) :], strict=True):
            self.store(address, [values[node] for values in lanes])
        return lanes

    # Kernels

    def map(self) -> None:
        build, width, size = self.build, self.sweep.width, self.size(self.kept)
        first = build.hold(build.index("*", build.global_position(0), width), "first")
        whole = tree.If(build.op("less_equal", build.index("+", first, width), size), [])
        build.emit(whole)
        with build.inside(whole.then):
            self.visit(self.locate(self.pointers, self.kept, first), width)
        if width > 1 and len(self.kept) == 1:
            with build.inside(whole.otherwise), build.count(build.index("-", size, first)) as at:
                self.visit(self.locate(self.pointers, self.kept, build.index("+", first, at)), 1)

    def reduce(self) -> None:
        build, sweep = self.build, self.sweep
        pieces, length, bits = (build.scalar_parameter(n, INT64) for n in Split._fields)
        team_bits = bits if sweep.cooperates else const(0)
        team_size = build.hold(build.op("left_shift", const(1), team_bits), "team_size")
        thread = build.hold(build.global_position(0), "thread")
        team = build.hold(build.op("right_shift", thread, team_bits), "team")
        member = build.hold(build.op("bitwise_and", thread, build.index("-", team_size, 1)))
        piece, result = self.divide(team, self.size(self.kept))
        has_work = build.hold(build.op("less", piece, pieces), "has_work")
        totals = [
            build.variable(_identity(name, node.type), "total") for name, node in sweep.reductions
        ]

        with build.when(has_work):
            row = self.locate(self.pointers, self.kept, result)
            start = build.hold(build.index("*", piece, length))
            vectors = build.index("/", self.size(self.reduced), sweep.width)
            stop = build.hold(build.op("minimum", build.index("+", start, length), vectors), "stop")
            at = build.variable(build.index("+", start, member), "at")
            with build.loop() as leave:
                with build.when(build.op("greater_equal", at, stop)):
                    build.emit(leave)
                index = build.hold(build.index("*", at, sweep.width))
                lanes = self.visit(self.locate(row, self.reduced, index), sweep.width)
                for total, (name, node) in zip(totals, sweep.reductions, strict=True):
                    combine = functools.partial(build.op, name)
                    vector = functools.reduce(combine, (values[node] for values in lanes))
                    build.emit(tree.Assign(total, combine(total, vector)))
                build.emit(tree.Assign(at, build.index("+", at, team_size)))

        if sweep.cooperates:
            self.combine_teams(totals, member, team_size)
        with build.when(build.op("logical_and", has_work, build.op("equal", member, const(0)))):
            for total, pointer in zip(totals, self.totals, strict=True):
                address = build.advance(pointer, build.index("*", team, total.type.size))
                build.emit(tree.Store(address, total))

    def combine_teams(self, totals: Sequence[tree.Var], member: Expr, team_size: Expr) -> None:
        """Leaves each team's totals with its first member."""
        build, block = self.build, self.sweep.block
        thread = build.cast(build.position("thread", 0), INT64)
        slots = [
            build.hold(
                build.advance(build.buffer("shared", block * size), build.index("*", thread, size))
            )
            for size in (total.type.size for total in totals)
        ]
        for slot, total in zip(slots, totals, strict=True):
            build.emit(tree.Store(slot, total))
        for distance in (block >> shift for shift in range(1, block.bit_length())):
            build.emit(tree.Barrier())
            is_in_team = build.op("less", const(distance), team_size)
            with build.when(
                build.op("logical_and", is_in_team, build.op("less", member, const(distance)))
            ):
                for slot, total, (name, _) in zip(
                    slots, totals, self.sweep.reductions, strict=True
                ):
                    other = build.load(
                        build.advance(slot, const(distance * total.type.size)), total.type
                    )
                    build.emit(tree.Assign(total, build.op(name, total, other)))
                    build.emit(tree.Store(slot, total))
