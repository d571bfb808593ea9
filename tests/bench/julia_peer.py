"""For bench_julia.jl: prints the seconds that Python takes for its work on COUNT floats."""

import sys
import time
from typing import Any

import kerna


@kerna.fuse
def axpy(a: Any, x: Any, y: Any) -> Any:
    return a * x + y


@kerna.fuse
def sum_of_squares(x: Any) -> Any:
    return (x * x).sum()


def main(work: str, count: int, calls: int, rounds: int) -> None:
    ctx = kerna.device().create_context()
    x, y = ctx.empty(count, "float32"), ctx.zeros(count, "float32")
    x.fill(0.5)
    for turn in range(rounds + 1):
        start = time.perf_counter()
        for _ in range(calls):
            if work == "axpy":
                y = axpy(2.0, x, y)
            else:
                float(sum_of_squares(x))
        ctx.synchronize()
        if turn > 0:
            print((time.perf_counter() - start) / calls)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
