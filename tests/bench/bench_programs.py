"""`kerna run` on a course's vector add: the first time, beside plain nvcc, and again."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import kerna
from measure import Result, Skipped, compare, main, timed

SOURCE = Path(__file__).resolve().parents[2] / "examples/cuda/vadd.cu"


def seconds_to_run(command: list[str | Path], caches: str) -> float:
    names = ("KERNA_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")
    env = os.environ | {name: os.path.join(caches, name) for name in names}
    return timed(
        lambda: subprocess.run(command, env=env, cwd=caches, check=True, stdout=subprocess.DEVNULL)
    )


def with_empty_caches(*command: str | Path) -> float:
    with tempfile.TemporaryDirectory() as caches:
        return seconds_to_run(list(command), caches)


def require_nvcc() -> None:
    if not shutil.which("nvcc"):
        raise Skipped("no nvcc is on the PATH")


def first_run(work: str, _: kerna.Context) -> Result:
    require_nvcc()
    contenders = {
        "kerna": lambda: lambda: with_empty_caches("kerna", "run", SOURCE),
        "nvcc": lambda: lambda: with_empty_caches("nvcc", SOURCE),
    }
    return compare(work, contenders, 3, {"nvcc": 1.5})


def later_run(work: str, _: kerna.Context) -> Result:
    require_nvcc()
    with tempfile.TemporaryDirectory() as caches:
        contenders = {
            "kerna": lambda: lambda: seconds_to_run(["kerna", "run", SOURCE], caches),
            "half a second": lambda: lambda: 0.5,
        }
        return compare(work, contenders, 3, {"half a second": 1.0})


if __name__ == "__main__":
    main({"kerna run, first": first_run, "kerna run, again": later_run})
