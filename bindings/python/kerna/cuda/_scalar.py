"""A function of numbers in Numba's dialect, as a scalar function for the library's operations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from kerna import capi
from kerna._compiler import tree, types
from kerna._compiler.errors import KernelError
from kerna._compiler.front import values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.source import define
from kerna._compiler.front.translate import Translator, complete
from kerna._compiler.options import Options
from kerna._compiler.scalar import uses_threads
from kerna._compiler.targets import Target
from kerna._compiler.types import Scalar
from kerna.cuda._jit import NUMBA, Kernel


def number_type(dtype: Any, function: str, takes_times: bool = False) -> Scalar:
    if takes_times and dtype.kind in "mM":
        return types.number_of(dtype)
    if found := types.plain_number_of(dtype):
        return found
    raise capi.KernaTypeError(
        f"{function} takes arrays of numbers, not of {'records' if dtype.names else dtype}."
    )


def translate_scalar(
    function: Kernel,
    operands: Sequence[Scalar],
    result: Scalar | None,
    target: Target,
    options: Options,
) -> tree.Kernel:
    """Its one result is converted to `result`, if that is given."""

    @Intrinsic
    def give(t: Translator, value: values.Value) -> values.Value:
        number = values.number(value, "the result")
        t.build.result("out", t.build.cast(number, result or number.type))
        return values.NONE

    def apply(*inputs: Any) -> None:
        give(function(*inputs))

    translator = Translator(define(apply), NUMBA, target, options)  # type: ignore[arg-type]
    translator.passed_as = {}
    found = complete(translator, operands)
    place = function._definition.place
    if not found.results:
        raise KernelError(f"{place.function} never returns a value.", place)
    if found.captured or found.calls_out:
        raise KernelError(
            f"{place.function} is applied to elements, so it cannot be recursive, or use device "
            "arrays or declared functions; write a kernel, with cuda.jit.",
            place,
        )
    if uses_threads(found):
        raise KernelError(
            f"{place.function} is applied to elements, so it cannot use a thread's position, "
            "barriers, warps, atomics or shared memory; write a kernel, with cuda.jit.",
            place,
        )
    return found
