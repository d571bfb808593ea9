"""`vectorize`: a function of numbers, applied to every element of arrays."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna import _native, capi
from kerna._compiler import signatures
from kerna._compiler.front.calls import DeviceFunction
from kerna._compiler.passes.narrowing import narrow_parameters
from kerna._compiler.scalar import OperationText, variables_of
from kerna._compiler.types import Scalar
from kerna._jit import program
from kerna._jit.decorated import Decorated
from kerna._runtime import interop
from kerna._runtime.array import Array
from kerna._runtime.context import compiled_for
from kerna._runtime.current import context_of
from kerna._runtime.stream import expression_stream
from kerna.cuda._jit import jit, python_function
from kerna.cuda._memory import is_cuda_array
from kerna.cuda._scalar import number_type, translate_scalar

if TYPE_CHECKING:
    from kerna._runtime.context import Context


class Vectorized(DeviceFunction, Decorated):
    """Applies a function of numbers to broadcast arrays. Kernels can call it on numbers."""

    def __init__(self, function: FunctionType, signature: Any, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._made_by("kerna.vectorize", function, signature, **options)
        scalar = jit(signature, device=True, **options)(function)
        self.py_func, self._definition, self._declared = (
            function,
            scalar._definition,
            scalar._declared,
        )
        self._scalar = scalar

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        """Gives a NumPy array, unless an argument is on the device. `out` takes the result."""
        context = context_of(*args, out)
        stream = expression_stream(context, stream)
        borrower = interop.Borrower(context, stream)
        given = [_operand(borrower, each) for each in args]
        operands = self._choose(args, given)
        target = None if out is None else _operand(borrower, out)
        stored = None if target is None else number_type(target.dtype, self.py_func.__name__)
        operation = self._operation(context, operands, stored)

        values: list[Any] = []
        for each, dtype in zip(given, operation.dtypes, strict=False):
            if not isinstance(each, Array):
                each = context.to_device(each, stream=stream) if each.ndim else dtype.type(each)
            values.append(each)
        values.append(target if isinstance(target, Array) else None)
        operation.run(values, stream, shape=() if target is None else target.shape)
        borrower.give_back()
        if self._scalar._options.debug:
            values[-1].synchronize()

        if out is not None:
            return out if isinstance(target, Array) else values[-1].to_host(out, stream=stream)
        if any(isinstance(each, Array) for each in given):
            return values[-1]
        return values[-1].to_host(stream=stream)[()]

    def _operation(
        self, context: Context, operands: tuple[Scalar, ...], stored: Scalar | None
    ) -> _native.Operation:
        loaded, options = compiled_for(context, self), self._scalar._options
        found: _native.Operation | None = loaded.get((operands, stored))
        if found is None:
            text = OperationText(program.target_for(context.device, options))
            function = translate_scalar(self._scalar, operands, stored, text.target, options)
            if not text.target.has_float64:
                narrow_parameters(function)
            for each in variables_of(function):
                is_result = each in function.results
                text.add(each, capi.KERNA_ROLE_OUT if is_result else capi.KERNA_ROLE_IN)
            text.set_code(function)
            place = self._definition.place
            found = program.prepare(self.py_func.__name__, text, context, options, place)
            loaded[operands, stored] = found
        return found

    def _choose(self, args: tuple[Any, ...], given: list[Any]) -> tuple[Scalar, ...]:
        """The operands' types. Converts those of `given` that are bare numbers, as NumPy would."""
        name = self.py_func.__name__
        is_bare = [type(arg) in (bool, int, float, complex) for arg in args]
        typed = [each.dtype for each, bare in zip(given, is_bare, strict=True) if not bare]
        for position, arg in enumerate(args):
            if is_bare[position] and self._declared and typed:
                narrow = np.result_type(*typed, arg)
                with contextlib.suppress(OverflowError):
                    given[position] = np.asarray(arg, narrow)
        numbers = tuple(number_type(each.dtype, name) for each in given)
        if self._declared and not _fits(signatures.choose(self._declared, numbers), args, numbers):
            raise capi.KernaTypeError(
                f"{name} is declared as {' and '.join(map(str, self._declared))}, "
                f"but got {signatures.Signature(numbers)}."
            )
        return numbers


def _operand(borrower: interop.Borrower, value: Any) -> Any:
    if isinstance(value, Array):
        return value
    return borrower.borrow(value) if is_cuda_array(value) else np.asarray(value)


def _fits(
    signature: signatures.Signature | None, args: tuple[Any, ...], actual: tuple[Scalar, ...]
) -> bool:
    """Whether no array would lose range or precision. A bare number need only keep its kind."""
    return signature is not None and all(
        isinstance(declared, Scalar)
        and np.can_cast(type.dtype, declared.dtype, "safe" if np.ndim(arg) else "same_kind")
        for declared, type, arg in zip(signature.args, actual, args, strict=True)
    )


def vectorize(ftylist_or_function: Any = None, target: str = "cuda", **options: Any) -> Any:
    """Makes an element-wise function of a function of numbers, with or without signatures.

    Takes the options of `cuda.jit`.
    """
    if target != "cuda":
        raise capi.KernaValueError(
            f'Kerna\'s vectorize runs on the current device, as target="cuda"; not {target!r}.'
        )
    options.pop("nopython", None)

    def decorator(signature: Any) -> Callable[[object], Vectorized]:
        return lambda f: Vectorized(python_function(f, "vectorize"), signature, options)

    if isinstance(ftylist_or_function, FunctionType):
        return decorator(None)(ftylist_or_function)
    return decorator(ftylist_or_function or None)
