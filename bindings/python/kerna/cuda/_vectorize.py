"""`vectorize`: a function of numbers, applied to every element of arrays."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna import capi
from kerna._compiler import signatures, types
from kerna._compiler.errors import Refusal
from kerna._compiler.front import arrays, sequences, values
from kerna._compiler.front.calls import DeviceFunction
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import NONE, ArrayView, Value
from kerna._compiler.types import Scalar
from kerna._jit.decorated import Decorated
from kerna._runtime import interop
from kerna._runtime.array import Array
from kerna._runtime.current import context_of
from kerna._runtime.stream import expression_stream
from kerna.cuda._intrinsics import grid
from kerna.cuda._jit import Kernel, jit, python_function
from kerna.cuda._memory import is_cuda_array

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator


@Intrinsic
def _unravel(t: Translator, flat: Any, shape: Any) -> Value:
    return sequences.unravel(t, flat, shape)


@Intrinsic
def _elements(t: Translator, inputs: Any, index: Value) -> Value:
    return tuple(
        arrays.read(t.build, arrays.subscript(t, each, index))
        if isinstance(each, ArrayView)
        else each
        for each in inputs
    )


def _result_type(function: Any, operands: tuple[Scalar, ...]) -> Scalar:
    found: list[Scalar] = []

    @Intrinsic
    def note(t: Translator, result: Value) -> Value:
        found.append(values.number(result, "the result").type)
        return NONE

    jit(lambda *inputs: note(function(*inputs)))._lower(operands, "cuda")
    return found[-1]


class Vectorized(DeviceFunction, Decorated):
    """Applies a function of numbers to broadcast arrays. Kernels can call it on numbers."""

    def __init__(self, function: FunctionType, signature: Any, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._made_by("kerna.vectorize", function, signature, **options)
        scalar = jit(signature, device=True)(function)
        self.py_func, self._definition, self._declared = (
            function,
            scalar._definition,
            scalar._declared,
        )
        self._scalar = scalar
        self._result_types: dict[tuple[Scalar, ...], Scalar] = {}

        def vectorized(out: Any, *inputs: Any) -> None:
            position = grid(1)
            if position < out.size:
                index = _unravel(position, out.shape)
                out[index] = scalar(*_elements(inputs, index))

        self._kernel: Kernel = jit(vectorized, **options)

    def __call__(self, *args: Any, out: Any = None, stream: Any = 0) -> Any:
        """Gives a NumPy array, unless an argument is on the device. `out` takes the result."""
        context = context_of(*args, out)
        stream = expression_stream(context, stream)
        borrower = interop.Borrower(context, stream)
        given = [_operand(borrower, each) for each in args]
        result_type = self._choose(args, given)
        try:
            shapes = [each.shape for each in given] + ([] if out is None else [tuple(out.shape)])
            shape = np.broadcast_shapes(*shapes)
            if out is not None and shape != shapes[-1]:
                raise ValueError(f"out has the shape {shapes[-1]}, but the result has {shape}")
        except ValueError as reason:
            raise capi.KernaValueError(f"{self.py_func.__name__}: {reason}") from None
        is_out_on_device = out is not None and is_cuda_array(out)
        if is_out_on_device:
            result = _operand(borrower, out)
        else:
            result = context.empty(shape, result_type.dtype if out is None else out.dtype)

        operands: list[Any] = [result]
        for each in given:
            if not isinstance(each, Array):
                each = context.to_device(each, stream=stream) if each.ndim else each[()]
            elif is_out_on_device and _is_overwritten(each, result):
                each = each.copy(stream=stream)
            if isinstance(each, Array) and each.shape != shape:
                each = each.broadcast_to(shape)
            operands.append(each)
        on_device = [each for each in operands if isinstance(each, Array)]
        if len(shape) != 1 and all(x.is_contiguous and x.order == "C" for x in on_device):
            operands = [each.ravel() if isinstance(each, Array) else each for each in operands]
        self._kernel.forall(result.size, stream=stream)(*operands)
        borrower.give_back()

        if out is not None:
            return out if is_out_on_device else result.to_host(out, stream=stream)
        if any(isinstance(each, Array) for each in given):
            return result
        return result.to_host(stream=stream)[()]

    def _choose(self, args: tuple[Any, ...], given: list[Any]) -> Scalar:
        """The result's type. Converts those of `given` that are bare numbers, as NumPy would."""
        name = self.py_func.__name__
        is_bare = [type(arg) in (bool, int, float, complex) for arg in args]
        typed = [each.dtype for each, bare in zip(given, is_bare, strict=True) if not bare]
        for position, arg in enumerate(args):
            if is_bare[position] and self._declared and typed:
                narrow = np.result_type(*typed, arg)
                with contextlib.suppress(OverflowError):
                    given[position] = np.asarray(arg, narrow)
        try:
            operands = tuple(signatures.element_named(each.dtype) for each in given)
        except Refusal as reason:
            raise capi.KernaTypeError(f"{name}: {reason}") from None
        numbers = tuple(each for each in operands if isinstance(each, types.Scalar))
        if len(numbers) != len(given):
            raise capi.KernaTypeError(f"{name} takes arrays of numbers, not of records.")
        if self._declared and not _fits(signatures.choose(self._declared, numbers), args, numbers):
            raise capi.KernaTypeError(
                f"{name} is declared as {' and '.join(map(str, self._declared))}, "
                f"but got {signatures.Signature(numbers)}."
            )
        if numbers not in self._result_types:
            self._result_types[numbers] = _result_type(self._scalar, numbers)
        return self._result_types[numbers]


def _operand(borrower: interop.Borrower, value: Any) -> Any:
    if isinstance(value, Array):
        return value
    return borrower.borrow(value) if is_cuda_array(value) else np.asarray(value)


def _is_overwritten(operand: Array, out: Array) -> bool:
    """Whether one thread might write an element of `out` that another has yet to read."""
    is_in_step = all(
        getattr(operand, name) == getattr(out, name)
        for name in ("_position", "shape", "strides", "itemsize")
    )
    return not is_in_step and operand._may_overlap(out)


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
