"""Instructions that compute a value from their operands alone."""

import re
from itertools import product

from harness import OPERANDS, Bound, Case

INTEGERS = ["s16", "u16", "s32", "u32", "s64", "u64"]
BITS = ["b16", "b32", "b64"]
ROUNDINGS = ["rn", "rz", "rm", "rp"]
TO_INTEGER = ["rni", "rzi", "rmi", "rpi"]
ORDERED = ["eq", "ne", "lt", "le", "gt", "ge"]
FLOAT_TESTS = [*ORDERED, *(test + "u" for test in ORDERED), "num", "nan"]


def op(name, operands, result=None, bound=None):
    """One instruction. A count of operands means that they have its last type, as %d has."""
    type_ = name.rsplit(".", 1)[1]
    kinds = [type_] * operands if isinstance(operands, int) else operands.split()
    code = f"{name} {', '.join(['%d', *OPERANDS[: len(kinds)]])}"
    return Case(code, result or type_, " ".join(kinds), bound)


def spell(*parts):
    """Every name with one choice from each part: spell("add", "|ftz", "f32")."""
    choices = [part.split("|") if isinstance(part, str) else part for part in parts]
    return [".".join(filter(None, words)) for words in product(*choices)]


def ops(operands, *parts, **rest):
    return [op(name, operands, **rest) for name in spell(*parts)]


def integer():
    yield from ops(2, "add|sub|mul.lo|mul.hi|div|rem|min|max", INTEGERS)
    yield from ops(3, "mad.lo|mad.hi|sad", INTEGERS)
    yield from ops(1, "abs|neg", "s16|s32|s64")
    yield from ops(2, "add.sat|sub.sat|min.relu|max.relu", "s32")
    yield from ops(3, "mad.hi.sat|mad24.hi.sat", "s32")
    yield from ops(2, "mul24", "lo|hi", "s32|u32")
    yield from ops(3, "mad24", "lo|hi", "s32|u32")
    yield from ops("b32 b32 b32", "dp4a|dp2a.lo|dp2a.hi", "s32|u32", "s32|u32")
    yield from ops("b16x2 b16x2", "add|min|max", "s16x2|u16x2", result="b32")
    for name in spell("vabsdiff2|vabsdiff4", "u32.u32.u32", "|add"):
        yield op(name, "b32 b32 b32", "b32")
    for narrow, wide in zip(INTEGERS, INTEGERS[2:], strict=False):
        yield op(f"mul.wide.{narrow}", 2, wide)
        yield op(f"mad.wide.{narrow}", f"{narrow} {narrow} {wide}", wide)


def carry():
    for t in ("u32", "s32", "u64", "s64"):
        two, four = f"{t} {t}", f"{t} {t} {t} {t}"
        for name in ("add", "sub"):
            yield Case(f"{name}.cc.{t} %d, %a, %b; {name}c.{t} %f, %c, %e", two, four)
            yield Case(
                f"{name}.cc.{t} %d, %c, %e; {name}c.cc.{t} %d, %a, %b; {name}c.{t} %f, 0, 0",
                two,
                four,
            )
        for half in ("lo", "hi"):
            yield Case(f"mad.{half}.cc.{t} %d, %a, %b, %c; madc.hi.{t} %f, %a, %b, %e", two, four)
            yield Case(
                f"add.cc.{t} %d, %c, %e; madc.{half}.cc.{t} %d, %a, %b, %c; addc.{t} %f, 0, 0",
                two,
                four,
            )


