"""Whole CUDA programs print what they print on a GPU, when built by plain nvcc."""

import shutil
import subprocess
from pathlib import Path

import pytest
from command import run

# With empty caches, Thrust's kernels take a busy CPU minutes.
pytestmark = [pytest.mark.usefixtures("nvcc"), pytest.mark.timeout(900)]

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.cu"))
DEVICES = [
    device["id"]
    for device in run("devices", "--json").json()
    if device["is_cpu"] or device["backend"] == "cuda"
]


def recorded(program):
    return program.with_suffix(".out").read_text()


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_a_program_prints_what_it_does_on_a_gpu(program):
    assert DEVICES
    for device in DEVICES:
        result = run("run", program, code=None, env={"KERNA_DEVICE": device})
        if "cublas_v2.h: No such file" in result.err:
            pytest.skip("cuBLAS's headers are not installed")
        assert (result.code, result.out) == (0, recorded(program)), device + result.err


def test_each_thread_can_have_its_own_default_stream():
    program = Path(__file__).with_name("programs") / "streams.cu"
    expected = recorded(program).replace("is the legacy one", "is its own")
    assert run("run", "--default-stream", "per-thread", program).out == expected


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_the_recording_is_what_plain_nvcc_gives(program, tmp_path):
    if "cuda:0" not in DEVICES or not shutil.which("nvcc"):
        pytest.skip("takes a CUDA device, and nvcc on PATH")
    subprocess.run(["nvcc", program, "-lcublas", "-o", tmp_path / "plain"], check=True)
    printed = subprocess.run(tmp_path / "plain", stdout=subprocess.PIPE, text=True).stdout
    assert printed == recorded(program)
