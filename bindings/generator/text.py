"""Lays out generated code as a formatter would."""

import textwrap
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

WIDTH = 100
INDENT = "    "
NOTICE = "# Generated from kerna.h by `python -m bindings.generator`. Do not edit."


def prelude(name: str) -> str:
    """The part of a shim that does not depend on the header."""
    return (Path(__file__).parent / "preludes" / name).read_text(encoding="utf-8").rstrip()


def identifier(name: str, reserved: Container[str]) -> str:
    return f"{name}_" if name in reserved else name


def wrapped(text: str, prefix: str) -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=prefix, subsequent_indent=prefix, break_on_hyphens=False
    )


def comment(text: str, depth: int = 0) -> list[str]:
    return wrapped(text, f"{INDENT * depth}# ")


def docstring(text: str, depth: int = 0) -> list[str]:
    """`text`, already escaped, between triple quotes."""
    indent = INDENT * depth
    line = f'{indent}"""{text}"""'
    if not text:
        return []
    if len(line) <= WIDTH and not text.endswith('"'):
        return [line]
    return [f'{indent}"""', *wrapped(text, indent), f'{indent}"""']


def listed(opening: str, items: Sequence[str], closing: str, depth: int = 0) -> list[str]:
    """A bracketed list on one line, or else with each item on its own."""
    indent = INDENT * depth
    line = f"{indent}{opening}{', '.join(items)}{closing}"
    if len(line) <= WIDTH:
        return [line]
    return [indent + opening, *(f"{indent}{INDENT}{item}," for item in items), indent + closing]


def joined(blocks: Iterable[Iterable[str]], blank_lines: int) -> str:
    return ("\n" * (blank_lines + 1)).join("\n".join(block) for block in blocks) + "\n"