def bits():
    yield from ops(2, "and|or|xor", [*BITS, "pred"])
    yield from ops(1, "not|mov", [*BITS, "pred"])
    yield from ops(1, "cnot", BITS)
    yield from ops(1, "brev", "b32|b64")
    yield from ops(1, "popc|clz", "b32|b64", result="u32")
    yield from ops(1, "bfind", "|shiftamt", INTEGERS[2:], result="u32")
    yield from (op(f"shl.{t}", f"{t} shift") for t in BITS)
    yield from (op(f"shr.{t}", f"{t} shift") for t in BITS + INTEGERS)
    yield from (op(f"bfe.{t}", f"{t} field field") for t in INTEGERS[2:])
    yield from (op(f"bfi.{t}", f"{t} {t} field field") for t in BITS[1:])
    yield from ops("b32 b32 shift", "shf", "l|r", "wrap|clamp", "b32")
    yield from ops("shift shift", "bmsk", "wrap|clamp", "b32")
    yield from ops("b32 shift", "szext", "wrap|clamp", "s32|u32")
    yield from ops("b32 b32 b32", "prmt.b32", "|f4e|b4e|rc8|ecl|ecr|rc16", result="b32")
    yield Case("sub.s32 %t0, %c, 2; fns.b32 %d, %a, %b, %t0", "b32", "b32 lane few")
    for table in ("0x00", "0x1A", "0x96", "0xCA", "0xE8", "0xFF"):
        yield Case(f"lop3.b32 %d, %a, %b, %c, {table}", "b32", "b32 b32 b32")
    yield Case("mov.b32 %d, {%a, %b}", "b32", "b16 b16")
    yield Case("mov.b64 %d, {%a, %b}", "b64", "b32 b32")
    yield Case("mov.b64 %d, {%a, %b, %c, %e}", "b64", "b16 b16 b16 b16")
    yield Case("mov.b32 {%d, %f}, %a", "b16 b16", "b32")
    yield Case("mov.b64 {%d, %f}, %a", "b32 b32", "b64")
    yield Case("mov.b64 {_, %d}, %a", "b32", "f64")
    yield Case("mov.b64 {%h0, %d, %h1, %f}, %a", "b16 b16", "b64")
    yield Case("mov.b32 %d, %a", "b32", "f32")


def literals():
    for literal in ("-1", "0x7fffFFFF", "017", "0b101", "4294967295U", "WARP_SZ"):
        yield Case(f"add.s32 %d, %a, {literal}", "s32", "s32")
    for literal in ("-9223372036854775808", "0xFFFFFFFF", "-2"):
        yield Case(f"xor.b64 %d, %a, {literal}", "b64", "b64")
    for literal in ("0f3EAAAAAB", "0fFF800000", "0f00000001", "1.5", "-2.5e-3"):
        yield Case(f"add.rn.f32 %d, %a, {literal}", "f32", "f32")
    for literal in ("0d3FD5555555555555", "0d8000000000000000", "0.1"):
        yield Case(f"mul.rn.f64 %d, %a, {literal}", "f64", "f64")
    yield Case("mov.b32 %d, 0f7FC00001", "b32")
    yield Case("mov.pred %d, -1; mov.pred %f, 0", "pred pred")
    yield Case("setp.lt.u16 %d, %a, -2", "pred", "u16")
    yield Case("mul.wide.s32 %d, %a, -4", "s64", "s32")
    yield Case("mul.wide.u16 %d, %a, -21845", "u32", "u16")
    yield Case("div.s32 %d, %a, -1; rem.s32 %f, %a, -1", "s32 s32", "s32")
    yield Case("shl.b32 %d, %a, 32; shr.s32 %f, %a, 40", "b32 s32", "s32")


