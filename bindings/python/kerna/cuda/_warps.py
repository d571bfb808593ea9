"""Shuffles and votes within a warp, which only CUDA C has."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from kerna._compiler import rules, tree, types
from kerna._compiler.builder import const
from kerna._compiler.errors import Refusal
from kerna._compiler.front import values
from kerna._compiler.front.dialect import Intrinsic, Special
from kerna._compiler.front.evaluate import truth
from kerna._compiler.front.values import NONE, Value
from kerna._compiler.tree import Expr
from kerna._compiler.types import BOOL, FLOAT32, INT32, UINT32, Scalar

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

_ALL_LANES = const(0xFFFFFFFF)


def _read(name: str, t: Translator) -> Expr:
    t.build.require(name)
    return t.build.primitive(name, INT32)


laneid = Special(functools.partial(_read, "laneid"))
warpsize = Special(functools.partial(_read, "warpsize"))


def _word(t: Translator, value: Value, what: str = "a mask") -> Expr:
    return t.build.cast(values.integer(value, what), UINT32)


def _register(t: Translator, value: Value) -> Expr:
    """A number, widened to what a register holds."""
    number = values.number(value, "a lane's value")
    type = number.type
    if type.kind == "c":
        raise Refusal("lanes exchange real numbers; pass .real and .imag one at a time.")
    wide = rules.promote(type, FLOAT32) if type.kind == "f" else INT32 if type.size < 4 else type
    return t.build.cast(number, wide)


def _shuffle(name: str, t: Translator, mask: Value, value: Value, lane: Value, /) -> Value:
    sent = _register(t, value)
    source = t.build.cast(values.integer(lane, "a lane"), INT32)
    received = t.build.effect(name, sent.type, _word(t, mask), sent, source)
    return t.build.cast(received, values.number(value, "a lane's value").type)


def _vote(name: str, type: Scalar, t: Translator, mask: Value, predicate: Value) -> Value:
    return t.build.effect(name, type, _word(t, mask), truth(t, predicate))


shfl_sync, shfl_up_sync, shfl_down_sync, shfl_xor_sync = (
    Intrinsic(functools.partial(_shuffle, name), name)
    for name in ("shfl_sync", "shfl_up_sync", "shfl_down_sync", "shfl_xor_sync")
)
all_sync, any_sync, eq_sync = (
    Intrinsic(functools.partial(_vote, name, BOOL), name)
    for name in ("all_sync", "any_sync", "eq_sync")
)
ballot_sync = Intrinsic(functools.partial(_vote, "ballot_sync", INT32), "ballot_sync")


def _match(t: Translator, mask: Expr, value: Value) -> Expr:
    sent = _register(t, value)
    bits = t.build.bitcast(sent, types.scalar("u", sent.type.size))
    return t.build.effect("match_any_sync", UINT32, mask, bits)


@Intrinsic
def match_any_sync(t: Translator, mask: Value, value: Value) -> Value:
    """The mask of the lanes that have this value."""
    return t.build.cast(_match(t, _word(t, mask), value), INT32)


@Intrinsic
def match_all_sync(t: Translator, mask: Value, value: Value) -> Value:
    """`(lanes, True)` if all of the mask's lanes that exist have this value, else `(0, False)`."""
    build = t.build
    lanes = build.effect("ballot_sync", UINT32, _word(t, mask), const(True, BOOL))
    is_shared = build.hold(build.op("equal", _match(t, lanes, value), lanes))
    return build.where(is_shared, build.cast(lanes, INT32), const(0, INT32)), is_shared


@Intrinsic
def activemask(t: Translator) -> Value:
    """The mask of the lanes that are running this call together."""
    return t.build.effect("activemask", UINT32)


@Intrinsic
def lanemask_lt(t: Translator) -> Value:
    """The mask of the lanes below this one."""
    build, one = t.build, const(1, UINT32)
    own = build.op("left_shift", one, build.cast(_read("laneid", t), UINT32))
    return build.op("subtract", own, one)


def _wait(t: Translator, name: str, argument: Expr) -> Value:
    t.build.require(name)
    t.build.emit(tree.Effect(None, name, (argument,)))
    return NONE


@Intrinsic
def syncwarp(t: Translator, mask: Value = _ALL_LANES) -> Value:
    """Waits for the lanes in the mask."""
    return _wait(t, "syncwarp", _word(t, mask))


@Intrinsic
def nanosleep(t: Translator, ns: Value) -> Value:
    """Pauses the thread for about that many nanoseconds."""
    return _wait(t, "nanosleep", _word(t, ns, "a time"))
