"""What the programs share: finding their kernels, and timing."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import kerna

Result = TypeVar("Result")


def load(context: kerna.Context, name: str) -> kerna.Module:
    suffix = ".cu" if context.device.backend == "cuda" else ".cl"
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
