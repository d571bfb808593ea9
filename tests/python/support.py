"""What the test files share, other than fixtures."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

NUMBER_TYPES = [np.dtype(char) for char in "?bhiqBHIQefdFD"]
PARTICLE = np.dtype([("mass", "f4"), ("id", "i4"), ("charge", "f8")])


def random_array(shape, dtype="float32"):
    rng = np.random.default_rng(7)
    dtype = np.dtype(dtype)
    if dtype.names:
        array = np.zeros(shape, dtype)
        for name in dtype.names:
            array[name] = rng.uniform(1, 100, array[name].shape)
        return array
    values = np.asarray(rng.uniform(0, 100, shape))
    if dtype.kind == "c":
        values = values + 1j * rng.uniform(0, 100, shape)
    return np.asarray(values > 50 if dtype.kind == "b" else values).astype(dtype)


def assert_holds(array, expected):
    """The device array has exactly the shape, type and values of the NumPy array."""
    np.testing.assert_array_equal(array.to_host(), expected, strict=True)


def kernels_for(device):
    takes_cuda_c = device.backend == "cuda" or os.environ.get("KERNA_TEST_KERNELS") == "cuda"
    return HERE / ("kernels.cu" if takes_cuda_c else "kernels.cl")


def run(command, cwd=ROOT, **environment):
    """Runs a command that must succeed, and returns its result."""
    result = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"status {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def run_python(script, **environment):
    """Runs a script in a new process, which must end well and write no errors."""
    result = run([sys.executable, "-c", textwrap.dedent(script)], **environment)
    assert result.stderr == "", result.stderr
    return result.stdout
