"""Maps, reductions and scans whose scalar function the user writes in C, spelt as in CuPy.

The library does the work. This reads the lists of parameters, and settles the type placeholders.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypedDict, Unpack

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from kerna import _native, capi
from kerna._runtime import interop, transfer
from kerna._runtime.array import Array
from kerna._runtime.context import compiled_for
from kerna._runtime.current import context_of
from kerna._runtime.ops.operation import axis_bits, prepare
from kerna._runtime.stream import expression_stream
from kerna._support import dtypes
from kerna._support.dtypes import DType
from kerna._support.errors import choose, counted
from kerna._support.operands import Operand

if TYPE_CHECKING:
    from kerna._runtime.stream import StreamLike

_NUMBERS = (int, float, complex, np.number, np.bool_)
_INT64 = np.dtype(np.int64)
_FORMATS = {"cuda": capi.KERNA_FORMAT_CUDA, "opencl": capi.KERNA_FORMAT_OPENCL}
# How the code sees each type.
_C_TYPES = {
    **{name: name if name[0] in "bc" else f"{name}_t" for name in dtypes.CODES},
    **{"float16": "float", "bfloat16": "float", "float32": "float", "float64": "double"},
}
_TYPE_NAMES = {
    **{name: name for name in dtypes.CODES},
    **{spelt: name for name, spelt in _C_TYPES.items()},
    **{"half": "float16", "float": "float32", "size_t": "uint64", "ptrdiff_t": "int64"},
    **{"char": "int8", "signed char": "int8", "short": "int16", "int": "int32", "long": "int64"},
    **{"unsigned char": "uint8", "unsigned short": "uint16", "unsigned int": "uint32"},
    **{"unsigned": "uint32", "unsigned long": "uint64", "unsigned long long": "uint64"},
    **{"uchar": "uint8", "ushort": "uint16", "uint": "uint32", "ulong": "uint64"},
    "long long": "int64",
}
_PARAMETER = re.compile(r"(raw\s+)?(const\s+)?([A-Za-z_][\w\s]*?)(\s*\*\s*|\s+)([A-Za-z_]\w*)")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_SIZE = re.compile(r"\b_ind\s*\.\s*size\s*\(\s*\)")
_NAME_N = re.compile(r"(?<![\w.\\])n(?!\w)")
_SMALL_FLOATS = (np.dtype(np.float16), dtypes.BFLOAT16_BITS)
_REDUCED_SIZE = re.compile(r"\b_in_ind\.size\(\)\s*/\s*_out_ind\.size\(\)")


class TextOptions(TypedDict, total=False):
    preamble: str
    options: Iterable[str]
    fma: bool
    fastmath: bool
    language: Literal["cuda", "opencl"] | None


class _Parameter(NamedTuple):
    name: str
    type: str
    """NumPy's name for it, or a placeholder of one letter."""
    is_whole: bool
    is_written: bool
    is_result: bool


def _type_named(text: str) -> str:
    name = " ".join(text.split())
    if name not in _TYPE_NAMES and not (len(name) == 1 and name.isalpha()):
        raise capi.KernaTypeError(
            f"{name!r} is not a type of number. Write NumPy's name or C's, such as float32 or "
            "float, or one letter that stands for the argument's type."
        )
    return _TYPE_NAMES.get(name, name)


def _parameters(text: str, are_results: bool) -> list[_Parameter]:
    found = []
    for declaration in filter(None, map(str.strip, text.split(","))):
        if (match := _PARAMETER.fullmatch(declaration)) is None:
            raise capi.KernaValueError(
                f"cannot read the parameter {declaration!r}; write it as 'float32 x', 'T x', "
                "'raw T x' or 'float *x'."
            )
        is_raw, is_const, type, gap, name = match.groups()
        is_pointer = "*" in gap
        is_written = are_results or (is_pointer and not is_const)
        found.append(
            _Parameter(name, _type_named(type), bool(is_raw or is_pointer), is_written, are_results)
        )
    return found


def _mentions(text: str, pattern: str) -> bool:
    return re.search(rf"(?<![\w.]){pattern}(?!\w)", _COMMENT.sub(" ", text)) is not None


def _as_argument(number: Any, dtype: DType) -> object:
    """The library converts a bare real number to the parameter's type, if it fits."""
    if dtype.kind == "c":
        return dtype.type(number)
    if isinstance(number, (complex, np.complexfloating)):
        return np.complex128(number)
    return int(number) if isinstance(number, (int, np.integer, np.bool_)) else float(number)


