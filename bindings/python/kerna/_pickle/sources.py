"""A Python function as its source text, and back. Bytecode would not outlive a Python release."""

from __future__ import annotations
import __future__

import ast
import dis
import functools
import itertools
import linecache
import weakref
from types import CodeType, FunctionType
from typing import NamedTuple, TypeAlias

from kerna import capi
from kerna._compiler.front.source import define_as_written, source_lines, with_nested
from kerna._pickle.cache import digest

Path: TypeAlias = tuple[str, ...]
"""A name and the attributes that follow it, as in `settings.tile.width`."""


class Text(NamedTuple):
    """A `def` with no decorators, or a lambda, and where the user wrote it."""

    file: str
    line: int
    source: str


_texts: weakref.WeakKeyDictionary[FunctionType, tuple[CodeType, Text]] = weakref.WeakKeyDictionary()


def text_of(function: FunctionType, lines: list[str] | None = None) -> Text:
    """`lines` are those of its file, if they were saved earlier."""
    # IPython's autoreload gives a function new code.
    if function not in _texts or _texts[function][0] is not function.__code__:
        _texts[function] = function.__code__, _cut_out(function, lines or source_lines(function))
    return _texts[function][1]


def _cut_out(function: FunctionType, lines: list[str]) -> Text:
    code = function.__code__
    try:
        node = define_as_written(function, lines).node
    except capi.CompileError as reason:
        raise capi.KernaValueError(f"cannot pickle {function.__qualname__}: {reason}") from None
    if isinstance(node, ast.Lambda):
        source = ast.get_source_segment("".join(lines), node) or ""
        source = f"({source})\n" if "\n" in source else f"{source}\n"
    else:
        source = "".join(lines[node.lineno - 1 : node.end_lineno])
    text = Text(code.co_filename, node.lineno, source)
    try:
        _compile(text)
    except SyntaxError as reason:
        raise capi.KernaValueError(
            f"cannot pickle {function.__qualname__}, which does not stand alone: {reason.msg}."
        ) from None
    return text


@functools.lru_cache(maxsize=1024)
def _compile(text: Text) -> CodeType:
    """On its own, so that what the function captured from an enclosing one becomes global."""
    # The receiver may have another file at that path, and two pickles two versions of one file.
    file = f"{text.file} (pickled {digest(tuple(text))[:8]})"
    is_indented = text.source[0].isspace()
    opening = "\n" * (text.line - 2) + "if 1:\n" if is_indented else "\n" * (text.line - 1)
    flags = __future__.annotations.compiler_flag
    code: CodeType = compile(opening + text.source, file, "exec", flags, dont_inherit=True)
    while code.co_name == "<module>" or code.co_name.startswith("<generic"):
        code = [each for each in code.co_consts if isinstance(each, CodeType)][-1]
    return code


def function_of(text: Text) -> FunctionType:
    """With no globals or defaults yet. Tracebacks and the compiler find its lines."""
    code = _compile(text)
    lines = ["\n"] * (text.line - 1) + [f"{line}\n" for line in text.source.split("\n")]
    linecache.cache[code.co_filename] = len(text.source), None, lines, code.co_filename
    function = FunctionType(code, {})
    _texts[function] = code, text
    return function


@functools.lru_cache(maxsize=1024)
def paths_read(text: Text) -> frozenset[Path]:
    """What the function reads from outside itself."""
    paths = set()
    for code in with_nested(_compile(text)):
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                following = (steps[later] for later in range(at + 1, len(steps)))
                attributes = itertools.takewhile(_reads_attribute, following)
                paths.add((step.argval, *(each.argval for each in attributes)))
    return frozenset(paths)


@functools.lru_cache(maxsize=1024)
def attributes_named(text: Text) -> frozenset[str]:
    """Those after any dot, and the texts that `getattr` might be given."""
    codes = list(with_nested(_compile(text)))
    steps = (step for code in codes for step in dis.get_instructions(code))
    texts = {each for code in codes for each in code.co_consts if isinstance(each, str)}
    return frozenset(texts | {step.argval for step in steps if _reads_attribute(step)})


def _reads_attribute(step: dis.Instruction) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD")
