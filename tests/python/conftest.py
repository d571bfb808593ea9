import os
import tempfile
import time

import kerna
import pytest
from hypothesis import HealthCheck, settings

from support import kernels_for

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=150,
    database=None,
    suppress_health_check=[HealthCheck.differing_executors],  # A method runs for each device.
)
settings.load_profile("quick")

CACHE = tempfile.TemporaryDirectory(prefix="kerna-cache-")
os.environ["KERNA_CACHE_DIR"] = CACHE.name

if os.environ.get("KERNA_TEST_KERNELS") == "cuda":
    # Kernels written in Python then reach a CPU as CUDA C too.
    from kerna._jit import program

    natural_target = program.target_for
    program.target_for = lambda device, options: natural_target(
        device, options._replace(prefers_cuda=True)
    )


def chosen_devices():
    return [kerna.device()] if os.environ.get("KERNA_DEVICE") else kerna.devices()


def pytest_report_header():
    return [f"kerna from {kerna.__path__[0]}", *map(repr, chosen_devices())]


def pytest_unconfigure():
    CACHE.cleanup()


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        # With no device, asking for one fails with the reason; nothing is skipped.
        names = [device.id for device in chosen_devices()] or ["opencl"]
        metafunc.parametrize("device", names, indirect=True, scope="session")


@pytest.fixture(scope="session")
def device(request):
    return kerna.device(request.param)


@pytest.fixture(scope="session")
def ctx(device):
    return device.create_context()


@pytest.fixture(scope="session")
def kernels(ctx):
    return ctx.load(kernels_for(ctx.device))


@pytest.fixture(scope="session")
def slow_add(ctx, kernels):
    """slow_add(array, value, stream, seconds) takes that long to add to int32 elements."""
    kernel, cell, spins = kernels["slow_add"], ctx.zeros(1, "int32"), 2_000_000

    def seconds_taken():
        start = time.perf_counter()
        kernel[1, 1](cell, 1, 0, spins)
        ctx.synchronize()
        return time.perf_counter() - start

    rate = spins / min(seconds_taken() for _ in range(4))

    def launch(array, value, stream=None, seconds=0.05):
        kernel[1, 1, stream](array, array.shape[0], value, int(seconds * rate))

    return launch


@pytest.fixture
def cuda(device):
    if device.backend != "cuda":
        pytest.skip("takes a CUDA device")


@pytest.fixture
def cpu(device):
    if not device.shares_host_memory:
        pytest.skip("takes a device that shares the host's memory")


@pytest.fixture(scope="session")
def race_ctx(ctx):
    try:
        ctx.compile("__global__ void empty() {}", check="all")
    except kerna.UnsupportedError as reason:
        pytest.skip(str(reason))
    return ctx
