"""Runs small pieces of PTX, many to a kernel, on a table of operands."""

import dataclasses
import functools
import hashlib
import re
import string

import kerna
import numpy as np
from operands import CHOICES, PAIRS, ROWS, column, random_bits, width

BLOCK = (16, 4, 2)
GRID = (2, 1, 2)
CURRENT = ".version 8.2\n.target sm_90"
OPERANDS = ["%a", "%b", "%c", "%e"]
RESULTS = ["%d", "%f"]

# What a case may use besides its operands. The three addresses are of 32 bytes that are the
# thread's own.
FACILITIES = {
    "%global": ".reg .u64 %global; mad.wide.u32 %global, %row, 32, %scratch;",
    "%shared": """.shared .align 16 .b8 cells[4096]; .reg .u32 %shared;
        mov.u32 %shared, cells; mad.lo.u32 %shared, %thread, 32, %shared;""",
    "%local": ".local .align 16 .b8 frame[32]; .reg .u64 %local; mov.u64 %local, frame;",
}
KERNEL = string.Template("""$header
.address_size 64
$declarations
.visible .entry cases(.param .u64 operands, .param .u64 results, .param .u64 scratch$textures) {
.reg .u64 %in, %out, %scratch, %x<4>;
.reg .u32 %row, %thread, %t<4>;
.reg .u16 %h<4>;
.reg .pred %p<4>;
mov.u32 %t0, %tid.z; mov.u32 %t1, %tid.y; mov.u32 %t2, %tid.x;
mad.lo.u32 %thread, %t0, 4, %t1; mad.lo.u32 %thread, %thread, 16, %t2;
mov.u32 %t0, %ctaid.z; mov.u32 %t1, %ctaid.x;
mad.lo.u32 %row, %t0, 2, %t1; mad.lo.u32 %row, %row, 128, %thread;
ld.param.u64 %in, [operands]; cvta.to.global.u64 %in, %in; mad.wide.u32 %in, %row, 8, %in;
ld.param.u64 %out, [results]; cvta.to.global.u64 %out, %out; mad.wide.u32 %out, %row, 8, %out;
ld.param.u64 %scratch, [scratch]; cvta.to.global.u64 %scratch, %scratch;
$facilities
$cases
ret;
}
""")


@dataclasses.dataclass(frozen=True)
class Bound:
    """How far an approximate result may lie from the GPU's: the largest of these."""

    ulps: float = 0
    relative: float = 0
    absolute: float = 0


@dataclasses.dataclass(frozen=True)
class Texture:
    """What a case's %texture is. Its texels are random; from 0 to 1, if they are floats."""

    dtype: str
    shape: tuple
    channels: int = 1
    filter: str = "nearest"
    edge: str = "clamp"
    normalized: bool = False

    def create(self, ctx):
        options = dataclasses.asdict(self)
        shape = options.pop("shape") + (self.channels,) * (self.channels > 1)
        texels = np.fromiter(random_bits("texels"), "u8", np.prod(shape)).reshape(shape)
        if self.dtype[0] == "f":
            texels = texels % 2**11 / 2**11
        return ctx.texture(texels.astype(options.pop("dtype")), **options)


@dataclasses.dataclass(frozen=True)
class Case:
    """PTX that computes %d, and perhaps %f, from %a, %b, %c and %e. Kinds are as in operands.py."""

    code: str
    results: str
    operands: str = ""
    bound: Bound | None = None
    declarations: str = ""
    header: str = CURRENT
    texture: Texture | None = None

    @property
    def name(self):
        return " ".join(f"{self.code} {self.texture or ''}".split())

    @property
    def columns(self):
        kinds = self.operands.split()
        return [(kind, i, len(kinds) == 1) for i, kind in enumerate(kinds)]

    @functools.cached_property
    def digest(self):
        """Changes with anything that the answers depend on."""
        words = f"{self.header} {self.declarations} {self.name} {self.results} {GRID} {BLOCK}"
        values = b"".join(column(*key).tobytes() for key in self.columns)
        return hashlib.sha256(" ".join(words.split()).encode() + values).hexdigest()[:12]


def register_type(kind):
    if kind in ("pred", "f32", "f64"):
        return kind
    is_plain = kind not in CHOICES and kind not in PAIRS and kind[0] in "su"
    return f"{kind[0] if is_plain else 'b'}{max(width(kind), 16)}"


def case_text(case, columns, first_result):
    lines = ["{"]
    for name, key in zip(OPERANDS, case.columns, strict=False):
        type_, address = register_type(key[0]), f"[%in+{columns.index(key) * ROWS * 8}]"
        lines.append(f".reg .{type_} {name};")
        if type_ == "pred":
            lines.append(f"ld.global.u32 %t0, {address}; setp.ne.u32 {name}, %t0, 0;")
        else:
            lines.append(f"ld.global.{type_} {name}, {address};")
    results = list(zip(RESULTS, case.results.split(), strict=False))
    lines += [f".reg .{register_type(kind)} {name};" for name, kind in results]
    if case.texture:
        lines.append(f".reg .u64 %texture; ld.param.u64 %texture, [texture{first_result}];")
    lines.append(case.code + ";")
    for i, (name, kind) in enumerate(results, first_result):
        address = f"[%out+{i * ROWS * 8}]"
        if kind == "pred":
            lines.append(f"selp.u32 %t0, 1, 0, {name}; st.global.u32 {address}, %t0;")
        else:
            lines.append(f"st.global.{register_type(kind)} {address}, {name};")
    return "\n".join([*lines, "}"])


def columns_of(cases):
    return list(dict.fromkeys(key for case in cases for key in case.columns)) or [("b32", 0, True)]


def module_text(cases):
    columns, texts, textures, count = columns_of(cases), [], "", 0
    for case in cases:
        texts.append(case_text(case, columns, count))
        textures += f", .param .u64 texture{count}" if case.texture else ""
        count += len(case.results.split())
    body = "\n".join(texts)
    return KERNEL.substitute(
        header=cases[0].header,
        declarations="\n".join(dict.fromkeys(case.declarations for case in cases)),
        facilities="\n".join(text for name, text in FACILITIES.items() if re.search(name, body)),
        textures=textures,
        cases=body,
    )


def run(ctx, cases):
    """Maps each case to a list of its results' bits, or to the error that kept it from loading."""
    try:
        kernel = ctx.compile(module_text(cases), language="ptx")["cases"]
    except kerna.Error as error:
        if len(cases) == 1:
            return {cases[0]: error}
        return run(ctx, cases[: len(cases) // 2]) | run(ctx, cases[len(cases) // 2 :])
    operands = np.stack([column(*key) for key in columns_of(cases)])
    count = sum(len(case.results.split()) for case in cases)
    results = ctx.to_device(np.full((count, ROWS), 0xDEADBEEFDEADBEEF, np.uint64))
    textures = [case.texture.create(ctx) for case in cases if case.texture]
    scratch = ctx.zeros((ROWS, 4), "uint64")
    kernel[GRID, BLOCK](ctx.to_device(operands), results, scratch, *textures)
    rows = iter(results.to_host())
    return {
        case: [next(rows).astype(f"<u{width(kind) // 8}") for kind in case.results.split()]
        for case in cases
    }
