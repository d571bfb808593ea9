"""How a dialect types its numbers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from kerna._compiler import mixed, times, tree, types
from kerna._compiler.builder import Builder, const, known_integer
from kerna._compiler.errors import Refusal
from kerna._compiler.mixed import COMPARISONS
from kerna._compiler.operations import OPERATIONS, supports
from kerna._compiler.tree import Const, Expr, Number
from kerna._compiler.types import BOOL, COMPLEX128, FLOAT32, FLOAT64, INT64, UINT64, Scalar

__all__ = ["COMPARISONS", "NumbaRules", "Rules", "inexact", "power", "promote"]

_BITWISE = frozenset({"bitwise_and", "bitwise_or", "bitwise_xor", "invert"})
_SHIFTS = frozenset({"left_shift", "right_shift"})
_MOST_SQUARED = 2**16


class Rules(Protocol):
    def constant(self, value: Number) -> Const:
        """A Python number in the source, or in a global."""

    def operator(self, build: Builder, name: str, args: Sequence[Expr]) -> Expr:
        """A Python operator, by the name of its row in `OPERATIONS`."""

    def ufunc(self, build: Builder, name: str, args: Sequence[Expr]) -> Expr:
        """A function of NumPy, by the name of its row."""

    def unify(self, first: Scalar, second: Scalar) -> Scalar:
        """The type of a variable that may hold either."""


@functools.cache
def promote(first: Scalar, second: Scalar) -> Scalar:
    """NumPy's common type, except that uint64 with a signed integer is int64."""
    if first is second:
        return first
    if first.is_time or second.is_time:
        if first.kind != second.kind:
            raise Refusal(f"a {first} and a {second} have no common type.")
        return types.number_of(np.promote_types(first.dtype, second.dtype))
    first, second = (FLOAT32 if each is types.BFLOAT16 else each for each in (first, second))
    common = np.promote_types(first.dtype, second.dtype)
    if first.is_integer and second.is_integer and common.kind == "f":
        return INT64
    return types.scalar(common.kind, common.itemsize)


# The narrowest float that Numba's operators take each small integer to.
_FLOAT_BYTES = {"bool": 2, "int8": 2, "uint8": 4, "int16": 4}


def inexact(operands: Sequence[Scalar], at_least: Scalar = types.FLOAT16) -> Scalar:
    """The float or complex type in which Numba computes with these."""
    if all(each.kind in "biu" for each in operands):
        return FLOAT64
    if types.BFLOAT16 in operands:
        if at_least.size == 2 and len(set(operands)) == 1:
            return types.BFLOAT16
        at_least = promote(at_least, FLOAT32)
    size = max(
        each.real.size if each.kind in "fc" else _FLOAT_BYTES.get(each.name, 8)
        for each in (*operands, at_least)
    )
    if any(each.kind == "c" for each in operands):
        return types.scalar("c", 2 * max(size, 4))
    return types.scalar("f", size)


