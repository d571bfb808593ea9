"""Loops. The body is translated again until the types at its top stop widening."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING

from kerna._compiler import tree
from kerna._compiler.builder import Builder, const, known_integer
from kerna._compiler.front import sequences
from kerna._compiler.front.evaluate import condition
from kerna._compiler.front.flow import Exit, LoopScope, Names, Path, fresh
from kerna._compiler.front.source import assigned_names
from kerna._compiler.front.values import NUMBERS, Builtin, Value
from kerna._compiler.known_bits import is_natural, natural_bits
from kerna._compiler.tree import Body, Const, Expr, Var
from kerna._compiler.types import BOOL, INT64, UINT64

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator


class _Counter:
    """The state of a `for`. Unless a range is plain, it counts the items, which lets C compilers
    unroll the loop, and cannot overflow at the last step."""

    def __init__(self, t: Translator, sequence: Value, take: Callable[[Value], None]) -> None:
        self.t, self.sequence, self.take = t, sequence, take
        self.is_item, self.item_bits = False, None
        self.between: tuple[Expr, Expr] | None = None
        start: Expr = const(0)
        if isinstance(sequence, Builtin) and sequence.name == "range":
            first, stop, step = sequences.bounds(sequence)
            if is_natural(first) and is_natural(step):
                self.item_bits = natural_bits(stop) or 63
            known = known_integer(step) or 0
            if is_natural(step):
                self.between = first, t.build.op("subtract", stop, const(1))
            elif known < 0:
                self.between = t.build.op("add", stop, const(1)), first
            is_small = (natural_bits(stop) or 63) < 63 and 0 < known < 2**62
            if is_small or abs(known) == 1:
                self.is_item, start, self.stop, self.step = True, first, stop, known
        if not self.is_item:
            self.stop, self.step = t.build.hold(sequences.length(t, sequence), "length"), 1
        self.value = t.build.variable(start, "counter")

    def has_more(self, build: Builder) -> Expr:
        if self.sequence == ():
            return const(False, BOOL)
        return build.op("less" if self.step > 0 else "greater", self.value, self.stop)

    def enter(self, build: Builder) -> None:
        index = build.snapshot(self.value, "index")
        item: Value = index
        if not self.is_item:
            index.natural_bits = natural_bits(self.stop) or 63
            index.between = const(0), build.op("subtract", self.stop, const(1))
            item = self.t.hold(sequences.item(self.t, self.sequence, index))
        if self.item_bits is not None and isinstance(item, Var):
            item.natural_bits = self.item_bits
        if self.between is not None and isinstance(item, Var):
            item.between = self.between
        self.take(item)

    def advance(self, build: Builder) -> None:
        build.emit(tree.Assign(self.value, build.index("+", self.value, self.step)))


def run_loop(
    t: Translator,
    node: ast.For | ast.While,
    sequence: Value | None = None,
    take: Callable[[Value], None] | None = None,
) -> None:
    frame, build = t.frame, t.build
    counter = _Counter(t, sequence, take) if sequence is not None and take else None
    assigned = assigned_names(node.target if isinstance(node, ast.For) else node.test, *node.body)
    entry = frame.names
    top = {name: fresh(entry[name], name) for name in assigned if name in entry}
    outer = {each: len(each.paths) for each in (frame.returns, *frame.exits.values()) if each}
    # What starts as 0 and then takes a uint64 is tried as one, in case that is all it ever holds.
    may_be_unsigned = {
        name
        for name in top
        if isinstance(start := entry[name], NUMBERS) and start.type is INT64 and is_natural(start)
    }
    t.flow.mixed_signs -= may_be_unsigned
    while True:
        for exit, earlier in outer.items():
            del exit.paths[earlier:]
        ends, breaks, continues = (Exit(build.kernel.new_label()) for _ in range(3))
        scope = LoopScope(assigned, breaks, continues)
        t.resume(entry | top)
        with build.inside([]) as body:
            bottom = _run_body(t, node, counter, scope, ends)
        if bottom is None:
            break
        has_widened = _widen(t, top, bottom, scope)
        unsigned = sorted(may_be_unsigned & t.flow.mixed_signs)
        if not (has_widened or unsigned):
            break
        may_be_unsigned.difference_update(unsigned)
        top |= {name: Var(UINT64, name) for name in unsigned}
    if scope.unbound is not None:
        raise scope.unbound
    t.flow.carry(Path(entry, build.body), top)
    if bottom is not None:
        t.flow.carry(Path(bottom, body), top)
        if counter is not None:
            with build.inside(body):
                counter.advance(build)

    with build.inside([]) as whole:
        t.resume(t.flow.close(ends, [tree.Loop(body)]))
        t.run(node.orelse)
        t.leave(breaks)
    t.resume(t.flow.close(breaks, whole))


def run_unrolled(
    t: Translator, node: ast.For, items: tuple[Value, ...], take: Callable[[Value], None]
) -> None:
    """Translates the body for each item, so that they need no common type."""
    frame, build, breaks = t.frame, t.build, Exit(t.build.kernel.new_label())
    with build.inside([]) as whole:
        for item in items:
            if not frame.is_reachable:
                break
            frame.loops.append(scope := LoopScope({}, breaks, Exit(build.kernel.new_label())))
            try:
                with build.inside([]) as body:
                    take(item)
                    t.run(node.body)
                    t.leave(scope.continues)
            finally:
                frame.loops.pop()
            t.resume(t.flow.close(scope.continues, body))
        t.run(node.orelse)
        t.leave(breaks)
    t.resume(t.flow.close(breaks, whole))


def _run_body(
    t: Translator, node: ast.For | ast.While, counter: _Counter | None, scope: LoopScope, ends: Exit
) -> Names | None:
    """Gives the names at the bottom of the body, if anything gets there."""
    frame, build = t.frame, t.build
    frame.place = frame.place._replace(line=node.lineno)
    goes_on = counter.has_more(build) if counter else condition(t, node.test)  # type: ignore[union-attr]
    if isinstance(goes_on, Const) and not goes_on.value:
        t.leave(ends)
        return None
    if not isinstance(goes_on, Const):
        with build.when(build.op("logical_not", goes_on)) as done:
            ends.paths.append(Path(dict(frame.names), done))
    frame.loops.append(scope)
    inner: Body = []
    try:
        with build.inside(inner):
            if counter is not None:
                counter.enter(build)
            t.run(node.body)
            t.leave(scope.continues)
    finally:
        frame.loops.pop()
    return t.flow.close(scope.continues, inner)


def _widen(t: Translator, top: Names, bottom: Names, scope: LoopScope) -> bool:
    """Makes room at the top for what the bottom brings. Tells whether that changed anything."""
    before = dict(top)
    for name in scope.assigned:
        if name in top:
            top[name] = t.flow.common(top[name], bottom[name], name, keep=True)
        elif name in bottom:
            top[name] = fresh(bottom[name], name)
    return any(value is not before.get(name) for name, value in top.items())
