"""The same kernels through Kerna and through Numba itself, where Numba can run."""

import importlib
import itertools
import random

import kerna
import numpy as np
import pytest
from kerna import cuda
from kerna._jit import program
from kernel_support import BOOL, COMPLEXES, FLOATS, INTEGERS, function_from

pytestmark = [pytest.mark.usefixtures("current"), pytest.mark.filterwarnings("ignore:Grid size")]

TYPES = [BOOL, *INTEGERS, *FLOATS[1:]]


@pytest.fixture(scope="module")
def numba_cuda():
    if not any(device.backend == "cuda" for device in kerna.devices()):
        pytest.skip("Numba takes a CUDA device")
    if not hasattr(np, "row_stack"):
        np.row_stack = np.vstack  # numba-cuda still names it.
    return pytest.importorskip("numba.cuda")


NUMBAS_RESULTS = {}


def both(numba_cuda, text, arguments, grid=2, block=32):
    """The arguments after Kerna's launch, and after Numba's."""

    def launch(library):
        copies = [np.copy(each) if isinstance(each, np.ndarray) else each for each in arguments]
        library.jit(function_from(text, cuda=library))[grid, block](*copies)
        return copies

    if text not in NUMBAS_RESULTS:
        NUMBAS_RESULTS[text] = launch(numba_cuda)
    return launch(cuda), NUMBAS_RESULTS[text]


def samples(dtype):
    """Never zero, and large enough that a narrow type would overflow."""
    generator = np.random.default_rng(dtype.num)
    if dtype.kind in "fc":
        values = generator.uniform(0.5, 9, 64) * generator.choice([-1, 1], 64)
        return (values * (1 + 0.7j) if dtype.kind == "c" else values).astype(dtype)
    if dtype.kind == "b":
        return np.ones(64, bool)
    limits = np.iinfo(dtype)
    # Numba reads a uint64's product with a signed integer as an int64, so that must fit one.
    most = 2**22 if dtype == np.uint64 else min(limits.max, 2**40)
    return generator.integers(max(limits.min, -(2**40)), most, 64, dtype) | 1


def operator_cases():
    forms = ["{} + {}", "{} - {}", "{} * {}", "{} / {}", "{} < {}", "{} == {}"]
    whole = ["{} // {}", "{} % {}", "{} & {}", "{} ^ {}", "{} << ({} & 7)", "{} >> ({} & 7)"]
    for x, y in itertools.product(TYPES, repeat=2):
        kinds = x.kind + y.kind
        for form in forms + whole * ("f" not in kinds):
            yield form.format(f"x{x}", f"x{y}")
        if np.dtype("u8") not in (x, y) and "b" not in kinds:
            yield from (f"max(x{x}, x{y})", f"(x{x} if i & 1 else x{y})")


UNARY = ["-{}", "abs({})", "{} * 0.1", "{} * 3", "{} ** 2", "{} // 4", "round({})", "int({})",
         "math.sqrt(abs({}))", "math.floor({})", "np.float32({}) / np.float32(3)"]  # fmt: skip
CASES = random.Random(1).sample(list(operator_cases()), 240)
CASES += [f"~x{dtype}" for dtype in INTEGERS]
CASES += [form.format(f"x{dtype}") for form in UNARY for dtype in TYPES[1:]]


@pytest.mark.parametrize("part", range(3))
def test_operators_give_numbas_values_for_small_integers_and_mixed_floats(part, numba_cuda):
    cases = CASES[part::3]
    lines = [f"def kernel({', '.join(f'{dtype}_' for dtype in TYPES)}, out):", "i = cuda.grid(1)"]
    lines += [f"x{dtype} = {dtype}_[i]" for dtype in TYPES]
    lines += [f"out[{n}, i] = {text}" for n, text in enumerate(cases)]
    arguments = [*map(samples, TYPES), np.zeros((len(cases), 64))]
    ours, theirs = (each[-1] for each in both(numba_cuda, "\n    ".join(lines), arguments))
    wrong = [
        f"{text}: {x[x != y][0]!r}, not {y[x != y][0]!r}"
        for text, x, y in zip(cases, ours, theirs, strict=True)
        if (x != y).any()
    ]
    assert not wrong, "\n".join(wrong)


PROGRAMS = {
    "a float32 sum that starts as 0 is a float64": """
        total = 0
        for x in f[: i + 1]:
            total += x
        out[i] = total""",
    "a variable is narrow again after a cast": """
        x = f[i] * 0.1
        x = np.float32(x)
        out[i] = x * x""",
    "float16 stays float16": "out[i] = np.float16(f[i]) * np.float16(f[63 - i])",
    "a store wraps": """
        small = cuda.local.array(2, np.uint8)
        small[0], small[1] = n[i], abs(f[i]) * 25
        out[i] = small[0] + 1000 * small[1]""",
    "floats divide as in Python": "out[i] = f[i] // 0.75 + 1000 * round(f[i] % -2.0, 3)",
    "complex numbers keep their width": "out[i] = (z[i] + f[i]).real + (z[i] - 0.1).imag",
    "atomics and NaN": """
        cell = cuda.shared.array(32, np.float64)
        t = cuda.threadIdx.x
        cell[t] = math.nan if i & 1 else 1.0
        if i & 2:
            cuda.atomic.max(cell, t, math.nan if i & 4 else 2.0)
        else:
            cuda.atomic.nanmax(cell, t, math.nan if i & 4 else 2.0)
        out[i] = cell[t]""",
    "a float to a whole power is squared": "out[i] = f[i] ** (n[i] % 9 - 4) + 2.0 ** (n[i] % 9)",
    "a ballot is signed": "out[i] = cuda.ballot_sync(0xFFFFFFFF, f[i] > -8)",
    "a range takes a float": """
        for k in range(abs(f[i])):
            out[i] += k""",
    "an array's sum keeps its width": "out[i] = f[: i + 1].sum() + f[i:].mean() + sum(f[i:])",
    "min and max pass over NaN": "out[i] = max(f[i], math.nan) + min(math.nan, f[i])",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_give_numbas_values(name, numba_cuda, current):
    if "_sync" in PROGRAMS[name] and not program.runs_all_cuda(current.device):
        pytest.skip("an OpenCL GPU has no warps")
    body = PROGRAMS[name].replace("\n        ", "\n    ").strip()
    text = f"def kernel(f, n, z, out):\n    i = cuda.grid(1)\n    {body}"
    arguments = [*map(samples, (FLOATS[1], INTEGERS[2], COMPLEXES[0])), np.zeros(64)]
    ours, theirs = both(numba_cuda, text, arguments)
    np.testing.assert_allclose(ours[-1], theirs[-1], rtol=1e-13)


def test_numbas_own_types_signatures_and_states_serve(numba_cuda):
    numba = importlib.import_module("numba")

    @cuda.jit(numba.void(numba.float64[::1], numba.float32))
    def kernel(out, x):
        own = cuda.local.array(1, numba.int8)
        own[0] = 200
        out[0], out[1] = x, numba.float32(0.3) + own[0]

    out = cuda.device_array(2)
    kernel[1, 1](out, 0.1)
    assert out.copy_to_host().tolist() == [np.float32(0.1), np.float32(0.3) - np.float32(56)]
    ours, theirs = (
        importlib.import_module(f"{name}.cuda.random").create_xoroshiro128p_states(
            300, 2**63 + 9, 3
        )
        for name in ("kerna", "numba")
    )
    np.testing.assert_array_equal(ours.copy_to_host(), theirs.copy_to_host())
