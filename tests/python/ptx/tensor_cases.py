"""The tensor cores' instructions, each run by a few warps on random registers and memory.

Run as a program, on compute capability 9.0, this records a GPU's answers in the folder that it is
given. The file has a line for each case, with a checksum of each warp's results.
"""

import dataclasses
import hashlib
import itertools
import sys
import zlib
from pathlib import Path

import kerna
import numpy as np

PATH = Path(__file__).with_name("gpu_tensor_answers.txt")
FORMAT = "format 1"
WORDS = 1024  # that a warp reads, and that it may write. Register r of lane l is word 32 r + l.
BITS = {"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "e4m3": 8, "e5m2": 8, "f16": 16, "bf16": 16}
BITS |= {"tf32": 32, "f32": 32, "s32": 32, "f64": 64}
EXPONENT_BITS = {"e4m3": 4, "e5m2": 5, "f16": 5, "bf16": 8, "tf32": 8, "f32": 8, "f64": 11}
# Each warp has one kind of numbers.
KINDS = ["near 1", "spread", "sparse", "tiny", "huge", "special", "zeros", "any"]
LAYOUTS = ["row", "col"]


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    code: str
    inputs: tuple = ()  # the type and the words of each fragment, from %r0 on
    results: int = 0  # words, from %d0 on


def random_bits(seed, count):
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(8 * count), "<u8")


def numbers(seed, type_, count, kind, is_sum):
    """The bits of floats of that kind. Sums are about as large as the products that they get."""
    bits, exponent_bits = BITS[type_], EXPONENT_BITS[type_]
    fraction_bits, top = bits - 1 - exponent_bits, 2**exponent_bits - 1
    raw = random_bits(seed, count) >> np.uint64(64 - bits)
    dice, pick = (random_bits(seed + x, count).astype("u4").astype("i8") for x in "ab")
    bias = top // 2
    far = bias if is_sum else (bias + 1) // 2
    centre, spread = {"spread": (0, 7), "tiny": (-far - 3, 7), "huge": (far - 3, 2)}.get(
        kind, (0, 1)
    )
    exponent = np.clip(bias + centre + dice % (2 * spread + 1) - spread, 0, top - 1)
    fraction = raw & np.uint64(2**fraction_bits - 1)
    is_zero = pick % 16 < {"sparse": 11, "zeros": 15, "special": 2}.get(kind, 0)
    is_special = (kind == "special") & (pick % 64 == 63)
    if kind == "sparse":  # with subnormals
        exponent[pick % 16 == 11] = 0
    exponent = np.where(is_special, top, np.where(is_zero, 0, exponent)).astype("u8")
    fraction[is_zero | is_special & (dice % 4 != 0)] = 0
    sign = raw & np.uint64(2 ** (bits - 1))
    made = sign | exponent << np.uint64(fraction_bits) | fraction
    return (raw if kind == "any" else made).astype(f"<u{bits // 8}")


