"""Finds the branches and jumps on which the threads of a block may disagree."""

from kerna._compiler import tree
from kerna._compiler.targets import VARYING
from kerna._compiler.tree import Body, Expr, Op, Statement, Var
from kerna._compiler.types import POINTERS

# The enclosing arms and blocks in which threads have parted, each by the id of its body.
Splits = tuple[int, ...]


class Divergence:
    """With `trusts_loads`, threads that read one address are taken to get one value."""

    def __init__(self, kernel: tree.Kernel, trusts_loads: bool) -> None:
        self.trusts_loads = trusts_loads
        self.varying: set[Var] = set()
        self.split_labels: set[int] = set()
        """The blocks that some threads leave while others stay."""
        self.split_barriers: set[tree.Barrier] = set()
        """The barriers that some threads may skip, other than by having ended."""
        self._set_inside: dict[Var, set[int]] = {}
        found = -1
        while found != (found := self._count()):
            self._visit(kernel.body, (), {tree.KERNEL_END: 0})

    def _count(self) -> int:
        return len(self.varying) + len(self.split_labels) + sum(map(len, self._set_inside.values()))

    def varies(self, *expressions: Expr) -> bool:
        return any(
            part in self.varying or (isinstance(part, Op) and part.name in VARYING)
            for part in tree.parts(*expressions)
        )

    def _visit(self, body: Body, splits: Splits, depth_at: dict[int, int]) -> None:
        for statement in body:
            # Threads that meet again have set their variables in different ways.
            for variable in tree.variables(*tree.operands(statement)):
                if not self._set_inside.get(variable, set()).issubset(splits):
                    self.varying.add(variable)
            if isinstance(target := getattr(statement, "target", None), Var):
                self._set_inside.setdefault(target, set()).update(splits)
                if self._gives_varying(statement):
                    self.varying.add(target)
            match statement:
                case tree.If():
                    is_split = self.varies(statement.condition)
                    for arm in tree.bodies(statement):
                        self._visit(arm, (*splits, id(arm)) if is_split else splits, depth_at)
                case tree.Loop():
                    self._visit(statement.body, splits, depth_at)
                case tree.Block(label, inner):
                    within = (*splits, id(inner)) if label in self.split_labels else splits
                    self._visit(inner, within, depth_at | {label: len(splits)})
                case tree.Leave(label) if len(splits) > depth_at[label]:
                    self.split_labels.add(label)
                case tree.Barrier() if splits:
                    self.split_barriers.add(statement)

    def _gives_varying(self, statement: Statement) -> bool:
        if isinstance(statement, tree.Assign):
            return self.varies(statement.value)
        if isinstance(statement, tree.Load) and self.trusts_loads:
            return statement.address.type is POINTERS["local"] or self.varies(statement.address)
        return not isinstance(statement, tree.Barrier)
