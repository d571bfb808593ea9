"""Runs the kerna command that is on PATH, as a user does."""

import ctypes
import json
import os
import resource
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
KERNA = Path(shutil.which("kerna"))
FAULTS = KERNA.parent.parent / "lib/libcli_faults.so"
# LD_PRELOAD splits a path at spaces, and LD_LIBRARY_PATH does not.
PRELOAD_FAULTS = {
    "LD_PRELOAD": FAULTS.name,
    "LD_LIBRARY_PATH": ":".join(filter(None, [str(FAULTS.parent), os.getenv("LD_LIBRARY_PATH")])),
}
VADD = {extension: ROOT / f"ptx/vadd.{extension}" for extension in ("cu", "cl", "ptx")}


class Result(NamedTuple):
    code: int
    out: str
    err: str
    cpu_seconds: float

    def json(self):
        return json.loads(self.out)


def environment(**changes):
    return os.environ | {name: str(value) for name, value in changes.items()}


def cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*arguments, code=0, env=None, **options):
    """Checks the exit code, unless `code` is None, and that standard output is UTF-8."""
    before = cpu_seconds_of_children()
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run(
        [KERNA, *arguments], stderr=subprocess.PIPE, env=environment(**env or {}), **options
    )
    err = done.stderr.decode(errors="replace")
    out = (done.stdout or b"").decode()
    assert code in (None, done.returncode), f"exit code {done.returncode}\n{out}{err}"
    return Result(done.returncode, out, err, cpu_seconds_of_children() - before)


def refusal(*arguments, code=1, **options):
    """The message of a command that fails, and prints nothing else."""
    result = run(*arguments, code=code, **options)
    assert result.out == ""
    assert "kerna: " in result.err
    return result.err


def limited(**limits):
    """For `preexec_fn`: limited(AS=1 << 30) is ulimit -v."""

    def apply():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    return apply


def obey_file_modes():
    """For `preexec_fn`: takes from root its right to ignore them."""
    capbset_drop, dac_override, dac_read_search = 24, 1, 2
    for capability in dac_override, dac_read_search:
        ctypes.CDLL(None).prctl(capbset_drop, capability, 0, 0, 0)
