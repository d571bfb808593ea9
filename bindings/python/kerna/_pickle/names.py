"""What travels by name: Kerna's public objects, and those of Python and of installed packages."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from kerna import capi

Name: TypeAlias = tuple[str, str]
"""A module, and a dotted path within it; empty for the module itself."""

_PUBLIC: tuple[str, ...] = (
    "kerna.types",
    "kerna.cuda",
    "kerna.cuda.random",
    "kerna.urutu",
    "kerna.blas",
    "kerna",
)
_PUBLIC += tuple(f"kerna.cuda.{name}" for name in ("bf16", "cg", "fp16", "libdevice"))


def _members(path: str, value: object) -> Iterator[tuple[str, object]]:
    yield path, value
    if isinstance(value, SimpleNamespace):
        for name, member in vars(value).items():
            yield from _members(f"{path}.{name}", member)


@functools.cache
def _own_names() -> dict[int, Name]:
    names: dict[int, Name] = {}
    for module in map(importlib.import_module, _PUBLIC):
        for name in module.__all__:
            for path, value in _members(name, getattr(module, name)):
                if id(value) not in names or path == getattr(value, "__name__", None):
                    names[id(value)] = module.__name__, path
    return names


def _is_installed(name: str) -> bool:
    package = name.partition(".")[0]
    folders = (getattr(sys.modules.get(name), "__file__", None) or "").split("/")
    is_in_site = name != "__main__" and not {"site-packages", "dist-packages"}.isdisjoint(folders)
    return is_in_site or package in sys.stdlib_module_names or package in ("kerna", "numpy")


def name_of(value: Any) -> Name | None:
    if id(value) in _own_names():
        return _own_names()[id(value)]
    if isinstance(value, ModuleType):
        return (value.__name__, "") if _is_installed(value.__name__) else None
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    path = getattr(value, "__qualname__", None) or getattr(value, "__name__", None)
    if not (isinstance(module, str) and isinstance(path, str) and _is_installed(module)):
        return None
    found = functools.reduce(
        lambda owner, part: getattr(owner, part, None), path.split("."), sys.modules.get(module)
    )
    return (module, path) if found is value else None


def named(module: str, path: str) -> Any:
    try:
        return functools.reduce(
            getattr, path.split(".") if path else (), importlib.import_module(module)
        )
    except (ImportError, AttributeError) as reason:
        raise capi.NotFoundError(
            f"the pickled kernel uses {f'{module}.{path}'.rstrip('.')}, which is missing here "
            f"({reason}); install the version that the sender has."
        ) from None
