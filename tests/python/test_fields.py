"""The launch check holds records against structs, and textures against their reads."""

import ctypes
import random
import sys

import kerna
import numpy as np
import pytest

from support import run

STRUCTS = """
typedef struct { float mass; float2 at; double charge; } Body;
typedef struct { float by; int count; } Step;
typedef struct { float x, y; } Point;
typedef float Row[3];
typedef struct { Point corners[2]; Row rows[2]; struct { short low, high; } range; } Nested;
typedef struct { double sum; int count, most; } Tally;
typedef struct { double sum; int count; int _pad0; } Padded;
typedef union { float real; int whole; } Either;
enum Mode { OFF, ON };
typedef struct { enum Mode mode; Either value; char blob[8]; unsigned rgba; } Tagged;
typedef struct __attribute__((packed)) { char tag; float value; } Packed;
typedef struct {
  int first;
#ifdef ABSENT
  double never;
#endif
  REAL last;
} Optional;
"""
NAMES = ("Body", "Step", "Point", "Nested", "Tally", "Padded", "Tagged", "Packed", "Optional")
NAMES += ("float2", "float4")


def aligned(*fields):
    return np.dtype(list(fields), align=True)


def placed(size, **fields):
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


BODY = placed(24, mass=("f4", 0), at=(("f4", 2), 8), charge=("f8", 16))
POINT = aligned(("x", "f4"), ("y", "f4"))
RANGE = aligned(("low", "i2"), ("high", "i2"))

SAME = [
    ("Body", BODY),
    ("Body", aligned(("m", "f4"), ("pad", "u4"), ("z", "c8"), ("q", "f8"))),
    ("Body", np.dtype("V24")),
    ("Body", np.dtype([("raw", "u1", 24)])),
    ("Body", placed(24, charge=("f8", 16))),
    ("Step", aligned(("step", "f4"), ("times", "u4"))),
    ("Step", np.dtype("f4,i4")),
    ("Point", aligned(("both", "f4", 2))),
    ("Nested", aligned(("corners", POINT, 2), ("rows", "f4", (2, 3)), ("range", RANGE))),
    ("Nested", aligned(("reals", "f4", 10), ("shorts", "i2", 2))),
    ("Padded", aligned(("sum", "f8"), ("count", "i4"))),
    ("Tagged", aligned(("mode", "i4"), ("value", "f4"), ("blob", "f4", 2), ("rgba", "u1", 4))),
    ("Tagged", aligned(("mode", "u4"), ("value", "i4"), ("blob", "S8"), ("rgba", "u4"))),
    ("Packed", np.dtype([("tag", "?"), ("value", "f4")])),
    ("Optional", aligned(("first", "i4"), ("last", "f4"))),
    ("float2", POINT),
    ("float4", aligned(("w", "f4"), ("x", "f4"), ("y", "f4"), ("z", "f4"))),
]

DIFFERENT = [
    ("Body", aligned(("mass", "f4"), ("at", "f4", 2), ("charge", "f8")), "at at byte 8.*byte 4"),
    ("Body", aligned(("m", "f4"), ("p", "f4", 2), ("q", "f8")), "got padding"),
    ("Step", aligned(("count", "i4"), ("by", "f4")), "by at byte 0.*byte 4"),
    ("Step", np.dtype("f4,f4"), r"count \(int32 at byte 4\), but got float32"),
    ("Step", aligned(("by", "f8")), r"got by \(float64 at byte 0\)"),
    ("Point", aligned(("y", "f4"), ("x", "f4")), "x at byte 0"),
    (
        "Nested",
        aligned(("a", "f4", 3), ("b", "i4"), ("c", "f4", 6), ("d", RANGE)),
        r"corners\[1].y",
    ),
    ("Nested", aligned(("a", "f4", 9), ("b", "i4"), ("d", RANGE)), "rows"),
    ("Nested", aligned(("a", "f4", 10), ("b", "i4")), "range.low"),
    ("Tally", aligned(("sum", "f8"), ("count", "i4")), "most .* got padding"),
    ("Tagged", aligned(("mode", "f4"), ("rest", "V16")), "mode"),
    ("Packed", np.dtype([("a", "f4"), ("b", "i1")]), "tag"),
    ("Optional", aligned(("first", "i4"), ("last", "i4")), "last"),
    ("float2", np.dtype("i4,i4"), "float32.*int32"),
    ("float4", np.dtype("f8,f8"), "float32.*float64"),
]


