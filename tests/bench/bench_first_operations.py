"""The first call of an operator or a reduction, which compiles it."""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable

import kerna
from measure import Contender, Result, compare, main, peer

FIRST_CALLS = """
import time, numpy as np
{setup}
wait(upload(np.ones(1024, "int16")) + 1)  # Starts the driver and the compiler.
a = upload(np.ones(1024, "float32"))
start = time.perf_counter()
result = wait({formula})
print(time.perf_counter() - start)
assert np.all(result == {expected})
"""
SETUPS = {
    "kerna": "import kerna; upload, wait = kerna.current_context().to_device, kerna.Array.to_host",
    "CuPy": "import cupy as cp; cp.cuda.Device({ordinal}).use(); "
    "upload, wait = cp.array, cp.asnumpy",
}


def first_call(formula: str, expected: str) -> Callable[[str, kerna.Context], Result]:
    """In a new process with empty caches, which has compiled one other operation."""

    def benchmark(work: str, ctx: kerna.Context) -> Result:
        def run(name: str) -> float:
            setup = SETUPS[name].format(ordinal=ctx.device.ordinal)
            script = FIRST_CALLS.format(setup=setup, formula=formula, expected=expected)
            with tempfile.TemporaryDirectory() as folder:
                names = ("KERNA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")
                env = os.environ | {each: os.path.join(folder, each) for each in names}
                return float(subprocess.check_output([sys.executable, "-c", script], env=env))

        contenders: dict[str, Callable[[], Contender]] = {
            "kerna": lambda: functools.partial(run, "kerna"),
            "CuPy": lambda: peer("cupy", ctx.device) and functools.partial(run, "CuPy"),
        }
        return compare(work, contenders, 2, {"CuPy": 0.7})

    return benchmark


if __name__ == "__main__":
    main(
        {
            "first call of a * a": first_call("a * a", "1"),
            "first call of a sum over an axis": first_call("a.reshape(32, 32).sum(0)", "32"),
        }
    )
