"""Fused functions on large arrays, each timed to its end."""

import time
from collections.abc import Callable
from typing import Any

import kerna
import numpy as np
from measure import Contender, Result, compare, main, peer

CALLS = 10
PERIOD = 1 << 16


def operands(ctx: kerna.Context, count: int, dtype: str) -> tuple[list[kerna.Array], list[Any]]:
    """Two device arrays, and the random rows that each repeats."""
    count = count if not ctx.device.is_cpu else 1 << 22
    rows = np.random.default_rng(1).random((2, PERIOD)).astype(dtype)
    shape = (count // PERIOD, PERIOD)
    return [ctx.to_device(row).broadcast_to(shape).copy().ravel() for row in rows], list(rows)


def contender(
    ctx: kerna.Context, work: Callable[[], Any], wait: Callable[[], object], expected: Any
) -> Contender:
    result = ctx.from_dlpack(work())
    for part in (result[:PERIOD], result[-PERIOD:]) if result.ndim else (result,):
        np.testing.assert_allclose(part.to_host(), expected, rtol=1e-5)

    def run() -> float:
        wait()
        start = time.perf_counter()
        for _ in range(CALLS):
            work()
        wait()
        return (time.perf_counter() - start) / CALLS

    return run


def makers(
    ctx: kerna.Context, function: Callable[..., Any], arrays: list[kerna.Array], expected: Any
) -> dict[str, Callable[[], Contender]]:
    """Every library reads the same memory, and allocates its own result."""

    def with_kerna() -> Contender:
        fused = kerna.fuse(function)
        return contender(ctx, lambda: fused(*arrays), ctx.synchronize, expected)

    def with_torch() -> Contender:
        torch = peer("torch", ctx.device)
        tensors = [
            torch.from_dlpack(each) if isinstance(each, kerna.Array) else each for each in arrays
        ]
        return contender(ctx, lambda: function(*tensors), torch.cuda.synchronize, expected)

    def with_cupy(fuses: bool) -> Contender:
        cupy = peer("cupy", ctx.device)
        own = [cupy.from_dlpack(each) if isinstance(each, kerna.Array) else each for each in arrays]
        call = cupy.fuse(function) if fuses else function
        return contender(ctx, lambda: call(*own), cupy.cuda.runtime.deviceSynchronize, expected)

    return {
        "kerna": with_kerna,
        "PyTorch": with_torch,
        "CuPy": lambda: with_cupy(fuses=False),
        "cupy.fuse": lambda: with_cupy(fuses=True),
    }


def add(work: str, ctx: kerna.Context) -> Result:
    def plus(a: Any, b: Any) -> Any:
        return a + b

    arrays, rows = operands(ctx, 1 << 28, "float32")
    contenders = makers(ctx, plus, arrays, plus(*rows))
    return compare(work, contenders, 12, {"PyTorch": 1 / 0.97}, bytes=3 * arrays[0].nbytes)


def daxpy(work: str, ctx: kerna.Context) -> Result:
    def axpy(a: Any, x: Any, y: Any) -> Any:
        return a * x + y

    arrays, rows = operands(ctx, 1 << 27, "float64")
    contenders = makers(ctx, axpy, [2.5, *arrays], axpy(2.5, *rows))
    targets = {"CuPy": 1 / 1.6, "cupy.fuse": 1.0}
    return compare(work, contenders, 12, targets, bytes=3 * arrays[0].nbytes)


def dot(work: str, ctx: kerna.Context) -> Result:
    def inner(x: Any, y: Any) -> Any:
        return (x * y).sum()

    arrays, rows = operands(ctx, 1 << 28, "float32")
    expected = inner(*np.float64(rows)) * (arrays[0].size // PERIOD)
    contenders = makers(ctx, inner, arrays, expected)
    contenders.pop("cupy.fuse")
    return compare(work, contenders, 4, {}, bytes=2 * arrays[0].nbytes)


if __name__ == "__main__":
    main({"fused a + b": add, "fused DAXPY": daxpy, "fused sum of x * y": dot})