class _Call:
    """The arguments of one call, on the device."""

    def __init__(self, kernel: _TextKernel, args: Sequence[Any], stream: StreamLike) -> None:
        parameters = kernel._parameters
        inputs = sum(not each.is_result for each in parameters)
        if len(args) not in (inputs, len(parameters)):
            results = f", or {len(parameters)} with its results" * (inputs < len(parameters))
            raise capi.KernaTypeError(
                f"{kernel.name} takes {counted(inputs, 'argument')}{results}, but got {len(args)}."
            )
        self.kernel, self.given, self.context = kernel, args, context_of(*args)
        self.stream = expression_stream(self.context, stream)
        self.borrower = interop.Borrower(self.context, self.stream)
        padded = [*args, *[None] * (len(parameters) - len(args))]
        self.values = list(map(self._on_device, parameters, padded))
        self.types = self._placeholders()

    def _on_device(self, parameter: _Parameter, value: Any) -> Any:
        is_new = value is None and parameter.is_result
        is_number = isinstance(value, _NUMBERS) and not (parameter.is_whole or parameter.is_result)
        if is_new or is_number or isinstance(value, Array):
            return value
        is_host = value is None or isinstance(value, (np.ndarray, list, tuple, *_NUMBERS))
        if not is_host and (array := self.borrower.borrow(value)) is not None:
            return array
        if parameter.is_written or value is None or isinstance(value, _NUMBERS):
            raise capi.KernaTypeError(
                f"{self.kernel.name}: give {parameter.name} an array on the device."
            )
        return transfer.upload(self.context, value, stream=self.stream)

    def _placeholders(self) -> dict[str, DType]:
        """Arrays settle them, and numbers only those that no array has."""
        types: dict[str, DType] = {}
        numbers: dict[str, list[Any]] = {}
        for parameter, value in zip(self.kernel._parameters, self.values, strict=True):
            if len(letter := parameter.type) > 1 or value is None:
                continue
            if not isinstance(value, Array):
                numbers.setdefault(letter, []).append(value)
            elif types.setdefault(letter, value.dtype) != value.dtype:
                raise capi.KernaTypeError(
                    f"{self.kernel.name}: {letter} stands for {types[letter]}, but "
                    f"{parameter.name} holds {value.dtype}; convert it with astype()."
                )
        return {letter: np.result_type(*each) for letter, each in numbers.items()} | types

    def dtype(self, type: str) -> DType:
        if len(type) == 1 and type not in self.types:
            raise capi.KernaTypeError(
                f"{self.kernel.name}: no argument tells what {type} stands for; pass the result."
            )
        return self.types[type] if len(type) == 1 else dtypes.resolve(type)[0]

    def elementwise_shapes(self) -> list[tuple[int, ...]]:
        pairs = zip(self.kernel._parameters, self.values, strict=True)
        reduces = isinstance(self.kernel, ReductionKernel)
        return [
            value.shape
            for each, value in pairs
            if isinstance(value, Array) and not (each.is_whole or (reduces and each.is_result))
        ]

    def shape(self, size: int | None) -> tuple[int, ...]:
        """Of the elements. As in PyCUDA, pointers alone have it from the first one's array."""
        name, shapes = self.kernel.name, self.elementwise_shapes()
        shapes += [] if size is None else [(_native.read_size(size, "size"),)]
        pairs = zip(self.kernel._parameters, self.values, strict=True)
        whole = {
            each.name: value.size for each, value in pairs if each.is_whole and value is not None
        }
        if len(set(shapes)) == 1:
            return shapes[0]
        if shapes or not whole:
            try:
                return np.broadcast_shapes(*shapes)
            except ValueError:
                raise capi.KernaValueError(
                    f"{name}: the shapes {' and '.join(map(str, shapes))} cannot be broadcast."
                ) from None
        first, count = next(iter(whole.items()))
        for other, length in whole.items():
            if length < count and _mentions(self.kernel._code, rf"{other}\s*\[\s*i\s*\]"):
                raise capi.KernaValueError(
                    f"{name}: i counts the {count} elements of {first}, but {other} has only "
                    f"{length}; pass size= if that is meant."
                )
        return (count,)

    def run(self, shape: tuple[int, ...], axes: int = 0, keeps_axes: bool = False) -> Any:
        kernel, values = self.kernel, self.values
        are_new = [each is None for each in values]
        for at, (parameter, value) in enumerate(zip(kernel._parameters, values, strict=True)):
            if isinstance(value, _NUMBERS):
                values[at] = _as_argument(value, self.dtype(parameter.type))
            elif value is None and parameter.is_whole:
                made = values[at] = _native.allocate(
                    self.context, shape, self.dtype(parameter.type)
                )
                made.fill(0, stream=self.stream)
        key = *self.types.items(), *are_new, *(isinstance(each, Array) for each in values)
        loaded = compiled_for(self.context, kernel)
        if key not in loaded:
            loaded[key] = kernel._prepare(self)
        arguments = values + [math.prod(shape)] * (len(loaded[key].dtypes) - len(values))
        loaded[key].run(arguments, self.stream, axes, keeps_axes, shape)
        self.borrower.give_back()
        results = [
            arguments[at] if are_new[at] else self.given[at]
            for at, each in enumerate(kernel._parameters)
            if each.is_result
        ]
        return results[0] if len(results) == 1 else tuple(results) or None


