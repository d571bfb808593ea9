"""Checks that the includes under src point down the layers, and that only src/os knows the system.

python tools/check_includes.py [SRC]
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A file is in the layer whose name is the longest start of its path, and may include
# that layer and those below it. So a back end sees nothing of core but backend.hpp.
LAYERS = [
    "support/",
    "os/",
    "vendor/",
    "ptx/",
    "ptx/parse/",
    "ptx/lower/",
    "ptx/passes/",
    "ptx/emit/",
    "ptx/translate.",
    "compile/",
    "core/backend.hpp",
    "backends/",
    "backends/cuda/",
    "backends/opencl/",
    "emulator/",
    "core/",
    "ops/",
    "api/",
    "cli/",
    "cudart/",
]
# What a layer may not include, though it lies below.
HIDDEN = {
    "backends/opencl/": ("backends/cuda/",),
    "emulator/": ("backends/cuda/",),
    "core/": ("backends/", "emulator/"),
    "ops/": ("backends/", "emulator/"),
    "api/": ("backends/", "emulator/"),
}
KNOW_THE_SYSTEM = ("os/", "cli/system.", "cli/processes.", "cudart/system.")
# Any other header in angle brackets that ends in .h belongs to the system.
PORTABLE = ("kerna/", "fmt/", "CL/", "xxhash.h", "cxxabi.h", "elf.h", "cuda_runtime_api.h")

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)', re.MULTILINE)
RAW_STRING = re.compile(r'\bR"(\w*)\(.*?\)\1"', re.DOTALL)


def layer_of(path: str) -> str | None:
    return max((layer for layer in LAYERS if path.startswith(layer)), key=len, default=None)


def objection(path: str, layer: str, header: str, is_quoted: bool, src: Path) -> str | None:
    """Why the file may not include that header."""
    if not is_quoted and not (src / header).is_file():
        is_system = header == "csignal" or (
            header.endswith(".h") and not header.startswith(PORTABLE)
        )
        if is_system and not path.startswith(KNOW_THE_SYSTEM):
            return f"only {', '.join(KNOW_THE_SYSTEM)} call the operating system"
        return None
    if layer in ("cli/", "cudart/"):
        is_own = "/" not in header and (src / layer / header).is_file()
        return None if is_own else f"{layer} is a client of the public header alone"
    included = layer_of(header)
    if included is None or ".." in header:
        return "a header must be named by its path from src"
    if LAYERS.index(included) > LAYERS.index(layer):
        return f"{included} lies above {layer}"
    if header.startswith(HIDDEN.get(layer, ())):
        return f"{layer} may not depend on {included}"
    return None


def problems(src: Path) -> Iterator[str]:
    for file in sorted(src.rglob("*.[ch]pp")):
        path = file.relative_to(src).as_posix()
        layer = layer_of(path)
        if layer is None:
            yield f"{file}: its folder has no place in LAYERS, in {Path(__file__).name}"
            continue
        code = RAW_STRING.sub(lambda raw: "\n" * raw[0].count("\n"), file.read_text("utf-8"))
        for include in INCLUDE.finditer(code):
            if reason := objection(path, layer, include[2], include[1] == '"', src):
                line = code.count("\n", 0, include.start()) + 1
                yield f"{file}:{line}: includes {include[2]}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1] if sys.argv[1:] else "src"))) or None)
