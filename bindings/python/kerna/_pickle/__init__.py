"""Kerna's pickles, each a call of `kerna.restore` on plain data. docs/pickles.md has the format.

Every later release must open what any release wrote. So a reader may learn new fields, but never
forgets an old one, and `VERSION` goes up with any change that an older reader would get wrong.

`import kerna` runs this file, so each function imports its modules only when they are needed.
"""

from __future__ import annotations

import importlib
from typing import Any

from kerna import capi
from kerna._runtime import pickling
from kerna._runtime.array import Array
from kerna._runtime.device import Device
from kerna._runtime.modules.function import Function
from kerna._runtime.modules.module import Module
from kerna._runtime.pickling import Fields, Reduced

VERSION = 2

_READERS = {
    "array": ("kerna._pickle.arrays", "read_array"),
    "device": ("kerna._pickle.modules", "read_device"),
    "function": ("kerna._pickle.modules", "read_function"),
    "kernel": ("kerna._pickle.reader", "read_kernel"),
    "module": ("kerna._pickle.modules", "read_module"),
}


def restore(version: int, kind: str, fields: Fields, /) -> Any:
    """Makes an object of what its pickle holds, on the current context. `pickle` calls this."""
    if isinstance(version, int) and version > VERSION:
        raise capi.UnsupportedError(
            f"this pickle has version {version} of Kerna's format, but Kerna "
            f"{capi.kerna_version()} reads only up to {VERSION}; upgrade Kerna here."
        )
    if version not in range(1, VERSION + 1) or kind not in _READERS:
        raise capi.KernaValueError(f"Kerna has no pickle of kind {kind!r} and version {version!r}.")
    module, reader = _READERS[kind]
    return getattr(importlib.import_module(module), reader)(fields)


restore.__module__ = "kerna"


def _write(value: object, protocol: int) -> tuple[str, Fields]:
    from kerna._pickle import arrays, modules

    match value:
        case Array():
            return "array", arrays.write_array(value, protocol)
        case Device():
            return "device", {"id": value.id}
        case Function():
            return "function", modules.write_function(value)
        case Module():
            return "module", modules.write_module(value._origin)
    from kerna._pickle import writer  # With the compiler.

    return "kernel", writer.write_kernel(value)


def _reduce(value: object, protocol: int = 4) -> Reduced:
    kind, fields = _write(value, protocol)
    # The oldest version that can hold it, so that older releases open all that they understand.
    is_linked = "parts" in fields.get("module", fields)
    return restore, (2 if is_linked else 1, kind, fields)


def _tokenize(value: object) -> object:
    from kerna._pickle import arrays, modules

    match value:
        case Array():
            return "kerna.Array", arrays.token(value)
        case Function():
            return "kerna.Function", modules.token(value._origin), value._looked_up_as
        case Module():
            return "kerna.Module", modules.token(value._origin)
    raise AssertionError(value)


pickling.reduce, pickling.tokenize = _reduce, _tokenize
