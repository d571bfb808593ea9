"""Kernels written in Python: the cost of a launch and of a first call, and their run time."""

import functools
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kerna
import numpy as np
from bench_python_calls import driver_launches, jit_launches
from kerna import cuda
from measure import Contender, Result, Skipped, compare, main, peer, timed
from varied_kernels import WORKS, Work

# A process that times its first kernel. Its arguments are the library and the kernel's constant.
FIRST_CALL = """
import importlib, sys, time, warnings
import numpy as np
warnings.simplefilter("ignore")
np.row_stack = np.vstack  # numba-cuda still names it.
cuda, scale = importlib.import_module(sys.argv[1] + ".cuda"), int(sys.argv[2])
a, c = cuda.to_device(np.ones(8)), cuda.to_device(np.zeros(8))
cuda.synchronize()
start = time.perf_counter()

@cuda.jit
def kernel(a, c):
    i = cuda.grid(1)
    if i < len(c):
        c[i] = scale * a[i] + i

kernel[1, 8](a, c)
cuda.synchronize()
print(time.perf_counter() - start)
assert c.copy_to_host()[7] == scale + 7
"""


def contenders(
    ctx: kerna.Context, make: Callable[[Any], Contender]
) -> dict[str, Callable[[], Contender]]:
    ctx.select()
    return {"kerna": lambda: make(cuda), "numba": lambda: make(peer("numba.cuda", ctx.device))}


def launch(work: str, ctx: kerna.Context) -> Result:
    makers = contenders(ctx, jit_launches) | {"cuLaunchKernel": lambda: driver_launches(ctx)}
    return compare(work, makers, 60, {"cuLaunchKernel": 1.3})


def first_calls(cuda: Any) -> Contender:
    a, c = cuda.to_device(np.ones(8)), cuda.to_device(np.zeros(8))

    def call() -> int:
        scale = random.getrandbits(40)

        @cuda.jit
        def kernel(a, c):
            i = cuda.grid(1)
            if i < len(c):
                c[i] = scale * a[i] + i

        kernel[1, 8](a, c)
        cuda.synchronize()
        return scale

    return lambda: timed(call, lambda scale: np.testing.assert_equal(c[7], scale + 7))


def first_call(work: str, ctx: kerna.Context) -> Result:
    return compare(work, contenders(ctx, first_calls), 31, {"numba": 0.6})


@functools.cache
def fresh_processes(device: kerna.Device) -> dict[str, list[float]]:
    """Each round compiles a kernel that no cache has, and then has Kerna find it in its own."""
    runs = {"kerna": "kerna", "cached": "kerna", "numba": "numba"}
    try:
        peer("numba.cuda", device)
    except Skipped:
        del runs["numba"]
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "first_call.py")
        script.write_text(FIRST_CALL)
        for _ in range(2):
            scale = str(random.getrandbits(40))
            for name, library in runs.items():
                output = subprocess.check_output([sys.executable, script, library, scale])
                seconds[name].append(float(output))
    return seconds


def first_in_process(run: str, at_most: float, work: str, ctx: kerna.Context) -> Result:
    seconds = fresh_processes(ctx.device)
    shown = {"kerna": seconds[run]} | ({"numba": seconds["numba"]} if "numba" in seconds else {})
    return {"seconds": shown, "targets": [{"peer": "numba", "at_most": at_most}]}


RUN_TIMES: dict[str, dict[str, list[float]]] = {}


def run_time(build: Callable[[Any, int], Work], work: str, ctx: kerna.Context) -> Result:
    results = []

    def make(cuda: Any) -> Contender:
        kernel, grid, block, inputs, output = build(cuda, 512 if ctx.device.is_cpu else 8192)
        result = cuda.to_device(output)
        arguments = [cuda.to_device(x) if isinstance(x, np.ndarray) else x for x in inputs]
        run = functools.partial(kernel[grid, block], *arguments, result)
        run()
        results.append(result.copy_to_host())
        start, end = cuda.event(), cuda.event()

        def contender() -> float:
            run()  # The device is busy with this while the others are enqueued.
            start.record()
            for _ in range(3):
                run()
            end.record()
            end.synchronize()
            return float(start.elapsed_time(end)) / 3000

        return contender

    result = compare(work, contenders(ctx, make), 7, {"numba": 1.1})
    # Where a multiplication and an addition fuse is up to each compiler.
    ours, theirs = (
        each.ravel()[:: max(1, each.size >> 20) | 1] for each in (results[0], results[-1])
    )
    agree = np.isclose(ours, theirs, rtol=1e-3, atol=1e-3).mean()
    assert ours.any() and agree > 0.999, f"only {agree:.2%} of the results agree with Numba's"
    RUN_TIMES[work] = result["seconds"]
    return result


def mean_run_time(work: str, ctx: kerna.Context) -> Result:
    if len(RUN_TIMES) < len(WORKS):
        raise Skipped("not every kernel has been timed")
    seconds = {
        name: list(map(statistics.geometric_mean, zip(*samples, strict=True)))
        for name in ("kerna", "numba")
        if all(samples := [times.get(name, []) for times in RUN_TIMES.values()])
    }
    return {"seconds": seconds, "targets": [{"peer": "numba", "at_most": 1.0}]}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["KERNA_CACHE_DIR"] = cache
        main(
            {
                "launch of a Python kernel": launch,
                "first call of a Python kernel": first_call,
                "first Python kernel of a process": functools.partial(
                    first_in_process, "kerna", 0.2
                ),
                "first Python kernel of a process, cached": functools.partial(
                    first_in_process, "cached", 0.02
                ),
                **{
                    f"Python kernel: {build.__name__.replace('_', ' ')}": functools.partial(
                        run_time, build
                    )
                    for build in WORKS
                },
                "Python kernel: geometric mean of the ten": mean_run_time,
            }
        )
