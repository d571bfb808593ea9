"""Numba's CUDA dialect, on CUDA and OpenCL devices: `from kerna import cuda`.

@cuda.jit
def add(a, b, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] = a[i] + b[i]

add[blocks, 256](a, b, out)
"""

import importlib
from typing import TYPE_CHECKING

from kerna import types
from kerna._runtime.modules.arguments import In, InOut, Out
from kerna.cuda import random
from kerna.cuda._atomics import atomic
from kerna.cuda._cache_hints import ldca, ldcg, ldcs, ldcv, ldlu, stcg, stcs, stwb, stwt
from kerna.cuda._devices import (
    close,
    current_context,
    default_stream,
    detect,
    event,
    event_elapsed_time,
    external_stream,
    get_current_device,
    gpus,
    is_available,
    is_bfloat16_supported,
    is_float16_supported,
    legacy_default_stream,
    list_devices,
    per_thread_default_stream,
    require_context,
    select_device,
    stream,
    synchronize,
)  # fmt: skip
from kerna.cuda._intrinsics import (
    blockDim,
    blockIdx,
    brev,
    cbrt,
    clz,
    ffs,
    fma,
    grid,
    gridDim,
    gridsize,
    literal_unroll,
    local,
    popc,
    selp,
    shared,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    threadfence,
    threadfence_block,
    threadfence_system,
    threadIdx,
)  # fmt: skip
from kerna.cuda._intrinsics import constant as const
from kerna.cuda._ipc import open_ipc_array
from kerna.cuda._jit import jit
from kerna.cuda._linking import (
    LTOIR,
    Cubin,
    CUSource,
    Fatbin,
    LinkableCode,
    PTXSource,
    declare_device,
)
from kerna.cuda._memory import (
    as_cuda_array,
    defer_cleanup,
    device_array,
    device_array_like,
    from_cuda_array_interface,
    is_cuda_array,
    managed_array,
    mapped,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
    to_device,
)  # fmt: skip
from kerna.cuda._reduce import Reduce
from kerna.cuda._vectorize import vectorize
from kerna.cuda._warps import (
    activemask,
    all_sync,
    any_sync,
    ballot_sync,
    eq_sync,
    laneid,
    lanemask_lt,
    match_all_sync,
    match_any_sync,
    nanosleep,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncwarp,
    warpsize,
)  # fmt: skip

if TYPE_CHECKING:
    from kerna.cuda import bf16, cg, fp16, libdevice
    from kerna.cuda._guvectorize import guvectorize
    from kerna.cuda._ptx import compile_ptx, compile_ptx_for_current_device

reduce = Reduce

__all__ = [
    "LTOIR", "CUSource", "Cubin", "Fatbin", "In", "InOut", "LinkableCode", "Out", "PTXSource",
    "Reduce", "activemask", "all_sync", "any_sync", "as_cuda_array", "atomic", "ballot_sync",
    "bf16", "blockDim", "blockIdx", "brev", "cbrt", "cg", "close", "clz", "compile_ptx",
    "compile_ptx_for_current_device", "const", "current_context", "declare_device",
    "default_stream", "defer_cleanup", "detect", "device_array", "device_array_like", "eq_sync",
    "event", "event_elapsed_time", "external_stream", "ffs", "fma", "fp16",
    "from_cuda_array_interface", "get_current_device", "gpus", "grid", "gridDim", "gridsize",
    "guvectorize", "is_available", "is_bfloat16_supported", "is_cuda_array", "is_float16_supported",
    "jit", "laneid", "lanemask_lt", "ldca", "ldcg", "ldcs", "ldcv", "ldlu", "legacy_default_stream",
    "libdevice", "list_devices", "literal_unroll", "local", "managed_array", "mapped",
    "mapped_array", "mapped_array_like", "match_all_sync", "match_any_sync", "nanosleep",
    "open_ipc_array", "per_thread_default_stream", "pinned", "pinned_array", "pinned_array_like",
    "popc", "random", "reduce", "require_context", "select_device", "selp", "shared",
    "shfl_down_sync", "shfl_sync", "shfl_up_sync", "shfl_xor_sync", "stcg", "stcs", "stream",
    "stwb", "stwt", "synchronize", "syncthreads", "syncthreads_and", "syncthreads_count",
    "syncthreads_or", "syncwarp", "threadIdx", "threadfence", "threadfence_block",
    "threadfence_system", "to_device", "types", "vectorize", "warpsize",
]  # fmt: skip

# These are imported only by programs that use them.
_LAZY_MODULES = ("bf16", "cg", "fp16", "libdevice")
_LAZY_NAMES = {
    "guvectorize": "_guvectorize",
    "compile_ptx": "_ptx",
    "compile_ptx_for_current_device": "_ptx",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """As in Numba, the types are here too, and vectors such as `float32x4` only here."""
        if name in _LAZY_MODULES:
            return importlib.import_module(f"kerna.cuda.{name}")
        if name in _LAZY_NAMES:
            return getattr(importlib.import_module(f"kerna.cuda.{_LAZY_NAMES[name]}"), name)
        if name in types.__all__:
            return getattr(types, name)
        if name[-1:].isdigit() and name in importlib.import_module("kerna.cuda._vectors").VECTORS:
            return importlib.import_module("kerna.cuda._vectors").VECTORS[name]
        raise AttributeError(f"module 'kerna.cuda' has no attribute {name!r}")
