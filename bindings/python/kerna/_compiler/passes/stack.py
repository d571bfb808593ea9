"""Makes a recursive function fail before it outgrows the thread's stack, which a GPU would not."""

from collections.abc import Sequence

from kerna._compiler import tree
from kerna._compiler.tree import Const, Op, Var
from kerna._compiler.types import BOOL, INT64

_MOST_SAVED_BYTES = 512
"""What a frame may take for registers."""


def _frame_bytes(function: tree.Kernel) -> int:
    arrays = (each for each in function.buffers if each.space == "local")
    return _MOST_SAVED_BYTES + sum(each.nbytes + each.alignment for each in arrays)


def guard_stack(kernel: tree.Kernel, callees: Sequence[tree.Callee], stack_bytes: int) -> None:
    """A function's first parameters are addresses in its caller's frame and in the kernel's."""
    functions = [(each.body, each.place) for each in callees if each.body and each.place]
    largest = max((_frame_bytes(function) for function, _ in functions), default=0)
    room = Const(INT64, stack_bytes - _frame_bytes(kernel) - 2 * largest)
    message = (
        f"the recursion needs more than the thread's stack of {stack_bytes} bytes; call "
        'kerna.device().set_limit("stack", nbytes) before the first launch'
    )
    for function, place in functions:
        caller, root = function.parameters[:2]
        assert isinstance(caller, Var) and isinstance(root, Var)
        ends = tuple(Op(INT64, "address", (each,)) for each in (caller, root))
        used = Op(INT64, "absolute", (Op(INT64, "subtract", ends),))
        stop: tree.Body = [
            tree.Fail(tree.Failure(RecursionError, message, place)),
            tree.Leave(tree.KERNEL_END),
        ]
        function.body.insert(0, tree.If(Op(BOOL, "greater", (used, room)), stop))
