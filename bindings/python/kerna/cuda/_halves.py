"""CUDA's functions of 16-bit floats, for `fp16` and `bf16`. They work on every device."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna._compiler.front import calls, values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import Static, Value
from kerna._compiler.types import FLOAT32, Scalar
from kerna.cuda._intrinsics import fma

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator


def _fma(a: Any, b: Any, c: Any) -> Any:
    """Rounded to odd, so that rounding it again gives what rounding once would."""
    product, total = a * b, fma(a, b, c)  # The product of two halves is exact.
    part = total - product
    error = (product - (total - part)) + (c - part)
    if abs(error) > 0 and total.view(np.uint32) & 1 == 0:
        return math.nextafter(total, math.copysign(np.float32(math.inf), error))
    return total


def _saturated(x: Any) -> Any:
    return min(x, np.float32(1)) if x > 0 else np.float32(0)


def _larger(a: Any, b: Any) -> Any:
    return (b if np.signbit(a) else a) if a == b else max(a, b)


# Each takes float32, and a float that it gives is rounded to 16 bits.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "hadd": operator.add, "hsub": operator.sub, "hmul": operator.mul, "hdiv": operator.truediv,
    "hadd_rn": operator.add, "hsub_rn": operator.sub, "hmul_rn": operator.mul,
    "hneg": operator.neg, "habs": abs, "hfma": _fma,
    "hadd_sat": lambda a, b: _saturated(a + b),
    "hsub_sat": lambda a, b: _saturated(a - b),
    "hmul_sat": lambda a, b: _saturated(a * b),
    "hfma_sat": lambda a, b, c: _saturated(_fma(a, b, c)),
    "hfma_relu": lambda a, b, c: np.maximum(np.float32(0), _fma(a, b, c)),
    "hsin": math.sin, "hcos": math.cos, "htanh": math.tanh, "htanh_approx": math.tanh,
    "hlog": math.log, "hlog2": math.log2, "hlog10": math.log10, "hexp": math.exp,
    "hexp2": math.exp2, "hsqrt": math.sqrt,
    "hexp10": lambda a: np.float32(10) ** a,
    "hrsqrt": lambda a: np.float32(1) / math.sqrt(a),
    "hrcp": np.reciprocal, "hfloor": np.floor, "hceil": np.ceil, "hrint": np.rint,
    "htrunc": np.trunc,
    "heq": operator.eq, "hge": operator.ge, "hgt": operator.gt, "hle": operator.le,
    "hlt": operator.lt,
    "hne": lambda a, b: a < b or a > b,
    "hequ": lambda a, b: not (a < b or a > b),
    "hneu": operator.ne,
    "hgeu": lambda a, b: not a < b,
    "hgtu": lambda a, b: not a <= b,
    "hleu": lambda a, b: not a > b,
    "hltu": lambda a, b: not a >= b,
    "hmax": _larger,
    "hmin": lambda a, b: -_larger(-a, -b),
    "hmax_nan": lambda a, b: a + b if a != a or b != b else _larger(a, b),
    "hmin_nan": lambda a, b: a + b if a != a or b != b else -_larger(-a, -b),
    "hisnan": math.isnan,
    "hisinf": lambda a: np.int32(np.sign(a) if math.isinf(a) else 0),
}  # fmt: skip


def _apply(name: str, type: Scalar, t: Translator, /, *args: Value) -> Value:
    halves = (t.build.cast(values.number(each, f"an argument of {name}"), type) for each in args)
    wide = [t.build.cast(each, FLOAT32) for each in halves]
    result = values.number(calls.call(t, Static(_FUNCTIONS[name]), wide, {}), "the result")
    return t.build.cast(result, type) if result.type.kind == "f" else result


def functions_of(type: Scalar) -> dict[str, Intrinsic]:
    return {name: Intrinsic(functools.partial(_apply, name, type), name) for name in _FUNCTIONS}
