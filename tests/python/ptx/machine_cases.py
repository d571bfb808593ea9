"""Instructions that touch memory, steer a thread, or involve other threads."""

import dataclasses
from itertools import product

from arithmetic_cases import spell
from harness import Bound, Case, Texture

ALL = "0xffffffff"
TABLES = """
.const .align 8 .b8 bytes[16] = {1, 255, 3, 128, 5, 6, 7, 200, 9, 10};
.const .align 4 .f32 floats[5] = {0f3F800000, -2.5, 0f7F800000, 0.1};
.global .align 8 .s16 shorts[5] = {-1, 2, -32768, 0x7fff, 5};
.global .align 8 .f64 real = 0d400921FB54442D18;
.global .align 8 .u32 zeroed[5];
.global .align 8 .u64 pointers[2] = {generic(shorts), generic(shorts)+4};
"""
FUNCTIONS = """
.func (.param .b32 sum) add_narrow(.param .b32 x, .param .b64 y) {
  .reg .s32 %v<2>;
  ld.param.s8 %v0, [x]; ld.param.s32 %v1, [y+4]; add.s32 %v0, %v0, %v1;
  st.param.b32 [sum], %v0; ret;
}
.func (.param .align 8 .b8 swapped[16]) swap(.param .align 8 .b8 both[16]) {
  .reg .b32 %v<2>; .reg .b64 %w;
  ld.param.v2.b32 {%v0, %v1}, [both]; ld.param.b64 %w, [both+8];
  st.param.b64 [swapped], %w; st.param.v2.b32 [swapped+8], {%v1, %v0}; ret;
}
.func (.reg .u32 %twice) in_registers(.reg .u32 %once) { add.u32 %twice, %once, %once; ret; }
"""


def memory():
    for space in ("global", "shared", "local"):
        fill = f"st.{space}.v2.b64 [%{space}], {{%a, %b}};"
        for t in ("s8", "u8", "s16", "u16", "s32", "u32"):
            yield Case(f"{fill} ld.{space}.{t} %d, [%{space}+4]", "b64", "b64 b64")
        for t in ("u8", "u16", "u32"):
            store = f"st.{space}.{t} [%{space}+4], %b;"
            yield Case(f"{fill} {store} ld.{space}.b64 %d, [%{space}]", "b64", "b64 b64")
        for t, kind in (("s8", "b16"), ("u16", "b32"), ("f32", "f32")):
            yield Case(
                f"{fill} ld.{space}.v2.{t} {{%d, %f}}, [%{space}+8]", f"{kind} {kind}", "b64 b64"
            )
        for t, kind in (("u8", "b16"), ("b16", "b16"), ("b32", "b32")):
            yield Case(
                f"""st.{space}.v2.b64 [%{space}], {{0, 0}};
                st.{space}.v4.{t} [%{space}], {{%a, %b, %c, %e}};
                ld.{space}.v2.b64 {{%d, %f}}, [%{space}]""",
                "b64 b64",
                f"{kind} " * 4,
            )
        widen = "cvt.u64.u32" if space == "shared" else "mov.u64"
        generic = f"{widen} %x0, %{space}; cvta.{space}.u64 %x0, %x0;"
        yield Case(f"{generic} st.b64 [%x0+8], %a; ld.{space}.b64 %d, [%{space}+8]", "b64", "b64")
        yield Case(
            f"""{generic} add.u64 %x0, %x0, 16; st.b32 [%x0+-4], %a;
            cvta.to.{space}.u64 %x1, %x0; ld.{space}.b32 %d, [%x1+-4]""",
            "b32",
            "b32",
        )
        for asked in ("global", "shared", "local", "const"):
            yield Case(f"{generic} isspacep.{asked} %d, %x0", "pred")
    for store, load in (
        ("volatile.global", "volatile.global"),
        ("global.wt", "global.cv"),
        ("global.cg", "global.L1::evict_last"),
        ("release.gpu.global", "acquire.gpu.global"),
        ("relaxed.sys", "relaxed.cta"),
    ):
        yield Case(f"st.{store}.b32 [%global], %a; ld.{load}.b32 %d, [%global]", "b32", "b32")
    for fence in ("membar.cta", "membar.gl", "membar.sys", "fence.sc.gpu", "fence.acq_rel.cta"):
        yield Case(f"st.b32 [%global], %a; {fence}; ld.b32 %d, [%global]", "b32", "b32")
    yield Case(
        """createpolicy.fractional.L2::evict_last.b64 %x0, 1.0; st.global.b32 [%global], %a;
        ld.global.L2::cache_hint.b32 %d, [%global], %x0""",
        "b32",
        "b32",
    )
    yield Case("prefetch.global.L2 [%in]; nanosleep.u32 1; mov.b32 %d, %a", "b32", "b32")


