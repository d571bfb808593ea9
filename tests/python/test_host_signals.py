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


DIVIDES_IN_PYOPENCL = """
import faulthandler, kerna, numpy as np, pyopencl as cl, pyopencl.array
faulthandler.enable()
device = cl.Device.from_int_ptr(kerna.device("{device}").native)
queue = cl.CommandQueue(cl.Context([device]))
a = cl.array.to_device(queue, np.zeros(2, "int32"))
source = "__kernel void k(__global int* a) {{ a[0] = 7 / a[0]; a[1] = 5; }}"
cl.Program(queue.context, source).build().k(queue, (1,), None, a.data)
print(a.get()[1])
"""


def test_listing_devices_leaves_another_librarys_kernels_free_to_divide_by_zero(device):
    if not device.is_cpu:
        pytest.skip("takes kernels that run on the host's processor")
    pytest.importorskip("pyopencl")
    command = [sys.executable, "-c", DIVIDES_IN_PYOPENCL.format(device=device.id)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (ended.returncode, ended.stdout) == (0, "5\n"), ended.stderr
