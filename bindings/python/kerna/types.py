"""Names of types, for casts, local arrays and signatures in kernels written in Python.

    float32(x)    float32[:, ::1]    void(float32[:], int32)

NumPy takes them wherever it takes a dtype.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np

from kerna import capi

__all__ = [
    "Array", "Tuple", "UniTuple", "b1", "bool_", "boolean", "byte", "c8", "c16", "complex64",
    "complex128", "double", "f2", "f4", "f8", "float16", "float32", "float64", "from_dtype", "i1",
    "i2", "i4", "i8", "int8", "int16", "int32", "int64", "int_", "intc", "intp", "none", "u1", "u2",
    "u4", "u8", "uint", "uint8", "uint16", "uint32", "uint64", "uintc", "uintp", "void",
]  # fmt: skip


class Signature(NamedTuple):
    return_type: object
    args: tuple[object, ...]


class _Type:
    def __call__(self, *args: Any) -> Any:
        return Signature(self, args)


class ArrayType(_Type):
    def __init__(
        self, dtype: NumberType, ndim: int, layout: Literal["C", "F", "A"], readonly: bool = False
    ) -> None:
        """`readonly` changes nothing: Kerna sees for itself which arrays a kernel writes."""
        self.dtype, self.ndim, self.layout = dtype, ndim, layout

    def __repr__(self) -> str:
        return f"Array({self.dtype}, {self.ndim}, {self.layout!r})"


class NumberType(_Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.name = self.__name__ = self.dtype.name

    def __call__(self, *args: Any) -> Any:
        """With a number, converts it. With types, makes a signature."""
        if len(args) == 1 and isinstance(args[0], (int, float, complex, np.generic, np.ndarray)):
            return np.asarray(args[0]).astype(self.dtype)[()]
        return Signature(self, args)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> ArrayType:
        given = axes if isinstance(axes, tuple) else (axes,)
        if any(axis not in (slice(None), slice(None, None, 1)) for axis in given):
            raise capi.KernaTypeError(f"an array's type is written {self}[:] or {self}[:, ::1].")
        if given and given[-1].step:
            return ArrayType(self, len(given), "C")
        return ArrayType(self, len(given), "F" if given and given[0].step else "A")

    def __eq__(self, other: object) -> bool:
        return (isinstance(other, NumberType) and self.dtype == other.dtype) or (
            isinstance(other, np.dtype) and self.dtype == other
        )

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __repr__(self) -> str:
        return str(self.dtype)


class Tuple(_Type, tuple[object, ...]):
    """`Tuple((int32, float32))`"""


def UniTuple(dtype: object, count: int) -> Tuple:
    return Tuple([dtype] * count)


Array = ArrayType
from_dtype = NumberType

void = none = _Type()
boolean = bool_ = b1 = NumberType("bool")
int8 = i1 = NumberType("int8")
int16 = i2 = NumberType("int16")
int32 = i4 = intc = NumberType("int32")
int64 = i8 = intp = int_ = NumberType("int64")
uint8 = u1 = byte = NumberType("uint8")
uint16 = u2 = NumberType("uint16")
uint32 = u4 = uintc = NumberType("uint32")
uint64 = u8 = uintp = uint = NumberType("uint64")
float16 = f2 = NumberType("float16")
float32 = f4 = NumberType("float32")
float64 = f8 = double = NumberType("float64")
complex64 = c8 = NumberType("complex64")
complex128 = c16 = NumberType("complex128")
