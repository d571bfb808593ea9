"""The Python reference, from each public module's `__all__` and the docstrings of what it names."""

import ast
import importlib
import inspect
from collections.abc import Iterator
from pathlib import Path

import kerna

MODULES = ["kerna", "kerna.blas", "kerna.dask"]
INTRODUCTION = """# Python reference

[Python](../python.md) is the guide. [Numba's dialect](../numba.md) lists `kerna.cuda` and the names
of types, [Urutu's](../urutu.md) covers `kerna.urutu`, [NumPy on a device](../numpy.md) covers
`kerna.numpy`, and `kerna.capi` has the names of [the C reference](c/index.html).
"""


def class_syntax(kind: type) -> ast.ClassDef:
    """A class as it is written. For one of the extension, that is in the stub."""
    stub = Path(kerna.__file__).with_name("_native.pyi")
    # One that pickles by its public name no longer says where it was written.
    written = vars(kind)["__init__"] if kind.__module__ == "kerna" else kind
    file = stub if kind.__module__ == "kerna._native" else Path(inspect.getfile(written))
    nodes = ast.walk(ast.parse(file.read_text("utf-8")))
    return next(n for n in nodes if isinstance(n, ast.ClassDef) and n.name == kind.__name__)


def call_form(function: ast.FunctionDef) -> str:
    """Its name and parameters, without `self` or annotations; for a property, just the name."""
    if any(ast.unparse(decorator).endswith("property") for decorator in function.decorator_list):
        return function.name
    for listed in (function.args.posonlyargs, function.args.args):
        listed[:] = [arg for arg in listed if arg.arg not in ("self", "cls")]
    for node in ast.walk(function.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return f"{function.name}({ast.unparse(function.args)})"


def attributes(body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    """The fields of a class, or what `__init__` sets, each with the string that follows it."""
    for statement, following in zip(body, [*body[1:], None], strict=True):
        match following:
            case ast.Expr(ast.Constant(str(text))):
                pass
            case _:
                text = ""
        match statement:
            case ast.AnnAssign(ast.Name(name)) | ast.AnnAssign(ast.Attribute(attr=name)):
                yield name, text
            case ast.Assign([ast.Tuple(targets)]) | ast.Assign(targets):
                yield from ((t.attr, text) for t in targets if isinstance(t, ast.Attribute))
            case ast.FunctionDef("__init__"):
                yield from attributes(statement.body)


def members(kind: type) -> dict[str, tuple[str, str]]:
    """The form and the description of each public member, by name."""
    found: dict[str, tuple[str, str]] = {}
    for base in reversed([base for base in kind.__mro__ if base.__module__.startswith("kerna")]):
        body = class_syntax(base).body
        found |= {name: (name, text) for name, text in attributes(body)}
        for node in body:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
                found[node.name] = call_form(node), inspect.getdoc(getattr(kind, node.name)) or ""
    return {name: member for name, member in found.items() if not name.startswith("_")}


def describe_class(module: str, kind: type) -> Iterator[str]:
    yield f"### `{module}.{kind.__name__}`"
    yield inspect.getdoc(kind) or ""
    if issubclass(kind, Exception) and kind is not kerna.Error:
        yield "It is a kind of " + " and ".join(f"`{b.__name__}`" for b in kind.__bases__) + "."
        return
    described = members(kind).values()
    if rows := [f"| `{form}` | {' '.join(text.split())} |" for form, text in described if text]:
        yield "\n".join(["| member | description |", "|---|---|", *rows])
    if rest := [f"`{form}`" for form, text in described if not text]:
        yield f"It {'also has' if rows else 'has'} {', '.join(rest)}."


def describe_module(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    yield f"## `{name}`"
    yield inspect.getdoc(module) or ""
    for public in sorted(module.__all__, key=str.lower):
        value = getattr(module, public)
        if inspect.isclass(value):
            yield from describe_class(name, value)
        elif inspect.isfunction(value):
            (function,) = ast.parse(inspect.getsource(value)).body
            assert isinstance(function, ast.FunctionDef)
            yield f"### `{name}.{public}`"
            yield f"```python\n{call_form(function)}\n```"
            yield inspect.getdoc(value) or ""


def page() -> str:
    return "\n\n".join([INTRODUCTION, *(p for name in MODULES for p in describe_module(name))])
