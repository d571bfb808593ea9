"""Where paths meet: after a branch, at the top and the end of a loop, and after a call."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from kerna._compiler import mixed, tree
from kerna._compiler.builder import Builder, const
from kerna._compiler.errors import Place
from kerna._compiler.front import values
from kerna._compiler.front.source import Definition
from kerna._compiler.front.values import (
    ArrayView,
    Builtin,
    Conflict,
    Maybe,
    RecordView,
    Static,
    Value,
)
from kerna._compiler.known_bits import is_natural, natural_bits
from kerna._compiler.rules import Rules
from kerna._compiler.tree import Body, Const, Expr, Var
from kerna._compiler.types import BOOL, INT64, UINT64, ArgumentType, Scalar

Names: TypeAlias = dict[str, Value]


class Path(NamedTuple):
    """One way to reach a point: what the names hold, and the statements that it ends with."""

    names: Names
    body: Body


@dataclass(eq=False)
class Exit:
    """The end of a block, and the paths that leave for it."""

    label: int
    paths: list[Path] = field(default_factory=list)


@dataclass(eq=False)
class LoopScope:
    assigned: Mapping[str, None]
    breaks: Exit
    continues: Exit
    unbound: Exception | None = None
    """Set if a statement read a name that only an earlier pass of the loop can have set."""


@dataclass(eq=False)
class Frame:
    """One call of a function."""

    definition: Definition
    place: Place
    locals: Mapping[str, None]
    names: Names
    returns: Exit | None
    """None for the kernel itself."""
    parent: Frame | None = None
    types: Mapping[str, ArgumentType] = field(default_factory=dict)
    """Of the variables that have been declared with one."""
    is_reachable: bool = True
    has_ended: bool = False
    loops: list[LoopScope] = field(default_factory=list)
    exits: dict[object, Exit] = field(default_factory=dict)
    """Of the labelled blocks that are open."""


def _is_same_number(first: Expr, second: Expr) -> bool:
    if isinstance(first, Const) and isinstance(second, Const):
        return first.type is second.type and repr(first.value) == repr(second.value)
    return first is second


class Flow:
    def __init__(self, build: Builder, rules: Rules) -> None:
        self.build, self.rules = build, rules
        self.mixed_signs: set[str] = set()
        """The names that have been made int64, though they may hold a uint64."""

    def type_for(self, first: Expr, second: Expr) -> Scalar:
        """The type of what may be either."""
        if first.type is second.type:
            return first.type
        if UINT64 in (first.type, second.type) and is_natural(first) and is_natural(second):
            return UINT64
        return self.rules.unify(first.type, second.type)

    def where(self, test: Expr, then: Expr, otherwise: Expr) -> Expr:
        type, build = self.type_for(then, otherwise), self.build
        if type is INT64 and mixed.are_mixed((then, otherwise)):
            return mixed.select(build, test, then, otherwise)
        return build.where(test, build.cast(then, type), build.cast(otherwise, type))

    def common(self, first: Value, second: Value, name: str, keep: bool = False) -> Value:
        """A value that can be either, with a new variable for each number in which they differ.

        With `keep`, the first's variables stay where they are wide enough.
        """
        if first is second or isinstance(first, Conflict):
            return first
        if isinstance(second, Conflict):
            return second
        conflict = Conflict(values.describe(first), values.describe(second))
        if values.is_none(first) != values.is_none(second) or any(
            isinstance(each, Maybe) for each in (first, second)
        ):
            return self._maybe(first, second, name, keep) or conflict
        if (kinds := {values.enum_of(first), values.enum_of(second)}) != {None}:
            plain = values.member_value(first)
            value = self.common(plain, values.member_value(second), name, keep)
            if len(kinds) > 1 or isinstance(value, Conflict):
                return value
            return first if value is plain else values.member(kinds.pop(), value)
        if isinstance(first, values.NUMBERS) and isinstance(second, values.NUMBERS):
            if first.type.kind != second.type.kind and (first.type.is_time or second.type.is_time):
                return conflict
            if _is_same_number(first, second):
                return first
            type = self.type_for(first, second)
            if type is INT64 and UINT64 in (first.type, second.type):
                self.mixed_signs.add(name)
            if type is INT64 and mixed.are_mixed((first, second)):
                return first if keep and tree.sign_bit(first) else mixed.variable(name)
            if keep:
                return first if type is first.type else Var(type, name)
            # `join` finds the true bits. Until then, this tells a third path about the sign.
            return Var(type, name, 63 if is_natural(first) and is_natural(second) else None)
        if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
            if getattr(first, "_fields", ()) not in ((), getattr(second, "_fields", ())):
                return self.common(tuple(first), second, name, keep)
            items = [self.common(*pair, name, keep) for pair in zip(first, second, strict=True)]
            if all(new is old for new, old in zip(items, first, strict=True)):
                return first
            clashes = [item for item in items if isinstance(item, Conflict)]
            return clashes[0] if clashes else values.tuple_like(first, items)
        if isinstance(first, Static) and isinstance(second, Static):
            are_text = isinstance(first.object, str) and isinstance(second.object, str)
            is_same = first.object == second.object if are_text else first.object is second.object
            return first if is_same else conflict
        if isinstance(first, values.Closure) and isinstance(second, values.Closure):
            return first if first.node is second.node and not first.defaults else conflict
        if not _is_same_kind(first, second):
            return conflict
        old = tuple(values.numbers_in(first))
        new = self.common(old, tuple(values.numbers_in(second)), name, keep)
        if not isinstance(new, tuple):
            return conflict
        parts = iter(values.numbers_in(new))
        result = first if new is old else values.map_numbers(first, lambda _: next(parts))
        views = (ArrayView, RecordView)
        if isinstance(result, views) and isinstance(second, views):
            is_less = second.alignment < result.alignment
            return replace(result, alignment=second.alignment) if is_less else result
        return result

    def _maybe(self, first: Value, second: Value, name: str, keep: bool) -> Maybe | None:
        inner = [each.value if isinstance(each, Maybe) else each for each in (first, second)]
        given = [each for each in inner if not values.is_none(each)]
        value = self.common(given[0], given[-1], name, keep)
        if isinstance(value, (Static, Conflict, values.Closure)):
            return None
        if keep and isinstance(first, Maybe) and value is first.value:
            return first
        return Maybe(Var(BOOL, f"has_{name}"), fresh(value, name))

    def join(self, paths: Sequence[Path]) -> Names:
        """What the names hold where the paths meet. Each path gets the assignments for that."""
        merged = dict(paths[0].names)
        changed = {}
        for name in {name: None for path in paths[1:] for name in path.names} | merged:
            held = [path.names[name] for path in paths if name in path.names]
            if len(held) == len(paths) and all(value is held[0] for value in held):
                continue
            value = functools.reduce(functools.partial(self.common, name=name), held)
            merged[name] = changed[name] = value if len(held) == len(paths) else fresh(value, name)
        ranges: dict[Var, list[int | None]] = {}
        for path in paths:
            for target, source in self.carry(path, changed):
                ranges.setdefault(target, []).append(natural_bits(source))
        for variable, bits in ranges.items():
            variable.natural_bits = None if None in bits else max(each or 0 for each in bits)
        return merged

    def carry(self, path: Path, destination: Names) -> list[tuple[Var, Expr]]:
        """Ends the path by setting the variables of `destination`, all at once."""
        moves: list[tuple[Var, Expr]] = []
        with self.build.inside(path.body):
            for name, value in destination.items():
                if not (targets := values.numbers_in(value)):
                    continue
                if name in path.names:
                    sources = _numbers_for(value, path.names[name])
                else:
                    sources = [const(0, target.type) for target in targets]
                for target, source in zip(targets, sources, strict=True):
                    if isinstance(target, Var) and target is not source:
                        moves.append((target, self.build.cast(source, target.type)))
                        if isinstance(sign := target.is_negative, Var):
                            moves.append((sign, mixed.is_negative(self.build, source)))
            overwritten = {target for target, _ in moves}
            for index, (target, source) in enumerate(moves):
                if not overwritten.isdisjoint(tree.variables(source)):
                    moves[index] = target, self.build.snapshot(source)
            for move in moves:
                self.build.emit(tree.Assign(*move))
        return moves

    def close(self, exit: Exit, body: Body) -> Names | None:
        """Emits `body` as the exit's block. Gives the names after it, if anything gets there."""
        names = self.join(exit.paths) if exit.paths else None
        for path in exit.paths:
            if path.body is not body:
                path.body.append(tree.Leave(exit.label))
        # The list itself must stay in the tree, since a path to an outer exit may end with it.
        self.build.emit(tree.Block(exit.label, body))
        return names


