"""Generated programs of loops, branches, jumps and barriers, against Python running them."""

import re
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from kerna import cuda
from kernel_support import few_examples, function_from, poisoned

pytestmark = pytest.mark.usefixtures("current")

NAMES = st.sampled_from("abc")
TERMS = st.sampled_from(["a", "b", "c", "i", "3", "-7", "data[a % 5]", "data[-1 - b % 5]"])
NUMBERS = st.builds("({} {} {}) % 1009".format, TERMS, st.sampled_from("+-*^"), TERMS)
TESTS = st.one_of(
    st.builds("{} % 3 == 0".format, NUMBERS),
    st.builds("200 < {} <= {}".format, NUMBERS, NUMBERS),
    st.builds("{} & 1 {} not {} & 2".format, NAMES, st.sampled_from(["and", "or"]), NUMBERS),
)
SEQUENCES = st.sampled_from(
    ["range(3)", "range(a % 4)", "range(b % 5, -2, -2)", "range(1, 7, c % 3 + 1)", "(a, 5, c)",
     "data[a % 4 :: 2]", "reversed(data[:2])", "range(c % 4, 2, (a % 2) * 2 - 1)"]
)  # fmt: skip


def indented(text):
    return textwrap.indent(text, "    ")


@st.composite
def blocks(draw, depth, in_loop=False):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        form = draw(st.integers(0, 8 if depth else 3))
        if form == 0:
            lines.append(f"{draw(NAMES)} = {draw(NUMBERS)}")
        elif form == 1:
            lines.append(f"a, b, c = b, {draw(NUMBERS)} if {draw(TESTS)} else c, a")
        elif form in (2, 3):
            jump = draw(st.sampled_from(["return a + b - c"] + ["break", "continue"] * 2 * in_loop))
            lines.append(f"if {draw(TESTS)}:\n    {draw(NAMES)} += 1\n    {jump}")
        else:
            if form in (4, 5):
                head = f"if {draw(TESTS)}:"
            elif form == 6:
                head = f"n{depth} = 0\nwhile (n{depth} := n{depth} + 1) < 4 and ({draw(TESTS)}):"
            else:
                head = f"for {draw(st.sampled_from('aci'))} in {draw(SEQUENCES)}:"
            lines.append(f"{head}\n{indented(draw(blocks(depth - 1, in_loop or form > 5)))}")
            if draw(st.booleans()):
                lines.append(f"else:\n{indented(draw(blocks(depth - 1, in_loop)))}")
    return "\n".join(lines)


@few_examples
@given(st.lists(blocks(3), min_size=4, max_size=4))
def test_loops_and_branches_run_as_in_python(bodies):
    assume("for " in "".join(bodies) and "while " in "".join(bodies))
    text = ""
    for n, body in enumerate(bodies):
        body = f"a, b, c = i, 2 * i + 1, 5\n{body}\nreturn a + 1009 * b + 1009**2 * c + i"
        text += f"def f{n}(i, data):\n{indented(body)}\n"
    text += "def kernel(data, out):\n    i = cuda.grid(1)\n"
    text += "".join(f"    out[{n}, i] = f{n}(i, data)\n" for n in range(len(bodies)))
    data, got, expected = np.array([4, -9, 15, 2, 600]), poisoned((4, 64)), poisoned((4, 64))
    cuda.jit(function_from(text))[2, 32](data, got)
    threads = iter(range(64))
    in_python = function_from(text, cuda=SimpleNamespace(grid=lambda _: next(threads)))
    for _ in range(64):
        in_python(data, expected)
    np.testing.assert_array_equal(got, expected, err_msg=text)


EXCHANGE = (
    "cells[i] = a\ncuda.syncthreads()\na = (a + 3 * cells[(i + {}) % 8]) % 1009\ncuda.syncthreads()"
)


@st.composite
def barrier_blocks(draw, depth, in_loop=False):
    """Threads differ only in when they return; `step` is the same for all."""
    lines = []
    for _ in range(draw(st.integers(2, 3))):
        form = draw(st.integers(0, 5 if depth else 3))
        if form in (0, 1):
            lines.append(EXCHANGE.format(draw(st.integers(1, 7))) + "\nstep += 1")
        elif form == 2:
            lines.append(f"if a % {draw(st.integers(3, 9))} == 0:\n    out[at] = a\n    return")
        elif form == 3:
            jump = draw(st.sampled_from(["step += 2"] + ["break", "continue"] * in_loop))
            lines.append(f"if step % 3 == 0:\n    {jump}\nif i & 1:\n    a //= i")
        elif form == 4:
            inner = draw(barrier_blocks(depth - 1, True))
            lines.append(f"for _ in range(1 + step % 3):\n{indented(inner)}")
        else:
            arms = [indented(draw(barrier_blocks(depth - 1, in_loop))) for _ in range(2)]
            lines.append("if step & 1:\n{}\nelse:\n{}".format(*arms))
    return "\n".join(lines)


@few_examples
@given(barrier_blocks(2))
@pytest.mark.race_checked
def test_threads_may_return_while_others_go_on_to_barriers(body):
    assume(all(word in body for word in ("return", "for ", "else", "syncthreads")))
    start = "a, step = at * at + 1, block\ncells[i] = 0\ncuda.syncthreads()"
    text = "def thread(i, block, at, cells, out):\n" + indented(f"{start}\n{body}\nout[at] = -a")
    text += (
        "\ndef kernel(out):\n    cells = cuda.shared.array(8, np.int64)"
        "\n    thread(cuda.threadIdx.x, cuda.blockIdx.x, cuda.grid(1), cells, out)"
    )
    # The device function's return is the kernel's.
    got, expected = poisoned(48), poisoned(48)
    cuda.jit(function_from(text))[6, 8](got)
    thread = function_from(re.sub(r"cuda\.syncthreads\(\)", "yield True", text), "thread")
    for block in range(6):
        cells = [0] * 8
        running = [thread(i, block, 8 * block + i, cells, expected) for i in range(8)]
        while running:
            running = [each for each in running if next(each, False)]
    np.testing.assert_array_equal(got, expected, err_msg=text)
