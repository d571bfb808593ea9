"""The Julia reference, from the docstrings in the package's source. It takes no Julia."""

import re
import textwrap
from pathlib import Path

DOCUMENTED = re.compile(
    r'^"""(?P<text>(?:(?!""").)*)"""\n'
    r"(?:(?:@inline|function|mutable|struct|const|module|(?P<macro>macro)) )*"
    r"(?P<form>(?P<name>[\w.!]+)(?:\([^\n]*?\)(?= =|$))?)",
    re.MULTILINE | re.DOTALL,
)
INTRODUCTION = """# Julia reference

[Julia](../julia.md) is the guide. Names shown with `Kerna.` are public, but not exported.
"""


def listed(pattern: str, source: str) -> list[str]:
    lists = " ".join(re.findall(pattern, source, re.MULTILINE))
    return re.findall(r"@?[\w!]+", lists.replace(':var"', ""))


def as_markdown(docstring: str, form: str) -> str:
    """Fences the signatures that it starts with, or else `form`, and drops Documenter's links."""
    text = re.sub(r"\[(`[^`]+`)\]\(@ref\)", r"\1", docstring.strip("\n"))
    signatures, _, rest = text.partition("\n\n")
    if not text.startswith("    "):
        signatures, rest = form, text
    return f"```julia\n{textwrap.dedent(signatures)}\n```\n\n{rest}"


def page(folder: Path) -> str:
    package = (folder / "Kerna.jl").read_text("utf-8")
    titles = {name: name for name in listed(r"^export (.*)", package)}
    titles |= {name: f"Kerna.{name}" for name in listed(r"^const PREFIXED = \(([^)]*)", package)}

    docstrings: dict[str, list[str]] = {}
    for file in sorted(folder.rglob("*.jl")):
        for match in DOCUMENTED.finditer(file.read_text("utf-8")):
            text = as_markdown(match["text"], match["form"])
            name = "@" + match["name"] if match["macro"] else match["name"]
            docstrings.setdefault(name, []).append(text)
    titles |= {name: name for name in docstrings if re.fullmatch(r"Base\.\w+", name)}

    sections = [INTRODUCTION]
    for name in sorted(titles, key=str.lower):
        sections += [f"## `{titles[name]}`", *docstrings[name]]
    return "\n\n".join(sections)
