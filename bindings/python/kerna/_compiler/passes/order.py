"""Keeps a thread's loads and stores in order where PoCL would not.

PoCL vectorises across threads. LLVM then gathers `a[2 * i]` and `a[2 * i + 1]` into one access, and
moves them past what stands between, though that may be a store to the same memory under another
name. A statement that cannot be vectorised prevents it.
"""

from collections.abc import Iterator

from kerna._compiler import tree
from kerna._compiler.builder import known_integer
from kerna._compiler.tree import Barrier, Body, Expr, Load, Op, Store, Var
from kerna._compiler.types import Pointer


def keep_accesses_in_order(kernel: tree.Kernel) -> None:
    addresses, endangered = _Addresses(kernel), set()
    last_store = -1
    latest: dict[tuple[type, Var | None], int] = {}  # Of the accesses with gaps to each array.
    for at, access in enumerate(_accesses(kernel.body)):
        if isinstance(access, Barrier):
            latest.clear()
            continue
        if addresses.has_gaps(access):
            group = type(access), addresses.root(access.address)
            obstacle = at - 1 if isinstance(access, Store) else last_store
            if latest.get(group, at) < obstacle:
                endangered.add(access)
            latest[group] = at
        if isinstance(access, Store):
            last_store = at
    for body in [kernel.body, *(b for each in tree.walk(kernel.body) for b in tree.bodies(each))]:
        for at in reversed([at for at, each in enumerate(body) if each in endangered]):
            body.insert(at, tree.Effect(None, "keep_order"))


def _accesses(body: Body) -> Iterator[Load | Store | Barrier]:
    """In the order of the text, with a loop's twice, since it may be unrolled."""
    for statement in tree.walk(body):
        for each in tree.walk(statement.body) if isinstance(statement, tree.Loop) else [statement]:
            if isinstance(each, (Load, Store, Barrier)):
                yield each


class _Addresses:
    def __init__(self, kernel: tree.Kernel) -> None:
        self.steps: dict[Var, int] = {}
        self.roots: dict[Var, Var | None] = {}
        for each in tree.walk(kernel.body):
            if isinstance(each, tree.Assign):
                step = max(self.steps.get(each.target, 0), self.step(each.value))
                self.steps[each.target] = min(step, 2**32)
                if isinstance(each.target.type, Pointer):
                    self.roots[each.target] = self.root(each.value)

    def root(self, address: Expr) -> Var | None:
        pointers = (each for each in tree.variables(address) if isinstance(each.type, Pointer))
        return next((self.roots.get(each, each) for each in pointers), None)

    def step(self, number: Expr) -> int:
        """How far it may move from one thread to the next, as far as constants decide that."""
        if isinstance(number, Var):
            return self.steps.get(number, 0)
        if not isinstance(number, Op):
            return 0
        steps, name = list(map(self.step, number.args)), number.name.removeprefix("index_")
        known = [abs(n) for n in map(known_integer, number.args) if n is not None]
        if name == "multiply":
            return max(steps) * (known[0] if known else 0)
        if name == "left_shift" and known:
            return steps[0] << min(known[-1], 32)
        if name in ("add", "subtract", "advance"):
            return sum(steps)
        return max(steps, default=int(name == "thread_x"))

    def has_gaps(self, access: Load | Store) -> bool:
        element = access.target if isinstance(access, Load) else access.value
        return self.step(access.address) > element.type.size
