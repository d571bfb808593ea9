"""Proves that an index is not negative, so that it needs no test for counting from the end."""

from kerna._compiler.tree import Const, Expr, Op, Var

EXTENT_BITS = 56
"""No array has an axis of 2**56 elements."""

_POSITION_BITS = {"thread": 16, "block_size": 16, "block": 32, "grid_size": 32}


def natural_bits(expression: Expr) -> int | None:
    """An n for which the integer is surely from 0 to 2**n - 1, if there is one."""
    type = expression.type
    if type.kind not in "biu":
        return None
    if isinstance(expression, Const):
        value = expression.value
        return value.bit_length() if isinstance(value, int) and value >= 0 else None
    bits = expression.natural_bits if isinstance(expression, Var) else _of_operation(expression)
    if type.kind == "i":
        return bits if bits is not None and bits < 8 * type.size else None
    width = 1 if type.kind == "b" else 8 * type.size
    return width if bits is None else min(bits, width)


def is_natural(expression: Expr) -> bool:
    return natural_bits(expression) is not None


def _of_operation(operation: Op) -> int | None:
    name = operation.name.removeprefix("index_")
    if not operation.args:
        bits = _POSITION_BITS.get(name[:-2])
        return bits and bits - 1
    each = [natural_bits(arg) for arg in operation.args]
    known = [bits for bits in each if bits is not None]
    if name == "bitwise_and":
        return min(known, default=None)
    if name == "remainder":
        return each[1]
    if name == "fmax" and known and len(known) < len(each):
        return 8 * operation.type.size - 1
    if len(known) < len(each):
        return None
    count = operation.args[-1].value if isinstance(operation.args[-1], Const) else None
    match name:
        case "cast" | "floor_divide" | "divide":
            return known[0]
        case "right_shift":
            return max(known[0] - count, 0) if isinstance(count, int) else known[0]
        case "left_shift" if isinstance(count, int):
            return known[0] + count
        case "add":
            return max(known) + 1
        case "multiply":
            return sum(known)
        case "bitwise_or" | "bitwise_xor" | "fmax":
            return max(known)
        case "fmin":
            return min(known)
    return None