def variables():
    def element(space, name, size, load):
        return (
            f"mov.u64 %x0, {name}; mad.wide.u32 %x0, %a, {size}, %x0; ld.{space}.{load} %d, [%x0]"
        )

    for code, result in (
        (element("const", "bytes", 3, "s8"), "s32"),
        (element("const", "floats", 4, "f32"), "f32"),
        (element("global.nc", "shorts", 2, "s16"), "s32"),
        (element("global", "zeroed", 4, "u32"), "u32"),
        ("ld.const.v2.u32 {%d, %f}, [bytes+8]", "u32 u32"),
        ("ldu.global.f64 %d, [real]", "f64"),
        ("ld.global.u64 %x0, [pointers+8]; ld.s16 %d, [%x0+2]", "s32"),
        ("cvta.const.u64 %x0, bytes; ld.u32 %d, [%x0+4]", "u32"),
        (
            "cvta.const.u64 %x0, floats; isspacep.const %d, %x0; isspacep.global %f, %x0",
            "pred pred",
        ),
        ("mov.u64 %x0, shorts+2; cvta.global.u64 %x0, %x0; ld.u16 %d, [%x0]", "u32"),
    ):
        yield Case(code, result, "few", declarations=TABLES)


def atomics():
    names = spell("add|min|max", "s32|u32|u64") + spell("min|max", "s64") + spell("inc|dec", "u32")
    names += spell("and|or|xor|exch|cas", "b32|b64") + spell("add", "f32|f64|noftz.f16|noftz.f16x2")
    for space, name in product(("global", "shared"), [*names, "cas.b16"]):
        kind = name.rsplit(".", 1)[1]
        raw = {"f16": "b16", "f16x2": "b32"}.get(kind, kind)
        cell = f"[%{space}]"
        before, after = f"st.{space}.{raw} {cell}, %a;", f"; ld.{space}.{raw} %d, {cell}"
        operands = "%b, %c" if name.startswith("cas") else "%b"
        code = f"{before} atom.{space}.{name} %f, {cell}, {operands}{after}"
        yield Case(code, f"{kind} {kind}", f"{kind} " * (2 + name.startswith("cas")))
        if name in ("add.u32", "add.f32", "max.s64", "inc.u32", "or.b32"):
            yield Case(f"{before} red.{space}.{name} {cell}, %b{after}", kind, f"{kind} {kind}")
    for name, kind, raw in (("v2.f32", "f32", "f32"), ("noftz.v2.f16x2", "f16x2", "b32")):
        yield Case(
            f"""st.global.v2.{raw} [%global], {{%a, %c}};
            atom.global.add.{name} {{%d, %a}}, [%global], {{%c, %b}};
            ld.global.{raw} %f, [%global+4]""",
            f"{kind} {kind}",
            f"{kind} " * 3,
        )
    for scope in ("", ".relaxed.cta", ".acq_rel.gpu", ".sys"):
        code = f"st.u32 [%global], %a; atom{scope}.add.u32 %f, [%global], %b; ld.u32 %d, [%global]"
        yield Case(code, "u32 u32", "u32 u32")


