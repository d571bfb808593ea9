"""Finds a Python function's syntax tree, and what its free names mean."""

from __future__ import annotations

import ast
import builtins
import inspect
import linecache
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType

from kerna._compiler.errors import KernelError, Place, Refusal
from kerna._support.library import IMPORTED_AT

_TIMED_BY_IPYTHON = ("<timed exec>", "<timed eval>", "<magic-timeit>")


@dataclass(eq=False)
class Definition:
    function: FunctionType
    node: ast.FunctionDef | ast.Lambda
    frozen: dict[str, object] | None = None
    """If set, each free name keeps the value that it had when it was first looked up."""

    @property
    def place(self) -> Place:
        code = self.function.__code__
        return Place(code.co_filename, self.node.lineno, code.co_name)

    def lookup(self, name: str) -> object:
        """The value of a captured variable, a global or a builtin."""
        if self.frozen is None:
            return self._present_value(name)
        if name not in self.frozen:
            self.frozen[name] = self._present_value(name)
        return self.frozen[name]

    def _present_value(self, name: str) -> object:
        function = self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            try:
                return cells[name].cell_contents
            except ValueError:
                raise Refusal(f"the captured variable '{name}' has no value yet.") from None
        for names in (function.__globals__, vars(builtins)):
            if name in names:
                return names[name]
        raise Refusal(f"the name '{name}' is not defined.")


def source_lines(function: FunctionType) -> list[str]:
    """The lines of the function's file or notebook cell, as they are now; perhaps none."""
    file = function.__code__.co_filename
    linecache.checkcache(file)
    lines = linecache.getlines(file, function.__globals__)
    is_command = sys.argv[:1] == ["-c"] and function.__globals__.get("__name__") == "__main__"
    if not lines and file == "<string>" and is_command:
        return _split(sys.orig_argv[-len(sys.argv)])
    # Since 3.13.3, that of what was typed at the prompt is kept by its code, not by a file's name.
    if not lines and (typed := getattr(linecache, "_getlines_from_code", None)):
        lines = typed(function.__code__) if file != "<string>" else []
    if not lines and file in _TIMED_BY_IPYTHON:
        return _timed_lines(function.__code__)
    return lines


def _split(text: str) -> list[str]:
    return [f"{line}\n" for line in text.split("\n")]


def with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_nested(constant)


def _timed_lines(code: CodeType) -> list[str]:
    """IPython keeps no source under %time and %timeit, but while they run it is an argument."""
    is_running = False
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_code.co_filename == code.co_filename:
            is_running = any(each is code for each in with_nested(frame.f_code))
        elif frame.f_code.co_name in ("run_cell_magic", "run_line_magic"):
            given = frame.f_locals
            text = given["self"].transform_cell(given.get("cell") or given["line"])
            return _split(text) if is_running else []
    return []


def _was_edited(code: CodeType, lines: list[str]) -> bool:
    """Whether `lines` were read from a file that has changed since Python compiled `code`."""
    match linecache.cache.get(code.co_filename):
        case (_, float(modified), kept, _) if (
            kept is lines and IMPORTED_AT < modified <= time.time()
        ):
            now = compile("".join(lines), code.co_filename, "exec", dont_inherit=True)
            return code not in with_nested(now)
    return False


def define(function: FunctionType, lines: list[str] | None = None) -> Definition:
    code = function.__code__
    place = Place(code.co_filename, code.co_firstlineno, code.co_name)
    lines = lines or source_lines(function)
    if not lines:
        raise KernelError(
            f"Python has kept no source for {code.co_name}. Define it in a file, in IPython, in "
            "a notebook or at the prompt of Python 3.13 or later, rather than through exec() or "
            "standard input.",
            place,
        )
    try:
        node = _lambda(code, lines) if code.co_name == "<lambda>" else _function(code, lines)
        node = None if _was_edited(code, lines) else node
    except SyntaxError:
        node = None
    if isinstance(node, ast.AsyncFunctionDef):
        raise KernelError("a kernel cannot be an async function.", place)
    if node is None:
        raise KernelError(
            f"{code.co_name} has changed in its file since it was imported; import it again.", place
        )
    return Definition(function, node)


def _function(code: CodeType, lines: list[str]) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """Parses the function alone, since its file may be long."""
    first = code.co_firstlineno - 1
    if first >= len(lines):
        return None
    margin = lines[first][: -len(lines[first].lstrip())]
    end = max(last or 0 for _, last, _, _ in code.co_positions())
    while end < len(lines) and _is_deeper(lines[end], margin):
        end += 1
    opening = "\n" * (first - 1) + "if 1:\n" if margin else "\n" * first
    try:
        module = ast.parse(opening + "".join(lines[first:end]))
    except SyntaxError:
        module = ast.parse("".join(lines))
    for node in ast.walk(module):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)) and node.name == code.co_name:
            start = min(each.lineno for each in (node, *node.decorator_list))
            if start == code.co_firstlineno:
                return node
    return None


def _is_deeper(line: str, margin: str) -> bool:
    text = line.lstrip()
    return not text or text.startswith("#") or len(line) - len(text) > len(margin)


def _lambda(code: CodeType, lines: list[str]) -> ast.Lambda | None:
    starts = [(line or 0, start or 0) for line, _, start, end in code.co_positions() if end]

    def holds_code(body: ast.expr) -> bool:
        first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
        return all(first <= start <= last for start in starts)

    found = [
        node
        for node in ast.walk(ast.parse("".join(lines)))
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
    ]
    found = found if len(found) == 1 else [node for node in found if holds_code(node.body)]
    return found[-1] if found and (starts or len(found) == 1) else None


def assigned_names(*nodes: ast.AST) -> dict[str, None]:
    """The names that these bind in their own scope, as an ordered set."""
    names: dict[str, None] = {}
    pending = list(nodes[::-1])
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                names[node.id] = None
        elif isinstance(node, ast.FunctionDef):
            names[node.name] = None
        elif not isinstance(node, ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return names
