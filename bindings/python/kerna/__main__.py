"""The `kerna` command of the wheel, and `python -m kerna`."""

import os
import sys
from typing import NoReturn

from kerna._support.library import cuda_wheel_roots


def main(*first: str) -> NoReturn:
    """Becomes the native command, which is told of this Python and of NVIDIA's wheels."""
    command = os.path.join(os.path.dirname(__file__), "bin", "kerna")
    roots = [f"--cuda-root={root}" for root in cuda_wheel_roots()]
    os.environ["KERNA_PYTHON"] = sys.executable
    os.execv(command, ["kerna", *roots, *first, *sys.argv[1:]])


def nvcc() -> NoReturn:
    """`kerna nvcc` as one word, for build systems."""
    main("nvcc")


if __name__ == "__main__":
    main()
