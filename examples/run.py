"""Runs every example on the default device. Each checks its own result.

An example passes by exiting with 0. With 77, it says that this machine lacks what it needs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import kerna

EXAMPLES = Path(__file__).resolve().parent
ROOT = EXAMPLES.parent
GALLERY = EXAMPLES / "gallery"
SKIPPED = 77
TIMEOUT_SECONDS = 600


class Runner:
    def __init__(self, filters: list[str]) -> None:
        self.filters = filters
        self.outcomes: Counter[str] = Counter()
        self.failures: list[str] = []

    def selects(self, name: str) -> bool:
        return not self.filters or any(part in name for part in self.filters)

    def record(self, name: str, outcome: str, detail: str) -> None:
        self.outcomes[outcome] += 1
        if outcome == "failed":
            self.failures.append(name)
        print(f"{outcome}: {name} ({detail})\n", flush=True)

    def run(
        self, name: str, command: list[str | Path], environment: dict[str, str] | None = None
    ) -> bool:
        print(f"== {name}", flush=True)
        start = time.perf_counter()
        try:
            done = subprocess.run(command, cwd=ROOT, env=environment, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            self.record(name, "failed", f"no end after {TIMEOUT_SECONDS} s")
            return False
        outcome = {0: "passed", SKIPPED: "skipped"}.get(done.returncode, "failed")
        status = f"exit status {done.returncode}, " if outcome == "failed" else ""
        self.record(name, outcome, f"{status}{time.perf_counter() - start:.1f} s")
        return outcome == "passed"

    def run_gallery(self, name: str, command: list[str | Path], **settings: str) -> None:
        """Runs a program that has its kernels in both languages. A CPU takes each in turn."""
        self.run(name, command, os.environ | settings)
        if kerna.device().is_cpu:
            self.run(
                f"{name}, in CUDA C", command, os.environ | settings | {"GALLERY_KERNELS": "cuda"}
            )


def run_native(runner: Runner) -> None:
    found: dict[str, Path] = {}
    for folder in os.get_exec_path():
        for path in Path(folder).glob("example_*"):
            if path.is_file() and os.access(path, os.X_OK):
                found.setdefault(path.name, path.absolute())
    if not found:
        runner.record("example_*", "failed", "no such program is on the PATH; use ./dev examples")
    for name in filter(runner.selects, sorted(found)):
        is_of_gallery = any(GALLERY.glob(name.split("_", 2)[-1] + ".c*"))
        (runner.run_gallery if is_of_gallery else runner.run)(name, [found[name]])


def run_scripts(runner: Runner, pattern: str, program: str, *arguments: str | Path) -> None:
    for script in sorted(EXAMPLES.glob(pattern)):
        name = str(script.relative_to(EXAMPLES))
        if not runner.selects(name):
            continue
        if shutil.which(program):
            run = runner.run_gallery if script.parent == GALLERY else runner.run
            run(name, [program, script, *arguments])
        else:
            runner.record(name, "skipped", f"no {program} is on the PATH")


def run_extensions(runner: Runner, scratch: Path, out: Path) -> None:
    sources = sorted(GALLERY.glob("kerna_gallery/_*.pyx"))
    programs = [source.stem.removeprefix("_") for source in sources]
    programs = [program for program in programs if runner.selects(f"gallery/{program}")]
    if not programs:
        return
    # pip builds in the source folder, so it gets a copy.
    source = shutil.copytree(GALLERY, scratch / "source", ignore=shutil.ignore_patterns("build"))
    site = scratch / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    offline = ["--no-build-isolation", "--no-deps", "--no-index"]
    if not runner.run("pip install of the gallery", [*pip, *offline, "--target", site, source]):
        return
    search_path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    for program in programs:
        command: list[str | Path] = [sys.executable, "-m", "kerna_gallery", "--out", out, program]
        runner.run_gallery(f"gallery/{program}", command, PYTHONPATH=search_path)


def main() -> int:
    parser = argparse.ArgumentParser(description="Run every example on the default device.")
    parser.add_argument("filters", nargs="*", help="run only examples whose name has one of these")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keep the pictures here")
    arguments = parser.parse_args()

    runner = Runner(arguments.filters)
    with tempfile.TemporaryDirectory(prefix="kerna-examples-") as scratch:
        out = (arguments.out or Path(scratch)).absolute()
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"cannot make the folder {out}: {error.strerror}")
        run_native(runner)
        run_scripts(runner, "python/*.py", sys.executable)
        run_scripts(runner, "julia/*.jl", "julia")
        run_scripts(runner, "gallery/filters.py", sys.executable, "--out", out)
        run_scripts(runner, "gallery/gpu_only/*.py", sys.executable)
        run_scripts(runner, "gallery/arrays/*.py", sys.executable)
        run_extensions(runner, Path(scratch), out)

    if not runner.outcomes:
        parser.error(f"no example has a name that holds any of {arguments.filters}")
    if runner.failures:
        print("Failed:", ", ".join(runner.failures))
    print(", ".join(f"{runner.outcomes[kind]} {kind}" for kind in ("passed", "failed", "skipped")))
    return 1 if runner.failures else 0


if __name__ == "__main__":
    sys.exit(main())
