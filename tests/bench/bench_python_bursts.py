"""Gathered launches from Python, timed to completion beside cuLaunchKernel called from C."""

from collections.abc import Callable
from typing import Any

import kerna
import numpy as np
from measure import ROOT, Contender, Result, Skipped, compare, driver_loop, main, peer, timed

COUNT = 10_000
SOURCE = ROOT / "ptx/vadd.cu"
ZERO, ONE = np.zeros(1, np.float32), np.ones(1, np.float32)


def burst(launch_all: Callable[[], object], read_total: Callable[[], Any]) -> Contender:
    """Each launch adds one to a total, which `read_total` waits for."""

    def contender() -> float:
        expected = read_total()[0] + COUNT

        def check(total: Any) -> None:
            assert total[0] == expected, f"got {total[0]}, not {expected}"

        return timed(lambda: (launch_all(), read_total())[1], check) / COUNT

    return contender


def loop(f: Any, total: Any, one: Any) -> None:
    for n in range(1, COUNT + 1):
        f[1, 1](total, one, total, n)


def module_burst(ctx: kerna.Context) -> Contender:
    f, total, one = ctx.load(SOURCE)["vadd_n"], ctx.to_device(ZERO), ctx.to_device(ONE)
    return burst(lambda: loop(f, total, one), total.to_host)


def jit_burst(cuda: Any) -> Contender:
    """`cuda` is Numba's module, or Kerna's in its place."""

    @cuda.jit
    def f(a, b, c, n):
        i = cuda.grid(1)
        if i < n:
            c[i] = a[i] + b[i]

    total, one = cuda.to_device(ZERO), cuda.to_device(ONE)
    return burst(lambda: loop(f, total, one), total.copy_to_host)


def cupy_burst(device: kerna.Device) -> Contender:
    cupy = peer("cupy", device)
    f, total, one = cupy.RawKernel(SOURCE.read_text(), "vadd_n"), cupy.array(ZERO), cupy.array(ONE)
    numbers = list(np.arange(1, COUNT + 1, dtype=np.int32))

    def launch_all() -> None:
        for n in numbers:
            f((1,), (1,), (total, one, total, n))

    return burst(launch_all, total.get)


def driver_burst(device: kerna.Device) -> Contender:
    ctx = device.create_context()  # Taking a stream's handle ends its gathering.
    total, one = ctx.to_device(ZERO), ctx.to_device(ONE)
    launches = driver_loop(ctx, [total, one, total])
    return burst(lambda: launches(COUNT), total.to_host)


def compare_with_driver(work: str, device: kerna.Device, makers: dict[str, Any]) -> Result:
    if device.backend != "cuda":
        raise Skipped("takes a CUDA device")
    makers["cuLaunchKernel"] = lambda: driver_burst(device)
    return compare(work, makers, 7, {"cuLaunchKernel": 0.4})


def module_kernel(work: str, ctx: kerna.Context) -> Result:
    return compare_with_driver(work, ctx.device, {"kerna": lambda: module_burst(ctx)})


def python_kernel(work: str, ctx: kerna.Context) -> Result:
    makers = {
        "kerna": lambda: jit_burst(kerna.cuda),
        "Numba": lambda: jit_burst(peer("numba.cuda", ctx.device)),
        "CuPy": lambda: cupy_burst(ctx.device),
    }
    return compare_with_driver(work, ctx.device, makers)


if __name__ == "__main__":
    main(
        {
            "burst from Python: 10,000 launches of one kernel": module_kernel,
            "burst from Python: an almost empty Python kernel": python_kernel,
        }
    )