def comparison():
    yield from ops(2, "setp", ORDERED, INTEGERS, result="pred")
    yield from ops(2, "setp", "lo|ls|hi|hs", "u32", result="pred")
    yield from ops(2, "setp", "eq|ne", BITS, result="pred")
    yield from ops(2, "setp", FLOAT_TESTS, "f32|f64", result="pred")
    yield from ops(2, "setp", "eq|lt|geu", "ftz.f32", result="pred")
    for join, negation in product(("and", "or", "xor"), ("", "!")):
        yield Case(f"setp.lt.{join}.f32 %d|%f, %a, %b, {negation}%c", "pred pred", "f32 f32 pred")
    yield Case("setp.ge.s32 %d|%f, %a, %b", "pred pred", "s32 s32")
    for result, t in product(("u32", "s32", "f32"), ("s32", "u64", "f32", "f64")):
        yield op(f"set.le.{result}.{t}", 2, result)
    yield op("set.gtu.or.ftz.u32.f32", "f32 f32 pred", "u32")
    yield from (op(f"selp.{t}", f"{t} {t} pred") for t in ("b16", "s32", "u64", "f32", "f64"))
    yield op("slct.b32.s32", "b32 b32 s32", "b32")
    yield from ops("b64 b64 f32", "slct", "|ftz", "b64.f32", result="b64")
    tests = "finite|infinite|number|notanumber|normal|subnormal"
    yield from ops(1, "testp", tests, "f32|f64", result="pred")


def float32():
    yield from ops(2, "add|sub|mul", ["", *ROUNDINGS], "|ftz", "f32")
    yield from ops(2, "add|sub|mul", "sat|rz.ftz.sat", "f32")
    yield from ops(3, "fma", ROUNDINGS, "|ftz|sat", "f32")
    yield op("mad.rn.f32", 3)
    yield from ops(2, "div", ROUNDINGS, "|ftz", "f32")
    yield from ops(1, "rcp|sqrt", ROUNDINGS, "|ftz", "f32")
    yield from ops(1, "abs|neg", "|ftz", "f32")
    yield from ops(2, "min|max", "|ftz|NaN|xorsign.abs", "f32")
    yield op("copysign.f32", 2)


def float64():
    yield from ops(2, "add|sub|mul", ["", *ROUNDINGS], "f64")
    yield from ops(3, "fma", ROUNDINGS, "f64")
    yield op("mad.rn.f64", 3)
    yield from ops(2, "div", ROUNDINGS, "f64")
    yield from ops(1, "rcp|sqrt", ROUNDINGS, "f64")
    yield from ops(1, "abs|neg", "f64")
    yield from ops(2, "min|max|copysign", "f64")


def approximate():
    """The manual bounds the GPU's error. An answer correct to the last place adds one more ulp."""
    yield from ops(2, "div", "approx|full", "|ftz", "f32", bound=Bound(ulps=3))
    yield from ops(1, "rcp.approx|sqrt.approx", "|ftz", "f32", bound=Bound(ulps=2))
    yield from ops(1, "rsqrt.approx|ex2.approx", "|ftz", "f32", bound=Bound(ulps=3))
    yield from ops(1, "lg2.approx", "|ftz", "f32", bound=Bound(ulps=5, absolute=2**-22))
    yield from ops("angle", "sin|cos", "approx", "|ftz", "f32", bound=Bound(absolute=2**-20.4))
    yield op("tanh.approx.f32", 1, bound=Bound(relative=2**-11))
    yield op("rsqrt.approx.f64", 1, bound=Bound(ulps=2))
    # These two read and write the upper 32 bits only.
    yield from ops(1, "rcp|rsqrt", "approx.ftz.f64", bound=Bound(relative=2**-19))
    yield from ops(1, "ex2.approx", "f16|f16x2", bound=Bound(ulps=2, relative=2**-9.9))
    yield from ops(1, "tanh.approx", "f16|f16x2", bound=Bound(ulps=1, absolute=2**-10.987))


def float16():
    yield from ops(2, "add|sub|mul", "|rn.ftz|sat", "f16|f16x2")
    yield from ops(3, "fma.rn", "|ftz|sat|relu", "f16|f16x2")
    yield from ops(1, "abs|neg", "|ftz", "f16|f16x2")
    yield from ops(2, "min|max", "|NaN", "f16|f16x2")
    yield from ops(2, "setp", FLOAT_TESTS, "f16", result="pred")
    yield Case("setp.lt.f16x2 %d|%f, %a, %b", "pred pred", "f16x2 f16x2")
    for result, t in (("f16", "f16"), ("u32", "f16"), ("f16x2", "f16x2"), ("u32", "f16x2")):
        yield from ops(2, "set", "eq|gtu", result, t, result=result)


