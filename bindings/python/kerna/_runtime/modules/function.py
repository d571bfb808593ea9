"""A module's kernels, and what is known of their parameters."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

from kerna import _native, capi
from kerna._runtime import pickling
from kerna._runtime.constructors import made_by, make
from kerna._runtime.modules.arguments import ConvertedLaunch
from kerna._support import dtypes

if TYPE_CHECKING:
    from kerna._runtime.modules.module import LoadedModule
    from kerna._runtime.pickling import Reduced
    from kerna._runtime.stream import Stream

_PARAMETER_KINDS = {
    capi.KERNA_PARAM_OPAQUE: "opaque",
    capi.KERNA_PARAM_POINTER: "pointer",
    capi.KERNA_PARAM_SCALAR: "scalar",
    capi.KERNA_PARAM_STRUCT: "struct",
    capi.KERNA_PARAM_LOCAL: "local",
    capi.KERNA_PARAM_TEXTURE: "texture",
    capi.KERNA_PARAM_STRIDED: "strided",
}


class Parameter(SimpleNamespace):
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
    """The size of the parameter itself."""
    is_const: bool
    """Whether the kernel is known not to write through it."""
    ndim: int
    """The dimensions of a "strided" parameter; otherwise 0."""


def parameter_of(info: capi.kerna_param_info) -> Parameter:
    return Parameter(
        name=info.name,
        type=info.type,
        kind=_PARAMETER_KINDS[info.kind],
        dtype=next((name for name, code in dtypes.CODES.items() if code == info.dtype), None),
        nbytes=info.bytes,
        is_const=bool(info.is_const),
        ndim=info.ndim,
    )


@made_by("module[name]")
class Function(_native.FunctionHandle):
    """One kernel. `function[grid, block, stream, shared_bytes](arguments)` launches it."""

    def __init__(
        self, handle: int, origin: LoadedModule, name: str, parameters: str | None
    ) -> None:
        super().__init__(handle, origin.context)
        self._origin, self._looked_up_as = origin, (name, parameters)
        info = capi.kerna_function_get_info(handle)
        self.name: str = info.name
        """Its plain name."""
        self.symbol: str = info.symbol
        """Its name in the compiled code, which C++ mangles."""
        self.signature: str = info.signature
        """Such as "vadd(const float* a, float* b, int n)"."""
        self.registers: int = info.registers
        """For each thread; 0 where the driver does not say."""
        self.max_block_threads: int = info.max_block_threads
        """The largest block that it can run in."""
        self.static_shared_bytes: int = info.static_shared_bytes
        """The shared memory that it declares."""
        self.max_dynamic_shared_bytes: int = info.max_dynamic_shared_bytes
        """The shared memory that a launch may add."""
        self.private_bytes: int = info.private_bytes
        """Stack and spills, for each thread."""
        self.cluster: tuple[int, ...] | None = tuple(info.cluster) if info.cluster[0] else None
        """The cluster that its code fixes, in blocks."""
        self.is_cooperative = bool(info.is_cooperative)
        """Whether its code synchronises the grid, so that each launch is cooperative."""
        self.is_dependent = bool(info.is_dependent)
        """Whether a `dependent` launch lets it start early."""

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """One for each argument that a launch takes."""
        count = capi.kerna_function_get_info(self.handle).param_count
        infos = (capi.kerna_function_get_param(self.handle, index) for index in range(count))
        return tuple(map(parameter_of, infos))

    def occupancy(self, block: int | tuple[int, ...], *, shared_bytes: int = 0) -> int:
        """How many such blocks one compute unit can hold at once; 0 if they cannot run."""
        threads = math.prod(_native.plain_extents(block, "block"))
        return capi.kerna_function_get_occupancy(self.handle, threads, shared_bytes)

    def _with_failures(self, messages: Sequence[str], codes: Sequence[int]) -> Function:
        handle = capi.kerna_function_with_failures(self.handle, len(messages), messages, codes)
        return make(Function, handle, self._origin, *self._looked_up_as)

    def _convert_and_launch(
        self, launcher: _native.Launcher, stream: Stream | None, values: list[Any]
    ) -> None:
        ConvertedLaunch(self, stream).run(launcher, values)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise capi.KernaTypeError(
            f"{self.name} needs a size to launch with: write {self.name}[grid, block](...) or "
            f"{self.name}.for_threads(count)(...)."
        )

    def __reduce__(self) -> Reduced:
        self._check_open()
        return pickling.reduce(self)

    def __dask_tokenize__(self) -> object:
        return pickling.tokenize(self)

    def __copy__(self) -> Function:
        self._check_open()
        return self._origin.function(*self._looked_up_as)

    def __deepcopy__(self, memo: object) -> Function:
        return self.__copy__()

    def __repr__(self) -> str:
        state = ", closed" if self._closed else ""
        return f"<kerna.Function {self.signature} on {self.context.device.id}{state}>"
