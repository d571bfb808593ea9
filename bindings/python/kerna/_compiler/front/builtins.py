"""Python's built-in functions, inside kernels."""

from __future__ import annotations

import ast
import functools
import operator
from typing import TYPE_CHECKING

import numpy as np

from kerna._compiler import tree
from kerna._compiler.builder import const
from kerna._compiler.errors import Refusal
from kerna._compiler.front import reductions, sequences, values
from kerna._compiler.front.dialect import HANDLERS, handles
from kerna._compiler.front.evaluate import OPERATORS, apply, truth
from kerna._compiler.front.values import NONE, ArrayView, Builtin, Static, Value, number
from kerna._compiler.rules import mixes_signs_at_64_bits, power
from kerna._compiler.tree import Expr
from kerna._compiler.types import BOOL, COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT64, UINT64

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

_ZERO, _SPACE, _NEWLINE = const(0), Static(" "), Static("\n")


# Sequences


@handles(range)
def _range(t: Translator, /, *args: Value) -> Value:
    if not 1 <= len(args) <= 3:
        raise Refusal(f"range takes one to three integers, but got {len(args)}.")
    # As in Numba, a float is taken too, without its fraction.
    given = [t.build.cast(number(arg, "an argument of range"), INT64) for arg in args]
    bounds = [_ZERO, *given] if len(given) == 1 else given
    start, stop, step = map(t.build.hold, [*bounds, const(1)][:3])
    t.require_step(step, "range")
    return Builtin("range", (start, stop, step))


@handles(enumerate)
def _enumerate(t: Translator, iterable: Value, start: Value = _ZERO) -> Value:
    return Builtin("enumerate", (iterable, t.build.cast(values.integer(start, "a start"), INT64)))


@handles(zip)
def _zip(t: Translator, /, *iterables: Value, strict: Value = NONE) -> Value:
    if not values.is_none(strict):
        lengths = [t.build.hold(sequences.length(t, each)) for each in iterables]
        for other in lengths[1:]:
            differs = t.build.op("not_equal", lengths[0], other)
            is_wrong = t.build.where(truth(t, strict), differs, const(False, BOOL))
            t.fail_if(is_wrong, ValueError, "the arguments of zip differ in length")
    return Builtin("zip", iterables)


@handles(reversed)
def _reversed(t: Translator, sequence: Value, /) -> Value:
    return Builtin("reversed", (sequence,))


@handles(np.ndindex)
def _ndindex(t: Translator, /, *shape: Value) -> Value:
    given = shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape
    extents = (t.build.cast(values.integer(each, "an extent"), INT64) for each in given)
    return t.hold(Builtin("ndindex", tuple(t.build.op("fmax", each, _ZERO) for each in extents)))


@handles(np.ndenumerate)
def _ndenumerate(t: Translator, array: Value, /) -> Value:
    if not isinstance(array, ArrayView):
        raise Refusal(f"numpy.ndenumerate takes an array, not {values.describe(array)}.")
    return Builtin("zip", (Builtin("ndindex", array.shape), Builtin("flat", (array,))))


@handles(len)
def _len(t: Translator, sequence: Value, /) -> Value:
    return sequences.length(t, sequence)


@handles(tuple)
def _tuple(t: Translator, sequence: Value, /) -> Value:
    return tuple(sequences.unpack(t, sequence))


@handles(sum)
def _sum(t: Translator, sequence: Value, /, start: Value = _ZERO) -> Value:
    if not isinstance(sequence, tuple):
        return reductions.inline(t, reductions.add_up, sequence, start)
    add = functools.partial(apply, t, ast.Add())
    return functools.reduce(add, sequence, start)


def _extreme(name: str, t: Translator, /, *args: Value) -> Value:
    if len(args) == 1 and isinstance(args[0], ArrayView):
        return reductions.inline(t, reductions.pick, args[0], Static(min if name == "min" else max))
    items = sequences.unpack(t, args[0]) if len(args) == 1 else args
    numbers = [number(item, f"an argument of {name}") for item in items]
    if not numbers:
        raise Refusal(f"{name} needs at least one number.")
    type = functools.reduce(t.rules.unify, (each.type for each in numbers))
    build, row = t.build, f"f{name}"
    if type is INT64 and mixes_signs_at_64_bits(numbers):
        # The greatest always fits a uint64, and the least an int64.
        type = UINT64 if name == "max" else INT64
        kind, limit = ("i", 0) if name == "max" else ("u", 2**63 - 1)
        numbers = [
            build.op(row, each, const(limit, each.type))
            if each.type.kind == kind and (kind == "i" or each.type is UINT64)
            else each
            for each in numbers
        ]
    pick = functools.partial(build.op, row)
    return functools.reduce(pick, (build.cast(each, type) for each in numbers))


HANDLERS[min] = functools.partial(_extreme, "min")
HANDLERS[max] = functools.partial(_extreme, "max")


# Numbers


def _operator(sign: ast.AST, arity: int, t: Translator, /, *args: Value) -> Value:
    if len(args) != arity:
        raise Refusal(f"this function takes {arity} numbers in a kernel, but got {len(args)}.")
    return apply(t, sign, *args)


