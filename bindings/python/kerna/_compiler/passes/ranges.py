"""Lets a block skip the index checks that none of its threads can fail.

A check keeps a CPU's compiler from running threads side by side in vectors, and most cannot be
settled while compiling: `i < len(out)` says nothing of `len(a)`. But an index is usually
arithmetic on the thread's position, loop counters and arguments. Interval arithmetic then gives
its least and greatest value in a block, for a few instructions as the block starts. If these are
in range, the block runs a copy of the kernel without those checks. Only the blocks at an array's
edges run the original.
"""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter
from typing import NamedTuple

import numpy as np

from kerna._compiler import tree
from kerna._compiler.builder import Builder, const, known_integer
from kerna._compiler.operations import OPERATIONS
from kerna._compiler.targets import Target
from kerna._compiler.tree import Body, Const, Expr, Op, Var
from kerna._compiler.types import INT64, Scalar

_SAME_IN_BLOCK = ("block_", "grid_size_")
_HARMLESS = OPERATIONS.keys() | {"cast", "where"}
"""What may be computed early, and with any operands."""


class _Range(NamedTuple):
    """From `low` to `high`, two int64, provided that the conditions hold."""

    low: Expr
    high: Expr
    conditions: tuple[Expr, ...] = ()


def add_unchecked_copy(kernel: tree.Kernel, target: Target) -> None:
    """For a kernel without barriers."""
    ranges = _Ranges(kernel, target)
    proofs = {
        each: proof
        for each in tree.walk(kernel.body)
        if isinstance(each, tree.Check) and (proof := ranges.proof(each))
    }
    if not proofs:
        return
    build, positions = ranges.build, {check.position for check in proofs}
    labels = {tree.KERNEL_END: tree.KERNEL_END}

    def copy(body: Body) -> Body:
        result: Body = []
        for statement in body:
            match statement:
                case tree.Check() if statement in proofs:
                    pass
                case tree.Assign(place, Op(_, "from_end", (index, _))) if place in positions:
                    result.append(tree.Assign(place, index))
                case tree.If(condition, then, otherwise):
                    result.append(tree.If(condition, copy(then), copy(otherwise)))
                case tree.Loop(inner):
                    result.append(tree.Loop(copy(inner)))
                case tree.Block(label, inner):
                    labels[label] = kernel.new_label()
                    result.append(tree.Block(labels[label], copy(inner)))
                case tree.Leave(label):
                    result.append(tree.Leave(labels[label]))
                case _:
                    result.append(dataclasses.replace(statement))
        return result

    unchecked = copy(kernel.body)
    own: dict[Expr, Expr] = {each: Var(each.type, each.name) for each in tree.targets(unchecked)}
    for statement in tree.walk(unchecked):
        tree.substitute(statement, lambda value: own.get(value, value))
    conditions = dict.fromkeys(each for proof in proofs.values() for each in proof)
    is_safe = functools.reduce(functools.partial(build.op, "bitwise_and"), conditions)
    build.emit(tree.If(is_safe, unchecked, kernel.body))
    kernel.body = build.body


