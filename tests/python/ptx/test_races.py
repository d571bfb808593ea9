"""The level "all": each race and unwritten read is reported, and its corrected twin is not."""

import functools
import os
import re

import compare
import kerna
import numpy as np
import pytest
from launching import KERNELS

from support import ROOT

SWEEPS = bool(os.environ.get("KERNA_TEST_SWEEP"))
SOURCE = KERNELS / "races.cu"
LINES = SOURCE.read_text().splitlines()
ENUMS = re.findall(r"enum \{(.*?)\}", SOURCE.read_text(), re.DOTALL)
CASES = [
    pytest.param(kernel, number, name, id=name)
    for kernel, names in zip(["barriers", "flags"], ENUMS, strict=True)
    for number, name in enumerate(re.findall(r"\w+", names))
]


@pytest.fixture(scope="module")
def kernel(race_ctx):
    return functools.cache(race_ctx.load(SOURCE, check="all").__getitem__)


def report(ctx):
    with pytest.raises(kerna.StoppedError) as error:
        ctx.synchronize()
    return str(error.value)


def marked(name):
    return [
        (number, line.strip())
        for number, line in enumerate(LINES, 1)
        if name in line.partition(" // ")[2].split()
    ]


def run(ctx, kernel, number, is_fixed):
    kernel[3, 64](ctx.zeros(192, "int32"), ctx.zeros(192, "int32"), number, is_fixed)


@pytest.mark.parametrize(("which", "number", "name"), CASES)
def test_a_bug_is_reported_at_its_lines_and_its_twin_passes(ctx, kernel, which, number, name):
    run(ctx, kernel(which), number, True)
    ctx.synchronize()
    run(ctx, kernel(which), number, False)
    text = report(ctx)
    assert ("uninitialised" if name.startswith("unwritten") else "data race") in text, text
    assert marked(name)
    assert all(f"races.cu:{at}\n      {line}\n" in text for at, line in marked(name)), text
    run(ctx, kernel(which), number, False)
    assert report(ctx) == text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "neighbours",
            ["index 32 (byte 128) of the shared variable tile", "Put __syncthreads() b"],
        ),
        ("neighbours", ["thread (31, 0, 0) of block (0, 0, 0) reads", "(32, 0, 0) of block (0, 0"]),
        ("bytes", ["index 1 (byte 6) of argument 1 (data)", "or __syncwarp()"]),
        ("between_blocks", ["index 64 (byte 256) of argument 1 (data)", "two launches"]),
        ("peek", ["atomically updates", "make the other access atomic"]),
        ("narrow_scope", ["scope of a block"]),
        ("last_block", ["block (2, 0, 0) reads", "__threadfence()"]),
        ("unwritten_counter", ["index 5 (byte 20) of the shared", "block (1, 0, 0)"]),
    ],
)
def test_a_report_says_who_and_where_and_what_to_do(ctx, kernel, name, words):
    which, number, _ = next(case.values for case in CASES if case.id == name)
    run(ctx, kernel(which), number, False)
    text = report(ctx)
    assert text.startswith(which) and all(word in text for word in words), text


FILL = "__kernel void fill(__global float* a) { a[get_global_id(0)] = 1; }"
WRITERS = {
    "upload": lambda ctx, kernel, a: a.copy_from(np.ones(64, "float32")),
    "fill": lambda ctx, kernel, a: a.fill(1),
    "halves": lambda ctx, kernel, a: (a[32:].fill(1), a[:32].copy_from(np.ones(32, "float32"))),
    "strided fills": lambda ctx, kernel, a: (a[::2].fill(1), a[1::2].fill(1)),
    "copy": lambda ctx, kernel, a: a.copy_from(ctx.to_device(np.ones(64, "float32"))),
    "checked kernel": lambda ctx, kernel, a: kernel("twice")[1, 64](halves(ctx), a),
    "unchecked kernel": lambda ctx, kernel, a: ctx.load(SOURCE, check="none")["twice"][1, 64](
        halves(ctx), a
    ),
    "OpenCL C": lambda ctx, kernel, a: ctx.compile(FILL)["fill"][1, 64](a),
    "the host, unseen": lambda ctx, kernel, a: np.from_dlpack(a).fill(1),
}


def halves(ctx):
    return ctx.to_device(np.full(64, 0.5, "float32"))


@pytest.mark.parametrize("writer", WRITERS)
def test_memory_is_unwritten_until_something_writes_it_and_again_once_pooled(ctx, kernel, writer):
    out = ctx.zeros(64, "float32")
    for _ in range(2):
        a = ctx.empty(64, "float32")
        kernel("twice")[1, 64](a, out)
        text = report(ctx)
        assert "uninitialised memory, at index 0 (byte 0) of argument 1 (in)" in text, text
        WRITERS[writer](ctx, kernel, a)
        kernel("twice")[1, 64](a, out)
        assert (out.to_host() == 2).all()
        del a