@pytest.fixture(scope="module", params=["cuda", "opencl"])
def build(request, ctx):
    """Compiles kernels that are written with KERNEL and GLOBAL."""
    if request.param not in ctx.device.languages:
        pytest.skip(f"the device does not load {request.param}")
    words = ("__global__", "") if request.param == "cuda" else ("__kernel", "__global")

    def compiled(source):
        source = source.replace("KERNEL", words[0]).replace("GLOBAL", words[1])
        return ctx.compile(source, language=request.param, defines={"REAL": "float"})

    return compiled


def takers(names):
    return "".join(f"KERNEL void take_{n}({n} one, GLOBAL const {n}* many) {{}}\n" for n in names)


@pytest.fixture(scope="module")
def module(build):
    show = """KERNEL void show(GLOBAL double* out, Body one, GLOBAL const Body* many) {
      out[0] = one.at.x, out[1] = one.charge, out[2] = many[1].at.y, out[3] = many[1].mass;
    }
    KERNEL void plain(GLOBAL const float* reals) {}
    KERNEL void strided(GLOBAL Step* steps, long offset, long count, long stride) {}"""
    return build(STRUCTS + takers(NAMES) + show)


def both_ways(ctx, kernel, dtype):
    """Launches of an empty grid, which are checked like any other."""
    yield lambda: kernel[0, 1](np.zeros((), dtype), None)
    # A view of an OpenCL buffer may start only at an aligned place.
    yield lambda: kernel[0, 1](bytes(dtype.itemsize), ctx.empty(1026, dtype)[1024:])
    raw = ctx.empty(dtype.itemsize, "u1")
    yield lambda: kernel[0, 1](bytes(dtype.itemsize), raw.view(dtype))


@pytest.mark.parametrize(("name", "dtype"), SAME)
def test_the_same_layout_in_other_words_is_taken(ctx, module, name, dtype):
    for launch in both_ways(ctx, module[f"take_{name}"], dtype):
        assert launch() is None


@pytest.mark.parametrize(("name", "dtype", "words"), DIFFERENT)
def test_another_layout_is_refused_with_its_field(ctx, module, name, dtype, words):
    for launch in both_ways(ctx, module[f"take_{name}"], dtype):
        with pytest.raises(TypeError, match=f"{words}.*would do"):
            launch()


def test_the_layout_that_the_message_gives_is_the_kernels(ctx, module):
    show, out = module["show"], ctx.to_device(np.full(4, np.nan))
    bodies = np.zeros(2, BODY)
    for name in BODY.names:
        bodies[name] = np.random.default_rng(len(name)).random(bodies[name].shape)
    wrong = bodies.astype(aligned(("mass", "f4"), ("at", "f4", 2), ("charge", "f8")))
    for _ in range(2):  # What has passed once must not let the other pass.
        with pytest.raises(TypeError, match=r"24 bytes would do: mass .*at byte 8.*charge .*16"):
            show[1, 1](out, bodies[0], ctx.to_device(wrong))
        show[1, 1](out, bodies[0], ctx.to_device(bodies))
    one, other = bodies
    assert out.to_host().tolist() == [one["at"][0], one["charge"], other["at"][1], other["mass"]]
    show[0, 1](out, bodies[0], kerna.unchecked(ctx.to_device(wrong)))


