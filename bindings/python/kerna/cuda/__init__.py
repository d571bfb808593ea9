"""Numba's CUDA dialect, on CUDA and OpenCL devices: `from kerna import cuda`.

@cuda.jit
def add(a, b, out):
    i = cuda.grid(1)
    if i < len(out):
        out[i] = a[i] + b[i]

add[blocks, 256](a, b, out)
"""

from typing import TYPE_CHECKING

from kerna.cuda import random
from kerna.cuda._atomics import atomic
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
    list_devices,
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
from kerna.cuda._jit import jit
from kerna.cuda._memory import (
    as_cuda_array,
    device_array,
    device_array_like,
    is_cuda_array,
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

reduce = Reduce

__all__ = [
    "Reduce", "activemask", "all_sync", "any_sync", "as_cuda_array", "atomic", "ballot_sync",
    "blockDim", "blockIdx", "brev", "cbrt", "close", "clz", "const", "current_context",
    "default_stream", "detect", "device_array", "device_array_like", "eq_sync", "event",
    "event_elapsed_time", "external_stream", "ffs", "fma", "get_current_device", "gpus", "grid",
    "gridDim", "gridsize", "is_available", "is_cuda_array", "jit", "laneid", "lanemask_lt",
    "list_devices", "local", "match_all_sync", "match_any_sync", "nanosleep", "pinned",
    "pinned_array", "pinned_array_like", "popc", "random", "reduce", "select_device", "selp",
    "shared", "shfl_down_sync", "shfl_sync", "shfl_up_sync", "shfl_xor_sync", "stream",
    "synchronize", "syncthreads", "syncthreads_and", "syncthreads_count", "syncthreads_or",
    "syncwarp", "threadIdx", "threadfence", "threadfence_block", "threadfence_system", "to_device",
    "vectorize", "warpsize",
]  # fmt: skip

_INSTEAD = {
    "mapped_array": 'use kerna.current_context().empty(shape, dtype, memory="pinned")',
    "managed_array": 'use kerna.current_context().empty(shape, dtype, memory="managed")',
    "cudadrv": "a device array is a kerna.Array",
    "devicearray": "a device array is a kerna.Array",
    "defer_cleanup": "freeing an array never waits, so leave it out",
    "compile_ptx": "kernel.source(signature) gives the CUDA C",
    "libdevice": "use the functions of math",
    "cg": "to synchronise a grid, end the kernel and launch another",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        advice = f"; {_INSTEAD[name]}" if name in _INSTEAD else ""
        raise AttributeError(f"module 'kerna.cuda' has no attribute {name!r}{advice}")