def test_memory_that_was_once_exported_is_unwritten_when_it_comes_back(ctx, kernel):
    a, out = ctx.zeros(77_777, "float32"), ctx.zeros(64, "float32")
    a.ipc_handle()
    del a
    # Several at once, so that the pool has to hand out that block too.
    for again in [ctx.empty(77_777, "float32") for _ in range(8)]:
        kernel("twice")[1, 64](again, out)
        assert "uninitialised memory" in report(ctx)


@pytest.mark.parametrize("by_kernel", [False, True])
def test_the_one_element_that_was_left_out_is_found(ctx, kernel, by_kernel):
    a = ctx.empty(64, "float32")
    kernel("twice")[1, 63](halves(ctx), a) if by_kernel else a[:63].fill(1)
    kernel("twice")[1, 64](a, ctx.empty(64, "float32"))
    a.fill(1)  # Too late, however soon the host gets here.
    assert "index 63 (byte 252)" in report(ctx)


def test_padding_may_be_copied_but_a_struct_that_nothing_wrote_may_not(ctx, kernel):
    padded = np.dtype([("letter", "i1"), ("number", "f8"), ("count", "i2")], align=True)
    made, copied = ctx.empty(8, padded), ctx.empty(8, padded)
    kernel("pad")[1, 7](made, copied, False)
    kernel("pad")[1, 7](made, copied, True)
    assert list(copied.to_host()["count"][:7]) == list(range(7))
    kernel("pad")[1, 8](made, copied, True)
    assert "uninitialised memory, at index 7 " in report(ctx)


def test_memory_that_malloc_hands_out_again_has_no_past(ctx, kernel):
    out = ctx.to_device(np.full(65, 4, "int32"))
    kernel("churn")[1, 64](out)
    assert (out.to_host()[:64] == 3).all()


LOCAL = """
struct Pair { char letter; int number : 9; };
struct Empty {};
__device__ int number_of(Pair pair, Empty) { return pair.number; }
__global__ void sum(int* out, int count) {
  int terms[4];
  Pair pair;
  pair.letter = 0, pair.number = 2;
  for (int k = 0; k < (threadIdx.x == 0 ? 4 : count); ++k) terms[k] = k;
  out[threadIdx.x] = terms[3] + number_of(pair, Empty());
}
"""


def test_a_debug_build_has_its_local_variables_checked_too(race_ctx):
    launch = race_ctx.compile(LOCAL, options="-G", check="all")["sum"][1, 2]
    out = race_ctx.zeros(2, "int32")
    launch(out, 4)
    assert list(out.to_host()) == [5, 5]
    launch(out, 3)
    text = report(race_ctx)
    assert "uninitialised memory, at a local variable" in text and "thread (1, 0, 0)" in text
    assert ":10\n      out[threadIdx.x] = terms[3]" in text, text


@pytest.mark.parametrize(
    "name",
    ["together.cu:tiles_of_two_warps", "together.cu:pipelines", "together.cu:split_barriers"]
    + ["together.cu:semaphores", "libraries.cu:merge_sort"] * SWEEPS,
)
def test_nvidias_libraries_have_no_report(race_ctx, name):
    file, probe = name.split(":")
    _, notes = compare.run(race_ctx.device.id, compare.IDIOMS / file, probe, "default", "all")
    assert notes.any()


BENCHMARK = (ROOT / "tests/bench/ptx_kernels.cu").read_text()
# For each kernel: its grid, its block, the types of its arrays, and its other arguments.
PROGRAMS = {
    "reduction": (2, 256, ["f4", "f4"], []),
    "scan": (2, 256, ["i4", "i4"], []),
    "histogram": (2, 256, ["u1", "i4"], [2]),
    "transpose": ((2, 2), (16, 16), ["f4", "f4"], [32]),
    "matmul": ((2, 2), (16, 16), ["f4", "f4", "f4"], [32]),
    "n_body": (2, 64, ["f4", "f4"], [128]),
}


@pytest.mark.parametrize("name", PROGRAMS if SWEEPS else ["histogram"])
def test_a_right_kernel_races_once_any_barrier_or_atomic_is_taken_out(race_ctx, name):
    grid, block, dtypes, numbers = PROGRAMS[name]
    source = re.search(rf"__global__ void {name}\(.*?^\}}", BENCHMARK, re.M | re.S)[0]

    def launch(text):
        plain = "#define plainAdd(at, value) (*(at) += (value))\n"
        arrays = [race_ctx.zeros(1024, dtype) for dtype in dtypes]
        race_ctx.compile(plain + text, check="all")[name][grid, block](*arrays, *numbers)

    launch(source)
    race_ctx.synchronize()
    guards = list(re.finditer(r"__syncthreads\(\)|atomicAdd", source))
    assert guards
    for guard in guards:
        weaker = "plainAdd" if guard[0] == "atomicAdd" else ""
        launch(source[: guard.start()] + weaker + source[guard.end() :])
        assert "data race" in report(race_ctx)
