"""Operators, reductions, scans and fused functions, each timed to its end."""

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import kerna
import numpy as np
from measure import Contender, Result, Skipped, compare, main, peer, to_completion

PERIOD = 1 << 16
GPU_PEERS = ("PyTorch", "CuPy")

Benchmark = Callable[[str, kerna.Context], Result]
Formula = Callable[..., Any]


def operands(shape: Sequence[int], count: int, dtype: str = "float32") -> list[Any]:
    """Host arrays, each of which repeats a random row that no extent divides."""
    rows = np.random.default_rng(1).random((count, PERIOD + 1)).astype(dtype)
    return [np.resize(row, shape) for row in rows]


def contender(
    work: Callable[[], Any],
    wait: Callable[[], object],
    fetch: Callable[[Any], Any],
    expected: Any,
    calls: int,
    tolerance: float,
) -> Contender:
    np.testing.assert_allclose(fetch(work()).ravel()[::97], expected.ravel()[::97], rtol=tolerance)
    return to_completion(work, wait, calls)


def makers(
    ctx: kerna.Context,
    formula: Formula,
    hosts: list[Any],
    calls: int = 10,
    tolerance: float = 1e-4,
    **variants: Formula,
) -> dict[str, Callable[[], Contender]]:
    """Every library reads the same memory, and allocates its own result.

    `variants` has the formula for "kerna", "torch" or "cupy", where that spells it otherwise.
    """
    arrays = [ctx.to_device(host) if np.ndim(host) else host for host in hosts]
    expected = np.asarray(formula(*(np.float64(host) for host in hosts)))

    def timing(name: str, take: Formula, wait: Any, fetch: Formula, slack: float = 1) -> Contender:
        own = [take(each) if isinstance(each, kerna.Array) else each for each in arrays]
        work = functools.partial(variants.get(name, formula), *own)
        return contender(work, wait, fetch, expected, calls, tolerance * slack)

    def with_torch() -> Contender:
        torch = peer("torch", ctx.device)
        return timing("torch", torch.from_dlpack, torch.cuda.synchronize, lambda x: x.cpu().numpy())

    def with_cupy() -> Contender:
        cupy = peer("cupy", ctx.device)
        return timing("cupy", cupy.from_dlpack, cupy.cuda.runtime.deviceSynchronize, cupy.asnumpy)

    def with_numpy() -> Contender:
        if not ctx.device.is_cpu:
            raise Skipped("NumPy is the peer on a CPU")
        # It adds along a slow axis, and scans, one by one in float32.
        return timing("numpy", kerna.Array.to_host, lambda: None, np.asarray, slack=1000)

    return {
        "kerna": lambda: timing("kerna", lambda x: x, ctx.synchronize, kerna.Array.to_host),
        "PyTorch": with_torch,
        "CuPy": with_cupy,
        "NumPy": with_numpy,
    }


def large(
    formula: Formula,
    shape: tuple[int, ...],
    on_gpu: float,
    on_cpu: float | None = None,
    cpu_tolerance: float = 1e-4,
    **variants: Formula,
) -> Benchmark:
    """`on_gpu` is the target against the faster peer. A CPU takes a quarter of 2^26 elements."""

    def benchmark(work: str, ctx: kerna.Context) -> Result:
        extents, is_cpu = list(shape), ctx.device.is_cpu
        if is_cpu and np.prod(shape) > 1 << 24:
            longest = [at for at, extent in enumerate(shape) if extent == max(shape)]
            for at in longest:
                extents[at] //= 4 // len(longest)
        hosts = operands(extents, formula.__code__.co_argcount)
        targets = dict.fromkeys(GPU_PEERS, on_gpu)
        if is_cpu:
            targets = {} if on_cpu is None else {"NumPy": on_cpu}
        calls, tolerance = (3, cpu_tolerance) if is_cpu else (10, 1e-4)
        return compare(work, makers(ctx, formula, hosts, calls, tolerance, **variants), 9, targets)

    return benchmark


def small_add(work: str, ctx: kerna.Context) -> Result:
    """With the making and the release of the result."""
    contenders = makers(ctx, operator.add, hosts := operands([1024], 2), calls=5000)
    # Launches on memory that the peers can see are not gathered, so Kerna gets its own.
    own = makers(ctx, operator.add, hosts, calls=5000)
    contenders = {
        "kerna, on shared arrays": contenders["kerna"],
        **contenders,
        "kerna": own["kerna"],
    }
    return compare(work, contenders, 15, {} if ctx.device.is_cpu else dict.fromkeys(GPU_PEERS, 0.5))


def daxpy(work: str, ctx: kerna.Context) -> Result:
    def axpy(a: Any, x: Any, y: Any) -> Any:
        return a * x + y

    hosts = [2.5, *operands([1 << 22 if ctx.device.is_cpu else 1 << 26], 2, "float64")]
    contenders = makers(ctx, axpy, hosts, kerna=kerna.fuse(axpy))
    contenders["cupy.fuse"] = lambda: makers(
        ctx, axpy, hosts, cupy=peer("cupy", ctx.device).fuse(axpy)
    )["CuPy"]()
    targets = {"NumPy": 1.0} if ctx.device.is_cpu else {"CuPy": 1 / 1.6, "cupy.fuse": 1.0}
    return compare(work, contenders, 12, targets, bytes=3 * hosts[1].nbytes)


def sums() -> dict[str, Benchmark]:
    shapes = {"square": (1 << 13, 1 << 13), "tall": (1 << 22, 16), "wide": (16, 1 << 22)}
    return {
        f"sum over axis {axis} of a {name} matrix": large(summing(axis), shape, 1.03, 1.0)
        for (name, shape), axis in itertools.product(shapes.items(), (0, 1))
    }


def summing(axis: int) -> Formula:
    return lambda a: a.sum(axis)


def dot(x: Any, y: Any) -> Any:
    return (x * y).sum()


LONG, SQUARE = (1 << 26,), (1 << 13, 1 << 13)

if __name__ == "__main__":
    main(
        {
            "a + b on 1,024 floats, in a loop": small_add,
            "a + b": large(lambda a, b: a + b, LONG, 1.03, 1.0),
            "a * 2": large(lambda a: a * 2, LONG, 1.03, 1.0),
            "a + row, of a tall matrix": large(lambda a: a + a[0], (1 << 22, 16), 1.03, 1.0),
            "a + column, of a wide matrix": large(lambda a: a + a[:, :1], (16, 1 << 22), 1.03, 1.0),
            "sum of all": large(lambda a: a.sum(), LONG, 1.03, 1.0),
            **sums(),
            "a.T.copy()": large(
                lambda a: a.T.copy(), SQUARE, 0.45, torch=lambda a: a.T.contiguous()
            ),
            "a + a.T": large(lambda a: a + a.T, SQUARE, 0.6),
            "argmax": large(lambda a: a.argmax(), (1 << 24,), 1.0),
            # A CPU adds one by one in float32, as NumPy does.
            "cumsum": large(lambda a: a.cumsum(0), (1 << 24,), 1.0, cpu_tolerance=2e-3),
            "fused DAXPY": daxpy,
            "fused sum of x * y": large(dot, LONG, 1.0, 1.0, kerna=kerna.fuse(dot)),
        }
    )
