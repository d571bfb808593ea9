"""A Python function as a kernel: one program for each context and set of argument types.

A launch whose arguments are all Kerna's arrays and plain numbers never comes here once its program
exists; `native/dispatch.pxi` serves it.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna import _native, capi
from kerna._compiler import lowering, signatures, types
from kerna._compiler.errors import KernelError, Refusal
from kerna._compiler.front.arrays import alignment_of
from kerna._compiler.front.calls import python_defaults
from kerna._compiler.front.dialect import Dialect
from kerna._compiler.front.source import Definition
from kerna._compiler.front.translate import translate
from kerna._compiler.lowering import Lowered
from kerna._compiler.options import Options
from kerna._compiler.targets import TARGETS
from kerna._compiler.types import ArgumentType, ArrayType, Record, Scalar
from kerna._jit import program
from kerna._jit.program import Program
from kerna._runtime import host_arrays, interop, transfer
from kerna._runtime.array import Array, Order
from kerna._runtime.current import context_of, current_context
from kerna._support.errors import blame_argument, counted, type_name

if TYPE_CHECKING:
    from kerna._runtime.context import Context
    from kerna._runtime.stream import Stream


def array_type(array: Array) -> ArrayType:
    dtype, ndim, layout = _native.array_key(array)
    return ArrayType(types.element_of(dtype), ndim, layout)


def order_of(array: object) -> Order:
    """The order that a dense copy should have."""
    if isinstance(array, np.ndarray):
        return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
    return array.order if isinstance(array, Array) else "C"


class Dispatcher(_native.KernelHandle):
    """`dispatcher[grid, block, stream, shared_bytes](arguments)` launches it."""

    def __init__(
        self,
        definition: Definition | None,
        dialect: Dialect,
        options: Options,
        declared: Sequence[signatures.Signature] = (),
    ) -> None:
        """A subclass that finds its `definition` later passes None."""
        if definition is not None:
            self._definition = definition
        self._dialect, self._options, self._declared = dialect, options, declared
        self._programs: dict[tuple[Context, tuple[ArgumentType, ...], object], Program] = {}
        self._lock = threading.RLock()

    def _lower(self, arguments: Sequence[ArgumentType], language: str) -> Lowered:
        """The kernel as CUDA C or OpenCL C. Needs no device."""
        target = TARGETS[language]
        kernel = translate(self._definition, arguments, self._dialect, target, self._options)
        return lowering.lower(kernel, target, self._options)

    def _program(self, context: Context, arguments: tuple[ArgumentType, ...]) -> Program:
        key = context, arguments, _classes(arguments)
        if key not in self._programs:
            with self._lock:
                if key not in self._programs:
                    found = self._compile(context, self._as_declared(arguments))
                    kept = {k: v for k, v in self._programs.items() if not k[0]._closed}
                    self._programs = kept | {key: found}
        return self._programs[key]

    def _as_declared(self, arguments: tuple[ArgumentType, ...]) -> tuple[ArgumentType, ...]:
        if not self._declared:
            return arguments
        signature = signatures.choose(self._declared, arguments)
        if signature is None:
            raise capi.KernaTypeError(
                f"{self._name} is declared as {' and '.join(map(str, self._declared))}, "
                f"but got {signatures.Signature(arguments)}."
            )
        return tuple(map(_narrowed, signature.args, arguments))

    def _compile(self, context: Context, arguments: tuple[ArgumentType, ...]) -> Program:
        device, options = context.device, self._options
        target = program.target_for(device, options)
        try:
            kernel = translate(self._definition, arguments, self._dialect, target, options)
        except KernelError as error:
            if not (error.needs_cuda and program.runs_all_cuda(device)):
                raise
            target = program.target_for(device, options._replace(prefers_cuda=True))
            kernel = translate(self._definition, arguments, self._dialect, target, options)
        lowered = lowering.lower(kernel, target, options)
        program.check_fit(kernel, device, target, self._definition.place)
        function = program.load(lowered.source, context, options)
        return Program(function, lowered)

    @property
    def _name(self) -> str:
        return self._definition.function.__name__

    @functools.cached_property
    def _argument_counts(self) -> tuple[int, float]:
        function = self._definition.function
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        least = len(set(names) - python_defaults(function).keys())
        return least, float("inf") if self._definition.node.args.vararg else len(names)

    def _current_context(self) -> Context:
        return current_context()

    def _prepare_and_launch(
        self,
        values: list[Any],
        grid: tuple[int, ...],
        block: tuple[int, ...],
        stream: Stream | None,
        shared_bytes: int,
        counts_threads: bool,
    ) -> None:
        least, most = self._argument_counts
        if not least <= len(values) <= most:
            count = least if len(values) < least else most
            raise capi.KernaTypeError(
                f"{self._name} takes {counted(count, 'argument')}, but got {len(values)}."
            )
        context = context_of(*_flatten(values))
        launch = Launch(context, stream)
        arguments = []
        for position, value in enumerate(values, 1):
            try:
                arguments.append(launch.add(value))
            except (capi.Error, Refusal) as error:
                raise argument_error(error, f"{self._name}: argument {position}") from None
        found = self._program(context, tuple(arguments))
        if self._declared:
            launch.make_complex(self._as_declared(tuple(arguments)))
        function, takes_shared_size = found.function, found.lowered.takes_shared_size
        if launch.is_plain and not self._options.debug:
            self._remember(launch.arguments, context, function, takes_shared_size)
        if counts_threads:
            chosen = block if block[0] else None
            launcher = function.for_threads(
                grid, chosen, stream=stream, shared_bytes=shared_bytes, may_overshoot=True
            )
        else:
            launcher = function[grid, block, stream, shared_bytes]
        hidden = _native.shared_size_arguments(shared_bytes) if takes_shared_size else []
        launch.run(launcher, hidden, found, self._name, self._options.debug)


def argument_error(error: capi.Error | Refusal, argument: str) -> capi.Error:
    public = capi.KernaTypeError(str(error)) if isinstance(error, Refusal) else error
    return blame_argument(public, argument)


def _narrowed(declared: ArgumentType, actual: ArgumentType) -> ArgumentType:
    """Numbers take the declared type, while arrays keep what is known of their layout."""
    if isinstance(declared, tuple) and isinstance(actual, tuple):
        return tuple(map(_narrowed, declared, actual))
    return declared if isinstance(declared, Scalar) else actual


def _classes(argument: ArgumentType) -> object:
    """Named tuples are equal even if their fields' names are not."""
    return (type(argument), *map(_classes, argument)) if isinstance(argument, tuple) else None


