"""Each thread's loads and stores keep their order, in every language, however a CPU vectorises."""

import importlib.util
import os
import random

import numpy as np
import pytest
from kerna import cuda

SEEDS = int(os.environ.get("KERNA_TEST_SEEDS", 3))
PHASES, THREADS, BLOCK = 6, 128, 64


def generate(rng):
    """Each thread has `width` elements, and steps of (pointer, element, is a store) on them."""
    width = rng.choice([2, 2, 3, 4])
    first, last = rng.sample(range(width), 2)
    is_store, (outer, inner) = rng.random() < 0.4, rng.choice(["pp", "pp", "pq", "qp"])
    steps = [(outer, first, is_store), (inner, rng.choice(["side", last]), True)]
    steps.append((outer, last, is_store))
    for _ in range(rng.choice([0, 0, 1, 2])):
        extra = rng.choice("pq"), rng.choice(["side", *range(width)]), rng.random() < 0.5
        steps.insert(rng.randrange(len(steps) + 1), extra)
    return width, steps


def statements(width, steps):
    for n, (pointer, at, is_store) in enumerate(steps):
        cell = f"{pointer}[{width} * i + {'sides[i]' if at == 'side' else at}]"
        yield f"{cell} = total + {n}" if is_store else f"total = 3 * total + {cell}"


def compile_c(ctx, language, phases, barrier):
    head, space, index, wait = {
        "opencl": ("kernel", "global ", "get_global_id(0)", "barrier(CLK_GLOBAL_MEM_FENCE)"),
        "cuda": ("__global__", "", "blockIdx.x * blockDim.x + threadIdx.x", "__syncthreads()"),
    }[language]
    pointers = ", ".join(f"{space}int* {name}" for name in ("p", "q", "sides", "totals"))
    source = "".join(
        f"{head} void k{n}({pointers}) {{ int i = {index}; int total = totals[i];\n"
        + ";\n".join([wait] * barrier + [*statements(*phase), "totals[i] = total; }\n"])
        for n, phase in enumerate(phases)
    )
    module = ctx.compile(source, language)
    return [module[f"k{n}"] for n in range(len(phases))]


