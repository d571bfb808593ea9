"""NVIDIA's libdevice: `libdevice.sinf(x)` is its `__nv_sinf`.

What `math` has too works on every device. The rest are calls of libdevice itself, so a kernel that
uses them reaches a CPU as CUDA C.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from kerna._compiler import tree, types
from kerna._compiler.errors import Refusal
from kerna._compiler.front import calls, values
from kerna._compiler.front.dialect import Intrinsic
from kerna._compiler.front.values import Static, Value
from kerna._support.errors import counted
from kerna.cuda import _intrinsics

if TYPE_CHECKING:
    from kerna._compiler.front.translate import Translator

# The types of arguments and results, in NumPy's letters. With x, a function is there for float64,
# and with an f after its name for float32. After a name, * stands for each way to round.
_SIGNATURES = {
    "x>x": """acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi erf erfc erfcinv erfcx
        erfinv exp exp10 exp2 expm1 fabs floor j0 j1 lgamma log log10 log1p log2 logb nearbyint
        normcdf normcdfinv rcbrt rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc y0
        y1""",
    "xx>x": "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder",
    "xxx>x": "fma", "xi>x": "ldexp powi scalbn", "ix>x": "jn yn", "x>i": "ilogb",
    "x>q": "llrint llround", "x>xx": "modf sincos sincospi", "x>xi": "frexp", "xx>xi": "remquo",
    "f>f": """fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf fast_tanf
        frcp* frsqrt_rn fsqrt* saturatef""",
    "ff>f": "fadd* fast_fdividef fast_powf fdiv* fmul* fsub*", "fff>f": "fmaf*",
    "f>ff": "fast_sincosf", "d>d": "drcp* dsqrt*", "dd>d": "dadd* ddiv* dmul*", "ddd>d": "fma*",
    "f>i": "finitef float2int* float2uint* float_as_int isinff isnanf signbitf",
    "d>i": "double2hiint double2int* double2loint double2uint* isfinited isinfd isnand signbitd",
    "f>q": "float2ll* float2ull*", "d>q": "double2ll* double2ull* double_as_longlong",
    "d>f": "double2float*", "f>h": "float2half_rn", "h>f": "half2float",
    "i>f": "int2float* int_as_float uint2float*", "i>d": "int2double_rn uint2double_rn",
    "q>f": "ll2float* ull2float*", "q>d": "ll2double* longlong_as_double ull2double*",
    "ii>d": "hiloint2double", "i>i": "abs brev clz ffs popc", "q>i": "clzll ffsll popcll",
    "ii>i": "hadd max min mul24 mulhi rhadd uhadd umax umin umul24 umulhi urhadd",
    "iii>i": "byte_perm sad usad", "q>q": "brevll llabs",
    "qq>q": "llmax llmin mul64hi ullmax ullmin umul64hi",
}  # fmt: skip

_ON_EVERY_DEVICE: dict[str, Any] = {
    "fma": _intrinsics.fma, "fmax": np.fmax, "fmin": np.fmin, "rint": np.rint, "nearbyint": np.rint,
    "tgamma": math.gamma, "pow": np.power, "sincos": lambda x: (math.sin(x), math.cos(x)),
}  # fmt: skip


def _call(name: str, stem: str | None, signature: str, t: Translator, /, *args: Value) -> Value:
    build = t.build
    taken, given = ([types.number_of(np.dtype(x)) for x in side] for side in signature.split(">"))
    if len(args) != len(taken):
        raise Refusal(f"libdevice.{name} takes {counted(len(taken), 'number')}.")
    numbers = (values.number(each, f"an argument of libdevice.{name}") for each in args)
    operands = tuple(map(build.cast, numbers, taken))
    if stem and (same := _ON_EVERY_DEVICE.get(stem) or getattr(math, stem, None)):
        return calls.call(t, Static(same), operands, {})
    build.require("linking")
    if len(given) == 1:
        return tree.Op(given[0], "call", operands, callee=tree.Callee(f"__nv_{name}", given[0]))
    returned = None if "sincos" in name else given.pop(0)
    slots = [build.buffer("local", 8) for _ in given]
    first = build.invoke(tree.Callee(f"__nv_{name}", returned), *operands, *slots)
    return (*filter(None, [first]), *map(build.load, slots, given))


def _functions() -> Iterator[tuple[str, str | None, str]]:
    for signature, names in _SIGNATURES.items():
        for name in names.split():
            if "x" in signature:
                yield name, name, signature.replace("x", "d")
                yield f"{name}f", name, signature.replace("x", "f")
            elif name.endswith("*"):
                for stem, way in itertools.product([name[:-1]], ("rn", "rz", "rd", "ru")):
                    yield f"{stem}_{way}", None, signature
            else:
                yield name, None, signature


_FUNCTIONS = {each[0]: Intrinsic(functools.partial(_call, *each), each[0]) for each in _functions()}
__all__ = list(_FUNCTIONS)


def __getattr__(name: str) -> Any:
    if name not in _FUNCTIONS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _FUNCTIONS[name]
