"""Spares a device that has no float64 those that a kernel only converts to float32."""

from kerna._compiler import tree
from kerna._compiler.tree import Op, Var
from kerna._compiler.types import FLOAT32, FLOAT64


def narrow_parameters(kernel: tree.Kernel) -> None:
    """A Python float arrives as a float64, unless the parameter asks the library to convert it."""
    narrow = {each for each in kernel.parameters if isinstance(each, Var) and each.type is FLOAT64}
    for statement in tree.walk(kernel.body):
        operands = tree.operands(statement)
        narrow.difference_update(operands)
        for part in tree.parts(*operands):
            if isinstance(part, Op) and (part.name, part.type) != ("cast", FLOAT32):
                narrow.difference_update(part.args)
    for parameter in narrow:
        parameter.type = FLOAT32