for _sign, (_, _function) in OPERATORS.items():
    _arity = 1 if issubclass(_sign, ast.unaryop) else 2
    HANDLERS[_function] = functools.partial(_operator, _sign(), _arity)
HANDLERS[pow] = HANDLERS[operator.pow]


@handles(divmod)
def _divmod(t: Translator, x: Value, y: Value, /) -> Value:
    x, y = t.hold(x), t.hold(y)
    return apply(t, ast.FloorDiv(), x, y), apply(t, ast.Mod(), x, y)


@handles(abs, operator.abs)
def _abs(t: Translator, x: Value, /) -> Value:
    return t.build.op("absolute", number(x, "the argument of abs"))


@handles(bool)
def _bool(t: Translator, x: Value, /) -> Value:
    return truth(t, x)


@handles(int)
def _int(t: Translator, x: Value, /) -> Value:
    value = number(x, "the argument of int")
    return value if value.type.is_integer else t.build.cast(value, INT64)


@handles(float)
def _float(t: Translator, x: Value, /) -> Value:
    if isinstance(x, Static) and isinstance(x.object, str):
        try:
            return t.lift(float(x.object))
        except ValueError as reason:
            raise Refusal(f"{reason}.") from None
    value = number(x, "the argument of float")
    return value if value.type.kind == "f" else t.build.cast(value, FLOAT64)


@handles(complex)
def _complex(t: Translator, real: Value, imag: Value | None = None) -> Value:
    parts = [number(each, "an argument of complex") for each in (real, imag) if each is not None]
    type = COMPLEX64 if all(part.type is FLOAT32 for part in parts) else COMPLEX128
    if imag is None:
        return t.build.cast(parts[0], type)
    return t.build.complex(parts[0], parts[1], type)


@handles(round)
def _round(t: Translator, x: Value, /, ndigits: Value = NONE) -> Value:
    build, value = t.build, number(x, "the argument of round")
    if value.type.kind == "c":
        raise Refusal("round is not defined for complex numbers.")
    if values.is_none(ndigits):
        return build.cast(build.op("rint", value) if value.type.kind == "f" else value, INT64)
    digits = build.hold(build.cast(values.integer(ndigits, "the number of digits"), INT64))
    wide = build.hold(build.cast(value, FLOAT64))
    scale = build.hold(power(build, const(10.0, FLOAT64), build.op("absolute", digits)))
    scaled = build.hold(build.op("multiply", wide, scale))
    finer = build.op("divide", build.op("rint", scaled), scale)
    finer = build.where(build.op("isfinite", scaled), finer, wide)
    coarser = build.op("multiply", build.op("rint", build.op("divide", wide, scale)), scale)
    rounded = build.where(build.op("less", digits, _ZERO), coarser, finer)
    return build.cast(rounded, value.type) if value.type.kind == "f" else rounded


# Printing


@handles(print)
def _print(t: Translator, /, *args: Value, sep: Value = _SPACE, end: Value = _NEWLINE) -> Value:
    numbers: list[Expr] = []
    truths: list[Expr] = []
    gap, ending = (_format(t, each, numbers, truths) for each in (sep, end))
    if numbers or truths:
        raise Refusal("sep and end must be text.")
    text = gap.join([_format(t, arg, numbers, truths) for arg in args]) + ending
    if len(numbers) > 32 or len(truths) > 6:
        raise Refusal("one print can show 32 numbers and 6 truth values at most.")
    _emit_print(t, text, tuple(numbers), truths)
    return NONE


def _emit_print(t: Translator, text: str, numbers: tuple[Expr, ...], truths: list[Expr]) -> None:
    # One printf for the whole line, so that threads do not mix; and OpenCL's %s is for literals.
    if not truths:
        return t.build.emit(tree.Print(text, numbers))
    statement = tree.If(truths[0], [], [])
    t.build.emit(statement)
    for word, body in (("True", statement.then), ("False", statement.otherwise)):
        with t.build.inside(body):
            _emit_print(t, text.replace("\0", word, 1), numbers, truths[1:])


def _format(t: Translator, value: Value, numbers: list[Expr], truths: list[Expr]) -> str:
    if isinstance(value, Static) and isinstance(value.object, (str, type(None))):
        return str(value.object).replace("%", "%%").replace("\0", "")
    if isinstance(value, Builtin) and value.name == "f-string":
        return "".join([_format(t, piece, numbers, truths) for piece in value.args])
    if isinstance(value, tuple):
        items = ", ".join([_format(t, item, numbers, truths) for item in value])
        return f"({items}{',' * (len(value) == 1)})"
    if not isinstance(value, values.NUMBERS):
        raise Refusal(f"a kernel can print text, numbers and tuples, not {values.describe(value)}.")
    build, kind = t.build, value.type.kind
    if kind == "b":
        truths.append(build.hold(value))
        return "\0"
    if kind == "c":
        numbers += [build.cast(build.op(part, value), FLOAT64) for part in ("real", "imag")]
        return "(%f%+fj)"
    numbers.append(build.cast(value, {"i": INT64, "u": UINT64, "f": FLOAT64}[kind]))
    wide = "ll" if build.target.language == "cuda" else "l"
    return {"i": f"%{wide}d", "u": f"%{wide}u", "f": "%f"}[kind]
