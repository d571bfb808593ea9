"""A uint64 with a signed integer gives what Python gives."""

import itertools

import numpy as np
import pytest
from kerna import cuda
from kernel_support import edge_values, function_from, poisoned

pytestmark = pytest.mark.usefixtures("current")

PAIRS = list(
    itertools.product(
        [*edge_values(np.dtype("u8")).tolist(), 2**63, 2**63 + 5],
        edge_values(np.dtype("i8")).tolist(),
    )
)
# Each is one step, or one more on the result of an earlier one.
STEPS = [
    *(f"{x} {sign} {y}" for sign in [*"+-*%&|^", "//"] for x, y in ("hn", "nh")),
    *("h % 10", "h // 10", "h // 1", "h - 1", "-7 % h", "h + 1", "(h + 0) ** 1", "(h - 9) ** 3"),
    *("(h + n) % 1000003", "(h + n) // 3", "(h + n) >> 3", "(h + n) << 1", "(h + n) - h"),
    *("-(h + n)", "~(h + n)", "abs(h + n)", "max(h + n, 5)", "min(h + n, h)", "h if n > 2 else n"),
    *("h + n < h", "h + n == n", "h + n >= 0", "divmod(h, n)[0]", "h % 10 - h % 7"),
]


def pythons(step, h, n):
    """None unless it, and the sum that it may start from, fit in 64 bits."""
    try:
        answer = eval(step)
    except ZeroDivisionError:
        return None
    fits = all(-(2**63) <= x < 2**64 for x in (answer, h + n if "h + n" in step else 0))
    return answer if fits else None


def test_each_operator_gives_pythons_answer_wherever_64_bits_hold_it():
    text = "def kernel(hs, ns, bits, reals):\n i = cuda.grid(1)\n h, n = hs[i], ns[i]\n"
    for at, step in enumerate(STEPS):
        text += f" x = {step}\n bits[i, {at}] = x\n reals[i, {at}] = x\n"
    hs, ns = (
        np.array(each, type) for each, type in zip(zip(*PAIRS, strict=True), "Qq", strict=True)
    )
    bits, reals = (poisoned((len(PAIRS), len(STEPS)), type) for type in ("u8", "f8"))
    cuda.jit(function_from(text), check="none")[len(PAIRS), 1](hs, ns, bits, reals)
    for (row, pair), (at, step) in itertools.product(enumerate(PAIRS), enumerate(STEPS)):
        if (answer := pythons(step, *pair)) is not None:
            got = int(bits[row, at]), float(reals[row, at])
            assert got == (answer % 2**64, float(answer)), (step, pair)


def test_the_sign_lasts_through_loops_branches_and_calls():
    def nudged(total, step):
        if step % 2:
            return total + step
        return step

    @cuda.jit
    def kernel(h, steps, out):
        total, other = h[0], -1
        for i, step in enumerate(steps):
            total, other = nudged(total, step), total
            out[i] = total % 1000, other // 2**60

    steps = [7, -9, 5, -4, 1, 3]
    out, total, expected = poisoned((6, 2)), 2**63 + 1, []
    kernel[1, 1](np.array([total], "u8"), np.array(steps), out)
    for step in steps:
        total, other = nudged(total, step), total
        expected.append([total % 1000, other // 2**60])
    assert out.tolist() == expected
