"""Python's own signal handling, beside a driver's."""

import platform
import signal
import subprocess
import sys

import pytest

DIVIDES = """
import ctypes, faulthandler, resource, kerna
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
ctx = kerna.device("{device}").create_context()
kernel = ctx.compile("__kernel void k(__global int* a) {{ a[0] = 7 / a[0]; a[1] = 5; }}")["k"]
faulthandler.enable()
a = ctx.zeros(2, "int32")
kernel[1, 1](a)
print(a.to_host()[1], flush=True)
ctypes.CDLL(None).div(7, 0)
"""


def test_a_late_faulthandler_reports_the_hosts_division_and_not_a_kernels(device):
    if not device.is_cpu or platform.machine() != "x86_64":
        pytest.skip("takes kernels that run on a processor whose division traps")
    command = [sys.executable, "-c", DIVIDES.format(device=device.id)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (ended.returncode, ended.stdout) == (-signal.SIGFPE, "5\n"), ended.stderr
    assert ended.stderr.count("Fatal Python error") == 1
