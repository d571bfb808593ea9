"""The cost of small calls from Python: launching, allocating, reading one number, importing."""

import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import kerna
import numpy as np
from measure import ROOT, Contender, Result, Skipped, compare, driver_loop, main, opencl_queue, peer

os.environ["KERNA_BATCH"] = "0"  # bench_python_bursts.py has gathered launches.

BATCH = 200
PTX, CUDA_C, OPENCL_C = (ROOT / f"ptx/vadd.{extension}" for extension in ("ptx", "cu", "cl"))
A, B = np.random.default_rng(1).random((2, 1), dtype=np.float32)


def batches(
    batch: Callable[[], None], drain: Callable[[], Any], expected: Any = A + B
) -> Contender:
    """Times one call of a batch, on a drained stream. `drain` waits, and returns the result."""

    def contender() -> float:
        batch()  # The other contenders have left the caches cold.
        drain()
        start = time.perf_counter()
        batch()
        seconds = time.perf_counter() - start
        result = drain()
        assert expected is None or result == expected, f"got {result}, not {expected}"
        return seconds / BATCH

    return contender


def kerna_launches(ctx: kerna.Context, upload: Callable[[Any], Any]) -> Contender:
    f = ctx.load(CUDA_C if ctx.device.backend == "cuda" else OPENCL_C)["vadd_n"]
    a, b, c = upload(A), upload(B), upload(0 * A)

    def batch(grid: int = 1, block: int = 1, n: int = 1) -> None:
        for _ in range(BATCH):
            f[grid, block](a, b, c, n)

    return batches(batch, lambda: ctx.to_device(c).to_host())


def driver_launches(ctx: kerna.Context) -> Contender:
    arrays = [ctx.to_device(host) for host in (A, B, 0 * A)]
    launches = driver_loop(ctx, arrays)

    def contender() -> float:
        for _ in range(2):  # The first batch warms the caches, as in batches().
            seconds = launches(BATCH)
            assert arrays[2].to_host() == A + B
        return seconds / BATCH

    return contender


def cupy_launches(device: kerna.Device) -> Contender:
    cupy = peer("cupy", device)
    f = cupy.RawKernel(CUDA_C.read_text(), "vadd_n")
    a, b, c = map(cupy.array, (A, B, 0 * A))

    def batch(grid: Any = (1,), block: Any = (1,), n: Any = np.int32(1)) -> None:  # noqa: B008
        for _ in range(BATCH):
            f(grid, block, (a, b, c, n))

    return batches(batch, c.get)


def cuda_core_launches(ctx: kerna.Context) -> Contender:
    core = peer("cuda.core", ctx.device)
    device = core.Device(ctx.device.ordinal)
    device.set_current()
    stream, config = device.create_stream(), core.LaunchConfig(grid=1, block=1)
    f = core.ObjectCode.from_ptx(PTX.read_bytes()).get_kernel("vadd_n")
    arrays = [ctx.to_device(host) for host in (A, B, 0 * A)]
    ctx.synchronize()
    (a, b, c), n, launch = (array.ptr for array in arrays), np.int32(1), core.launch

    def batch() -> None:
        for _ in range(BATCH):
            launch(stream, config, f, a, b, c, n)

    return batches(batch, lambda: stream.sync() or arrays[2].to_host())


def jit_launches(cuda: Any) -> Contender:
    """`cuda` is Numba's module, or Kerna's in its place."""

    @cuda.jit
    def f(a, b, c, n):
        i = cuda.grid(1)
        if i < n:
            c[i] = a[i] + b[i]

    a, b, c = map(cuda.to_device, (A, B, 0 * A))

    def batch(grid: int = 1, block: int = 1, n: int = 1) -> None:
        for _ in range(BATCH):
            f[grid, block](a, b, c, n)

    return batches(batch, c.copy_to_host)


def torch_launches(device: kerna.Device) -> Contender:
    torch = peer("torch", device)
    (a, b, c), add = (torch.tensor(host, device="cuda") for host in (A, B, 0 * A)), torch.add

    def batch() -> None:
        for _ in range(BATCH):
            add(a, b, out=c)

    return batches(batch, c.item)


def pyopencl_launches(device: kerna.Device) -> Contender:
    cl, queue = peer("pyopencl", device), opencl_queue(device)
    f = cl.Program(queue.context, OPENCL_C.read_text()).build().vadd_n
    f.set_scalar_arg_dtypes([None, None, None, np.int32])
    flags = cl.mem_flags.COPY_HOST_PTR
    a, b, c = (cl.Buffer(queue.context, flags, hostbuf=host) for host in (A, B, 0 * A))
    result = 0 * A

    def batch(grid: Any = (1,), block: Any = (1,), n: int = 1) -> None:
        for _ in range(BATCH):
            f(queue, grid, block, a, b, c, n)

    return batches(batch, lambda: cl.enqueue_copy(queue, result, c) and result)