def compile_python(folder, phases, barrier):
    source = "from kerna import cuda, int32\n" + "".join(
        f"def k{n}(p, q, sides, totals):\n    i = cuda.grid(1); total = totals[i]\n    "
        + "; ".join(["cuda.syncthreads()"] * barrier + [*statements(*phase), "totals[i] = total\n"])
        for n, phase in enumerate(phases)
    )
    (folder / "generated.py").write_text(source)
    spec = importlib.util.spec_from_file_location("generated", folder / "generated.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    # Checks would keep the kernel from being vectorised.
    return [cuda.jit(getattr(module, f"k{n}"), check="none") for n in range(len(phases))]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("language", ["opencl", "python", "cuda"])
def test_generated_kernels_keep_their_order(ctx, language, seed, tmp_path):
    if language not in ("python", *ctx.device.languages):
        pytest.skip(f"the device does not take {language}")
    rng, numbers = random.Random(f"{language} {seed}"), np.random.default_rng(seed)
    phases = [generate(rng) for _ in range(PHASES if language == "opencl" else 2)]
    barrier = seed % 3 == 2 and (language != "cuda" or ctx.device.shares_host_memory)
    if language == "python":
        kernels = compile_python(tmp_path, phases, barrier)
    else:
        kernels = compile_c(ctx, language, phases, barrier)
    for kernel, (width, steps) in zip(kernels, phases, strict=True):
        for is_aliased in (False, True):
            p, q = numbers.integers(-99, 99, (2, width * THREADS), "int32")
            sides, totals = numbers.integers(0, width, (2, THREADS), "int32")
            hosts = {"p": p, "q": p if is_aliased else q, "sides": sides, "totals": totals}
            arrays = {name: ctx.to_device(host) for name, host in hosts.items()}
            if is_aliased:
                arrays["q"] = arrays["p"]
            kernel[THREADS // BLOCK, BLOCK](*arrays.values())
            names = hosts | {"i": np.arange(THREADS), "total": totals}
            exec("\n".join(statements(width, steps)), names)
            for name, expected in (hosts | {"totals": names["total"]}).items():
                np.testing.assert_array_equal(
                    arrays[name].to_host(), expected, f"{name}, {is_aliased=}: {steps}"
                )


SWAP = """kernel void swap(global const int* in, global int* out) {
  size_t i = get_global_id(0);
  int first = in[2 * i];
  out[2 * i + 1] = first + STEP;
  out[2 * i] = in[2 * i + 1];
}"""


@pytest.fixture
def opencl(device):
    if device.backend != "opencl":
        pytest.skip("takes an OpenCL device")


def test_a_launch_on_aliases_runs_the_headers_that_were_loaded(ctx, opencl, tmp_path):
    (tmp_path / "step.h").write_text("#define STEP 5\n")
    swap = ctx.compile('#include "step.h"\n' + SWAP, include_dirs=[tmp_path])["swap"]
    (tmp_path / "step.h").unlink()
    host = np.random.default_rng(0).integers(0, 99, 2 * THREADS, "int32")
    a = ctx.to_device(host)
    swap[THREADS // BLOCK, BLOCK](a, a)
    np.testing.assert_array_equal(a.to_host(), np.repeat(host[::2] + 5, 2))


def test_two_wrappings_of_one_memory_are_aliases(ctx, opencl, cpu):
    swap = ctx.compile(SWAP, defines={"STEP": 5})["swap"]
    host = np.random.default_rng(0).integers(0, 99, 2 * THREADS, "int32")
    expected = np.repeat(host[::2] + 5, 2)
    swap[THREADS // BLOCK, BLOCK](ctx.from_dlpack(host), ctx.from_dlpack(host))
    ctx.synchronize()
    np.testing.assert_array_equal(host, expected)


def run_on_random_ints(ctx, body, grid, block, n):
    """Gives the kernel's a, b and c as they were, and as they are."""
    source = f"kernel void k(global int* a, global int* b, global int* c, int n) {{{body}}}"
    hosts = np.random.default_rng(0).integers(0, 99, (3, 1024), "int32")
    arrays = [ctx.to_device(host) for host in hosts]
    ctx.compile(source, "opencl")["k"][grid, block](*arrays, n)
    return hosts, [array.to_host() for array in arrays]


@pytest.mark.parametrize("width", [2, 64])
def test_order_is_kept_in_rows_of_any_width(ctx, opencl, width):
    body = f"""size_t i = get_global_id(1) * {width} + get_global_id(0);
               b[i] += a[i]; c[i] = a[i]; b[i + n] *= 3;"""
    (a, b, _), results = run_on_random_ints(ctx, body, (1, 8), (width, 128 // width), 0)
    np.testing.assert_array_equal(results, [a, (a + b) * 3, a])


def test_order_is_kept_inside_a_loop_that_all_threads_run_alike(ctx, opencl):
    body = """size_t i = get_global_id(0);
              for (int j = 0; j < n; ++j) {
                int first = b[2 * i]; b[2 * i + n - 2] += a[i]; c[i] += b[2 * i + 1] - first;
              }"""
    (a, b, c), results = run_on_random_ints(ctx, body, 8, 64, 3)
    for _ in range(3):
        b[1::2] += a[:512]
        c[:512] += b[1::2] - b[::2]
    np.testing.assert_array_equal(results, [a, b, c])


def test_an_index_can_be_cast_to_a_vector_in_a_scalar_build(ctx, opencl):
    body = "int2 i = (int2)get_global_id(0); b[2 * i.x] = 1; b[2 * i.x + n] = b[2 * i.y + 1] = i.y;"
    _, (_, b, _) = run_on_random_ints(ctx, body, 8, 64, 0)
    np.testing.assert_array_equal(b, np.arange(1024) // 2)