class NumbaRules:
    """Integer arithmetic is 64 bits wide, and a Python float is a float64."""

    def constant(self, value: Number) -> Const:
        if isinstance(value, bool):
            return Const(BOOL, value)
        if not isinstance(value, int):
            return const(value, FLOAT64 if isinstance(value, float) else COMPLEX128)
        if not -(2**63) <= value < 2**64:
            raise Refusal(f"an integer of {value.bit_length()} bits does not fit in 64.")
        return Const(INT64 if value < 2**63 else UINT64, int(value))

    def unify(self, first: Scalar, second: Scalar) -> Scalar:
        return promote(first, second)

    def operator(self, build: Builder, name: str, args: Sequence[Expr]) -> Expr:
        if times.are_times(args):
            return times.operate(build, name, args)
        operands = [arg.type for arg in args]
        kinds = {each.kind for each in operands}
        # A shift has the type of what is shifted, whatever counts it.
        if name in mixed.OPERATORS and mixed.are_mixed(args[:1] if name in _SHIFTS else args):
            return mixed.operate(build, name, args)
        if name == "power":
            return self._power(build, *args)
        if name in ("negative", "invert") and operands[0].is_integer:
            # Numba widens these afterwards, so ~uint8(1) is 254.
            return build.cast(build.op(name, *args), types.scalar(operands[0].kind, 8))
        if not kinds <= set("biu") or name == "divide":
            rounds = name in ("floor_divide", "remainder")
            common = inexact(operands, FLOAT32) if rounds else inexact(operands)
        elif name in COMPARISONS:
            common = promote(*operands)
        elif name in _BITWISE and kinds == {"b"}:
            common = BOOL
        elif name in _SHIFTS:
            common = UINT64 if operands[0].kind == "u" else INT64
        else:
            common = UINT64 if kinds == {"u"} else INT64
        is_ordering = name in COMPARISONS and name not in ("equal", "not_equal")
        if not supports(name, common) or (is_ordering and common.kind == "c"):
            raise Refusal(f"{name} is not defined for {' and '.join(map(str, operands))}.")
        return build.op(name, *(build.cast(arg, common) for arg in args))

    def _power(self, build: Builder, base: Expr, exponent: Expr) -> Expr:
        operands = (base.type, exponent.type)
        kinds = {each.kind for each in operands}
        if mixed.are_mixed((base, exponent)):
            base, exponent = build.hold(base), build.hold(exponent)
            bits = power(build, build.cast(base, INT64), exponent)
            return mixed.signed_power(build, bits, base, exponent)
        if kinds <= set("biu"):
            common = UINT64 if kinds == {"u"} else INT64
        elif base.type.kind == "f" and exponent.type.kind in "biu":
            common = promote(base.type, FLOAT32)
        else:
            common = inexact(operands, FLOAT32)
        return power(build, build.cast(base, common), exponent)

    def ufunc(self, build: Builder, name: str, args: Sequence[Expr]) -> Expr:
        if times.are_times(args):
            return times.operate(build, name, args)
        if name in mixed.OPERATORS and mixed.are_mixed(args):
            return mixed.operate(build, name, args)
        if name == "power" and mixed.are_mixed(args):
            return self._power(build, *args)
        common = functools.reduce(promote, (arg.type for arg in args))
        if name.startswith("logical_"):
            common = BOOL
        elif name == "float_power" or (name == "divide" and common.kind in "biu"):
            common = promote(common, FLOAT64)
        elif common is BOOL and "i" in OPERATIONS[name].code and not supports(name, BOOL):
            common = types.INT8
        elif common is types.FLOAT16 or not supports(name, common):
            common = promote(common, FLOAT32) if "f" in OPERATIONS[name].code else common
        return build.op(name, *(build.cast(arg, common) for arg in args))


def power(build: Builder, base: Expr, exponent: Expr) -> Expr:
    """`base ** exponent` in the base's type. A small whole constant takes only multiplications."""
    count = known_integer(exponent)
    if isinstance(exponent, Const) and exponent.value == 2:
        count = 2
    if count is None or not 0 <= count <= 64:
        if base.type.kind == "f" and exponent.type.is_integer:
            return _whole_power(build, build.hold(base), build.hold(exponent))
        return build.op("power", base, build.cast(exponent, base.type))
    result: Expr | None = None
    while count:
        base = build.hold(base)
        if count & 1:
            result = base if result is None else build.op("multiply", result, base)
        count >>= 1
        base = build.op("multiply", base, base)
    return const(1, base.type) if result is None else result


def _whole_power(build: Builder, base: Expr, exponent: Expr) -> Expr:
    """By squaring, as in Numba. CUDA's pow does not give even 2.0 ** -17 exactly."""
    type, one = base.type, const(1, UINT64)
    wide = exponent if exponent.type is UINT64 else build.cast(exponent, INT64)
    left = build.variable(build.cast(build.op("absolute", wide), UINT64), "left")
    result, square = build.variable(const(1, type), "power"), build.variable(base, "square")
    is_odd = build.truth(build.op("bitwise_and", left, one))
    choice = tree.If(build.op("greater", left, const(_MOST_SQUARED, UINT64)), [])
    build.emit(choice)
    with build.inside(choice.then):
        # As a float, such an exponent may lose its lowest bit, which gives the sign.
        size = build.hold(build.op("power", build.op("fabs", base), build.cast(exponent, type)))
        build.emit(tree.Assign(result, build.where(is_odd, build.op("copysign", size, base), size)))
    with build.inside(choice.otherwise):
        with build.loop() as leave:
            with build.when(is_odd):
                build.emit(tree.Assign(result, build.op("multiply", result, square)))
            build.emit(tree.Assign(left, build.op("right_shift", left, one)))
            with build.when(build.op("less", left, one)):
                build.emit(leave)
            build.emit(tree.Assign(square, build.op("multiply", square, square)))
        with build.when(build.op("less", wide, const(0, wide.type))):
            build.emit(tree.Assign(result, build.op("divide", const(1, type), result)))
    return result