class _TextKernel:
    _made_with: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        made = super().__new__(cls)
        made._made_with = args, keywords
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        """As the call that made it, which holds only public names."""
        args, keywords = self._made_with
        return functools.partial(type(self), **keywords), args

    def __init__(
        self,
        in_params: str,
        out_params: str,
        code: str,
        name: str,
        preamble: str = "",
        options: Iterable[str] = (),
        fma: bool = True,
        fastmath: bool = False,
        language: Literal["cuda", "opencl"] | None = None,
    ) -> None:
        self.name = name
        """What messages and profilers call it."""
        self._parameters = _parameters(in_params, False) + _parameters(out_params, True)
        self._code, self._preamble, self._fma, self._fastmath = code, preamble, fma, fastmath
        self._options = [options] if isinstance(options, str) else list(options)
        self._format = capi.KERNA_FORMAT_AUTO
        if language is not None:
            self._format = choose("language", language, _FORMATS)

    def __repr__(self) -> str:
        return f"<kerna.{type(self).__name__} {self.name}>"

    def _result(self, call: _Call, parameter: _Parameter, is_new: bool) -> Operand:
        role = capi.KERNA_ROLE_OUT if is_new else capi.KERNA_ROLE_IN_OUT
        return Operand(parameter.name, call.dtype(parameter.type), role)

    def _check_pointer(self, name: str, dtype: DType) -> None:
        """Code that is written for any type would compute with these types' bits."""
        text = f"{self._preamble}\n{self._code}"
        if dtype in _SMALL_FLOATS and not _mentions(text, r"\w*(half|bfloat16)\w*"):
            raise capi.KernaTypeError(
                f"{self.name}: {name} points to floats of 16 bits, which the code would see as "
                "integers. Convert the array with astype(), or each element with half_to_float, "
                "float_to_half and the like."
            )

    def _prepare(self, call: _Call) -> _native.Operation:
        operands = []
        for each, value in zip(self._parameters, call.values, strict=True):
            if each.is_whole:
                self._check_pointer(each.name, call.dtype(each.type))
                role = capi.KERNA_ROLE_WHOLE_IN_OUT if each.is_written else capi.KERNA_ROLE_WHOLE
                operands.append(Operand(each.name, call.dtype(each.type), role))
            elif each.is_result:
                operands.append(self._result(call, each, value is None))
            else:
                role = capi.KERNA_ROLE_IN if isinstance(value, Array) else capi.KERNA_ROLE_VALUE
                operands.append(Operand(each.name, call.dtype(each.type), role))
        code, names = _SIZE.sub("_size", self._code), {each.name for each in operands}
        index, value = capi.KERNA_ROLE_INDEX, capi.KERNA_ROLE_VALUE
        for name, role in (("i", index), ("n", value), ("_size", value)):
            if name not in names and _mentions(code, name):
                operands.append(Operand(name, _INT64, role))
        # On the first line, so that the user's keep their numbers.
        typedefs = [f"typedef {_c_type(type)} {letter}; " for letter, type in call.types.items()]
        starts_directive = bool(typedefs) and self._preamble.lstrip(" \t").startswith("#")
        return prepare(
            call.context,
            operands,
            code,
            name=self.name,
            preamble="".join(typedefs) + "\n#line 1\n" * starts_directive + self._preamble,
            format=self._format,
            options=[*self._options, None],
            allows_fma=self._fma,
            allows_fast_math=self._fastmath,
        )


def _c_type(dtype: DType) -> str:
    if (name := "bfloat16" if dtype == dtypes.BFLOAT16_BITS else dtype.name) not in _C_TYPES:
        raise capi.KernaTypeError(f"a type placeholder stands for a number, not for {dtype}.")
    return _C_TYPES[name]


