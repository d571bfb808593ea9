"""`cuda.reduce`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from kerna import _native, capi
from kerna._compiler import tree
from kerna._compiler.options import Options
from kerna._compiler.scalar import OperationText
from kerna._compiler.types import Scalar
from kerna._jit import program
from kerna._jit.decorated import Decorated
from kerna._runtime.array import Array
from kerna._runtime.context import compiled_for
from kerna._runtime.stream import work_stream
from kerna.cuda._jit import Kernel, jit, python_function
from kerna.cuda._memory import as_cuda_array, is_cuda_array, to_device
from kerna.cuda._scalar import number_type, translate_scalar

if TYPE_CHECKING:
    from kerna._runtime.context import Context


class Reduce(Decorated):
    """Makes a reduction of a function of two values, which must be associative and commutative."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        function = python_function(functor, "cuda.reduce")
        functools.update_wrapper(self, function, updated=())
        self._made_by("kerna.cuda.reduce", function)
        self._combine = functor if isinstance(functor, Kernel) else jit(function, device=True)
        self._name = function.__name__

    def __call__(
        self,
        arr: Any,
        size: int | None = None,
        res: Any = None,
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
        if res is not None and is_cuda_array(res):
            res = as_cuda_array(res)
        dtypes = values.dtype, (values if res is None else res).dtype
        element, stored = (number_type(each, self._name) for each in dtypes)
        initial, queue = values.dtype.type(init), work_stream(context, stream)
        result = res[:1] if isinstance(res, Array) else context.empty(1, stored.dtype)
        if len(values):
            self._operation(context, element, stored).run([values, initial, result], queue)
        else:
            result.fill(initial, stream=queue)
        if res is None:
            return result.to_host(stream=queue)[0]
        if not isinstance(res, Array):
            res[:1] = result.to_host(stream=queue)
        return None

    def _operation(self, context: Context, element: Scalar, stored: Scalar) -> _native.Operation:
        loaded, options = compiled_for(context, self), Options()
        found: _native.Operation | None = loaded.get((element, stored))
        if found is None:
            text = OperationText(program.target_for(context.device, options))
            value, initial, total = (tree.Var(element, name) for name in ("in", "initial", "total"))

            def call(result: Scalar, other: str) -> str:
                pair = element, element
                function = translate_scalar(self._combine, pair, result, text.target, options)
                return text.call(function, "a", other)

            text.add(value, capi.KERNA_ROLE_IN)
            text.add(initial, capi.KERNA_ROLE_VALUE)
            combine, finish = call(element, "b"), call(stored, text.expression(initial, {}))
            text.add_total(total, capi.KERNA_ROLE_REDUCE, stored, combine=combine, finish=finish)
            text.code = f"{text.expression(total, {})} = {text.expression(value, {})};"
            place = self._combine._definition.place
            found = program.prepare(self._name, text, context, options, place)
            loaded[element, stored] = found
        return found