def operands(case, warp):
    seed = f"{case.name} {warp}"
    words = random_bits(seed, WORDS // 2).view("<u4").copy()
    first = 0
    for i, (type_, count) in enumerate(case.inputs):
        kind = KINDS[warp % len(KINDS)]
        if type_ in EXPONENT_BITS:
            made = numbers(f"{seed} {i}", type_, 1024 * count // BITS[type_], kind, i == 2)
            words[32 * first : 32 * (first + count)] = made.view("<u4").reshape(32, -1).T.ravel()
        elif type_ == "s32" and kind == "huge":  # so that some sums overflow
            part = words[32 * first : 32 * (first + count)]
            part[:] = part % 64 + (2**31 - 32)
        first += count
    return words


def vector(prefix, first, words, type_="b32"):
    if type_ == "f64":
        return "{" + ", ".join(f"{prefix}w{i // 2}" for i in range(first, first + words, 2)) + "}"
    return "{" + ", ".join(f"{prefix}{i}" for i in range(first, first + words)) + "}"


def extents(shape, matrix):
    m, n, k = shape
    return {"a": (m, k), "b": (k, n)}.get(matrix, (m, n))


def words_of(shape, matrix, type_, opcode):
    if opcode == "wmma" and type_ == "f16" and matrix in "ab":
        return 8
    repeats = 4 if shape == (8, 8, 4) and type_ != "f64" else 1
    return repeats * int(np.prod(extents(shape, matrix))) * BITS[type_] // 1024


def shape_name(shape):
    return "m{}n{}k{}".format(*shape)


def product(opcode, shape, a, b, c, d, layouts="row.col", before="", after=""):
    types = f"{d}.{c}" if opcode == "wmma" and a == "f16" else f"{d}.{a}.{b}.{c}"
    if opcode == "wmma":
        name = f"wmma.mma{before}.sync.aligned.{layouts}.{shape_name(shape)}"
        name += f"{after}.{types}" if a == "f64" else f".{types}{after}"
    else:
        name = f"mma.sync.aligned.{shape_name(shape)}.{layouts}{before}.{types}{after}"
    inputs = tuple(
        (x, words_of(shape, m, x, opcode)) for m, x in zip("abc", (a, b, c), strict=True)
    )
    firsts = itertools.accumulate((words for _, words in inputs), initial=0)
    sources = [vector("%r", at, words, x) for at, (x, words) in zip(firsts, inputs, strict=False)]
    results = words_of(shape, "d", d, opcode)
    return Case(
        name, f"{name} {vector('%d', 0, results, d)}, {', '.join(sources)};", inputs, results
    )


WMMA_SHAPES = [(16, 16, 16), (32, 8, 16), (8, 32, 16)]
WMMA_TYPES = [(shape, "f16 bf16 s8 u8", "f16 f32 s32") for shape in WMMA_SHAPES] + [
    ((16, 16, 8), "tf32", "f32"),
    ((8, 8, 4), "f64", "f64"),
    ((8, 8, 32), "s4 u4", "s32"),
    ((8, 8, 128), "b1", "s32"),
]


def wmma_transfers():
    for shape, factors, sums in WMMA_TYPES:
        for matrix, layout in itertools.product("abcd", LAYOUTS):
            for type_ in (factors if matrix in "ab" else sums).split():
                if BITS[type_] < 8 and layout != LAYOUTS[matrix == "b"]:
                    continue
                words = words_of(shape, matrix, type_, "wmma")
                line = extents(shape, matrix)[layout == "row"]
                stride = line + 256 // BITS[type_] if line * BITS[type_] < 1024 else line
                stride += -stride % (128 // BITS[type_])
                verb = "store" if matrix == "d" else "load"
                name = f"wmma.{verb}.{matrix}.sync.aligned.{layout}.{shape_name(shape)}.{type_}"
                if matrix == "d":
                    code = f"{name} [%to], {vector('%r', 0, words, type_)}, {stride};"
                    yield Case(name, code, (("b32", words),))
                else:
                    code = f"{name} {vector('%d', 0, words, type_)}, [%from], {stride};"
                    yield Case(name, code, (), words)
    for form, words in [("a.sync.aligned.col.m32n8k16", 8), ("c.sync.aligned.row.m8n32k16", 4)]:
        name = f"wmma.load.{form}.global.f16"  # with no stride
        yield Case(name, f"{name} {vector('%d', 0, words)}, [%from];", (), words)


def wmma_products():
    for shape in WMMA_SHAPES:
        for layouts in map(".".join, itertools.product(LAYOUTS, LAYOUTS)):
            yield product("wmma", shape, "f16", "f16", "f32", "f32", layouts)
            yield product("wmma", shape, "bf16", "bf16", "f32", "f32", layouts)
            yield product("wmma", shape, "s8", "s8", "s32", "s32", layouts)
        for c, d in [("f16", "f16"), ("f16", "f32"), ("f32", "f16")]:
            yield product("wmma", shape, "f16", "f16", c, d)
        yield product("wmma", shape, "u8", "u8", "s32", "s32", after=".satfinite")
    for layouts in map(".".join, itertools.product(LAYOUTS, LAYOUTS)):
        yield product("wmma", (16, 16, 8), "tf32", "tf32", "f32", "f32", layouts)
        yield product("wmma", (8, 8, 4), *["f64"] * 4, layouts)
    for rounding in (".rn", ".rz", ".rm", ".rp"):
        yield product("wmma", (8, 8, 4), *["f64"] * 4, after=rounding)
    yield product("wmma", (8, 8, 32), "s4", "s4", "s32", "s32")
    yield product("wmma", (8, 8, 32), "u4", "u4", "s32", "s32", after=".satfinite")
    for operation in (".xor.popc", ".and.popc"):
        yield product("wmma", (8, 8, 128), "b1", "b1", "s32", "s32", before=operation)


def mma_products():
    for k, sums in itertools.product((8, 16), ("f16", "f32")):
        yield product("mma", (16, 8, k), "f16", "f16", sums, sums)
    for layouts in map(".".join, itertools.product(LAYOUTS, LAYOUTS)):
        yield product("mma", (8, 8, 4), "f16", "f16", "f32", "f32", layouts)
    for d in ("f16", "f32"):
        yield product("mma", (8, 8, 4), "f16", "f16", "f16", d)
    for type_, k in [("bf16", 8), ("bf16", 16), ("tf32", 4), ("tf32", 8)]:
        yield product("mma", (16, 8, k), type_, type_, "f32", "f32")
    for a, b in [("e4m3", "e4m3"), ("e5m2", "e4m3")]:
        yield product("mma", (16, 8, 32), a, b, "f32", "f32")
    for shape in [(8, 8, 4), (16, 8, 4), (16, 8, 8), (16, 8, 16)]:
        yield product("mma", shape, *["f64"] * 4)
    for bits, (m, k) in itertools.product((8, 4, 1), [(8, 128), (16, 128), (16, 256)]):
        shape = (m, 8, k // bits)
        if bits == 1:
            for operation in (".xor.popc", ".and.popc"):
                yield product("mma", shape, "b1", "b1", "s32", "s32", after=operation)
        else:
            yield product("mma", shape, f"s{bits}", f"u{bits}", "s32", "s32")
            yield product("mma", shape, f"u{bits}", f"s{bits}", "s32", "s32", before=".satfinite")


def matrix_moves():
    """Each lane has 32 bytes of shared memory, and names a row in another's."""
    fill = "".join(f"st.shared.b32 [%own+{4 * i}], %r{i + 4};" for i in range(8))
    read = "".join(f"ld.shared.b32 %d{i}, [%own+{4 * i}];" for i in range(8))
    for count, order in itertools.product((1, 2, 4), ("", ".trans")):
        for opcode in ("ldmatrix", "stmatrix"):
            name = f"{opcode}.sync.aligned.m8n8.x{count}{order}.shared.b16"
            if opcode == "ldmatrix":
                code, results = f"{name} {vector('%d', 0, count)}, [%other];", count
            else:
                code = f"{name} [%other], {vector('%r', 0, count)}; bar.sync 0; {read}"
                results = 8
            yield Case(name, f"{fill} bar.sync 0; {code} bar.sync 0;", (("b32", 12),), results)
    name = "movmatrix.sync.aligned.m8n8.trans.b16"
    yield Case(name, f"{name} %d0, %r0;", (("b32", 1),), 1)
    for name in ("cvt.rna.tf32.f32", "cvt.rn.tf32.f32", "cvt.rz.tf32.f32"):
        # Some of the last four are halfway between two results.
        ties = "".join(f"and.b32 %r{i}, %r{i}, 0xFFFFF000;" for i in range(4, 8))
        code = "".join(f"{name} %d{i}, %r{i};" for i in range(8))
        yield Case(name, ties + code, (("f32", 8),), 8)


FAMILIES = {
    family.__name__: list(family())
    for family in (wmma_transfers, wmma_products, mma_products, matrix_moves)
}
KERNEL = """.version 8.4
.target sm_90
.address_size 64
.visible .entry cases(.param .u64 operands, .param .u64 results) {
.shared .align 16 .b8 cells[2048];
.reg .b64 %from, %to, %in, %out, %rw<16>, %dw<4>;
.reg .b32 %r<32>, %d<8>, %warp, %lane, %own, %other, %t;
mov.u32 %t, %ctaid.x; mov.u32 %warp, %tid.y; mov.u32 %lane, %tid.x;
mov.u32 %own, cells; mad.lo.u32 %own, %warp, 1024, %own;
mad.lo.u32 %warp, %t, 2, %warp;
mul.lo.u32 %t, %lane, 26; and.b32 %t, %t, 62; shr.u32 %other, %lane, 2; and.b32 %other, %other, 1;
or.b32 %t, %t, %other; mad.lo.u32 %other, %t, 16, %own; mad.lo.u32 %own, %lane, 32, %own;
ld.param.u64 %from, [operands]; mad.wide.u32 %from, %warp, WARP_BYTES, %from;
ld.param.u64 %to, [results]; mad.wide.u32 %to, %warp, WARP_BYTES, %to;
CASES
ret;
}
"""


def case_text(case):
    words = sum(count for _, count in case.inputs)
    lines = ["mad.wide.u32 %in, %lane, 4, %from; mad.wide.u32 %out, %lane, 4, %to;"]
    lines += [f"ld.global.b32 %r{i}, [%in+{128 * i}];" for i in range(words)]
    if "f64" in case.name:
        lines += [f"mov.b64 %rw{i // 2}, {{%r{i}, %r{i + 1}}};" for i in range(0, words, 2)]
    lines.append(case.code)
    if "f64" in case.name:
        lines += [f"mov.b64 {{%d{i}, %d{i + 1}}}, %dw{i // 2};" for i in range(0, case.results, 2)]
    lines += [f"st.global.b32 [%out+{128 * i}], %d{i};" for i in range(case.results)]
    return "\n".join([*lines, f"add.u64 %from, %from, {4 * WORDS}; add.u64 %to, %to, {4 * WORDS};"])


def module_text(cases):
    text = KERNEL.replace("WARP_BYTES", str(4 * WORDS * len(cases)))
    return text.replace("CASES", "\n".join(map(case_text, cases)))


def run(ctx, cases):
    """For each case, the words that each warp left."""
    warps = len(KINDS)
    given = np.array([[operands(case, warp) for case in cases] for warp in range(warps)])
    results = ctx.to_device(np.full_like(given, 0xDEADBEEF))
    kernel = ctx.compile(module_text(cases), language="ptx")["cases"]
    kernel[warps // 2, (32, 2)](ctx.to_device(given), results)
    return results.to_host().swapaxes(0, 1)


def checksums(case, results):
    """One for each warp. The bits of a float64 NaN are left open."""
    if case.name.startswith(("mma", "wmma.mma")) and "f64" in case.name:
        pairs = results.reshape(len(results), -1, 2, 32).swapaxes(2, 3).copy().view("f8")
        results = np.where(np.isnan(pairs), np.nan, pairs)
    return " ".join(f"{zlib.crc32(words.tobytes()):08x}" for words in results)


def read_answers():
    header, *lines = PATH.read_text().splitlines()
    if not header.startswith(FORMAT + ":"):
        raise ValueError(f"{PATH} does not have {FORMAT}")
    return dict(line.split(" ", 1) for line in lines)


def main():
    device = kerna.device("cuda")
    ctx, lines = device.create_context(), [f"{FORMAT}: {device.name}, {device.driver}"]
    for cases in FAMILIES.values():
        for case, results in zip(cases, run(ctx, cases), strict=True):
            lines.append(f"{case.name} {checksums(case, results)}")
    (Path(sys.argv[1]) / PATH.name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