class ElementwiseKernel(_TextKernel):
    """Runs `operation`, C statements, once for each element of its broadcast arrays.

    The parameters are lists such as "float32 x, T y, raw T table". A call takes the inputs, and
    then all of the results or none, and returns the results without waiting.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        **options: Unpack[TextOptions],
    ) -> None:
        # In a loop, so that `continue` ends an element, as it does in CuPy and PyCUDA.
        start = "do {\n#line 1\n" if operation.lstrip(" \t").startswith("#") else "do { "
        code = f"{start}{operation}\n; }} while (0);"
        super().__init__(in_params, out_params, code, name, **options)

    def __call__(self, *args: Any, size: int | None = None, stream: StreamLike = None) -> Any:
        """`size` is the number of elements, where only `raw` arrays could tell."""
        call = _Call(self, args, stream)
        return call.run(call.shape(size))


class _Totals(_TextKernel):
    _role: int

    def _set_up(self, combine: str, identity: Any, finish: str, total_type: str | None) -> None:
        if any(each.name == "n" for each in self._parameters):
            # The library gives that name to the number of elements in a total.
            own = functools.partial(_NAME_N.sub, "n_")
            self._parameters = [each._replace(name=own(each.name)) for each in self._parameters]
            self._code, combine, finish = own(self._code), own(combine), own(finish)
            identity = None if identity is None else own(str(identity))
        results = [each for each in self._parameters if each.is_result]
        if not results or any(each.is_whole for each in results):
            raise capi.KernaValueError(f"{self.name} needs a result, and none can be raw.")
        self._combine, self._identity = combine, None if identity is None else str(identity)
        self._total_type = _type_named(total_type) if total_type else results[0].type
        statements = [each.strip() for each in _COMMENT.sub(" ", finish).split(";")]
        matches = [re.fullmatch(r"(\w+)\s*=(?!=)(.+)", x, re.DOTALL) for x in statements if x]
        self._finish = {each[1]: _REDUCED_SIZE.sub("n", each[2]) for each in matches if each}
        if len(matches) != len(results) or set(self._finish) != {each.name for each in results}:
            raise capi.KernaValueError(
                f"{self.name}: post_map_expr must assign to each result once, as in "
                f"'{results[0].name} = a', but is {finish!r}."
            )
        self._code = f"{' = '.join(self._finish)} = ({self._code}\n);"

    def _result(self, call: _Call, parameter: _Parameter, is_new: bool) -> Operand:
        return Operand(
            parameter.name,
            call.dtype(parameter.type),
            self._role,
            combine=self._combine,
            neutral=self._identity,
            finish=self._finish[parameter.name],
            total_dtype=call.dtype(self._total_type),
        )


class ReductionKernel(_Totals):
    """Combines `map_expr` of each element by `reduce_expr`, of `a` and `b`, in any order.

    `post_map_expr` assigns to each result from the total `a` of `n` elements. `identity` is a value
    that `reduce_expr` ignores, or None. Totals are of `reduce_type`, or else of the first result's.
    """

    _role = capi.KERNA_ROLE_REDUCE

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        **options: Unpack[TextOptions],
    ) -> None:
        super().__init__(in_params, out_params, map_expr, name, **options)
        self._set_up(reduce_expr, identity, post_map_expr, reduce_type)

    def __call__(
        self,
        *args: Any,
        out: Any = None,
        axis: int | tuple[int, ...] | None = None,
        keepdims: bool = False,
        stream: StreamLike = None,
    ) -> Any:
        call = _Call(self, args if out is None else (*args, out), stream)
        shape = call.shape(None)
        axes = 0 if axis is None else axis_bits(normalize_axis_tuple(axis, len(shape)))
        return call.run(shape, axes, keepdims)


class ScanKernel(_Totals):
    """Gives each element the total of `map_expr` up to it, or if `exclusive`, up to the one before.

    `scan_expr` combines an earlier `a` with a later `b`, and need only be associative. The rest is
    as for `ReductionKernel`.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        scan_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "scan_kernel",
        scan_type: str | None = None,
        *,
        exclusive: bool = False,
        **options: Unpack[TextOptions],
    ) -> None:
        super().__init__(in_params, out_params, map_expr, name, **options)
        self._set_up(scan_expr, identity, post_map_expr, scan_type)
        self._role = capi.KERNA_ROLE_EXCLUSIVE_SCAN if exclusive else capi.KERNA_ROLE_SCAN

    def __call__(
        self, *args: Any, out: Any = None, axis: int | None = None, stream: StreamLike = None
    ) -> Any:
        """With no axis, it goes through all elements in row-major order, and keeps the shape."""
        call = _Call(self, args if out is None else (*args, out), stream)
        shape = call.shape(None)
        axes = 0 if axis is None else axis_bits(normalize_axis_tuple(axis, len(shape)))
        return call.run(shape, axes)


ElementwiseKernel.__module__ = ReductionKernel.__module__ = ScanKernel.__module__ = "kerna"