def control():
    yield Case("mov.b32 %d, %a; @%c mov.b32 %d, %b", "b32", "b32 b32 pred")
    yield Case("mov.b32 %d, %a; @!%c not.b32 %d, %b", "b32", "b32 b32 pred")
    yield Case("mov.pred %d, %a; @%d not.pred %d, %b", "pred", "pred pred")
    yield Case(
        "mov.b32 %d, %a; @%b bra skip; not.b32 %d, %d; skip: not.b32 %d, %d", "b32", "b32 pred"
    )
    yield Case(
        """mov.u32 %d, 0; again: setp.eq.u32 %p0, %a, 0; @%p0 bra done;
        shr.u32 %a, %a, 1; add.u32 %d, %d, 1; bra.uni again; done: mov.u32 %f, %a""",
        "u32 u32",
        "u32",
    )
    yield Case(  # A loop with two ways in.
        """mov.u32 %d, 1; @%b bra second; first: mul.lo.u32 %d, %d, 3; second: add.u32 %d, %d, 1;
        sub.s32 %a, %a, 1; setp.gt.s32 %p0, %a, 0; @%p0 bra first""",
        "u32",
        "few pred",
    )
    yield Case(
        """mov.u32 %d, 1; table: .branchtargets zero, one, two, one, out; brx.idx %a, table;
        zero: add.u32 %d, %d, 10; one: add.u32 %d, %d, 100; bra out; two: mov.u32 %d, 7;
        out: add.u32 %d, %d, %a""",
        "u32",
        "few",
    )
    yield Case(
        "mov.b32 %d, %a; { .reg .b32 %a; mov.b32 %a, 5; xor.b32 %d, %d, %a; } add.s32 %d, %d, %a",
        "b32",
        "b32",
    )
    yield Case(
        """.reg .v2 .b32 %v; mov.b32 %v.x, %a; mov.b32 %v.y, %b;
        st.global.v2.b32 [%global], %v; ld.global.b64 %d, [%global]""",
        "b64",
        "b32 b32",
    )
    for code, results, operands in (
        (
            """.param .b32 x; .param .b64 y; .param .b32 z; st.param.b32 [x], %a;
            st.param.b64 [y], %b; call.uni (z), add_narrow, (x, y); ld.param.b32 %d, [z]""",
            "b32",
            "b32 b64",
        ),
        (
            """.param .align 8 .b8 x[16]; .param .align 8 .b8 z[16]; st.param.b64 [x], %a;
            st.param.b64 [x+8], %b; call (z), swap, (x);
            ld.param.b64 %d, [z]; ld.param.b64 %f, [z+8]""",
            "b64 b64",
            "b64 b64",
        ),
        ("mov.u32 %d, 9; @%b call (%d), in_registers, (%a)", "u32", "u32 pred"),
    ):
        yield Case(code, results, operands, declarations=FUNCTIONS)


def special_registers():
    names = spell("tid|ntid|ctaid|nctaid", "x|y|z")
    for name in [
        *names,
        "laneid",
        *(f"lanemask_{test}" for test in ("eq", "lt", "le", "gt", "ge")),
    ]:
        yield Case(f"mov.u32 %d, %{name}", "u32")
    yield Case("mov.u32 %d, %dynamic_smem_size", "u32")
    yield Case("cvt.u64.u32 %d, %tid.y", "u64")
    yield Case("mov.u16 %d, %ntid.x", "u16")
    for clock in ("clock64", "globaltimer"):
        yield Case(
            f"mov.u64 %x0, %{clock}; mov.u64 %x1, %{clock}; setp.ge.u64 %d, %x1, %x0", "pred"
        )


def shuffles(sync, mask):
    for mode, segment in product(("up", "down", "bfly", "idx"), (32, 8)):
        limits = (32 - segment) << 8 | (0 if mode == "up" else 31)
        yield Case(
            f"shfl{sync}.{mode}.b32 %d|%f, %a, %c, {limits}{mask}", "b32 pred", "b32 b32 lane"
        )


