"""Modules and their functions as source and options, and devices by name."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kerna import capi
from kerna._pickle.cache import LruCache, digest
from kerna._runtime.constructors import make
from kerna._runtime.current import current_context
from kerna._runtime.device import Device, device
from kerna._runtime.modules import linking
from kerna._runtime.modules.module import (
    LoadedModule,
    Module,
    ModuleOptions,
    language_of,
    module_options,
)
from kerna._runtime.pickling import Fields

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.modules.function import Function

_CHECKS = {
    capi.KERNA_CHECK_DEFAULT: False,
    capi.KERNA_CHECK_NONE: "none",
    capi.KERNA_CHECK_BOUNDS: True,
    capi.KERNA_CHECK_ALL: "all",
}

_loaded: LruCache[LoadedModule] = LruCache()


def read_device(fields: Fields) -> Device:
    return device(fields["id"])


def write_module(origin: LoadedModule) -> Fields:
    with origin.lock:
        origin.pickled = origin.pickled or _write_code(origin)
        names = sorted(origin.variable_names)
    return origin.pickled | {"variables": _values(origin, names)}


def _values(origin: LoadedModule, names: Iterable[str]) -> dict[str, bytes]:
    return {name: origin.variable(name, "uint8").to_host().tobytes() for name in names}


def _write_code(origin: LoadedModule) -> Fields:
    info, settings = capi.kerna_module_get_info(origin.handle), origin.settings
    if info.has_unlisted_files:
        raise capi.UnsupportedError(
            f"cannot pickle {info.name}: it reaches headers through `#include MACRO` or a "
            "compiler's own option, so Kerna cannot tell which to send. Name each in an "
            "#include line, and its folder in include_dirs."
        )
    parts: list[Fields] = []
    for index in range(info.file_count):
        file = capi.kerna_module_get_file(origin.handle, index)
        content = ctypes.string_at(file.data, file.bytes)
        if file.format == capi.KERNA_FORMAT_AUTO:
            parts[-1]["headers"][file.name] = content
            continue
        parts.append(
            {
                "name": file.path,
                "language": language_of(file.format),
                "source": content,
                "headers": {},
                "options": [shlex.quote(option) for option in shlex.split(file.options)],
                "instances": list(_strings(file.instances)),
            }
        )
    return ({"parts": parts} if info.part_count else parts[0]) | {
        "id": os.urandom(16).hex(),
        "name": info.name,
        "cache": not settings.skip_cache,
        "check": _CHECKS[settings.check_level],
    }


def _strings(pointer: Any) -> Iterator[str]:
    for text in itertools.takewhile(lambda text: text is not None, pointer or ()):
        yield text.decode(errors="surrogateescape")


def read_module(fields: Fields) -> Module:
    context, values = current_context(), fields["variables"]
    origin = _loaded.get(
        (context, fields["id"], digest(values)),
        lambda: _load(context, fields),
        is_usable=lambda earlier: _values(earlier, values) == values,
    )
    return make(Module, origin)


def _load(context: Context, fields: Fields) -> LoadedModule:
    parts = fields.get("parts", [fields])
    whole: ModuleOptions = {
        "name": fields["name"],
        # The disk cache would file it under a folder of headers, whose name never comes again.
        "cache": fields["cache"] and not any(part["headers"] for part in parts),
        "check": fields["check"],
    }
    with contextlib.ExitStack() as stack:
        if "parts" in fields:
            sources = [
                (part["source"], module_options(part["language"], _options_of(part, stack)))
                for part in parts
            ]
            origin = linking.link(context, sources, module_options(None, whole))
        else:
            options = _options_of(fields, stack) | whole
            origin = context.compile(fields["source"], fields["language"], **options)._origin
    origin.pickled = fields
    for name, value in fields["variables"].items():
        origin.variable(name, "uint8").copy_from(value)
    return origin


def _options_of(part: Fields, stack: contextlib.ExitStack) -> ModuleOptions:
    """Writes the part's headers to a folder, which lasts as long as the stack."""
    options = ModuleOptions(name=part["name"], options=part["options"], instances=part["instances"])
    if part["headers"]:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="kerna-headers-"))
        for name, text in part["headers"].items():
            Path(folder, name).write_bytes(text)
        options["include_dirs"] = [folder]
    return options


def write_function(function: Function) -> Fields:
    name, parameters = function._looked_up_as
    return {"module": write_module(function._origin), "name": name, "parameters": parameters}


def read_function(fields: Fields) -> Function:
    return read_module(fields["module"]).function(fields["name"], fields["parameters"])


def token(origin: LoadedModule) -> str:
    return digest(write_module(origin) | {"id": None})
