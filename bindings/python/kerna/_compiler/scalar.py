"""Writes scalar functions as the text of one of the library's maps, reductions or scans.

A scalar function is a typed tree whose parameters are all numbers, and which sets its `results`.
The library does all that concerns arrays and threads.
"""

from __future__ import annotations

from collections.abc import Mapping

from kerna._compiler import tree
from kerna._compiler.emit import Emitter
from kerna._compiler.expressions import C_TYPES
from kerna._compiler.passes.dead_code import remove_unused
from kerna._compiler.passes.failures import end_failed_threads
from kerna._compiler.passes.outline import outline
from kerna._compiler.targets import Target
from kerna._compiler.tree import Expr, Var
from kerna._compiler.types import REPORTER, Scalar
from kerna._support.operands import Operand


def seen_as(type: Scalar) -> str | None:
    """The C type of a variable, where it is not the library's own for that number."""
    return C_TYPES[type.name] if type.kind == "c" else None


def uses_threads(function: tree.Kernel) -> bool:
    """Whether it depends on how the work is shared out, which only the library knows."""
    statements = list(tree.walk(function.body))
    parts = tree.parts(*(part for each in statements for part in tree.operands(each)))
    return (
        any(isinstance(each, (tree.Barrier, tree.Effect)) for each in statements)
        or any(isinstance(each, tree.Op) and not each.args for each in parts)
        or any(each.space == "shared" for each in function.buffers)
        or function.dynamic_shared is not None
    )


class OperationText:
    """Gathers an operation's operands, code and preamble."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.operands: list[Operand] = []
        self.code = ""
        self.functions: list[tree.Kernel] = []
        """Those that have been written."""
        self.failures: dict[tree.Failure, int] = {}
        self._file = Emitter(tree.Kernel(""), target)
        self.expressions = self._file.text
        self._constants: list[str] = []

    @property
    def preamble(self) -> str:
        file = self._file
        pieces = [*file.text.functions.values(), *self._constants, *file.functions]
        return "\n".join([self.target.helpers, *pieces])

    def add(self, variable: Var, role: int) -> None:
        name, type = self._file.name(variable), variable.type
        self.operands.append(Operand(name, type.dtype, role, seen_as(type)))

    def add_total(self, variable: Var, role: int, result: Scalar, **texts: str | None) -> None:
        """`texts` are its `combine`, `neutral` and `finish`."""
        total = variable.type
        operand = Operand(self._file.name(variable), result.dtype, role, seen_as(result))
        operand = operand._replace(total_dtype=total.dtype, total_type=seen_as(total))
        self.operands.append(operand._replace(**texts))  # type: ignore[arg-type]

    def expression(self, value: Expr, names: Mapping[Var, str]) -> str:
        self._file.names.update(names)
        return self._file.text(value)

    def set_code(self, function: tree.Kernel) -> None:
        """Its parameters and results are operands."""
        self.code = "\n".join(self._statements(function))

    def call(self, function: tree.Kernel, *args: str) -> str:
        """Puts a function of one result in the preamble, and gives an expression that calls it."""
        file, lines, (result,) = self._file, self._statements(function), function.results
        declared = [file.declaration(each)[:-1] for each in variables_of(function)[:-1]]
        if function.report is not None:
            declared, args = [*declared, "kerna_reporter kerna_report"], (*args, "kerna_report")
        name, type = file.new_name(f"k_{function.name}"), file.text.c_type(result.type)
        file.functions += [
            f"{self.target.function} {type} {name}({', '.join(declared)}) {{",
            f"  {type} {file.name(result)} = {file.text(tree.Const(result.type, 0))};",
            *lines,
            f"  return {file.name(result)};",
            "}\n",
        ]
        return f"{name}({', '.join(args)})"

    def _statements(self, function: tree.Kernel) -> list[str]:
        self.functions.append(function)
        function.failures = self.failures
        remove_unused(function)
        end_failed_threads(function)
        end = function.new_label()
        body = tree.redirected(function.body, {tree.KERNEL_END}, lambda _: [tree.Leave(end)])
        function.body = [tree.Block(end, body)]
        remove_unused(function)
        if self.target.language == "opencl" and self.target.is_cpu:
            outline(function)

        emitter = Emitter(function, self.target, beside=self._file)
        opening: list[str] = []
        self._constants += emitter.buffers(opening)
        emitter.bound = {*variables_of(function), *(each.pointer for each in function.buffers)}
        if function.report is not None:
            assert function.report.type is REPORTER
            opening.append(emitter.pointer_to(function.report, "kerna_report"))
            emitter.bound.add(function.report)
        emitter.body(function.body, 1)
        opening += emitter.declarations(emitter.bound)
        return [*(f"  {line}" for line in opening), *emitter.lines]


def variables_of(function: tree.Kernel) -> list[Var]:
    return [*(each for each in function.parameters if isinstance(each, Var)), *function.results]
