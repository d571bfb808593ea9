"""Translated PTX on a CPU, at each level of checks: beside OpenCL C and Numba's simulator."""

import functools
import importlib
import os
import statistics
from pathlib import Path

import numpy as np
from measure import Skipped, compare, main, timed

KERNELS = Path(__file__).with_name("ptx_kernels")
ROUNDS = 9
LEVELS = {"kerna": False, "no checks": "none", "bounds": True, "all": "all"}
RANDOM = np.random.default_rng(1)

# The seconds of each kernel measured so far, for the means.
measured, checked = [], []


def floats(*shape):
    return RANDOM.random(shape, "float32")


# Each of these gives a grid, a block, the inputs, the right output, and the arguments after it.


def vector_add(n=2**22):
    a, b = floats(2, n)
    return n // 256, 256, [a, b], a + b, [n]


def stencil(n=2048):
    a = floats(n + 2, n + 2)
    mean = (a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]) / 4
    return (n // 32, n // 8), (32, 8), [a], mean, [n]


def sparse_product(n=2**17):
    starts = np.append(0, RANDOM.integers(1, 32, n).cumsum()).astype("int32")
    columns, values, x = RANDOM.integers(0, n, starts[-1], "int32"), floats(starts[-1]), floats(n)
    y = np.add.reduceat(values * x[columns], starts[:-1])
    return n // 128, 128, [starts, columns, values, x], y, [n]


def mandelbrot(n=512):
    y, x = np.mgrid[:n, :n] * 3 / n
    c, z, steps = x - 2 + (y - 1.5) * 1j, np.zeros((n, n), complex), np.zeros((n, n), "int32")
    for _ in range(64):
        inside = abs(z) <= 2
        z[inside] = z[inside] ** 2 + c[inside]
        steps += inside
    return (n // 16, n // 16), (16, 16), [], steps, [n]


def softplus(n=2**20):
    x = floats(n) * 8
    return n // 256, 256, [x], np.log1p(np.exp(x)), [n]


def reduction(blocks=2**13):
    rows = floats(blocks, 256)
    return blocks, 256, [rows], rows.sum(axis=1), []


def scan(blocks=2**12):
    rows = RANDOM.integers(0, 99, (blocks, 256), "int32")
    return blocks, 256, [rows], rows.cumsum(axis=1, dtype="int32"), []


def histogram(blocks=256, n=32):
    rows = RANDOM.integers(0, 256, (blocks, 256 * n), "uint8")
    return blocks, 256, [rows], np.int32([np.bincount(row, minlength=256) for row in rows]), [n]


def transpose(n=2048):
    a = floats(n, n)
    return (n // 16, n // 16), (16, 16), [a], a.T, [n]


def matmul(n=384):
    a, b = floats(2, n, n)
    return (n // 16, n // 16), (16, 16), [a, b], a @ b, [n]


def n_body(n=2048):
    bodies = floats(n, 4)
    squares = sum((axis[:, None] - axis) ** 2 for axis in bodies.T[:3])
    return n // 64, 64, [bodies], (bodies[:, 3] / np.sqrt(squares + 0.1)).sum(axis=1), [n]


PROBLEMS = [vector_add, stencil, sparse_product, mandelbrot, softplus, reduction, scan]
PROBLEMS += [histogram, transpose, matmul, n_body]


def check(name, result, expected):
    # At the edge of the set, a last bit decides the count.
    allowed = 0.002 if name == "mandelbrot" else 0
    wrong = np.mean(~np.isclose(result, expected, rtol=1e-4))
    assert wrong <= allowed, f"{wrong:.2%} of the results of {name} are wrong"


@functools.cache
def load(device, suffix, level=False):
    if not device.is_cpu:
        raise Skipped("translation is measured on a CPU; set KERNA_DEVICE=cpu")
    return device.default_context.load(KERNELS.with_suffix(suffix), check=level)


def contender(ctx, name, problem, suffix, level=False):
    grid, block, inputs, expected, numbers = problem
    launch = load(ctx.device, suffix, level)[name][grid, block, ctx.default_stream]
    out = ctx.to_device(np.full(expected.shape, -1, expected.dtype))
    arguments = [*map(ctx.to_device, inputs), out, *numbers]

    def work():
        launch(*arguments)
        ctx.synchronize()

    work()
    check(name, out.to_host(), expected)
    return lambda: timed(work)


def beside_opencl(make, work, ctx):
    load(ctx.device, ".cu")
    maker = functools.partial(contender, ctx, make.__name__, make())
    makers = {
        "kerna": lambda: maker(".cu"),
        "no checks": lambda: maker(".cu", "none"),
        "OpenCL C": lambda: maker(".cl"),
    }
    result = compare(work, makers, ROUNDS, {"OpenCL C": 3})
    measured.append(result["seconds"])
    return result


def geometric_mean(measured, peer, work, ctx):
    if len(measured) < len(PROBLEMS):
        raise Skipped("it takes every kernel's result")
    seconds = {
        name: [statistics.geometric_mean(statistics.median(kernel[name]) for kernel in measured)]
        for name in measured[0]
    }
    targets = [{"peer": peer, "at_most": 1.3}]
    return {"seconds": seconds, "targets": targets, "note": f"of {len(measured)} kernels' medians"}


def at_each_level(make, work, ctx):
    load(ctx.device, ".cu")
    maker = functools.partial(contender, ctx, make.__name__, make(), ".cu")
    makers = {name: functools.partial(maker, level) for name, level in LEVELS.items()}
    result = compare(work, makers, 5, {"no checks": 2.5})
    checked.append(result["seconds"])
    return result


@functools.cache
def simulated_kernels():
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    if not hasattr(np, "row_stack"):
        np.row_stack = np.vstack  # numba-cuda still names it.
    # The simulator swaps this global for each thread's own view of it.
    global cuda
    try:
        cuda = importlib.import_module("numba.cuda")
    except ImportError as reason:
        raise Skipped(f"Numba is not installed: {reason}") from None

    @cuda.jit
    def vector_add(a, b, c, n):
        i = cuda.grid(1)
        if i < n:
            c[i] = a[i] + b[i]

    @cuda.jit
    def reduction(rows, out):
        sums = cuda.shared.array(256, np.float32)
        t, width = cuda.threadIdx.x, cuda.blockDim.x // 2
        sums[t] = rows[cuda.blockIdx.x, t]
        cuda.syncthreads()
        while width > 0:
            if t < width:
                sums[t] += sums[t + width]
            cuda.syncthreads()
            width //= 2
        if t == 0:
            out[cuda.blockIdx.x] = sums[0]

    return {"vector_add": vector_add, "reduction": reduction}


def beside_simulator(make, size, work, ctx):
    load(ctx.device, ".cu")
    name, problem = make.__name__, make(size)
    kernel = simulated_kernels()[name]

    def simulate():
        grid, block, inputs, expected, numbers = problem
        out = np.full_like(expected, -1)
        seconds = timed(lambda: kernel[grid, block](*inputs, out, *numbers))
        check(name, out, expected)
        return seconds

    makers = {"kerna": lambda: contender(ctx, name, problem, ".cu"), "simulator": lambda: simulate}
    return compare(work, makers, 3, {"simulator": 1e-3})


if __name__ == "__main__":
    bind = functools.partial
    main(
        {f"translated PTX: {make.__name__}": bind(beside_opencl, make) for make in PROBLEMS}
        | {"translated PTX: geometric mean": bind(geometric_mean, measured, "OpenCL C")}
        | {f"checked PTX: {make.__name__}": bind(at_each_level, make) for make in PROBLEMS}
        | {"checked PTX: geometric mean": bind(geometric_mean, checked, "no checks")}
        | {
            "PTX or Numba's simulator: vector_add": bind(beside_simulator, vector_add, 2**12),
            "PTX or Numba's simulator: reduction": bind(beside_simulator, reduction, 8),
        }
    )
