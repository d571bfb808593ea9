"""Each kernel test runs for the default build of its CUDA C file, and for a sample of the others.

KERNA_TEST_BUILDS=all takes every build of every file, and KERNA_TEST_BUILDS=default only that one.
"""

import functools

import pytest
from launching import BUILDS, CHOSEN_BUILDS, SAMPLED_BUILDS, Launcher


def pytest_generate_tests(metafunc):
    if "launch" in metafunc.fixturenames:
        sample = SAMPLED_BUILDS.get(metafunc.function.__name__, [])
        others = {"all": list(BUILDS)[1:], "default": [], "sample": sample}
        builds = ["default", *others[CHOSEN_BUILDS]]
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
