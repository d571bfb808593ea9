"""A call that cannot be inlined, since it is recursive. Only CUDA C has those.

The function is translated on its own for the types of its arguments, and leaves its result in the
caller's memory. The result's type is first that of the paths with no recursive call. Then, as with
a loop, the function is translated again until the type stops widening.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kerna._compiler import tree
from kerna._compiler.builder import Builder, const
from kerna._compiler.errors import Refusal, Unresolved
from kerna._compiler.front import values
from kerna._compiler.front.flow import Flow, Frame, Names, Path, fresh
from kerna._compiler.front.values import ArrayView, Builtin, Maybe, RecordView, Static, Value
from kerna._compiler.tree import Expr, Var
from kerna._compiler.types import BOOL, POINTERS

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

_SLOT_BYTES = 16
_MOST_VERSIONS = 16

Body = Callable[["Translator", Names], Value]
"""Inlines the function, with these parameters."""


@dataclass
class Version:
    callee: tree.Callee
    result: Value | None = None
    """With a variable for each number. None until some path is known to return."""
    is_complete: bool = False


def _type_of(value: Value) -> Hashable:
    match value:
        case tree.Const() | Var() | tree.Op():
            return value.type, tree.sign_bit(value) is None
        case tuple():
            return type(value), *map(_type_of, value)
        case Static(thing):
            return thing if isinstance(thing, str) else id(thing)
        case ArrayView():
            return value.element, len(value.shape), value.pointer.type, value.alignment
        case RecordView():
            return value.record, value.pointer.type, value.alignment
        case Builtin():
            return value.name, _type_of(value.args)
        case Maybe():
            return None, _type_of(value.value)
    raise Refusal(f"a recursive function cannot take {values.describe(value)} defined in a kernel.")


def _words(value: Value) -> list[Expr]:
    numbers = values.numbers_in(value)
    return [*numbers, *filter(None, map(tree.sign_bit, numbers))]


def _slot(build: Builder, slots: Expr, position: int) -> Expr:
    return build.advance(slots, const(_SLOT_BYTES * position))


def call(t: Translator, function: object, name: str, names: Names, body: Body) -> Value:
    build, args = t.build, tuple(names.values())
    build.require("recursion")
    key = function, _type_of(args)
    version = t.versions.get(key) or _translate(t, key, name, names, body)
    if version.result is None:
        if all(each.is_complete for each in t.versions.values()):
            raise Refusal(f"{name} calls itself on every path, so it would never return.")
        raise Unresolved
    result = fresh(version.result, "result")
    words = _words(result)
    # The first slot tells whether the thread goes on.
    slots = build.buffer("local", _SLOT_BYTES * (1 + len(words)))
    build.emit(tree.Store(slots, const(False, BOOL)))
    build.invoke(version.callee, slots, t.stack_root or slots, *_words(args))
    with build.when(build.op("logical_not", build.load(slots, BOOL))):
        build.emit(tree.Leave(tree.KERNEL_END))
    for position, word in enumerate(words, 1):
        assert isinstance(word, Var)
        build.emit(tree.Load(word, _slot(build, slots, position)))
    return result


def _translate(t: Translator, key: Hashable, name: str, names: Names, body: Body) -> Version:
    version = t.versions[key] = Version(tree.Callee(name, place=t.frame.place))
    position = len(t.versions)
    for _ in range(_MOST_VERSIONS * (position <= 4 * _MOST_VERSIONS)):
        # What this one led to last time saw a narrower result.
        for later in list(t.versions)[position:]:
            del t.versions[later]
        earlier = version.result
        _attempt(t, version, names, body)
        if isinstance(version.result, values.Conflict):
            raise Refusal(f"{name} returns {values.describe(version.result)}; it must keep to one.")
        if version.result is earlier:
            version.is_complete = True
            return version
    raise Refusal(f"the types of {name}'s arguments or result change with every call.")


def _attempt(caller: Translator, version: Version, names: Names, body: Body) -> None:
    t, callee = copy.copy(caller), version.callee
    build = t.build = Builder(callee.name, caller.build.target)
    t.flow, t.active, t.constants, t.shared = Flow(build, t.rules), [], {}, {}
    t.frame = Frame(caller.frame.definition, caller.frame.place, {}, {}, None)
    parameters = {name: fresh(value, name) for name, value in names.items()}
    slots, t.stack_root = Var(POINTERS["local"], "slots"), Var(POINTERS["local"], "root")
    words = _words(tuple(parameters.values()))
    build.kernel.parameters = [x for x in (slots, t.stack_root, *words) if isinstance(x, Var)]
    try:
        value = body(t, parameters)
    except Unresolved:
        if version.result is None and any(isinstance(x, tree.Fail) for x in tree.walk(build.body)):
            version.result = values.NONE  # Only an exception ends it.
        return
    if t.shared or build.kernel.dynamic_shared or build.kernel.captured:
        raise Refusal(
            f"{callee.name} is recursive, so it must take shared and device arrays as arguments."
        )
    earlier = version.result
    widest = value if earlier is None else t.flow.common(earlier, value, "result", keep=True)
    if widest is not earlier:
        version.result = fresh(widest, "result")
        return
    t.flow.carry(Path({"result": value}, build.body), {"result": widest})
    for position, word in enumerate([const(True, BOOL), *_words(widest)]):
        build.emit(tree.Store(_slot(build, slots, position), word))
    callee.body = build.kernel
