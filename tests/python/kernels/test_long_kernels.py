"""A long kernel is cut into functions for a CPU. That must change its compile time and no more."""

import random
import time

import numpy as np
import pytest
from kerna import cuda
from kerna._compiler.passes import outline, state_machine
from kernel_support import function_from, poisoned

LINES = {
    "branches": "if a[i + {n}] > s: s += a[{n}]",
    "barriers": "own[i] = s; cuda.syncthreads(); s += own[{n} % 8]; cuda.syncthreads()",
    "loops": "for k in range(len(a) // 500): own[i] = s + {n}; cuda.syncthreads()",
}


@pytest.mark.parametrize("shape", LINES)
def test_ten_times_the_kernel_takes_at_most_fifteen_times_as_long(ctx, shape):
    if not ctx.device.is_cpu:
        pytest.skip("times a CPU's compiler")

    def seconds(count):
        # A constant that no cache has seen.
        lines = [f"i, s, own = cuda.grid(1), {time.time_ns()}, cuda.shared.array(8, np.int64)"]
        lines += [LINES[shape].format(n=n) for n in range(count)] + ["a[999 - i] = s"]
        kernel = cuda.jit(function_from("\n ".join(["def kernel(a):", *lines])))
        a, start = ctx.zeros(1000, "int64"), time.process_time()
        kernel[1, 8](a)
        a.synchronize()
        return time.process_time() - start

    seconds(1)
    assert seconds(200) < 15 * seconds(20)


def _statements(rng, depth):
    """Lines in which `yield` is a barrier, and whose threads have no race between barriers."""
    for _ in range(rng.randint(2, 3)):
        x, y, z = rng.choices("pqr", k=3)
        match rng.randrange(7 if depth else 4):
            case 0:
                yield f"{x} = ({y} * 3 + a[({z} + t) % 8]) % 1000"
            case 1:
                yield from (f"own[t] = {x}", "yield", f"{y} += own[0] + own[t // 2]", "yield")
            case 2:
                yield f"mine[{x} % 2] += {y}; {z} = mine[0] % 50"
            case 3:
                yield f"if ({x} + t) % 5 == 0: {y} += 1"
            case 4 | 5:
                yield f"for k{depth} in range({rng.choice(['2', 'n', 'n - 2'])}):"
                yield from (f" {line}" for line in _statements(rng, depth - 1))
            case 6:
                yield f"for j in range({x} % 4):"
                yield f" if j == t: {rng.choice(['break', 'continue'])}"
                yield f" {y} += j"


@pytest.mark.parametrize("seed", range(6))
def test_a_kernel_that_is_cut_up_computes_what_python_does(current, monkeypatch, seed):
    monkeypatch.setattr(outline, "LONGEST", 60)
    monkeypatch.setattr(state_machine, "MOST_BARRIERS", 2)
    rng = random.Random(seed)
    lines = ["p, q, r = t, 1, 2", "mine[0] = mine[1] = 0"]
    for part in range(3):
        lines += [*_statements(rng, 2), f"out[t, {part}] = p + 7 * q + 31 * r"]
        lines += [f"if t == {7 - part}: return"] * (seed % 2)
    body = "\n ".join(lines)
    opening = "t, own = cuda.threadIdx.x, cuda.shared.array(8, np.int64)"
    kernel = function_from(
        f"def kernel(a, out, n):\n {opening}\n mine = cuda.local.array(2, np.int64)\n "
        + body.replace("yield", "cuda.syncthreads()")
    )
    a, out, expected = np.arange(8) * 11, poisoned((8, 3)), poisoned((8, 3))
    cuda.jit(kernel)[1, 8](a, out, 3)

    thread = function_from(f"def kernel(a, out, n, t, own, mine):\n yield\n {body}")
    own = [0] * 8
    threads = [thread(a, expected, 3, t, own, [0, 0]) for t in range(8)]
    while threads := [each for each in threads if next(each, True) is None]:
        pass
    assert out.tolist() == expected.tolist()


def test_a_kernel_that_is_cut_up_reports_the_line_that_fails(current, monkeypatch):
    monkeypatch.setattr(outline, "LONGEST", 40)
    lines = [f"if a[{n}] == 5: print({n}, cuda.threadIdx.x)" for n in range(12)]
    kernel = cuda.jit(function_from("\n ".join(["def kernel(a):", *lines])), debug=True)
    with pytest.raises(IndexError, match=r"(?s)index 10 .* line 12"):
        kernel[1, 1](np.arange(10))
