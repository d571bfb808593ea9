"""`declare_device`: functions that kernels call, and that CUDA C, PTX or a binary defines."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from kerna import capi, types
from kerna._compiler import signatures, tree
from kerna._compiler.builder import const
from kerna._compiler.errors import Refusal
from kerna._compiler.front import arrays, values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import NONE, ArrayView, Builtin, Value
from kerna._compiler.tree import Expr
from kerna._compiler.types import INT32, ArgumentType, PointerType, Scalar
from kerna._support.errors import choose, counted, type_name

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator


@dataclass(frozen=True)
class LinkableCode:
    """Code that is in memory. Unless a subclass says, its content tells what kind it is."""

    data: str | bytes
    name: str | None = None
    language: ClassVar[str | None] = None


class CUSource(LinkableCode):
    language = "cuda"


PTXSource = Cubin = Fatbin = LTOIR = LinkableCode


def parts_of(link: Any) -> tuple[object, ...]:
    """Of one part or several: each a `LinkableCode` or a path."""
    if isinstance(link, (LinkableCode, str, os.PathLike)):
        return (link if isinstance(link, LinkableCode) else os.path.abspath(link),)
    if isinstance(link, bytes) or not isinstance(link, Iterable):
        raise capi.KernaTypeError(f"link takes paths and CUSource, not a {type_name(link)}.")
    return tuple(part for each in link for part in parts_of(each))


class ExternFunction(Intrinsic):
    def __init__(self, name: str, sig: Any, link: Any, returns_status: bool) -> None:
        super().__init__(self._call, name)
        self._declared, self._returns_status = signatures.read_signature(sig), returns_status
        self._links, (args, result) = parts_of(link), self._declared
        self.name = name
        self.sig = types.Signature(signatures.public_type(result), signatures.public_type(args))

    def __reduce__(self) -> tuple[Any, ...]:
        abi = "numba" if self._returns_status else "c"
        return declare_device, (self.name, self.sig, self._links, False, abi)

    def _call(self, t: Translator, /, *args: Value) -> Value:
        build, (declared, result) = t.build, self._declared
        if len(args) != len(declared):
            raise Refusal(f"{self.name} takes {counted(len(declared), 'argument')}.")
        given = [self._argument(t, *pair) for pair in zip(args, declared, strict=True)]
        if result is not None and (not isinstance(result, Scalar) or result.is_half):
            raise Refusal(f"{self.name} is linked in, so it cannot return a {result}.")
        if not self._returns_status:
            return build.invoke(tree.Callee(self.name, result, self._links), *given) or NONE
        slot = build.buffer("local", 16)
        status = build.invoke(tree.Callee(self.name, INT32, self._links), slot, *given)
        assert status is not None
        has_failed = build.op("greater", status, const(0, INT32))
        t.fail_if(has_failed, RuntimeError, f"{self.name} returned the status of an exception")
        return NONE if result is None else build.load(slot, result)

    def _argument(self, t: Translator, value: Value, type: ArgumentType) -> Expr:
        if isinstance(type, Scalar) and not type.is_half:
            return t.build.cast(values.number(value, f"an argument of {self.name}"), type)
        match value, type:
            case Builtin("pointer", (ArrayView() as first,)), PointerType(element):
                if first.element == element:
                    arrays.check_writable(first)
                    return first.pointer
        raise Refusal(
            f"{self.name} takes {type}, but got {values.describe(value)}. A function that is "
            "linked in takes numbers, and pointers such as ffi.from_buffer(array)."
        )


def declare_device(
    name: str, sig: Any, link: Any = None, use_cooperative: bool = False, abi: str = "numba"
) -> ExternFunction:
    """A function that `link`, or that of a kernel which calls it, defines as `extern "C"`.

    With the `abi` "c" it returns its result. With "numba" it stores that through a first
    parameter, and returns 0.
    """
    if not (name.isidentifier() and name.isascii()):
        raise capi.KernaValueError(f"{name!r} is no name of a C function.")
    if not signatures.has_return_type(sig):
        raise capi.KernaTypeError(f'{name} needs a return type, as in "float32(float32)".')
    return ExternFunction(name, sig, link or (), choose("abi", abi, {"numba": True, "c": False}))
