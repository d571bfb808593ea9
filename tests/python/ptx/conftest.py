"""Each kernel test runs for the default build of its CUDA C file, and for a sample of the others.

KERNA_TEST_BUILDS=all takes every build of every file, and KERNA_TEST_BUILDS=default only that one.
"""

import functools
import os

import pytest
from launching import BUILDS, SAMPLED_BUILDS, Launcher


def pytest_generate_tests(metafunc):
    if "launch" in metafunc.fixturenames:
        # Each build of a kernel costs PoCL about a second, so the sample is of every third test.
        tests = [name for name in vars(metafunc.cls) if name.startswith("test_")]
        is_sampled = metafunc.function.__name__ in tests[::3]
        sample = SAMPLED_BUILDS[metafunc.cls.source] if is_sampled else []
        others = {"all": list(BUILDS)[1:], "default": [], "sample": sample}
        builds = ["default", *others[os.environ.get("KERNA_TEST_BUILDS", "sample")]]
        metafunc.parametrize("build", builds)


@pytest.fixture(scope="session")
def ptx_ctx(ctx):
    if "ptx" not in ctx.device.languages:
        pytest.skip("this device does not load PTX")
    return ctx


@pytest.fixture(scope="session")
def launchers(ptx_ctx):
    return functools.cache(functools.partial(Launcher, ptx_ctx))


@pytest.fixture
def launch(request, launchers, build):
    return launchers(request.cls.source, build)
