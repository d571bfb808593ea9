"""Kernel arguments beyond Kerna's own arrays and plain numbers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from kerna import _native, capi
from kerna._native import Argument
from kerna._runtime import host_arrays, interop, transfer
from kerna._runtime.array import Array
from kerna._runtime.host_arrays import HostArray
from kerna._support import dtypes, records
from kerna._support.errors import blame_argument, type_name

if TYPE_CHECKING:
    from kerna._runtime.modules.function import Function, Parameter
    from kerna._runtime.stream import Stream


class _HostArgument:
    __slots__ = ("array",)

    def __init__(self, array: Any) -> None:
        self.array = array

    def __repr__(self) -> str:
        return f"kerna.{type(self).__name__}({self.array!r})"


class In(_HostArgument):
    """A host array that is uploaded for one launch. The kernel sees it in row-major order."""

    __slots__ = ()


class Out(_HostArgument):
    """A NumPy array that one launch fills. The kernel starts from zeros, and the launch waits."""

    __slots__ = ()


class InOut(_HostArgument):
    """A NumPy array that is uploaded before one launch and updated after it. The launch waits."""

    __slots__ = ()


class _Unchecked(_HostArgument):
    __slots__ = ()


def local(nbytes: int) -> Argument:
    """The size of an OpenCL kernel's `__local` parameter."""
    return Argument(capi.KERNA_ARG_LOCAL, _native.read_size(nbytes, "the size of local memory"))


def unchecked(pointer: Any) -> object:
    """Passes a device array of any type and layout, or a device address, as a pointer."""
    if isinstance(pointer, Array):
        return Argument(capi.KERNA_ARG_UNCHECKED, 0, pointer)
    if isinstance(pointer, (int, np.integer)):
        return Argument(capi.KERNA_ARG_ADDRESS, _native.read_size(pointer, "an address"))
    return _Unchecked(pointer)


class ConvertedLaunch(interop.Borrower):
    """One launch that has arguments to convert before it, and perhaps results to fetch after."""

    def __init__(self, function: Function, stream: Stream | None) -> None:
        super().__init__(function.context, stream)
        self.function = function
        self.results: list[tuple[Array, HostArray]] = []

    def run(self, launcher: _native.Launcher, values: list[Any]) -> None:
        arguments = list(values)
        for position, value in enumerate(values):
            if _native.needs_converting(value):
                try:
                    arguments[position] = self._convert(value, position)
                except capi.Error as error:
                    blame_argument(error, self._describe(position))
                    raise
        launcher(*arguments)
        for array, host in self.results:
            array.to_host(host, stream=self.stream)
        self.give_back()

    def _parameter(self, position: int) -> Parameter | None:
        parameters = self.function.parameters
        return parameters[position] if position < len(parameters) else None

    def _describe(self, position: int) -> str:
        parameter = self._parameter(position)
        name = f" ({parameter.name})" if parameter and parameter.name else ""
        return f"{self.function.signature}: argument {position + 1}{name}"

    def _convert(self, value: Any, position: int) -> object:
        if isinstance(value, _HostArgument):
            if isinstance(value, _Unchecked):
                return self._unchecked(value.array, position)
            return self._stage(value)
        if isinstance(value, np.ndarray):
            return self._small_array(value, position)
        if (array := self.borrow(value)) is not None:
            return array
        if isinstance(value, int):
            return self._integer(value, position)
        if (argument := host_arrays.by_value(value)) is not None:
            return argument
        if isinstance(value, (list, tuple)):
            parameter = self._parameter(position)
            if parameter and parameter.kind == "struct":
                raise capi.KernaTypeError(
                    f"a {parameter.type} is passed as a NumPy record, a ctypes structure or, for a "
                    f"vector, a NumPy array of its whole size, padding included; not as a "
                    f"{type_name(value)}."
                )
            raise _host_array_error(value)
        raise capi.KernaTypeError(
            f"a kernel takes arrays, numbers, records and textures, not a {type_name(value)}."
        )

    def _unchecked(self, value: Any, position: int) -> object:
        array = self._convert(value, position) if _native.needs_converting(value) else None
        if not isinstance(array, Array):
            raise capi.KernaTypeError(
                f"unchecked takes a device array or an address, not a {type_name(value)}."
            )
        return unchecked(array)

    def _stage(self, wrapped: _HostArgument) -> Array:
        context, host = self.context, wrapped.array
        if not isinstance(wrapped, In):
            host_arrays.check_destination(host, f"the array in {type(wrapped).__name__}")
            if any(np.shares_memory(host, earlier) for _, earlier in self.results):
                raise capi.KernaValueError(
                    "this array overlaps an earlier Out or InOut, so one's results would overwrite "
                    "the other's. Upload it once with to_device, and pass that array twice."
                )
        if isinstance(wrapped, Out):
            # The download would wait anyway. This way, a recording refuses it before the launch.
            (self.stream or context._own_stream()).synchronize()
            array = _native.allocate(context, host.shape, host.dtype, zeroed=True)
        else:
            array = transfer.upload(context, host, stream=self.stream)
        if not isinstance(wrapped, In):
            self.results.append((array, host))
        return array

    def _small_array(self, host: HostArray, position: int) -> Argument:
        """A NumPy array as one number, one struct, or one vector such as a float4."""
        parameter = self._parameter(position)
        kind = parameter.kind if parameter else None
        if kind == "struct" and host.ndim:
            assert parameter is not None
            source = host_arrays.as_source(host)
            is_record = source.size == 1 and dtypes.resolve(source.dtype)[1] == capi.KERNA_RECORD
            if not is_record and source.dtype.name != parameter.dtype:
                numbers = f", or an array of {parameter.dtype}" if parameter.dtype else ""
                raise capi.KernaTypeError(
                    f"a {parameter.type} is passed as one NumPy record or ctypes structure"
                    f"{numbers}, but this is an array {source.shape} of {source.dtype}."
                )
            record = source.dtype if is_record else np.dtype([("", source.dtype, (source.size,))])
            code = records.code_of(record, capi.KERNA_RECORD)
            return Argument(capi.KERNA_ARG_VALUE, 0, source.tobytes(), code)
        if kind in ("pointer", "strided") or (argument := host_arrays.by_value(host)) is None:
            raise _host_array_error(host)
        return argument

    def _integer(self, value: int, position: int) -> float:
        """An int of a subclass, such as an enum, or of more than 64 bits."""
        parameter = self._parameter(position)
        if -(2**63) <= value < 2**64:
            return int(value)
        if parameter and "float" in (parameter.dtype or "") and value.bit_length() < 1024:
            return float(value)
        raise capi.KernaValueError(f"an integer of {value.bit_length()} bits is out of range.")


def _host_array_error(value: object) -> capi.Error:
    return capi.KernaTypeError(
        f"this {type_name(value)} is on the host. Upload it with context.to_device(array), or wrap "
        "it in kerna.In, kerna.Out or kerna.InOut for this launch."
    )