def _flatten(values: Sequence[Any]) -> Iterator[Any]:
    for value in values:
        yield from _flatten(value) if isinstance(value, tuple) else (value,)


class Launch:
    """The arguments of one launch, brought to the device."""

    def __init__(self, context: Context, stream: Stream | None) -> None:
        self.context, self.stream = context, stream
        self.arguments: list[object] = []
        self.hosts: dict[int, host_arrays.HostArray] = {}
        """By their place among the arguments."""
        self.uploads: dict[object, Array] = {}
        self.shared_with_host: list[Array] = []
        self.is_plain = True

    def add(self, value: Any) -> ArgumentType:
        if isinstance(value, Array):
            self.arguments.append(value)
            type_ = array_type(value)
            if isinstance(type_.element, Record):
                _check_record_alignment(value, type_.element)
            return type_
        if isinstance(value, (int, float, complex, np.number, np.bool_)):
            return self._add_number(value)
        if (array := self._borrow(value)) is not None:
            return self.add(array)
        self.is_plain = False
        if value is None:
            return None
        if isinstance(value, tuple):
            kind: Any = type(value) if hasattr(value, "_fields") else tuple
            items: ArgumentType = tuple.__new__(kind, [self.add(item) for item in value])
            return items
        if isinstance(value, np.ndarray):
            return self._add_host(value)
        if isinstance(value, np.void):
            element = self._add_host(np.asarray(value)).element
            assert isinstance(element, Record)
            return element
        hint = " Make it an array, with numpy.asarray()." if isinstance(value, list) else ""
        raise Refusal(
            f"a kernel takes arrays, numbers, records, tuples and None, not a {type_name(value)}."
            + hint
        )

    def _borrow(self, value: Any) -> Array | None:
        if value is None or isinstance(value, (tuple, np.ndarray, np.void)):
            return None
        array = interop.borrow(self.context, value, self.stream)
        if array is not None and self.context.device.backend != "cuda":
            # Its owner has no stream to put in order, and may read it at once.
            self.shared_with_host.append(array)
        return array

    def _add_number(self, value: Any) -> Scalar:
        if isinstance(value, int) and not -(2**63) <= value < 2**64:
            raise capi.KernaValueError(f"an integer of {value.bit_length()} bits is out of range.")
        number = np.asarray(value)[()]
        element = types.element_of(number.dtype)
        assert isinstance(element, Scalar)
        self.arguments.append(value if type(value) in (int, float) else number)
        return element

    def _add_host(self, host: host_arrays.HostArray) -> ArrayType:
        # An array that is passed twice must stay one array.
        key = host.ctypes.data, host.shape, host.strides, host.dtype
        if key not in self.uploads:
            order = order_of(host)
            self.uploads[key] = transfer.upload(self.context, host, order=order, stream=self.stream)
        self.hosts[len(self.arguments)] = host
        self.arguments.append(self.uploads[key])
        return array_type(self.uploads[key])

    def make_complex(self, declared: Sequence[ArgumentType]) -> None:
        """The library converts real numbers to a parameter's type, but not complex ones."""
        for at, type_ in enumerate(filter(None, _flatten(declared))):
            value: Any = self.arguments[at]
            if isinstance(type_, Scalar) and type_.kind == "c":
                self.arguments[at] = type_.dtype.type(value)
                self.is_plain &= type(value) is type_.dtype.type

    def run(
        self,
        launcher: _native.Launcher,
        hidden: Sequence[object],
        found: Program,
        name: str,
        debug: bool,
    ) -> None:
        written = {at: host for at, host in self.hosts.items() if found.lowered.is_written[at]}
        self._check_written(written, name)
        launcher(*self.arguments, *hidden)
        if debug:
            (self.stream or self.context.default_stream).synchronize()
        for at, host in written.items():
            array = self.arguments[at]
            assert isinstance(array, Array)
            array.to_host(host, stream=self.stream)
        for array in self.shared_with_host:
            array.synchronize()

    def _check_written(self, written: dict[int, host_arrays.HostArray], name: str) -> None:
        for at, host in written.items():
            host_arrays.check_destination(host, f"{name} writes to a NumPy array that")
            for other_at, other in written.items():
                is_separate = self.arguments[at] is not self.arguments[other_at]
                if other_at < at and is_separate and np.shares_memory(host, other):
                    raise capi.KernaValueError(
                        f"{name} writes to two NumPy arrays that overlap, so copying one back "
                        "would undo the other; upload the whole array, and pass views of that."
                    )


def _check_record_alignment(array: Array, record: Record) -> None:
    """The library knows only a record's size, so it cannot."""
    alignment = alignment_of(record)
    steps = [
        stride for extent, stride in zip(array.shape, array.strides, strict=True) if extent > 1
    ]
    if any(each % alignment for each in (array._position, *steps)):
        raise capi.KernaValueError(
            f"these records are not aligned to {alignment} bytes; copy them."
        )
