"""Arithmetic between uint64 and signed integers, whose results neither type can always hold.

`h - 1` may be -1 or 2**64 - 2. So such a result is an int64 that holds the low 64 bits, with a 65th
bit beside it for the sign: `Var.is_negative`. Operators read both, and so give Python's answer
while it is under 2**64 in size. Past that, a result wraps and keeps its sign. Where only the low
bits are used, as in a store or an index, the sign is dead code.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kerna._compiler.builder import Builder, const
from kerna._compiler.known_bits import is_natural
from kerna._compiler.tree import Expr, Var, sign_bit
from kerna._compiler.types import BOOL, INT64, UINT64

_FALSE = const(False, BOOL)
_SIGN_OPERATIONS = {
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
}
COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
OPERATORS = frozenset(
    {"add", "subtract", "multiply", "floor_divide", "remainder", "left_shift", "right_shift"}
    | {"negative", "positive", "invert", "absolute", "fmin", "fmax", "minimum", "maximum"}
    | _SIGN_OPERATIONS.keys()
    | COMPARISONS
)


def are_mixed(args: Sequence[Expr]) -> bool:
    """Whether these are integers that no one type holds."""
    kinds = {arg.type.kind for arg in args}
    has_both = not kinds.isdisjoint("bi") and any(arg.type is UINT64 for arg in args)
    return kinds <= set("biu") and (has_both or any(map(sign_bit, args)))


def variable(name: str) -> Var:
    return Var(INT64, name, is_negative=Var(BOOL, f"{name}_is_negative"))


def is_negative(build: Builder, value: Expr) -> Expr:
    if sign := sign_bit(value):
        return sign
    if value.type.kind != "i" or is_natural(value):
        return _FALSE
    return build.hold(build.op("less", value, const(0, value.type)))


def with_sign(build: Builder, bits: Expr, sign: Expr) -> Expr:
    result = build.snapshot(build.cast(bits, INT64))
    if not (sign is _FALSE and is_natural(result)):
        result.natural_bits, result.is_negative = None, build.hold(sign)
    return result


def _split(build: Builder, value: Expr) -> tuple[Expr, Expr]:
    value = build.hold(value)
    return build.hold(build.cast(value, UINT64)), is_negative(build, value)


def _negated_if(build: Builder, test: Expr, bits: Expr) -> Expr:
    return build.hold(build.where(test, build.op("negative", bits), bits))


def _signed(build: Builder, bits: Expr, sign: Expr) -> Expr:
    """Zero has no sign."""
    if sign is not _FALSE:
        sign = build.op("logical_and", sign, build.truth(bits := build.hold(bits)))
    return with_sign(build, bits, sign)


def magnitude(build: Builder, value: Expr) -> Expr:
    """As a uint64."""
    bits, sign = _split(build, value)
    return _negated_if(build, sign, bits)


def compare(build: Builder, name: str, left: Expr, right: Expr) -> Expr:
    (a, a_sign), (b, b_sign) = _split(build, left), _split(build, right)
    if_less, if_greater = (const(getattr(np, name)(*pair), BOOL) for pair in ((0, 1), (1, 0)))
    differ = build.op("logical_xor", a_sign, b_sign)
    return build.where(differ, build.where(a_sign, if_less, if_greater), build.op(name, a, b))


def select(build: Builder, test: Expr, then: Expr, otherwise: Expr) -> Expr:
    test = build.hold(test)
    pairs = zip(_split(build, then), _split(build, otherwise), strict=True)
    return with_sign(build, *(build.where(test, *pair) for pair in pairs))


def operate(build: Builder, name: str, args: Sequence[Expr]) -> Expr:
    """One of `OPERATORS`."""
    args = [build.hold(arg) for arg in args]
    if name in COMPARISONS:
        return compare(build, name, *args)
    if name in ("fmin", "fmax", "minimum", "maximum"):
        is_first = compare(build, "less" if "min" in name else "greater", *args)
        return select(build, is_first, *args)
    match name:
        case "positive":
            return args[0]
        case "absolute":
            return with_sign(build, magnitude(build, args[0]), _FALSE)
        case "negative" | "invert":
            return operate(build, "subtract", [const(-1 if name == "invert" else 0), *args])
    (a, a_sign), (b, b_sign) = (_split(build, arg) for arg in args)
    are_natural = a_sign is _FALSE and b_sign is _FALSE
    differ = _FALSE if are_natural else build.hold(build.op("logical_xor", a_sign, b_sign))
    match name:
        case "add":
            total = build.hold(build.op(name, a, b))
            has_no_carry = build.op("greater_equal", total, a)
            return with_sign(build, total, build.where(differ, has_no_carry, a_sign))
        case "subtract":
            return with_sign(build, build.op(name, a, b), compare(build, "less", *args))
        case "multiply":
            return _signed(build, build.op(name, a, b), differ)
        case "left_shift":
            return _signed(build, build.op(name, a, b), a_sign)
        case "right_shift":
            filled = build.op("invert", build.op(name, build.op("invert", a), b))
            return with_sign(build, build.where(a_sign, filled, build.op(name, a, b)), a_sign)
        case "floor_divide" | "remainder":
            x, y = _negated_if(build, a_sign, a), _negated_if(build, b_sign, b)
            rest = build.hold(build.op("remainder", x, y))
            rounds = build.hold(build.where(differ, build.truth(rest), _FALSE))
            if name == "remainder":
                size, sign = build.where(rounds, build.op("subtract", y, rest), rest), b_sign
            else:
                size, sign = build.op("floor_divide", x, y), differ
                if rounds is not _FALSE:
                    size = build.op("add", size, build.cast(rounds, UINT64))
            return _signed(build, _negated_if(build, sign, build.hold(size)), sign)
    sign = _FALSE if are_natural else build.op(_SIGN_OPERATIONS[name], a_sign, b_sign)
    return with_sign(build, build.op(name, a, b), sign)


def signed_power(build: Builder, bits: Expr, base: Expr, exponent: Expr) -> Expr:
    """`base ** exponent`, of which `bits` is the result in int64."""
    if (sign := is_negative(build, base)) is not _FALSE:
        is_odd = build.op("bitwise_and", build.cast(exponent, INT64), const(1))
        sign = build.op("logical_and", sign, build.truth(is_odd))
    return _signed(build, bits, sign)
