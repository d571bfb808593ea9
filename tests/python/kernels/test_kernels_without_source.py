"""Kernels made by exec, by eval or from a rewritten syntax tree, which are read as bytecode."""

import ast
import inspect
import os
import subprocess
import sys
import textwrap

import kerna
import numpy as np
import pytest
from hypothesis import given, settings
from kerna import cuda
from kernel_support import assert_runs_as_in_python, few_examples, poisoned
from test_kernel_control_flow import blocks, indented

from support import HERE

EVERY_FORM = """
def f(i, data):
    def scaled(x, by=3, plus=i):
        return x * by + plus + len(data)
    a, b = i, data[0]
    a, b = b, a
    first, *middle, last = a, b, 7, -a
    data[1], data[2] = data[2], +data[1]
    data[i % 5] += (lambda x: ~x)(a if i & 1 else b)
    data[3:] = 5, 6
    t = (*middle, last), (i > 3 and b) or a, not not a, 1 < i <= 6 != b
    missing = None if i == 2 else i
    c = scaled(*middle) + scaled(1, plus=max(a, b if i else 0)) + t[0][1:][0] + t[1] + t[2] + t[3]
    assert i != 13, "unlucky"
    if missing is None or i in (4, 5) or (missing is not None and i not in {9, 10, 11}):
        c += data[::2][1]
    while True:
        for x in data:
            if x > 5:
                break
        else:
            return first
        for x in data:
            c += x
            break
        if (c := c // 2) < 20:
            return c
"""


def executed(text, name="kernel"):
    names = {"np": np, "cuda": cuda}
    exec(textwrap.dedent(text), names)
    return names[name]


def generated_programs():
    texts = []

    @settings(max_examples=400 if os.environ.get("KERNA_TEST_SWEEP") else 40)
    @given(blocks(3))
    def gather(body):
        texts.append(
            "def f(i, data):\n" + indented(f"a, b, c = i, 2 * i, 5\n{body}\nreturn a, b, c")
        )

    gather()
    return texts


@pytest.mark.parametrize("python", [sys.executable, os.environ.get("PYTHON_314")])
def test_what_is_read_from_bytecode_does_what_the_bytecode_does(python):
    if python is None:
        pytest.skip("takes a Python 3.14 with NumPy; set PYTHON_314")
    texts = [EVERY_FORM, *generated_programs()]
    command = [python, HERE / "kernels" / "bytecode_in_python.py"]
    result = subprocess.run(command, input="\0".join(texts), capture_output=True, text=True)
    assert result.stdout == f"{len(texts)}\n", result.stderr


def test_every_form_of_bytecode_runs_as_in_python(current):
    text = "def kernel(data, out):\n    for i in range(12):\n        out[i] = f(i, data)"
    assert_runs_as_in_python(
        executed(EVERY_FORM + text), np.array([4, -9, 15, 2, 60]), poisoned(12)
    )


@few_examples
@given(blocks(3).filter(lambda body: "for " in body and "while " in body))
def test_generated_loops_and_branches_run_as_in_python(ctx, body):
    text = "def f(i, data):\n" + indented(f"a, b, c = i, 2 * i, 5\n{body}\nreturn a + 9 * b + c")
    text += "\ndef kernel(data, out):\n    for i in range(32):\n        out[i] = f(i, data)"
    with ctx.selected():
        assert_runs_as_in_python(executed(text), np.array([4, -9, 15, 2, 600]), poisoned(32))


def test_barriers_and_early_returns_work_without_source(current):
    kernel = executed("""
        def kernel(values, total):
            partial = cuda.shared.array(32, values.dtype)
            thread = cuda.threadIdx.x
            partial[thread] = values[cuda.grid(1)] if cuda.grid(1) < len(values) else 0
            half = 16
            while half > 0:
                cuda.syncthreads()
                if thread >= half:
                    return
                partial[thread] += partial[thread + half]
                half //= 2
            cuda.atomic.add(total, 0, partial[0])""")
    values, total = np.arange(100), np.zeros(1, int)
    cuda.jit(kernel)[4, 32](values, total)
    assert total[0] == values.sum()


def test_a_lambda_from_eval_can_be_vectorized(current):
    halved = kerna.vectorize(eval("lambda x: x // 2 if x > 3 else -x"))
    assert halved(np.arange(6)).tolist() == [0, -1, -2, -3, 2, 2]


def plus(a):
    a[0] = a[1] + 41


def test_a_rewritten_tree_counts_and_not_the_file_that_it_names():
    tree = ast.increment_lineno(
        ast.parse(inspect.getsource(plus)), plus.__code__.co_firstlineno - 1
    )
    tree.body[0].body[0].value.op = ast.Sub()
    names = {}
    exec(compile(tree, __file__, "exec"), names)
    assert " - (ulong)41L" in cuda.jit(names["plus"]).source("i8[:]")
    assert " + (ulong)41L" in cuda.jit(plus).source("i8[:]")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("try:\n        a[0] = 1\n    finally:\n        a[0] = 2", "cannot use try"),
        ("a[0] = 1\n    a[0] = {1: 2}", "(?s)BUILD_MAP.*line 3"),
        ("a[0] = 1\n    a[0.5] = 2", "(?s)must be an integer.*line 3"),
        ("global b\n    b = 1", "STORE_GLOBAL"),
    ],
)
def test_what_cannot_be_compiled_is_refused_with_its_line(body, words):
    with pytest.raises(kerna.CompileError, match=words):
        cuda.jit(executed(f"def kernel(a):\n    {body}")).source("i8[:]")