def _numbers_for(model: Value, value: Value) -> list[Expr]:
    """What `value` gives each of the numbers in `model`, which `common` made room for it in."""
    if isinstance(model, tuple) and isinstance(value, tuple):
        return [each for pair in zip(model, value, strict=True) for each in _numbers_for(*pair)]
    if not isinstance(model, Maybe):
        return values.numbers_in(value)
    if values.is_none(value):
        return [const(0, each.type) for each in values.numbers_in(model)]
    value = value if isinstance(value, Maybe) else Maybe(const(True, BOOL), value)
    return [value.is_present, *_numbers_for(model.value, value.value)]


def _is_same_kind(first: Value, second: Value) -> bool:
    match first, second:
        case ArrayView() as one, ArrayView() as other:
            is_alike = one.element == other.element and len(one.shape) == len(other.shape)
            return is_alike and one.pointer.type is other.pointer.type
        case RecordView() as this, RecordView() as that:
            return this.record == that.record and this.pointer.type is that.pointer.type
        case Builtin("range"), Builtin("range"):
            return True
        case Builtin("pointer", (this_one,)), Builtin("pointer", (that_one,)):
            return _is_same_kind(this_one, that_one)
    return False


def fresh(value: Value, name: str) -> Value:
    """A value of the same type, in new variables."""
    return values.map_numbers(
        value, lambda old: mixed.variable(name) if tree.sign_bit(old) else Var(old.type, name)
    )