def shuffle():
    yield from shuffles(".sync", f", {ALL}")
    for mode in ("up", "down", "bfly", "idx"):
        yield Case(f"shfl.sync.{mode}.b32 %d|%f, %row, %a, %b, {ALL}", "b32 pred", "b32 b32")
    yield Case(f"mov.b32 %d, %a; shfl.sync.bfly.b32 %d, %d, 1, 31, {ALL}", "f32", "f32")
    yield Case(  # The halves of a warp meet at different instructions.
        f"""and.b32 %t0, %thread, 16; setp.eq.u32 %p0, %t0, 0; @%p0 bra low;
        shfl.sync.bfly.b32 %d, %a, 3, 31, 0xffff0000; bra joined;
        low: shfl.sync.idx.b32 %d, %a, 5, 31, 0xffff; joined: bar.warp.sync {ALL}""",
        "b32",
        "b32",
    )
    yield Case(
        f"""vote.sync.ballot.b32 %t0, %c, {ALL}; mov.b32 %d, 0; bfind.u32 %t1, %t0;
        @%c shfl.sync.idx.b32 %d, %a, %t1, 31, %t0""",
        "b32",
        "b32 b32 pred",
    )


def vote():
    for mode, negation in product(("all", "any", "uni"), ("", "!")):
        yield Case(f"vote.sync.{mode}.pred %d, {negation}%a, {ALL}", "pred", "pred")
    yield Case(f"vote.sync.ballot.b32 %d, %a, {ALL}", "b32", "pred")
    yield Case(  # Four groups of eight, each with its own mask.
        "and.b32 %t0, %thread, 24; shl.b32 %t0, 255, %t0; vote.sync.any.pred %d, %a, %t0",
        "pred",
        "pred",
    )
    yield Case(f"bar.warp.sync {ALL}; activemask.b32 %d", "b32")
    yield Case(f"match.any.sync.b32 %d, %a, {ALL}", "b32", "few")
    yield Case(f"match.any.sync.b64 %d, %b, {ALL}", "b32", "b64 b64")
    yield Case(
        f"shr.u32 %t0, %row, %a; shr.u32 %t0, %t0, 2; match.all.sync.b32 %d|%f, %t0, {ALL}",
        "b32 pred",
        "few",
    )
    yield Case(f"shr.u32 %t0, %row, 5; match.all.sync.b32 %d|%f, %t0, {ALL}", "b32 pred")
    for name in spell("add|min|max", "s32|u32") + spell("and|or|xor", "b32"):
        yield Case(f"redux.sync.{name} %d, %a, {ALL}", "b32", "b32")


def barrier():
    def exchange(sync, distance):
        return f"""st.shared.b32 [%shared], %a; {sync}; xor.b32 %t0, %thread, {distance};
            mov.u32 %t1, cells; mad.lo.u32 %t0, %t0, 32, %t1; ld.shared.b32 %d, [%t0]; bar.sync 0"""

    for sync in ("bar.sync 0", "barrier.sync 1", "barrier.cta.sync.aligned 15", "bar.sync 2, 128"):
        yield Case(exchange(sync, 101), "b32", "b32")
    yield Case(exchange(f"bar.warp.sync {ALL}", 21), "b32", "b32")
    yield Case(
        exchange("shr.u32 %t0, %thread, 6; add.u32 %t0, %t0, 3; bar.sync %t0, 64", 45), "b32", "b32"
    )
    for name, negation in product(("bar", "barrier"), ("", "!")):
        yield Case(f"{name}.red.popc.u32 %d, 0, {negation}%a", "u32", "pred")
    for name, test in product(("and", "or"), ("eq", "ne")):
        yield Case(f"setp.{test}.u32 %p0, %row, 200; bar.red.{name}.pred %d, 0, %p0", "pred")
    yield Case(
        "shr.u32 %t0, %thread, 6; add.u32 %t0, %t0, 5; bar.red.popc.u32 %d, %t0, 64, %a",
        "u32",
        "pred",
    )
    yield Case(  # Two warps produce and do not wait; two consume.
        """mov.b32 %d, 0; setp.lt.u32 %p0, %thread, 64; @%p0 bra consume;
        st.shared.b32 [%shared], %a; bar.arrive 7, 128; bra finish;
        consume: bar.sync 7, 128; ld.shared.b32 %d, [%shared+2048]; finish: bar.sync 0""",
        "b32",
        "b32",
    )


