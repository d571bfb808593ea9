"""The library's prepared maps, reductions and scans."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from kerna import _native, capi
from kerna._support import dtypes
from kerna._support.operands import Operand

if TYPE_CHECKING:
    from kerna._runtime.context import Context


def prepare(
    context: Context, operands: Sequence[Operand], code: str, **options: Any
) -> _native.Operation:
    """`options` are the fields of `kerna_operation_options`."""
    structs = [each.as_struct() for each in operands]
    handle = capi.kerna_operation_create(
        context.handle, structs, len(structs), code, capi.kerna_operation_options(**options)
    )
    given = (each for each in operands if each.role != capi.KERNA_ROLE_INDEX)
    return _native.Operation(handle, context, tuple(dtypes.resolve(x.dtype)[0] for x in given))


def axis_bits(axes: Iterable[int]) -> int:
    """These axes, as a run takes them."""
    return sum(1 << axis for axis in axes) or capi.KERNA_NO_AXES
