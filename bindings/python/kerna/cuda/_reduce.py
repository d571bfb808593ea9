"""`cuda.reduce`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from kerna import capi
from kerna._jit.decorated import Decorated
from kerna._runtime.array import Array
from kerna.cuda._intrinsics import blockIdx, grid, gridsize, shared, syncthreads, threadIdx
from kerna.cuda._jit import Kernel, jit, python_function
from kerna.cuda._memory import as_cuda_array, is_cuda_array, to_device

_BLOCK = 128


def _reducing_kernel(combine: Callable[[Any, Any], Any]) -> Kernel:
    def reduce(values: Any, partial: Any, initial: Any) -> None:
        """Each block leaves one partial result, and has at least one value."""
        totals = shared.array(_BLOCK, values.dtype)
        thread, first = threadIdx.x, grid(1)
        count = len(values) - blockIdx.x * _BLOCK
        if thread < count:
            total = values[first]
            for index in range(first + gridsize(1), len(values), gridsize(1)):
                total = combine(total, values[index])
            totals[thread] = total
        half = _BLOCK // 2
        while half > 0:
            syncthreads()
            if thread < half and thread + half < count:
                totals[thread] = combine(totals[thread], totals[thread + half])
            half //= 2
        if thread == 0:
            partial[blockIdx.x] = totals[0] if initial is None else combine(totals[0], initial)

    kernel: Kernel = jit(reduce)
    return kernel


class Reduce(Decorated):
    """Makes a reduction of a function of two values, which must be associative and commutative."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        function = python_function(functor, "cuda.reduce")
        functools.update_wrapper(self, function, updated=())
        self._made_by("kerna.cuda.reduce", function)
        self._kernel = _reducing_kernel(jit(function, device=True))

    def __call__(
        self,
        arr: Any,
        size: int | None = None,
        res: Array | None = None,
        init: Any = 0,
        stream: Any = 0,
    ) -> Any:
        """Combines `init` and the first `size` elements. With `res`, stores that in `res[0]`."""
        values = to_device(arr, stream)
        if values.ndim != 1:
            raise capi.KernaTypeError(
                f"a reduction takes an array of one dimension, not {values.shape}; use .ravel()."
            )
        values, context = values[:size], values.context
        initial = values.dtype.type(init)
        if res is not None and is_cuda_array(res):
            res = as_cuda_array(res)
        result = context.empty(1, values.dtype) if res is None else res[:1]
        blocks = min(-(-len(values) // _BLOCK), 16 * context.device.compute_units)
        if blocks > 1:
            partial = context.empty(blocks, values.dtype)
            self._kernel[blocks, _BLOCK, stream](values, partial, None)
            values = partial
        if blocks > 0:
            self._kernel[1, _BLOCK, stream](values, result, initial)
        else:
            result.fill(initial, stream=stream)
        return result.to_host(stream=stream)[0] if res is None else None