def barrier_objects():
    start = "mbarrier.init.shared.b64 [%shared], 3;"
    arrive = "mbarrier.arrive.shared.b64 %x0, [%shared]"
    wait = "mbarrier.test_wait.shared.b64"
    yield Case(
        f"{start} {arrive}, 2; {wait} %d, [%shared], %x0; {arrive}; {wait} %f, [%shared], %x0",
        "pred pred",
    )
    yield Case(
        f"""{start} mbarrier.arrive_drop.shared.b64 _, [%shared]; {arrive}, 2;
        mbarrier.test_wait.parity.shared.b64 %d, [%shared], 0;
        mbarrier.arrive.noComplete.shared.b64 %x0, [%shared], 1;
        mbarrier.pending_count.b64 %f, %x0; mbarrier.inval.shared.b64 [%shared]""",
        "pred u32",
    )
    yield Case(  # All wait for the copies of all.
        """mov.u32 %t1, cells; setp.eq.u32 %p0, %thread, 0; bar.sync 0;
        @%p0 mbarrier.init.shared.b64 [%t1+8], 128; bar.sync 0;
        cp.async.ca.shared.global [%shared+16], [%in], 4;
        cp.async.mbarrier.arrive.noinc.shared.b64 [%t1+8];
        waiting: mbarrier.try_wait.parity.shared.b64 %p0, [%t1+8], 0; @!%p0 bra waiting;
        xor.b32 %t0, %thread, 127; mad.lo.u32 %t0, %t0, 32, %t1; ld.shared.b32 %t0, [%t0+16];
        ld.global.b32 %t1, [%in]; bar.sync 0; mov.u32 %t2, cells; xor.b32 %t3, %thread, 127;
        st.shared.b32 [%shared+20], %t1; bar.sync 0; mad.lo.u32 %t3, %t3, 32, %t2;
        ld.shared.b32 %t1, [%t3+20]; setp.eq.b32 %d, %t0, %t1""",
        "pred",
    )


def textures():
    def sampled(texture, kind, bound=None):
        ndim = len(texture.shape)
        place = ["%a", "%a, %b", "%a, %b, %c, %c"][ndim - 1]
        result = {"f": "f32", "i": "s32", "u": "u32"}[texture.dtype[0]]
        name = f"tex.{ndim}d.v4.{result}.{'s32' if kind == 'texel' else 'f32'}"
        code = f".reg .{result} %y, %z; {name} {{%d, %y, %z, %f}}, [%texture, {{{place}}}]"
        return Case(code, f"{result} {result}", f"{kind} " * ndim, bound, texture=texture)

    shapes = [(7,), (5, 8), (3, 6, 7)]
    modes = [("clamp", False), ("border", False)]
    modes += [(edge, True) for edge in ("clamp", "border", "wrap", "mirror")]
    for shape, (edge, normalized) in product(shapes, modes):
        kind = "proportion" if normalized else "position"
        yield sampled(Texture("f4", shape, 1, "nearest", edge, normalized), kind)
        yield sampled(Texture("f4", shape, 1, "linear", edge, normalized), kind)
    for dtype, channels in zip(
        ["u1", "i1", "u2", "i2", "i4", "f2"], [4, 2, 1, 4, 2, 4], strict=True
    ):
        yield sampled(Texture(dtype, shapes[1], channels), "position")
    yield sampled(Texture("f2", shapes[1], 4, "linear"), "position", Bound(relative=2**-10))
    # In one dimension that is tex1Dfetch, which gives only zeros for a texture that is no view.
    for edge in ("clamp", "border"):
        yield sampled(Texture("f4", shapes[1], edge=edge), "texel")


def isa_3_2():
    """What only old targets allow: warp instructions with no mask."""
    cases = [
        *shuffles("", ""),
        *(Case(f"vote.{mode}.pred %d, %a", "pred", "pred") for mode in ("all", "any", "uni")),
        Case("vote.ballot.b32 %d, !%a", "b32", "pred"),
    ]
    return [dataclasses.replace(case, header=".version 3.2\n.target sm_30") for case in cases]


FAMILIES = [memory, variables, atomics, control, special_registers, shuffle, vote, barrier]
FAMILIES += [barrier_objects, textures, isa_3_2]
