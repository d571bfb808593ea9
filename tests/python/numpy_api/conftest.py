import os
import warnings

import kerna.numpy as xp
import pytest
from host_plan import HostPlan
from kerna._jit import fuse


@pytest.fixture(autouse=True)
def on_device(ctx):
    """New arrays go to the device under test, and a way through the host is an error."""
    with ctx.selected(), warnings.catch_warnings():
        warnings.simplefilter("error", xp.HostFallbackWarning)
        yield


@pytest.fixture
def few_kernels(device, monkeypatch):
    """A CPU takes long to compile, so there NumPy evaluates the traced formulas, by default."""
    if device.is_cpu and not os.environ.get("KERNA_TEST_SWEEP"):
        monkeypatch.setattr(fuse.Fused, "_plan", HostPlan)