def launch(work: str, ctx: kerna.Context) -> Result:
    device = ctx.device
    makers = {
        "kerna": lambda: kerna_launches(ctx, ctx.to_device),
        "cuLaunchKernel": lambda: driver_launches(ctx),
        "cuda.core": lambda: cuda_core_launches(ctx),
        "CuPy": lambda: cupy_launches(device),
        "Numba": lambda: jit_launches(peer("numba.cuda", device)),
        "torch.add": lambda: torch_launches(device),
        "PyOpenCL": lambda: pyopencl_launches(device),
    }
    peers = ["cuda.core", "CuPy", "Numba", "torch.add"]
    on_cuda = {"cuLaunchKernel": 1.15} | dict.fromkeys(peers, 1.0)
    return compare(work, makers, 41, on_cuda if device.backend == "cuda" else {"PyOpenCL": 1.0})


def launch_on_tensors(work: str, ctx: kerna.Context) -> Result:
    torch = peer("torch", ctx.device)
    makers = {
        "kerna": lambda: kerna_launches(ctx, lambda host: torch.tensor(host, device="cuda")),
        "torch.add": lambda: torch_launches(ctx.device),
    }
    return compare(work, makers, 41, {"torch.add": 0.8})


def launch_on_cupy_arrays(work: str, ctx: kerna.Context) -> Result:
    cupy = peer("cupy", ctx.device)
    makers = {
        "kerna": lambda: kerna_launches(ctx, cupy.array),
        "CuPy": lambda: cupy_launches(ctx.device),
    }
    return compare(work, makers, 41, {"CuPy": 1.0})


def allocate(work: str, ctx: kerna.Context) -> Result:
    def allocations(library: Any, dtype: Any = np.float32, **keywords: Any) -> Contender:
        assert library.empty(2**20, dtype=dtype, **keywords).nbytes == 2**22

        def batch() -> None:
            for _ in range(BATCH):
                library.empty(2**20, dtype)

        def batch_with_keywords() -> None:
            for _ in range(BATCH):
                library.empty(2**20, dtype=dtype, **keywords)

        return batches(batch_with_keywords if keywords else batch, ctx.synchronize, None)

    def torch_allocations() -> Contender:
        torch = peer("torch", ctx.device)
        return allocations(torch, torch.float32, device=torch.device("cuda"))

    makers = {
        "kerna": lambda: allocations(ctx),
        "CuPy": lambda: allocations(peer("cupy", ctx.device)),
        "PyTorch": torch_allocations,
    }
    return compare(work, makers, 41, {"CuPy": 0.5} if ctx.device.backend == "cuda" else {})


def read_one_number(work: str, ctx: kerna.Context) -> Result:
    def reads(read: Callable[[], Any]) -> Contender:
        def batch() -> None:
            for _ in range(BATCH):
                read()

        return batches(batch, read, A)

    def pyopencl_reads() -> Contender:
        return reads(peer("pyopencl.array", ctx.device).to_device(opencl_queue(ctx.device), A).get)

    makers = {
        "kerna": lambda: reads(ctx.to_device(A).to_host),
        "CuPy": lambda: reads(peer("cupy", ctx.device).array(A).get),
        "PyTorch": lambda: reads(peer("torch", ctx.device).tensor(A, device="cuda").item),
        "PyOpenCL": pyopencl_reads,
    }
    return compare(work, makers, 11, {})


def import_package(work: str, ctx: kerna.Context) -> Result:
    def imports(name: str) -> Contender:
        if importlib.util.find_spec(name) is None:
            raise Skipped(f"{name} is not installed")
        clock = "time.perf_counter()"
        script = f"import numpy, time; start = {clock}; import {name}; print({clock} - start)"
        # The first run leaves bytecode behind, as an install does.
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        return lambda: float(subprocess.check_output([sys.executable, "-c", script], env=env))

    makers = {"kerna": lambda: imports("kerna"), "CuPy": lambda: imports("cupy")}
    return compare(work, makers, 3, {"CuPy": 0.2})


if __name__ == "__main__":
    main(
        {
            "launch from Python": launch,
            "launch from Python on PyTorch's tensors": launch_on_tensors,
            "launch from Python on CuPy's arrays": launch_on_cupy_arrays,
            "allocate and release 4 MiB from Python": allocate,
            "4 bytes down from Python": read_one_number,
            "import in Python, after NumPy": import_package,
        }
    )
