"""Translates a thread-level function: its reserved names, and how its memories are filled."""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kerna._compiler import tree
from kerna._compiler.builder import const, known_integer
from kerna._compiler.errors import Place, Refusal
from kerna._compiler.front import arrays, values
from kerna._compiler.front.dialect import Dialect, Intrinsic, Special
from kerna._compiler.front.evaluate import locate
from kerna._compiler.front.source import Definition
from kerna._compiler.front.translate import Translator
from kerna._compiler.front.values import ArrayView, Builtin, Static, Value
from kerna._compiler.options import Options
from kerna._compiler.passes.writes import written_arrays
from kerna._compiler.rules import NumbaRules
from kerna._compiler.targets import Target
from kerna._compiler.tree import Expr, Op, Var
from kerna._compiler.types import INT32, INT64, POINTERS, Space

_Terms = Counter[object]
"""A sum of unknowns, each with its factor. The key None has the constant."""


class Fill(NamedTuple):
    """A copy into shared memory."""

    attendance: tree.Assign
    """Sets the number of threads that take part to the whole block."""
    copy: tree.Statement
    source: ArrayView
    place: Place


class UrutuTranslator(Translator):
    def __init__(
        self, definition: Definition, block: Sequence[int], target: Target, options: Options
    ) -> None:
        names: dict[str, object] = {
            "fill shared": Intrinsic(UrutuTranslator._fill_shared),
            "fill register": Intrinsic(UrutuTranslator._fill_register),
            "fill global": Intrinsic(functools.partial(_view_of_copy, "global"), "__global"),
            "fill constant": Intrinsic(functools.partial(_view_of_copy, "constant"), "__constant"),
        }
        for axis, letter in enumerate("xyz"):
            names[f"T{letter}"] = block[axis]
            for prefix, what in (("t", "thread"), ("b", "block"), ("B", "grid_size")):
                names[prefix + letter] = Special(functools.partial(_position, what, axis))
        super().__init__(definition, Dialect(NumbaRules(), names), target, options)
        self.block = block
        self.fills: list[Fill] = []
        self._meanings: dict[Expr, Expr] = {}

    def bind(self, name: str, value: Value) -> Value:
        held = super().bind(name, value)
        if isinstance(value, Op) and isinstance(held, Var):
            self._meanings[held] = value
        return held

    def _terms(self, number: Expr, depth: int = 0) -> _Terms:
        number = self._meanings.get(number, number)
        if (known := known_integer(number)) is not None:
            return Counter({None: known})
        if not isinstance(number, Op) or depth > 8:
            return Counter({number: 1})
        parts = [self._terms(arg, depth + 1) for arg in number.args]
        if number.name == "cast" and number.type is INT64 and number.args[0].type.is_integer:
            return parts[0]
        if number.name in ("add", "subtract"):
            (parts[0].update if number.name == "add" else parts[0].subtract)(parts[1])
            return parts[0]
        if number.name == "multiply":
            for factor, other in (parts, parts[::-1]):
                if factor.keys() <= {None}:
                    return Counter({key: count * factor[None] for key, count in other.items()})
        return Counter({(number.name, number.type, *(frozenset(p.items()) for p in parts)): 1})

    def _capacity(self, name: str, key: Value, extent: Expr) -> int:
        """The most elements that a slice can have."""
        if (known := known_integer(extent)) is not None:
            return known
        if isinstance(key, Builtin) and not values.is_none(key.args[1]):
            start, stop, step = (
                const(default) if values.is_none(each) else values.integer(each, "a bound")
                for each, default in zip(key.args, (0, 0, 1), strict=True)
            )
            length = self._terms(stop)
            length.subtract(self._terms(start))
            count, stride = length.pop(None, 0), known_integer(step) or 0
            if not any(length.values()) and count > 0 and stride > 0:
                return -(-count // stride)
        raise Refusal(
            f"the size of '{name}' must be known when the kernel is compiled: give each axis "
            "bounds that are a constant apart, as in a[0:100] or a[bx * Tx : (bx + 1) * Tx]."
        )

    def _allocate(self, space: Space, name: str, key: Value, source: ArrayView) -> ArrayView:
        keys = key if isinstance(key, tuple) else (key,)
        slices: list[Value] = [each for each in keys if isinstance(each, Builtin)]
        if any(isinstance(each, Static) for each in keys):
            slices = []
        slices += [values.NONE] * len(source.shape)
        shape = [self._capacity(name, *pair) for pair in zip(slices, source.shape, strict=False)]
        identity = name, source.element, *shape
        if identity not in self.shared:
            pointer = self.build.buffer(space, math.prod(shape) * source.element.size)
            self.shared[identity] = arrays.dense(source.element, pointer, shape)
        return self.shared[identity]

    def _copy(self, buffer: ArrayView, source: ArrayView, first: Expr, step: Expr) -> ArrayView:
        """Copies every `step`th element, in a loop that is the last statement emitted."""
        build = self.build
        index, size = build.variable(first, "index"), arrays.size(build, buffer)
        with build.loop() as leave:
            with build.when(build.op("greater_equal", index, size)):
                build.emit(leave)
            rest: Expr = index
            position: list[Expr] = []
            for extent in buffer.shape[:0:-1]:
                position.insert(0, build.hold(build.op("remainder", rest, extent)))
                rest = build.hold(build.index("/", rest, extent))
            position.insert(0, rest)
            inside = (build.op("less", *pair) for pair in zip(position, source.shape, strict=True))
            with build.when(functools.reduce(functools.partial(build.op, "logical_and"), inside)):
                element = arrays.read(build, arrays.subscript(self, source, tuple(position)))
                arrays.write(self, arrays.subscript(self, buffer, tuple(position)), element)
            build.emit(tree.Assign(index, build.index("+", index, step)))
        return ArrayView(
            buffer.element, buffer.pointer, source.shape, buffer.strides, buffer.alignment
        )

    def _fill_shared(self, name: Static, owner: Value, key: Value) -> Value:
        build, source = self.build, self.hold(_pick(self, owner, key))
        if not isinstance(source, ArrayView) or not _is_outside_block(source):
            raise Refusal(
                f"'{name.object}' is __shared, so it is filled from a slice of an argument, as in "
                f"a[0:100], not from {values.describe(source)}."
            )
        buffer = self._allocate("shared", name.object, key, source)
        threads = math.prod(self.block)
        thread: Expr = const(0)
        for axis in (2, 1, 0):
            along = build.cast(build.position("thread", axis), INT64)
            thread = build.index("+", build.index("*", thread, self.block[axis]), along)
        attendance = tree.Assign(Var(INT32, "attendance"), const(threads, INT32))
        build.emit(attendance)
        # If some threads have returned or taken another branch, each of the rest copies it all.
        are_all_here = build.op("equal", attendance.target, attendance.value)
        first = build.where(are_all_here, thread, const(0))
        step = build.hold(build.where(are_all_here, const(threads), const(1)), "step")
        filled = self._copy(buffer, source, first, step)
        self.fills.append(Fill(attendance, build.body[-1], source, self.frame.place))
        return filled

    def _fill_register(self, name: Static, owner: Value, key: Value) -> Value:
        source = self.hold(_pick(self, owner, key))
        if not isinstance(source, ArrayView):
            return source
        if source.pointer.type is POINTERS["local"]:
            raise Refusal(f"'{name.object}' cannot be filled from another __register array.")
        buffer = self._allocate("local", name.object, key, source)
        return self._copy(buffer, source, const(0), const(1))


def _position(what: str, axis: int, t: Translator) -> Value:
    return t.build.position(what, axis)


def _is_outside_block(array: ArrayView) -> bool:
    return array.pointer.type in (POINTERS["global"], POINTERS["constant"])


def _pick(t: Translator, owner: Value, key: Value) -> Value:
    """`owner[key]`, or with no key `owner`."""
    if values.is_none(key):
        return owner
    if isinstance(owner, tuple):
        return arrays.tuple_item(t, owner, key)
    return arrays.read(t.build, locate(t, owner, key))


def _view_of_copy(
    space: str, t: Translator, name: Static, owner: Value, key: Value, copy: Value | None = None
) -> Value:
    picked = _pick(t, owner, key)
    if space == "constant" and not isinstance(picked, ArrayView):
        return picked
    is_embedded = isinstance(picked, ArrayView) and picked.pointer.type is POINTERS["constant"]
    if space == "constant" and is_embedded:
        return picked
    if copy is None or not isinstance(picked, ArrayView):
        raise Refusal(
            f"'{name.object}' is __{space}, so it is filled from a slice of an argument, as in "
            "a[0:100]."
        )
    assert isinstance(owner, ArrayView)
    if any(each.pointer is owner.pointer for each in written_arrays(t.build.kernel)):
        raise Refusal(
            f"'{name.object}' is __{space}, so it is filled as the kernel starts; set it before "
            "the kernel writes to its source."
        )
    return _pick(t, copy, key)
