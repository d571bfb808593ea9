"""Compiled kernels on no device."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, Self, Unpack

from kerna import _native, capi
from kerna._runtime.constructors import made_by, make
from kerna._runtime.modules.function import Parameter, parameter_of
from kerna._runtime.modules.module import (
    Language,
    ModuleOptions,
    Path,
    language_of,
    module_options,
    source_bytes,
)


class FunctionInfo(SimpleNamespace):
    """What is known of a kernel without a device."""

    name: str
    """Its plain name."""
    symbol: str
    """Its name in the compiled code, which C++ mangles."""
    signature: str
    """Such as "vadd(const float* a, float* b, int n)"."""
    parameters: tuple[Parameter, ...]
    """One for each argument that a launch takes."""
    is_cooperative: bool
    """Whether its code synchronises the grid, so that each launch is cooperative."""
    is_dependent: bool
    """Whether a `dependent` launch would let it start early."""


class _Source(_native.CodeHandle):
    """What linking a `Code` takes. Copies share it, and a pickle has None in its place."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


@made_by("kerna.Code.load(path) or kerna.Code.compile(source)")
class Code:
    """CUDA C as PTX, or what PTX or a binary holds. `Code.load` and `Code.compile` make it.

    Neither needs a driver or a GPU. It can be a part for `Context.link`.
    """

    def __init__(self, handle: int) -> None:
        self._source: _Source | None = _Source(handle)
        info = capi.kerna_code_get_info(handle)
        self.name: str = info.name
        """Its file, or the name that it was given."""
        self.language = language_of(info.format)
        """The language that it came in."""
        self.ptx: str = info.ptx
        """Its PTX; empty for a binary."""
        self.log: str = info.log
        """The compiler's warnings."""
        self.from_cache = bool(info.from_cache)
        """Whether the disk cache supplied it."""
        self.functions = tuple(_describe(handle, index) for index in range(info.function_count))
        """Its kernels."""

    @staticmethod
    def load(
        path: Path, language: Language | None = None, **options: Unpack[ModuleOptions]
    ) -> Code:
        """Compiles or reads a file. Takes what `Context.load` takes.

        The PTX is for `compute_75`, unless `options` has another `-arch=`.
        """
        return make(Code, capi.kerna_code_load(path, module_options(language, options)))

    @staticmethod
    def compile(
        source: str | bytes | bytearray | memoryview,
        language: Language | None = None,
        **options: Unpack[ModuleOptions],
    ) -> Code:
        """Does the same for text, or for the bytes of a cubin or fatbin."""
        data = source_bytes(source)
        return make(
            Code, capi.kerna_code_compile(data, len(data), module_options(language, options))
        )

    def __repr__(self) -> str:
        names = ", ".join(function.name for function in self.functions)
        return f"<kerna.Code {self.name}: {names or 'no kernels'}>"


def _describe(handle: int, index: int) -> FunctionInfo:
    info = capi.kerna_code_get_function_info(handle, index)
    parameters = (capi.kerna_code_get_param(handle, index, at) for at in range(info.param_count))
    return FunctionInfo(
        name=info.name,
        symbol=info.symbol,
        signature=info.signature,
        parameters=tuple(map(parameter_of, parameters)),
        is_cooperative=bool(info.is_cooperative),
        is_dependent=bool(info.is_dependent),
    )
