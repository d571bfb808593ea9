"""Seeds the PTX fuzzer and runs it: run.py FUZZER [libFuzzer's options].

With no options it makes a fixed number of tries from a fixed seed. To search in earnest, build
with `cmake --preset fuzz -DCMAKE_CXX_FLAGS_RELEASE=-O1`, and pass -runs=-1 -seed=0
-max_total_time=600, and perhaps a folder of more PTX files. An input that fails is saved beside
FUZZER, which takes that file as its argument to show the fault again.
"""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/python/ptx"))

from harness import module_text  # noqa: E402
from recording import FAMILIES  # noqa: E402


def seeds():
    for pattern in ("ptx/*.ptx", "tests/**/*.ptx"):
        yield from (path.read_text() for path in sorted(ROOT.glob(pattern)))
    for cases in FAMILIES.values():
        yield from (module_text([case]) for case in cases[:: 1 + len(cases) // 12])


def fatbins():
    """PTX as it is, and in blocks of LZ4 and zstd that compress nothing."""
    ptx = b".version 8.0\n.target sm_80\n"
    lz4 = bytes([0xF0, len(ptx) - 15]) + ptx
    zstd = b"\x28\xb5\x2f\xfd\x20" + struct.pack("<BHx", len(ptx), len(ptx) << 3 | 1) + ptx
    parts = [
        struct.pack("<HHIQI8xI8xQ8xQ", 1, 0x101, 64, len(data), len(data), 80, flags, len(ptx))
        + data
        for flags, data in [(0, ptx), (0x2000, lz4), (0x8000, zstd)]
    ]
    for body in [*parts, b"".join(parts)]:
        yield struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def main(fuzzer, *options):
    with tempfile.TemporaryDirectory(prefix="kerna-fuzz-") as folder:
        for number, data in enumerate([*map(str.encode, seeds()), *fatbins()]):
            Path(folder, str(number)).write_bytes(data)
        defaults = ["-seed=1", "-runs=1500", "-max_len=8192", "-timeout=30", "-print_funcs=0"]
        defaults.append("-verbosity=0")
        saved = f"-artifact_prefix={Path(fuzzer).parent}/"
        return subprocess.run([fuzzer, folder, *defaults, "-print_final_stats=1", saved, *options])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]).returncode)
