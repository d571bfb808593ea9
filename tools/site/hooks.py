"""MkDocs hooks that add the README, the references and linked source files to the pages of docs/.

The pages are written for a code host, so they link to files outside docs/. The site gets a page for
each such file or folder.
"""

import posixpath
import re
from pathlib import Path

import julia_reference
import python_reference
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DOXYGEN = ROOT / "build/reference"

# Code comes first, so that nothing in it is taken for a link.
LINK = re.compile(r"^```.*?^```|`[^`\n]*`|\]\((?P<path>[^():#\s]+)", re.MULTILINE | re.DOTALL)
LEXERS = {".h": "c", ".hpp": "cpp", ".cu": "cuda", ".cl": "c", ".pxd": "cython", ".jl": "julia"}


def place_on_site(path: str) -> str:
    """Takes a path from the project's root."""
    if path == "README.md":
        return "index.md"
    if path == "CHANGELOG.md":
        return "changelog.md"
    return path.removeprefix("docs/") if path.startswith("docs/") else f"source/{path}.md"


def source_page(path: Path) -> str:
    """A file's text, or that of each file in a folder. The site's search leaves it out."""
    page = f"---\nsearch:\n  exclude: true\n---\n# `{path.relative_to(ROOT)}`\n"
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_dir() or {"__pycache__", "build"} & set(file.relative_to(path).parts):
            continue
        if file != path:
            page += f"\n## `{file.relative_to(path)}`\n"
        lexer = LEXERS.get(file.suffix, file.suffix[1:])
        page += f"\n````{lexer}\n{file.read_text('utf-8', 'replace')}\n````\n"
    return page


def relinked(page: str, linked: set[str]) -> str:
    """The page's text with links that work on the site. Adds their targets to `linked`."""

    def relink(match: re.Match[str]) -> str:
        if match["path"] is None:
            return match[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), match["path"]))
        linked.add(target)
        return "](" + place_on_site(target)

    return LINK.sub(relink, (ROOT / page).read_text("utf-8"))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    linked: set[str] = set()
    for file in files.documentation_pages():
        file.content_string = relinked(f"docs/{file.src_uri}", linked)
    pages = {
        "index.md": relinked("README.md", linked),
        "changelog.md": relinked("CHANGELOG.md", linked),
        "style.css": (HERE / "style.css").read_text("utf-8"),
        "reference/python.md": python_reference.page(),
        "reference/julia.md": julia_reference.page(ROOT / "bindings/julia/src"),
    }
    # A missing target gets no page, so MkDocs reports the link.
    for path in linked:
        if place_on_site(path).startswith("source/") and (ROOT / path).exists():
            pages[place_on_site(path)] = source_page(ROOT / path)

    for place, text in pages.items():
        files.append(File.generated(config, place, content=text))
    for made in filter(Path.is_file, DOXYGEN.rglob("*")):
        place = f"reference/c/{made.relative_to(DOXYGEN)}"
        files.append(File.generated(config, place, abs_src_path=str(made)))
    return files
