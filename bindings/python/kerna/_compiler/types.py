"""The types of the typed tree, and of a kernel's arguments."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from kerna._compiler.errors import Refusal
from kerna._support.dtypes import BFLOAT16_BITS

Space = Literal["global", "shared", "local", "constant"]


class Scalar:
    """A number's type. These compare by identity."""

    __slots__ = ("dtype", "is_half", "is_integer", "is_time", "kind", "name", "size")

    def __init__(self, name: str, dtype: Any = None, kind: str | None = None) -> None:
        self.name = name
        self.dtype: np.dtype[Any] = np.dtype(name) if dtype is None else dtype
        self.kind: str = kind or self.dtype.kind
        """NumPy's letter: b, i, u, f or c; or for times, m or M."""
        self.size: int = self.dtype.itemsize
        self.is_integer = self.kind in "iu"
        self.is_half = self.kind == "f" and self.size == 2
        self.is_time = self.kind in "mM"

    @property
    def real(self) -> Scalar:
        """The type of a complex number's parts; for any other type, itself."""
        return scalar("f", self.size // 2) if self.kind == "c" else self

    def __repr__(self) -> str:
        return self.name


class Pointer(Scalar):
    """The address of a byte in one kind of memory."""

    __slots__ = ("space",)

    def __init__(self, space: Space) -> None:
        super().__init__("uint64")
        self.name, self.kind, self.is_integer = f"{space} pointer", "p", False
        self.space = space


BOOL = Scalar("bool")
INT8, INT16, INT32, INT64 = (Scalar(f"int{bits}") for bits in (8, 16, 32, 64))
UINT8, UINT16, UINT32, UINT64 = (Scalar(f"uint{bits}") for bits in (8, 16, 32, 64))
FLOAT16, FLOAT32, FLOAT64 = (Scalar(f"float{bits}") for bits in (16, 32, 64))
BFLOAT16 = Scalar("bfloat16", BFLOAT16_BITS, "f")
COMPLEX64, COMPLEX128 = Scalar("complex64"), Scalar("complex128")

SCALARS = (
    BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64,
    FLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128,
)  # fmt: skip
_SPACES: tuple[Space, ...] = ("global", "shared", "local", "constant")
POINTERS = {space: Pointer(space) for space in _SPACES}
REPORTER = Pointer("global")
"""What a scalar function gives to the library's `kerna_fail`."""

_BY_KIND_AND_SIZE = {(each.kind, each.size): each for each in SCALARS}


def scalar(kind: str, size: int) -> Scalar:
    return _BY_KIND_AND_SIZE[kind, size]


@dataclass(frozen=True)
class Record:
    """A NumPy type with fields, or one of text."""

    dtype: np.dtype[Any]

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    def __repr__(self) -> str:
        names = self.dtype.names
        return str(self.dtype) if names is None else f"record({', '.join(names)})"


Element: TypeAlias = Scalar | Record


def plain_number_of(dtype: np.dtype[Any]) -> Scalar | None:
    """One of `SCALARS`, which are what the library's operations take."""
    return _BY_KIND_AND_SIZE.get((dtype.kind, dtype.itemsize))


_time = functools.cache(Scalar)


def number_of(dtype: np.dtype[Any]) -> Scalar:
    if found := plain_number_of(dtype):
        return found
    if dtype.kind in "mM":
        return _time(dtype.name)
    if dtype.name == "bfloat16" or dtype == BFLOAT16_BITS:
        return BFLOAT16
    raise Refusal(
        f"a kernel cannot use the type {dtype}: it takes bool, integers, floats of 16 to 64 bits, "
        "complex numbers, times, and records of those."
    )


def element_of(dtype: np.dtype[Any]) -> Element:
    has_fields = dtype.names is not None and dtype != BFLOAT16_BITS and not dtype.hasobject
    return Record(dtype) if has_fields or dtype.kind in "SU" else number_of(dtype)


@dataclass(frozen=True)
class ArrayType:
    """An array argument. The last axis has no gaps in layout "C", and the first has none in "F"."""

    element: Element
    ndim: int
    layout: Literal["C", "F", "A"] = "A"

    def __repr__(self) -> str:
        axes = [":"] * self.ndim
        if axes and self.layout != "A":
            axes[-1 if self.layout == "C" else 0] = "::1"
        return f"{self.element}[{', '.join(axes) or '()'}]"


@dataclass(frozen=True)
class PointerType:
    """An argument that is the bare address of elements."""

    element: Element

    def __repr__(self) -> str:
        return f"{self.element}*"


@dataclass(frozen=True)
class MemberType:
    """An argument that is a member of an enum."""

    kind: type
    value: ArgumentType


ArgumentType: TypeAlias = (
    "Scalar | Record | ArrayType | PointerType | MemberType | tuple[ArgumentType, ...] | None"
)
