"""Sorting, indexing and random numbers on large arrays, each timed to its end."""

from collections.abc import Callable
from typing import Any

import kerna
import numpy as np
from kerna._runtime.ops import algorithms
from measure import Contender, Result, compare, main, peer, to_completion

CALLS = 5
Benchmark = Callable[[str, kerna.Context], Result]


def count_for(ctx: kerna.Context) -> int:
    return 1 << (20 if ctx.device.is_cpu else 24)


def race(
    work: str,
    ctx: kerna.Context,
    hosts: list[Any],
    check: Callable[[Any], None],
    target: float | None,
    **forms: Callable[..., Any],
) -> Result:
    """Each form takes the same device memory, a peer's after its module, and makes its result."""
    arrays = [ctx.to_device(host) for host in hosts]

    def contender(call: Callable[[], Any], wait: Callable[[], object]) -> Contender:
        check(ctx.from_dlpack(call()).to_host())
        return to_completion(call, wait, CALLS)

    def with_peer(name: str) -> Contender:
        module = peer(name, ctx.device)
        own = [module.from_dlpack(each) for each in arrays]
        wait = module.cuda.synchronize if name == "torch" else module.cuda.runtime.deviceSynchronize
        return contender(lambda: forms[name](module, *own), wait)

    makers = {
        "kerna": lambda: contender(lambda: forms["ours"](*arrays), ctx.synchronize),
        "PyTorch": lambda: with_peer("torch"),
        "CuPy": lambda: with_peer("cupy"),
    }
    targets = {} if target is None else {"PyTorch": target, "CuPy": target}
    return compare(work, makers, 2 if ctx.device.is_cpu else 10, targets)


def floats(ctx: kerna.Context) -> Any:
    return np.random.default_rng(1).standard_normal(count_for(ctx), "float32")


def equal_to(wanted: Any) -> Callable[[Any], None]:
    return lambda result: np.testing.assert_array_equal(result, wanted)


def sort(row: int | None, target: float | None) -> Benchmark:
    def benchmark(work: str, ctx: kerna.Context) -> Result:
        x = floats(ctx) if row is None else floats(ctx).reshape(-1, row)
        return race(
            work,
            ctx,
            [x],
            equal_to(np.sort(x)),
            target,
            ours=algorithms.sort,
            torch=lambda torch, a: torch.sort(a).values,
            cupy=lambda cupy, a: cupy.sort(a),
        )

    return benchmark


def argsort(work: str, ctx: kerna.Context) -> Result:
    x = floats(ctx)
    is_sorted = equal_to(np.sort(x))
    return race(
        work,
        ctx,
        [x],
        lambda order: is_sorted(x[order]),
        None,
        ours=algorithms.argsort,
        torch=lambda torch, a: torch.argsort(a, stable=True),
        cupy=lambda cupy, a: cupy.argsort(a),
    )


def index(_: Any, a: Any, key: Any) -> Any:
    return a[key]


def select(work: str, ctx: kerna.Context) -> Result:
    x = floats(ctx)
    check = equal_to(x[x > 0])
    return race(work, ctx, [x, x > 0], check, 1, ours=algorithms.select, torch=index, cupy=index)


def gather(work: str, ctx: kerna.Context) -> Result:
    x = floats(ctx)
    at = np.random.default_rng(2).integers(0, x.size, x.size)

    def ours(a: kerna.Array, key: kerna.Array) -> kerna.Array:
        return algorithms.gather(a, [key])

    return race(work, ctx, [x, at], equal_to(x[at]), None, ours=ours, torch=index, cupy=index)


def scatter_add(work: str, ctx: kerna.Context) -> Result:
    """The peers use atomics, so their sums differ from run to run."""
    x, bins = floats(ctx), 1000
    at = np.random.default_rng(2).integers(0, bins, x.size)
    wanted = np.bincount(at, x)

    def with_cupy(cupy: Any, a: Any, key: Any) -> Any:
        sums = cupy.zeros(bins, a.dtype)
        cupy.add.at(sums, key, a)
        return sums

    return race(
        work,
        ctx,
        [x, at],
        lambda sums: np.testing.assert_allclose(sums, wanted, atol=0.05),
        None,
        ours=lambda a, key: algorithms.bincount(key, bins, a),
        torch=lambda _, a, key: a.new_zeros(bins).index_add_(0, key, a),
        cupy=with_cupy,
    )


def normal(work: str, ctx: kerna.Context) -> Result:
    count, source = count_for(ctx), algorithms.RandomSource(1)
    return race(
        work,
        ctx,
        [],
        lambda x: np.testing.assert_allclose([x.mean(), x.std()], [0, 1], atol=0.01),
        1,
        ours=lambda: source.normal(ctx.empty(count, "float32")),
        torch=lambda torch: torch.randn(count, device="cuda"),
        cupy=lambda cupy: cupy.random.standard_normal(count, "float32"),
    )


if __name__ == "__main__":
    main(
        {
            "sort of floats": sort(None, 1.25),
            "sort of rows of 1,024 floats": sort(1024, None),
            "argsort of floats": argsort,
            "a[mask]": select,
            "a[indices], at random": gather,
            "scatter that adds into 1,000 floats": scatter_add,
            "normal random numbers": normal,
        }
    )