class _Ranges:
    def __init__(self, kernel: tree.Kernel, target: Target) -> None:
        self.build = Builder(kernel.name, target)
        """Of the code that runs as a block starts."""
        self.uniform: dict[Var, Expr] = {}
        """What that code calls each variable that has one value in the whole block."""
        self.ranges: dict[Var, _Range | None] = {}
        for parameter in kernel.parameters:
            numbers = (parameter,) if isinstance(parameter, Var) else parameter.shape
            self.uniform |= {each: each for each in numbers}
        if kernel.dynamic_shared is not None:
            self.uniform[kernel.dynamic_shared[1]] = kernel.dynamic_shared[1]
        counts = Counter(tree.targets(kernel.body))
        found: dict[Var, list[_Range | None]] = {}
        # Until its last assignment a variable has no range, so what a loop carries gets none.
        for each in tree.walk(kernel.body):
            if not (isinstance(each, tree.Assign) and each.target.type.kind in "biu"):
                continue
            variable = each.target
            if counts[variable] == 1 and (value := self._hoisted(each.value)):
                self.uniform[variable] = self.build.hold(value)
            elif variable.between is not None:
                self.ranges[variable] = self._span(*map(self.of, variable.between))
            else:
                found.setdefault(variable, []).append(self.of(each.value))
                if len(found[variable]) == counts[variable]:
                    self.ranges[variable] = functools.reduce(self._union, found[variable])

    def proof(self, check: tree.Check) -> tuple[Expr, ...] | None:
        """Conditions under which no thread of the block fails the check."""
        position, extent = self.of(check.position), self.of(check.extent)
        if position is None or extent is None:
            return None
        is_inside = self.build.op("less", position.high, extent.low)
        return (*self._within(position, 0, None), *extent.conditions, is_inside)

    def _hoisted(self, value: Expr) -> Expr | None:
        if value.type.kind not in "biu":
            return None  # Computed twice, a float might be rounded in two ways.
        if not isinstance(value, Op):
            return value if isinstance(value, Const) else self.uniform.get(value)
        args = [found for arg in value.args if (found := self._hoisted(arg))]
        name = value.name.removeprefix("index_")
        if value.name == "index_divide":
            name = "floor_divide"
        if len(args) < len(value.args) or not (
            name in _HARMLESS or name.startswith(_SAME_IN_BLOCK)
        ):
            return None
        return self.build.primitive(name, value.type, *args)

    def of(self, value: Expr) -> _Range | None:
        if not value.type.is_integer:
            return None
        if same := self._hoisted(value):
            bound = self.build.hold(self.build.cast(same, INT64))
            return self._fitting(_Range(bound, bound), value.type)
        if not isinstance(value, Op):
            return self.ranges.get(value) if isinstance(value, Var) else None
        if value.name.startswith("thread_"):
            size = self.build.cast(Op(value.type, f"block_size_{value.name[-1]}"), INT64)
            return _Range(const(0), self._op("subtract", size, const(1)))
        found = self._of_operation(value.name.removeprefix("index_"), value.args)
        return found and self._fitting(found, value.type)

    def _of_operation(self, name: str, args: tuple[Expr, ...]) -> _Range | None:
        if name == "where":
            return self._union(self.of(args[1]), self.of(args[2]))
        if not args:
            return None
        a = self.of(args[0])
        b = self.of(args[1]) if len(args) > 1 else None
        if name == "remainder" and b:
            return _Range(
                const(0), self._op("subtract", b.high, const(1)), self._within(b, 1, None)
            )
        if name == "bitwise_and" and b:
            return _Range(const(0), b.high, self._within(b, 0, None))
        if a is None or name == "cast":
            return a
        if name == "from_end":
            return a._replace(conditions=self._within(a, 0, None))
        if b is None:
            return None
        # Each of these is monotonic in either operand, unless it overflows or divides by zero.
        match name:
            case "add" | "subtract":
                limits = (-(2**61), 2**61), (-(2**61), 2**61)
            case "multiply":
                limits = (-(2**31), 2**31), (-(2**31), 2**31)
            case "floor_divide" | "divide":
                name, limits = "floor_divide", ((0, 2**62), (1, 2**62))
            case "left_shift":
                limits = (-(2**31), 2**31), (0, 31)
            case "right_shift":
                limits = (0, 2**62), (0, 63)
            case "fmin" | "fmax":
                limits = (-(2**62), 2**62), (-(2**62), 2**62)
            case _:
                return None
        conditions = tuple(dict.fromkeys(self._within(a, *limits[0]) + self._within(b, *limits[1])))
        if name in ("add", "fmin", "fmax"):
            return _Range(self._op(name, a.low, b.low), self._op(name, a.high, b.high), conditions)
        if name == "subtract":
            return _Range(self._op(name, a.low, b.high), self._op(name, a.high, b.low), conditions)
        corners = [self._op(name, x, y) for x in dict.fromkeys(a[:2]) for y in dict.fromkeys(b[:2])]
        low, high = (
            functools.reduce(functools.partial(self._op, pick), corners)
            for pick in ("fmin", "fmax")
        )
        return _Range(low, high, conditions)

    def _op(self, name: str, *args: Expr) -> Expr:
        return self.build.hold(self.build.op(name, *args))

    def _within(self, range_: _Range, least: int, most: int | None) -> tuple[Expr, ...]:
        tests = [self.build.op("greater_equal", range_.low, const(least))]
        if most is not None:
            tests.append(self.build.op("less_equal", range_.high, const(most)))
        return (*range_.conditions, *(each for each in tests if known_integer(each) != 1))

    def _fitting(self, range_: _Range, type: Scalar) -> _Range:
        """Nothing is known of a value that has wrapped."""
        if type is INT64:
            return range_
        limits = np.iinfo(type.dtype)
        most = int(limits.max) if type.size < 8 else None
        return range_._replace(conditions=self._within(range_, int(limits.min), most))

    def _span(self, low: _Range | None, high: _Range | None) -> _Range | None:
        return low and high and _Range(low.low, high.high, low.conditions + high.conditions)

    def _union(self, a: _Range | None, b: _Range | None) -> _Range | None:
        if a is None or b is None:
            return None
        conditions = tuple(dict.fromkeys(a.conditions + b.conditions))
        return _Range(self._op("fmin", a.low, b.low), self._op("fmax", a.high, b.high), conditions)
