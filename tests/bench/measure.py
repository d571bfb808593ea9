"""What the Python benchmarks share: peers, interleaved timing, and the lines that run.py reads."""

import ctypes
import gc
import importlib
import json
import sys
import time
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kerna
import numpy as np

ROOT = Path(__file__).resolve().parents[2]

# Does the work once, and returns the seconds that it took.
Contender = Callable[[], float]
Result = dict[str, Any]


class Skipped(Exception):
    """The work cannot be measured here."""


def peer(name: str, device: kerna.Device) -> Any:
    """A peer's module, set to use the device. Raises Skipped if it is not installed."""
    if name.startswith("pyopencl") != (device.backend == "opencl"):
        raise Skipped(f"{name} does not run on {device.id}")
    if name == "numba.cuda" and not hasattr(np, "row_stack"):
        np.row_stack = np.vstack  # numba-cuda still names it.
    try:
        module = importlib.import_module(name)
    except ImportError as reason:
        raise Skipped(f"{name} is not installed: {reason}") from None
    if name == "cupy":
        module.cuda.Device(device.ordinal).use()
    elif name == "torch":
        module.cuda.set_device(device.ordinal)
    elif name == "numba.cuda":
        module.select_device(device.ordinal)
        warnings.filterwarnings("ignore", ".*Grid size")
    return module


def opencl_queue(device: kerna.Device) -> Any:
    cl = peer("pyopencl", device)
    return cl.CommandQueue(cl.Context([cl.Device.from_int_ptr(device.native)]))


def driver_loop(ctx: kerna.Context, arrays: list[kerna.Array]) -> Callable[[int], float]:
    """Launches vadd_n on one element so many times from C, and gives the time of those calls."""
    if ctx.device.backend != "cuda":
        raise Skipped("takes a CUDA device")
    library = ctypes.CDLL(str(Path(kerna.get_library()).resolve().with_name("libbench_driver.so")))
    launches = library.bench_cuda_launches
    launches.restype = ctypes.c_double
    launches.argtypes = (
        [ctypes.c_void_p] * 2 + [ctypes.c_char_p] * 2 + [ctypes.c_void_p, ctypes.c_int]
    )
    values = [*(ctypes.c_uint64(array.ptr) for array in arrays), ctypes.c_int(1)]
    kernel = (ctx.native, ctx.default_stream.native, bytes(ROOT / "ptx/vadd.ptx"), b"vadd_n")

    def loop(count: int) -> float:
        pointers = (ctypes.c_void_p * 4)(*map(ctypes.addressof, values))
        seconds: float = launches(*kernel, pointers, count)
        assert seconds > 0
        return seconds

    return loop


def timed(work: Callable[[], object], check: Callable[[Any], None] | None = None) -> float:
    """The time of one call. Checking and dropping its result are not counted."""
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    if check:
        check(result)
    return seconds


def to_completion(call: Callable[[], object], wait: Callable[[], object], count: int) -> Contender:
    """The time for each of so many calls, to the end of their work."""

    def run() -> float:
        wait()
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        return (time.perf_counter() - start) / count

    return run


def prepare(work: str, makers: dict[str, Callable[[], Contender]]) -> dict[str, Contender]:
    """Sets up and warms each contender. One that is missing or broken does not stop the others."""
    contenders = {}
    for name, make in makers.items():
        try:
            contender = make()
            contender()
            contenders[name] = contender
        except Exception as error:
            if name == "kerna":
                raise
            if not isinstance(error, Skipped):
                traceback.print_exc()
                print(json.dumps({"work": f"{work}: {name}", "failed": repr(error)}), flush=True)
    return contenders


def compare(
    work: str,
    makers: dict[str, Callable[[], Contender]],
    rounds: int,
    targets: dict[str, float],
    **fields: object,
) -> Result:
    """Interleaves the contenders, each round starting with another."""
    contenders = prepare(work, makers)
    names = list(contenders)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    gc.disable()
    try:
        for turn in range(rounds):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                seconds[name].append(contenders[name]())
    finally:
        gc.enable()
    bounds = [{"peer": name, "at_most": ratio} for name, ratio in targets.items()]
    return {"seconds": seconds, "targets": bounds, **fields}


def main(benchmarks: dict[str, Callable[[str, kerna.Context], Result]]) -> None:
    filters, failed = sys.argv[1:], False
    for work, benchmark in benchmarks.items():
        if filters and not any(part in work for part in filters):
            continue
        try:
            device = kerna.device()
            result = benchmark(work, device.create_context())
            result["device"] = f"{device.name} ({device.id})"
        except Skipped as reason:
            result = {"skipped": str(reason)}
        except Exception as error:
            traceback.print_exc()
            result, failed = {"failed": repr(error)}, True
        print(json.dumps({"work": work, **result}), flush=True)
    sys.exit(failed)