def bfloat16():
    yield from ops(2, "add|sub|mul|min|max", "bf16|bf16x2")
    yield from ops(3, "fma.rn", "|relu", "bf16|bf16x2")
    yield from ops(1, "abs|neg", "bf16|bf16x2")
    yield from ops(2, "setp", "eq|lt|geu", "bf16", result="pred")
    yield from ops(1, "cvt", "rn|rz|rn.relu", "bf16.f32", result="bf16")
    yield from ops(1, "cvt.rn.bf16", "f64|s32|u64", result="bf16")
    yield op("cvt.f32.bf16", 1, "f32")
    yield op("cvt.rzi.s32.bf16", 1, "s32")
    yield op("cvt.rn.bf16x2.f32", 2, "bf16x2")


def conversions(*parts):
    for name in spell("cvt", *parts):
        result, source = name.split(".")[-2:]
        # A byte lives in a wider register, whose other bits must be ignored or filled.
        yield op(name, re.sub("^.8$", "b16", source), re.sub("^.8$", "b32", result))


def integer_conversion():
    types = ["s8", "u8", *INTEGERS]
    yield from conversions(types, types)
    for result, source in product(types, repeat=2):
        is_narrower = int(result[1:]) < int(source[1:])
        is_wider = int(result[1:]) > int(source[1:])
        if is_narrower or (result[0] != source[0] and not (is_wider and result[0] == "s")):
            yield from conversions("sat", result, source)
    yield op("cvt.s16.s32", 1, "b64")
    yield op("cvt.s32.s16", "b64", "s32")
    yield from ops("s32 s32", "cvt.pack.sat", "s16|u16", "s32", result="b32")
    yield from ops("s32 s32 b32", "cvt.pack.sat", "s8|u8", "s32.b32", result="b32")


def float_to_integer():
    yield from conversions(TO_INTEGER, INTEGERS[2:], "f32|f64")
    yield from conversions("rni|rzi", "s8|u8|s16|u16", "f32|f64")
    yield from conversions("rni|rzi|rmi", "s8|u16|s32|u32|s64|u64", "f16")
    yield from conversions("rmi|rpi", "ftz", "s32|u64", "f32")
    yield from conversions("rzi.sat.s32.f32")


def to_float():
    yield from conversions(ROUNDINGS, "f16|f32|f64", INTEGERS[2:])
    yield from conversions("rn", "f16|f32|f64", "s8|u8|s16|u16")
    yield from conversions(ROUNDINGS, "f16.f32|f16.f64|f32.f64|ftz.f32.f64")
    yield from conversions("f32.f16|f64.f16|f64.f32|ftz.f64.f32|ftz.f32.f32")
    yield from conversions(TO_INTEGER, "f16.f16|f32.f32|ftz.f32.f32|f64.f64")
    yield from conversions("sat.f32.f32|ftz.sat.f32.f32|sat.f64.f64|rn.sat.f32.f64|rn.sat.f32.s32")
    yield from conversions("rn.sat|rn.relu|rn.satfinite", "f16.f32")
    yield from ops(2, "cvt", "rn|rz|rn.relu", "f16x2.f32", result="f16x2")
    yield from ops(2, "cvt.rn.satfinite", "|relu", "e4m3x2|e5m2x2", "f32", result="b16")
    yield from ops(1, "cvt.rn.satfinite", "e4m3x2|e5m2x2", "f16x2", result="b16")
    yield from ops("b16", "cvt.rn", "|relu", "f16x2", "e4m3x2|e5m2x2", result="f16x2")


FAMILIES = [
    integer,
    carry,
    bits,
    literals,
    comparison,
    float32,
    float64,
    approximate,
    float16,
    bfloat16,
    integer_conversion,
    float_to_integer,
    to_float,
]
