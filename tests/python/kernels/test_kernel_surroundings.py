"""Kernels among other tools and devices: printf, Numba's helpers, new Pythons, missing features."""

import gc
import os
import shutil
import subprocess
import sys
import weakref

import kerna
import numpy as np
import pytest
from kerna import cuda, float32
from kerna.cuda import random
from kernel_support import poisoned

from support import run, run_python


def test_print_shows_all_of_a_64_bit_number(device):
    output = run_python(
        """
        import numpy as np
        from kerna import cuda

        @cuda.jit
        def show(x, h):
            print(x[0], np.float32(x[1]), complex(x[0], -x[0]), h[0] - 1, h[1] - 1)

        show[1, 1](np.array([123456789.125, 0.25]), np.array([2**64 - 1, 0], "u8"))
        cuda.synchronize()
        """,
        KERNA_DEVICE=device.id,
    )
    x = "123456789.125000"
    assert output.split() == [x, "0.250000", f"({x}-{x}j)", str(2**64 - 2), "-1"]


def test_a_helper_keeps_the_types_that_it_declared_to_numba(current):
    numba = pytest.importorskip("numba")

    @numba.njit(["int32(float64)", "float64(int16)"])
    def scaled(x):
        return x * 1.5

    @numba.njit(locals={"total": numba.uint8})
    def summed(n):
        total = 200
        total += n
        return total

    @numba.njit("int64(unicode_type)")
    def length(text):
        return len(text)

    @cuda.jit
    def kernel(out):
        out[:] = scaled(3.0), scaled(np.int16(3)), summed(100)

    out, expected = poisoned(3, "f8"), [scaled(3.0), scaled(np.int16(3)), summed(100)]
    kernel[1, 1](out)
    assert out.tolist() == expected == [4, 4.5, 44]
    with pytest.raises(kerna.CompileError, match="length is declared to Numba with a type"):
        cuda.jit(lambda out: out.fill(length("a")))[1, 1](out)


@pytest.fixture
def python_314():
    found = sys.executable if sys.version_info >= (3, 14) else os.environ.get("PYTHON_314")
    found = found or shutil.which("python3.14")
    if not found or subprocess.run([found, "-c", "import numpy"], capture_output=True).returncode:
        pytest.skip("takes a Python 3.14 with NumPy; set PYTHON_314")
    return found


def test_annotations_may_name_what_is_not_defined(python_314, tmp_path):
    text = """
import numpy as np, pickle
from kerna import cuda, vectorize

@cuda.jit
def store(out: Missing) -> Missing:
    def inner(i: Missing) -> Missing:
        return i + 1
    n: Missing = inner(6)
    out[0] = n

@vectorize
def twice(x: Missing): return 2 * x

out = np.zeros(1)
pickle.loads(pickle.dumps(store))[1, 1](out)
print(twice(out))
"""
    (tmp_path / "annotated.py").write_text(text)
    assert run([python_314, tmp_path / "annotated.py"]).stdout == "[14.]\n"


def test_kernels_can_be_typed_at_the_prompt(python_314):
    typed = (
        "import numpy as np; from kerna import cuda\n"
        "def put(a, x): a[0] = x\n\n"
        "@cuda.jit\ndef kernel(a):\n    assert a[0] == 0\n    put(a, 3)\n\n"
        "a = np.zeros(1); kernel[1, 1](a); print(a)\n"
        "kernel[1, 1](a)\n"
    )
    result = subprocess.run([python_314, "-i"], input=typed, capture_output=True, text=True)
    assert result.stdout == "[3.]\n", result.stderr
    assert "line 3, in kernel\n    assert a[0] == 0" in result.stderr


def test_a_closed_context_is_not_kept_by_a_kernel(device):
    kernel, closed = cuda.jit(lambda out: out.fill(1)), []
    for _ in range(3):
        context = device.create_context()
        kernel[1, 1](context.zeros(1))
        context.close()
        closed.append(weakref.ref(context))
    gc.collect()
    assert [each() is None for each in closed[:-1]] == [True, True]


def test_single_precision_needs_no_float64(ctx, monkeypatch):
    @cuda.jit
    def kernel(out, states, scale, unused):
        x = random.xoroshiro128p_uniform_float32(states, 0) * float32(scale)
        out[0] = x + round(float32(out[0] / float32(8)), 1)
        if x < float32(0):
            print(x, random.xoroshiro128p_normal_float32(states, 0))

    @cuda.jit
    def halve(out):
        out[0] = 1
        out[0] *= 0.5

    with ctx.selected():
        states = random.create_xoroshiro128p_states(1, seed=1)
        s0, s1 = map(int, states.to_host()[0])
        monkeypatch.setattr(ctx.device, "has_float64", False)
        out = poisoned(1, "f4")
        kernel[1, 1](out, states, 3.0, 0.1)
        assert out[0] == pytest.approx(3 * ((s0 + s1) % 2**64 / 2**64) + 9.6)
        with pytest.raises(kerna.CompileError, match=r"(?s)computes in float64.*\*= 0.5"):
            halve[1, 1](out)
        with pytest.raises(kerna.CompileError, match="'out' holds float64"):
            halve[1, 1](np.zeros(1))


@pytest.mark.parametrize(
    ("function", "macro", "message"),
    [
        (lambda a: cuda.threadfence(), "k_fence", "has no such fence"),
        (lambda a: cuda.atomic.max(a, 0, 1), "cl_khr_int64_base_atomics", "on 64-bit"),
    ],
)
def test_a_device_that_lacks_a_feature_says_which(ctx, function, macro, message):
    if ctx.device.backend != "opencl":
        pytest.skip("takes an OpenCL device")

    def kernel(a):
        function(a)

    text = cuda.jit(kernel).source("int64[:]", "opencl")
    ctx.compile(text, "opencl")
    needs = text.rindex(f"#ifndef {macro}")
    with pytest.raises(kerna.CompileError, match=message):
        ctx.compile(f"{text[:needs]}#undef {macro}\n{text[needs:]}", "opencl")


def test_a_fence_keeps_a_load_behind_an_earlier_store(current):
    """Of two blocks that each set a flag and then read the other's, one must see it set."""

    @cuda.jit
    def kernel(flags, seen, arrived):
        me = cuda.blockIdx.x
        for trial in range(flags.shape[1]):
            cuda.atomic.add(arrived, trial, 1)
            for _ in range(200):  # Not for ever, since the blocks may run one after the other.
                if cuda.atomic.add(arrived, trial, 0) == 2:
                    break
            flags[me, trial] = 1
            cuda.threadfence()
            seen[me, trial] = flags[1 - me, trial]

    flags, seen = np.zeros((2, 20_000), "i4"), poisoned((2, 20_000), "i4")
    kernel[2, 1](flags, seen, np.zeros(20_000, "i4"))
    assert np.isin(seen.sum(axis=0), (1, 2)).all()
