"""Fourier transforms and batches of matrix products, each timed to its end."""

from collections.abc import Callable
from functools import partial
from typing import Any

import kerna
import kerna.numpy as xp
import numpy as np
from measure import Contender, Result, compare, main, peer, to_completion

CALLS = 10


def random(shape: tuple[int, ...], dtype: str) -> Any:
    rng = np.random.default_rng(1)
    if dtype == "complex64":
        return (rng.random((*shape, 2), "float32") - 0.5).view(dtype)[..., 0]
    return (rng.random(shape, "float32") - 0.5).astype(dtype)


def race(
    work: str, ctx: kerna.Context, host: Any, compute: Any, first: Any, error: float
) -> Result:
    """Every library reads the same memory, and allocates a result that starts with `first`."""
    array = ctx.to_device(host)

    def contender(call: Callable[[], Any], fetch: Any, wait: Callable[[], object]) -> Contender:
        found = fetch(call()[0])
        assert np.linalg.norm(found - first) < error * np.linalg.norm(first)
        return to_completion(call, wait, CALLS)

    def with_torch() -> Contender:
        torch = peer("torch", ctx.device)
        call = partial(compute, torch, torch.from_dlpack(array))
        return contender(call, lambda part: part.cpu().numpy(), torch.cuda.synchronize)

    def with_cupy() -> Contender:
        cupy = peer("cupy", ctx.device)
        call = partial(compute, cupy, cupy.from_dlpack(array))
        return contender(call, cupy.asnumpy, cupy.cuda.runtime.deviceSynchronize)

    makers: dict[str, Callable[[], Contender]] = {
        "kerna": lambda: contender(
            partial(compute, xp, array), kerna.Array.to_host, ctx.synchronize
        ),
        "PyTorch": with_torch,
        "CuPy": with_cupy,
    }
    if not ctx.device.is_cpu:
        return compare(work, makers, 9, {"PyTorch": 1.05, "CuPy": 1.05})
    makers["NumPy"] = lambda: contender(partial(compute, np, host), np.asarray, lambda: None)
    return compare(work, makers, 3, {}, note=f"on a CPU, of the shape {host.shape}")


def fft(name: str, shape: tuple[int, ...], work: str, ctx: kerna.Context) -> Result:
    """The first axis is a batch."""
    if ctx.device.is_cpu:
        shape = (max(shape[0] // 16, 1), *shape[1:])
    host = random(shape, "float32" if name == "rfft" else "complex64")

    def compute(library: Any, x: Any) -> Any:
        return getattr(library.fft, name)(x)

    return race(work, ctx, host, compute, compute(np, host[0]), 1e-5)


def matmul(dtype: str, batch: int, side: int, work: str, ctx: kerna.Context) -> Result:
    if ctx.device.is_cpu:  # NumPy's float16 is a plain loop.
        batch, side = batch // 16, min(side, 64 if dtype == "float16" else 256)
    host = random((batch, side, side), dtype)
    exact = host[0].astype(np.result_type(dtype, "float64"))
    error = 2e-3 if dtype == "float16" else 1e-5  # Too tight for TF32.
    return race(work, ctx, host, lambda _, a: a @ a, exact @ exact, error)


if __name__ == "__main__":
    main(
        {
            "FFT of 4096 rows of 4096 complex64": partial(fft, "fft", (4096, 4096)),
            "FFT, inverse, of 4096 rows of 4096 complex64": partial(fft, "ifft", (4096, 4096)),
            "FFT of 16 squares of 1024 complex64": partial(fft, "fft2", (16, 1024, 1024)),
            "FFT of 16 rows of 2^20 float32": partial(fft, "rfft", (16, 1 << 20)),
            "batched matmul, 64 of 512x512 float32": partial(matmul, "float32", 64, 512),
            "batched matmul, 16384 of 32x32 float32": partial(matmul, "float32", 16384, 32),
            "batched matmul, 32 of 1024x1024 float16": partial(matmul, "float16", 32, 1024),
            "batched matmul, 64 of 256x256 complex64": partial(matmul, "complex64", 64, 256),
        }
    )
