"""`bfloat16`, CUDA's functions of it, and conversions such as `float32_to_bfloat16_rz`.

A conversion's last letters say how it rounds: to the nearest, towards zero, down or up.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna._compiler import types
from kerna._compiler.builder import const
from kerna._compiler.front import values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import Value
from kerna._compiler.tree import Expr
from kerna._compiler.types import BFLOAT16, FLOAT32, UINT16, UINT32, Scalar
from kerna.cuda._halves import functions_of
from kerna.types import bfloat16

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

_ROUNDINGS = {"": "rint", "_rn": "rint", "_rz": "trunc", "_rd": "floor", "_ru": "ceil"}


def _as(t: Translator, x: Value, type: Scalar) -> Expr:
    return t.build.hold(t.build.cast(values.number(x, "what is converted"), type))


def _to_bfloat16(source: Scalar, rounding: str, t: Translator, x: Value, /) -> Value:
    build, value = t.build, _as(t, x, source)
    if rounding == "rint":
        return build.cast(value, BFLOAT16)
    near = build.hold(build.cast(build.op("round_to_odd", value), FLOAT32))
    bits = build.hold(build.bitcast(near, UINT32))
    if rounding != "trunc":
        goes_out = build.op("less" if rounding == "floor" else "greater", near, const(0, FLOAT32))
        bits = build.where(goes_out, build.op("add", bits, const(0xFFFF, UINT32)), bits)
    high = build.cast(build.op("right_shift", bits, const(16, UINT32)), UINT16)
    return build.where(
        build.op("isnan", near), const(np.nan, BFLOAT16), build.bitcast(high, BFLOAT16)
    )


def _from_bfloat16(type: Scalar, rounding: str, t: Translator, x: Value, /) -> Value:
    build, value = t.build, t.build.cast(_as(t, x, BFLOAT16), FLOAT32)
    if type.is_integer:
        value = build.hold(build.op(rounding, value))
    if type.is_integer and type.size < 4:
        low, high = (
            const(each, FLOAT32) for each in (np.iinfo(type.dtype).min, np.iinfo(type.dtype).max)
        )
        value = build.op("minimum", build.op("maximum", value, low), high)
    return build.cast(value, type)


def _view(source: Scalar, type: Scalar, t: Translator, x: Value, /) -> Value:
    return t.build.bitcast(_as(t, x, source), type)


def _conversions() -> dict[str, Intrinsic]:
    found = {}
    for type in (x for x in types.SCALARS if x.kind in "iuf" and x is not types.FLOAT16):
        for suffix, rounding in _ROUNDINGS.items():
            found[f"{type}_to_bfloat16{suffix}"] = functools.partial(_to_bfloat16, type, rounding)
            found[f"bfloat16_to_{type}{suffix}"] = functools.partial(_from_bfloat16, type, rounding)
        if type.size == 2:
            found[f"{type}_as_bfloat16"] = functools.partial(_view, type, BFLOAT16)
            found[f"bfloat16_as_{type}"] = functools.partial(_view, BFLOAT16, type)
    return {name: Intrinsic(handler, name) for name, handler in found.items()}


_FUNCTIONS = functions_of(BFLOAT16) | _conversions()
__all__ = ["bfloat16"]
__all__ += _FUNCTIONS


def __getattr__(name: str) -> Any:
    if name not in _FUNCTIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _FUNCTIONS[name]
