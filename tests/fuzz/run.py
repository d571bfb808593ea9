"""Seeds the PTX fuzzer and runs it: run.py FUZZER [libFuzzer's options].

With no options it makes a fixed number of tries from a fixed seed. To search in earnest, build
with `cmake --preset fuzz -DCMAKE_CXX_FLAGS_RELEASE=-O1`, and pass -runs=-1 -seed=0
-max_total_time=600, and perhaps a folder of more PTX files. An input that fails is saved beside
FUZZER, which takes that file as its argument to show the fault again.
"""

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


def main(fuzzer, *options):
    with tempfile.TemporaryDirectory(prefix="kerna-fuzz-") as folder:
        for number, text in enumerate(seeds()):
            Path(folder, str(number)).write_text(text)
        defaults = ["-seed=1", "-runs=1500", "-max_len=8192", "-timeout=30", "-print_funcs=0"]
        defaults.append("-verbosity=0")
        saved = f"-artifact_prefix={Path(fuzzer).parent}/"
        return subprocess.run([fuzzer, folder, *defaults, "-print_final_stats=1", saved, *options])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]).returncode)