def test_pointers_to_numbers_and_strided_parameters_are_compared_too(ctx, module):
    module["plain"][0, 1](ctx.empty(2, [("value", "f4")]))
    with pytest.raises(TypeError, match=r"float32.*int16"):
        module["plain"][0, 1](ctx.empty(2, "i2,i2"))
    strided = module.function("strided", "Step steps[:]")
    strided[0, 1](ctx.empty(4, "f4,i4")[::2])
    with pytest.raises(TypeError, match="by"):
        strided[0, 1](ctx.empty(4, "i4,f4")[::2])


def test_ctypes_structures_are_compared(module):
    def structure(*fields, base=ctypes.Structure):
        return type("Record", (base,), {"_fields_": list(fields)})

    step = module["take_Step"][0, 1]
    by = structure(("by", ctypes.c_float))
    step(structure(("count", ctypes.c_int), base=by)(), None)
    step(structure(("low", ctypes.c_int, 3), ("high", ctypes.c_int, 5), base=by)(), None)
    step(structure(("a", ctypes.c_double), ("b", ctypes.c_long), base=ctypes.Union)(), None)
    for wrong in (structure(("count", ctypes.c_float), base=by), ctypes.c_int * 2):
        with pytest.raises(TypeError, match="would do"):
            step(wrong(), None)


def test_random_structs_take_their_own_records_and_no_changed_one(ctx, build):
    numbers = {"short": "i2", "int": "i4", "long": "i8", "float": "f4", "double": "f8"}
    others = {"i2": "f2", "i4": "f4", "i8": "f8", "f4": "i4", "f8": "i8"}
    chance = random.Random(5)
    types = {name: (np.dtype(code), np.dtype(others[code])) for name, code in numbers.items()}
    source = ""
    for number in range(10):
        members = [
            (f"m{i}", chance.choice([*types][:8]), chance.choice([(), (), (2,), (2, 3)]))
            for i in range(chance.randint(1, 4))
        ]
        lines = "".join(f"{c} {m}{''.join(f'[{n}]' for n in shape)};" for m, c, shape in members)
        source += f"typedef struct {{ {lines} }} S{number};\n"
        changed = chance.choice(members)[0]
        types[f"S{number}"] = (
            aligned(*((m, types[c][0], shape) for m, c, shape in members)),
            aligned(*((m, types[c][m == changed], shape) for m, c, shape in members)),
        )
    names = [name for name in types if name not in numbers]
    module = build(
        source + "".join(f"KERNEL void take_{n}(GLOBAL {n}* many) {{}}\n" for n in names)
    )
    for name in names:
        right, wrong = types[name]
        module[f"take_{name}"][0, 1](ctx.empty(1, right))
        with pytest.raises(TypeError, match="would do"):
            module[f"take_{name}"][0, 1](ctx.empty(1, wrong))


CLASSES = """
#include <cuda_fp16.h>
struct Base { int id; };
template <class T> struct Ray : Base {
  __device__ Ray(T length) : length(length) {}
  __device__ auto twice() const { return 2 * length; }
  static constexpr int sides = 3;
  T length{};
  const T* next;
};
class Odd {
  float hidden;
 public:
  unsigned low : 3, high : 5;
  union { float real; int whole; };
  __half small[2];
  bool operator==(const Odd&) const;
};
struct Vec { __device__ Vec(); float x, y, z; };
extern "C" __global__ void classes(Ray<float>* ray, Odd* odd, Vec* vec) {}
"""


def test_classes_are_compared_as_far_as_they_show_their_members(ctx):
    if "cuda" not in ctx.device.languages:
        pytest.skip("the device does not load CUDA C")
    launch = ctx.compile(CLASSES)["classes"][0, 1]
    launch(ctx.empty(1, "i4,f4,u8"), ctx.empty(1, "i4,f4,i4,2f2"), ctx.empty(3, "f4"))
    launch(None, ctx.empty(1, "f4,i4,f4,2f2"), ctx.empty(12, "u1"))
    for position, dtype, field in (
        (0, "f4,f4,u8", "id"),
        (0, "i4,f4,f8", "next"),
        (1, "f4,i4,f4,f4", "small"),
        (2, "f8", "x"),
    ):
        arguments = [ctx.empty(3, dtype) if i == position else None for i in range(3)]
        with pytest.raises(TypeError, match=rf"with {field} \("):
            launch(*arguments)


