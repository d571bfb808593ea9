"""What can be asked of a kernel's compiled forms, and `compile_ptx`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import kerna
from kerna import capi
from kerna._compiler import signatures
from kerna._compiler.types import ArgumentType
from kerna._jit import program

if TYPE_CHECKING:
    from kerna._jit.program import Program
    from kerna.cuda._jit import Kernel

Arguments = tuple[ArgumentType, ...]


def current_capability() -> tuple[int, ...] | None:
    """That of the current device, if it is one of CUDA's."""
    try:
        device = kerna.current_context().device
    except capi.UnavailableError:
        return None
    return device.capability if device.backend == "cuda" else None


def ptx_of(text: str, options: list[str], cc: tuple[int, ...] | None) -> str:
    architecture = [] if cc is None else [f"-arch=compute_{cc[0]}{cc[1]}"]
    return kerna.Code.compile(text, "cuda", options=options + architecture).ptx


class Overload:
    """A kernel for one set of argument types, on the current device."""

    def __init__(self, kernel: Kernel, arguments: Arguments) -> None:
        self._kernel, self._arguments = kernel, arguments

    @property
    def _program(self) -> Program:
        return self._kernel._program(kerna.current_context(), self._arguments)

    @property
    def argument_types(self) -> tuple[Any, ...]:
        return tuple(map(signatures.public_type, self._arguments))

    @property
    def cooperative(self) -> bool:
        return self._program.function.is_cooperative

    @property
    def regs_per_thread(self) -> int:
        return self._program.function.registers

    @property
    def max_threads_per_block(self) -> int:
        limit = self._program.function.max_block_threads
        return min([limit, *self._kernel._options.launch_bounds[:1]])

    @property
    def shared_mem_per_block(self) -> int:
        return self._bytes("shared", self._program.function.static_shared_bytes)

    @property
    def local_mem_per_thread(self) -> int:
        return self._bytes("local", self._program.function.private_bytes)

    @property
    def const_mem_size(self) -> int:
        return self._program.lowered.buffer_bytes["constant"]

    def _bytes(self, space: str, by_cuda: int) -> int:
        """OpenCL's drivers need not say, so there it is what the kernel's arrays take."""
        is_cuda = self._program.function.context.device.backend == "cuda"
        return by_cuda if is_cuda else self._program.lowered.buffer_bytes[space]

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        function = self._program.function
        blocks = function.occupancy(blockdim, shared_bytes=dynsmemsize)
        return blocks * function.context.device.compute_units

    def inspect_asm(self, cc: tuple[int, ...] | None = None) -> str:
        """The PTX, for a compute capability. Needs NVRTC, but no GPU."""
        source = self._kernel._lower(self._arguments, "cuda").source
        options = program.nvrtc_options(self._kernel._options)
        options += ["-rdc=true"] * ('extern "C" __device__' in source.text)
        return ptx_of(source.text, options, cc or current_capability())


class Overloads(Mapping[tuple[Any, ...], Overload]):
    """By the types that a kernel is declared for, or else has been compiled for."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        declared = [signature.args for signature in kernel._declared]
        self._known = declared or list(dict.fromkeys(key[1] for key in kernel._programs))

    def __getitem__(self, signature: Any) -> Overload:
        wanted = signatures.read_signature(signature).args
        for arguments in sorted(self._known, key=wanted.__ne__):
            if signatures.are_alike(arguments, wanted):
                return Overload(self._kernel, arguments)
        raise KeyError(signature)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return (Overload(self._kernel, each).argument_types for each in self._known)

    def __len__(self) -> int:
        return len(self._known)
