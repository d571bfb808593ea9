"""What the programs share: finding their kernels, and timing."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import kerna

Result = TypeVar("Result")


def load(context: kerna.Context, name: str) -> kerna.Module:
    is_cuda_c = context.device.backend == "cuda" or os.environ.get("GALLERY_KERNELS") == "cuda"
    suffix = ".cu" if is_cuda_c else ".cl"
    return context.load(Path(__file__).parent / "kernels" / (name + suffix))


def timed(context: kerna.Context, what: str, work: Callable[[], Result]) -> Result:
    """Does the work twice, since a first launch may still compile, and prints the second time."""
    work()
    start = time.perf_counter()
    result = work()
    report(context, what, time.perf_counter() - start)
    return result


def report(context: kerna.Context, what: str, seconds: float) -> None:
    print(f"{what} on {context.device.name}: {seconds * 1e3:.3f} ms")
