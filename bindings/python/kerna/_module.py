"""Modules and their kernels."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, TypeAlias, TypedDict

import numpy as np

from kerna import _dtypes, _native, capi
from kerna._arguments import ConvertedLaunch
from kerna._array import Array
from kerna._errors import choose, type_name

if TYPE_CHECKING:
    from kerna._context import Context
    from kerna._stream import Stream

Path: TypeAlias = "str | os.PathLike[str]"
Language = Literal["cuda", "opencl", "ptx", "cubin", "fatbin"]

LANGUAGES = {
    "cuda": capi.KERNA_FORMAT_CUDA,
    "opencl": capi.KERNA_FORMAT_OPENCL,
    "ptx": capi.KERNA_FORMAT_PTX,
    "cubin": capi.KERNA_FORMAT_CUBIN,
    "fatbin": capi.KERNA_FORMAT_FATBIN,
}
_PARAMETER_KINDS = {
    capi.KERNA_PARAM_OPAQUE: "opaque",
    capi.KERNA_PARAM_POINTER: "pointer",
    capi.KERNA_PARAM_SCALAR: "scalar",
    capi.KERNA_PARAM_STRUCT: "struct",
    capi.KERNA_PARAM_LOCAL: "local",
    capi.KERNA_PARAM_TEXTURE: "texture",
    capi.KERNA_PARAM_STRIDED: "strided",
}


class ModuleOptions(TypedDict, total=False):
    """The keywords of `Context.load` and `Context.compile`."""

    include_dirs: Iterable[Path]
    defines: Mapping[str, object]
    options: Iterable[str]
    instances: Iterable[str]
    name: str
    cache: bool
    check: bool


def module_options(language: Language | None, given: ModuleOptions) -> capi.kerna_module_options:
    if unknown := given.keys() - ModuleOptions.__optional_keys__:
        raise capi.KernaTypeError(
            f"no keyword {min(unknown)!r}; a module takes language, "
            f"{', '.join(ModuleOptions.__annotations__)}."
        )
    defines = given.get("defines") or {}
    if not isinstance(defines, Mapping):
        raise capi.KernaTypeError(f"defines is a dict, as in {{'N': 4}}, not {defines!r}.")
    return capi.kerna_module_options(
        format=0 if language is None else choose("language", language, LANGUAGES),
        skip_cache=not given.get("cache", True),
        check=bool(given.get("check")),
        name=given.get("name"),
        include_dirs=_listed(given.get("include_dirs")),
        defines=[_define(name, value) for name, value in defines.items()],
        options=_listed(given.get("options")),
        instances=_listed(given.get("instances")),
    )


def _listed(values: object) -> object:
    return [values] if isinstance(values, (str, bytes, os.PathLike)) else values


def _define(name: str, value: object) -> str:
    if not isinstance(name, str) or "=" in name:
        raise capi.KernaValueError(f"{name!r} is not the name of a macro.")
    if value is None:
        return name
    if isinstance(value, (bool, np.bool_, int)):
        return f"{name}={int(value)}"
    if isinstance(value, (float, np.floating)) and not math.isfinite(value):
        return f"{name}=({np.sign(np.nan_to_num(value)):.1f}f/0.0f)"
    if isinstance(value, np.float32):
        return f"{name}={value!s}f"
    if not isinstance(value, (str, float, np.integer, np.floating)):
        raise capi.KernaTypeError(
            f"the macro {name} takes text, a number or None, not a {type_name(value)}."
        )
    return f"{name}={value}"


class Parameter(NamedTuple):
    """What is known of a kernel's parameter."""

    name: str
    """Empty if unknown."""
    type: str
    """Such as "const float*"."""
    kind: str
    """One of "pointer", "strided", "scalar", "struct", "local", "texture" and "opaque"."""
    dtype: str | None
    """NumPy's name for the number's type, or for that of the elements pointed to."""
    nbytes: int
    is_const: bool


class Function(_native.FunctionHandle):
    """One kernel. `function[grid, block, stream, shared_bytes](arguments)` launches it."""

    def __init__(self, handle: int, context: Context) -> None:
        super().__init__(handle, context)
        info = capi.kerna_function_get_info(handle)
        self.name: str = info.name
        self.signature: str = info.signature
        self.registers: int = info.registers
        """For each thread; 0 where the driver does not say."""
        self.max_block_threads: int = info.max_block_threads
        self.static_shared_bytes: int = info.static_shared_bytes
        self.max_dynamic_shared_bytes: int = info.max_dynamic_shared_bytes
        self.private_bytes: int = info.private_bytes
        """Stack and spills, for each thread."""

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        count = capi.kerna_function_get_info(self.handle).param_count
        names = {code: name for name, code in _dtypes.CODES.items()}
        return tuple(
            Parameter(
                info.name,
                info.type,
                _PARAMETER_KINDS[info.kind],
                names.get(info.dtype),
                info.bytes,
                bool(info.is_const),
            )
            for info in (capi.kerna_function_get_param(self.handle, i) for i in range(count))
        )

    def occupancy(self, block: int | tuple[int, ...], shared_bytes: int = 0) -> int:
        """How many such blocks one compute unit can hold at once; 0 if they cannot run."""
        threads = math.prod(_native.plain_extents(block, "block"))
        return capi.kerna_function_get_occupancy(self.handle, threads, shared_bytes)

    def _convert_and_launch(
        self, launcher: _native.Launcher, stream: Stream | None, values: list[Any]
    ) -> None:
        ConvertedLaunch(self, stream).run(launcher, values)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise capi.KernaTypeError(
            f"{self.name} needs a size to launch with: write {self.name}[grid, block](...) or "
            f"{self.name}.for_threads(count)(...)."
        )

    def __repr__(self) -> str:
        state = ", closed" * self._closed
        return f"<kerna.Function {self.signature} on {self.context.device.id}{state}>"


class Module(_native.ModuleHandle):
    """Compiled kernels on a device, by name. `Context.load` and `Context.compile` make them."""

    def __init__(self, handle: int, context: Context) -> None:
        super().__init__(handle)
        info = capi.kerna_module_get_info(handle)
        self.context = context
        self.name: str = info.name
        self.language = next(name for name, code in LANGUAGES.items() if code == info.format)
        self.log: str = info.log
        """The compiler's warnings."""
        self.from_cache = bool(info.from_cache)
        self._names = [
            capi.kerna_module_get_function_name(handle, i) for i in range(info.function_count)
        ]
        self._functions: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        """The kernel with this plain name ("vadd", "ns::vadd", "scale<float>") or mangled one."""
        function = self._functions.get(name) if isinstance(name, str) else None
        if function is None or function._closed or self._closed:
            function = self._functions[name] = self.function(name)
        return function

    def function(self, name: str, parameters: str | None = None) -> Function:
        """Finds a kernel, and perhaps declares its parameters in C: "const float* a, int n".

        With that, launches from PTX or a cubin are checked as fully as those from source.
        """
        if parameters is None:
            handle = capi.kerna_module_get_function(self.handle, name)
        else:
            handle = capi.kerna_module_declare_function(self.handle, name, parameters)
        return Function(handle, self.context)

    def variable(self, name: str, dtype: Any) -> Array:
        """A `__constant__` or `__device__` variable, as an array of one dimension."""
        element, code = _dtypes.resolve(dtype)
        handle = capi.kerna_module_get_variable(self.handle, name, code, element.itemsize)
        return Array(handle, self.context, element)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        state = "closed" if self._closed else ", ".join(self._names) or "no kernels"
        return f"<kerna.Module {self.name} on {self.context.device.id}: {state}>"
