"""Pickles one of everything, as a user's script would: `python sender.py OUT`.

version_N.pickle is what the first release to write version N made of this. Those never change.
"""

import collections
import dataclasses
import enum
import math
import pickle
import runpy
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import kerna
import numpy as np
from kerna import cuda, float32, int64, void
from kerna.cuda import threadIdx
from kerna.cuda.random import xoroshiro128p_next
from kerna.urutu import Urutu

PADDED = np.dtype([("flag", "?"), ("position", "f4", 3), ("tag", [("id", "i8")])], align=True)
TABLE = np.array([[1, 2, 3], [4, 5, 6]], "int16", order="F")
STEP = 3

Span = collections.namedtuple("Span", "low high", defaults=[100])
LIMITS = Span(7)


class Mode(enum.IntEnum):
    SLOW = 1
    FAST = 20


@dataclasses.dataclass
class Settings:
    gain: np.float32
    unused: object


SETTINGS = Settings(np.float32(0.5), unused=sys.stdin)

# As if imported from a file that only the sender has.
helpers = ModuleType("helpers")
vars(helpers).update(runpy.run_path(str(Path(__file__).with_name("helpers.py"))))


@cuda.jit("int64(int64)", device=True)
def truncated(x):
    return x


def make_gather(captured):
    halve = lambda x, by=2: x / by  # noqa: E731

    @cuda.jit
    def gather(out, total, states):
        out[0] = TABLE[1, threadIdx.x]
        out[1] = LIMITS.low + Span(1).high
        out[2] = Mode.FAST
        out[3] = SETTINGS.gain
        out[4] = helpers.shifted(captured)
        out[5] = truncated(math.pi)
        out[6] = halve(float32(np.sqrt(81)))
        out[7] = xoroshiro128p_next(states, 0)
        cuda.atomic.add(total, 0, STEP)

    return gather


@cuda.jit(void(int64[:], int64), debug=True)
def store_step(out, at):
    out[at] = STEP  # As it was when the signature was given.


STEP = 5


@cuda.jit
def broken(out):
    out[0] = helpers.allocating()


@kerna.vectorize(["float32(float32, float32)"], fma=False)
def blend(a, b):
    return a * SETTINGS.gain + b


largest = cuda.reduce(lambda a, b: a if a > b else b)


@Urutu("gpu")
def reverse(a, b):
    b[tx] = a[Tx - 1 - tx] + STEP  # noqa: F821
    return b


@Urutu("gpu")
def lifted(a):
    return a + STEP


SERIES = {"terms": (1, 2, 3)}


@kerna.fuse(fma=False)
def series(x, *, start=0):
    """Calls itself, and so is among its own globals."""
    terms = SERIES["terms"]
    return terms[start] + (x * series(x, start=start + 1) if start + 1 < len(terms) else 0)


def modules(folder):
    """Loaded from files that are edited before the pickling, and gone after it."""
    files = {
        "own.h": '#pragma once\n#include "../shared/far.h"\n#define OWN (FAR * 10)\n',
        "../shared/far.h": "#pragma once\n#define FAR 2\n",
        "../shared/listed.h": '#include "far.h"\n#define LISTED (FAR * 100)\n',
        "../forced.h": "#define FORCED 3000\n",
        "sum.h": '#include "own.h"\n#include <listed.h>\n#define SUM GIVEN + OWN + LISTED + FORCED',
        "sum.cl": '#include "sum.h"\n__kernel void sum(__global int* out) { *out = SUM; }',
        "sum.cu": '#include "sum.h"\n__constant__ int extra;\n'
        "template <class T> __global__ void sum(T* out) { *out = SUM + extra; }",
        "caller.cl": "int sum(void);\n__kernel void run(__global int* out) { *out = sum(); }",
        "called.cl": '#include "sum.h"\nint sum(void) { return SUM; }',
        "caller.cu": '#include "own.h"\n__device__ int sum();\n'
        "template <class T> __global__ void run(T* out) { *out = sum() + OWN; }",
        "called.cu": '#include "sum.h"\n__device__ int sum() { return SUM; }',
    }
    source, shared = folder / "source", folder / "shared"
    source.mkdir()
    shared.mkdir()
    for name, text in files.items():
        (source / name).write_text(text)
    options = {"defines": {"GIVEN": 1}, "options": ["-include", folder / "forced.h", f"-I{shared}"]}
    ctx = kerna.current_context()
    made = {
        "opencl": ctx.load(source / "sum.cl", **options),
        "cuda": ctx.load(source / "sum.cu", instances=["sum<int>"], **options),
        "linked opencl": ctx.link([source / "caller.cl", source / "called.cl"], **options),
        "linked cuda": ctx.link(
            [source / "caller.cu", source / "called.cu"], instances=["run<int>"], **options
        ),
        "ptx": ctx.load("ptx/vadd.ptx").function(
            "vadd", "const float* a, const float* b, float* c"
        ),
    }
    made["cuda"].variable("extra", "int32").fill(40000)
    for name in files:
        (source / name).write_text("#error edited")
    return made


def arrays():
    ctx, numbers = kerna.current_context(), np.arange(6).reshape(2, 3)
    records = np.zeros(2, PADDED)
    records["position"], records["tag"]["id"] = numbers, [8, 9]
    return {
        "columns": ctx.to_device(numbers, "complex64", order="F"),
        "pinned": ctx.to_device(numbers, "uint8", memory="pinned"),
        "records": ctx.to_device(records),
        "bfloat16": ctx.to_device([0x3F80], "uint16").view("bfloat16"),
    }


def main(out):
    kernels = [make_gather(11), store_step, broken, blend, reverse, lifted, series]
    things = {each.__name__: each for each in kernels} | {"largest": largest}
    with kerna.device("cpu").default_context.selected(), tempfile.TemporaryDirectory() as folder:
        things |= arrays() | modules(Path(folder))
    # One by one, since a receiver may be able to load only some.
    Path(out).write_bytes(
        pickle.dumps({name: pickle.dumps(thing, 5) for name, thing in things.items()}, 5)
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