VARIABLES = """
struct Step { float by; int count; };
__constant__ Step first = {1, 2};
static __device__ struct Step steps[2][3], spare;
#ifdef ABSENT
__constant__ Step never;
#endif
__device__ Step twice(Step step) { Step inner = step; return inner; }
__global__ void k(float* out) { steps[0][*out > 0] = twice(first), *out = steps[0][1].by; }
"""


def test_a_variable_is_viewed_only_as_a_record_with_its_fields(ctx):
    if "cuda" not in ctx.device.languages:
        pytest.skip("the device does not load CUDA C")
    module = ctx.compile(VARIABLES)
    assert module.variable("first", "f4,i4").to_host().tolist() == [(1, 2)]
    assert module.variable("first", "i4").shape == (2,)
    for name in ("first", "steps"):
        with pytest.raises(TypeError, match=rf'"{name}" is of a struct with by .* int32'):
            module.variable(name, "i4,f4")


def test_structs_cost_no_second_compile_of_cuda_c(device):
    if "cuda" not in device.languages:
        pytest.skip("the device does not load CUDA C")
    script = f"import kerna; kerna.Code.compile({CLASSES + VARIABLES!r}, cache=False)"
    log = run([sys.executable, "-c", script], KERNA_LOG="compile").stderr
    assert log.count("with NVRTC") == 1, log


READS = {
    "cuda": """
    __device__ float fetch(cudaTextureObject_t t) { return tex2D<float>(t, .5f, .5f); }
    __global__ void reals(float* out, cudaTextureObject_t t) { *out = fetch(t); }
    __global__ void wholes(float* out, cudaTextureObject_t t) { *out = tex2D<int>(t, .5f, .5f); }
    __global__ void either(float* out, cudaTextureObject_t t) {
      *out = *out < 0 ? tex2D<int>(t, .5f, .5f) : fetch(t);
    }""",
    "opencl": """
    __constant sampler_t plain = CLK_FILTER_NEAREST;
    #define WHOLE(image) read_imagei((image), plain, (int2)(0, 0)).x
    #define HIDDEN WHOLE(t)
    float fetch(int x, __read_only image2d_t i) { return read_imagef(i, plain, (int2)(x, 0)).x; }
    __kernel void reals(__global float* out, __read_only image2d_t t) {
      *out = fetch(get_image_width(t) - 1, t);
    }
    __kernel void wholes(__global float* out, __read_only image2d_t t) { *out = WHOLE(t); }
    __kernel void either(__global float* out, __read_only image2d_t t) {
      *out = *out < 0 ? HIDDEN : fetch(0, t);
    }""",
}


@pytest.mark.parametrize("language", READS)
def test_a_texture_is_read_only_as_what_it_holds(ctx, language):
    if language not in ctx.device.languages:
        pytest.skip(f"the device does not load {language}")
    if language != ctx.device.backend and not ctx.device.shares_host_memory:
        pytest.skip("translated CUDA C reads textures only in the host's memory")
    module = ctx.compile(READS[language], language=language)
    reals, wholes = (ctx.texture(np.full((1, 1), 7, dtype)) for dtype in ("f4", "i4"))
    for name, right, wrong in (("reals", reals, wholes), ("wholes", wholes, reals)):
        out = ctx.to_device(np.float32([np.nan]))
        with pytest.raises(TypeError, match=r"argument 2 \(t\) is only ever accessed as"):
            module[name][1, 1](out, wrong)
        module[name][1, 1](out, right)
        assert out.to_host() == 7
        module["either"][0, 1](out, right)
