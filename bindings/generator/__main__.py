"""Writes the raw ctypes, Cython and Julia layers from kerna.h. Run it after changing the header."""

import argparse
import sys
from pathlib import Path

from . import ctypes_shim, cython_shim, julia_shim
from .header import read_header
from .model import HeaderError

HEADER = "include/kerna/kerna.h"
OUTPUTS = {
    "bindings/python/kerna/capi.py": ctypes_shim.emit,
    "bindings/python/kerna/capi.pxd": cython_shim.emit,
    "bindings/julia/src/capi.jl": julia_shim.emit,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bindings.generator", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one is stale")
    parser.add_argument(
        "--root", type=Path, default=Path(__file__).parents[2], help="the source tree to work in"
    )
    arguments = parser.parse_args()
    root: Path = arguments.root

    try:
        header = read_header(root / HEADER)
        texts = {name: emit(header).encode() for name, emit in OUTPUTS.items()}
    except HeaderError as error:
        sys.exit(f"{HEADER}: {error}")

    stale = [
        name
        for name, text in texts.items()
        if not (root / name).exists() or (root / name).read_bytes() != text
    ]
    if arguments.check and stale:
        sys.exit(f"out of date: {', '.join(stale)}; run {parser.prog}")
    for name in stale:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(texts[name])


if __name__ == "__main__":
    main()
