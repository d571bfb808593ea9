"""One module from several parts."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from kerna import capi
from kerna._runtime.modules.code import Code
from kerna._runtime.modules.module import LoadedModule
from kerna._support.errors import type_name

if TYPE_CHECKING:
    from kerna._runtime.context import Context

Part: TypeAlias = "str | os.PathLike[str] | bytes | bytearray | memoryview | Code"
PartOptions: TypeAlias = "capi.kerna_module_options | None"


def link(
    context: Context,
    parts: Iterable[tuple[Part, PartOptions]],
    settings: capi.kerna_module_options,
) -> LoadedModule:
    # The structs hold bare addresses, so this list keeps what they point to.
    held = [(bytes(p) if isinstance(p, bytearray | memoryview) else p, own) for p, own in parts]
    described = [_describe(part, own) for part, own in held]
    handle = capi.kerna_module_link(context.handle, described, len(described), settings)
    return LoadedModule(handle, context, settings)


def _describe(part: Part, options: PartOptions) -> capi.kerna_part:
    if isinstance(part, bytes):
        address = ctypes.cast(ctypes.c_char_p(part), ctypes.c_void_p).value
        return capi.kerna_part(data=address, bytes=len(part), options=options)
    if isinstance(part, Code):
        if part._source is None:
            raise capi.KernaValueError(
                f"cannot link {part.name}: a Code that was unpickled has no source. "
                "Link it first, and pickle the module."
            )
        return capi.kerna_part(code=part._source.handle, options=options)
    if not isinstance(part, str | os.PathLike):
        raise capi.KernaTypeError(
            f"a part to link is a path, bytes or a kerna.Code, not a {type_name(part)}."
        )
    if isinstance(part, str) and ("\n" in part or ";" in part) and not os.path.isfile(part):
        raise capi.KernaValueError("a part that is a str is a path; pass a source as .encode().")
    return capi.kerna_part(path=part, options=options)
