"""pytest's options `--kerna` and `--kerna-check`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator

import pytest

from kerna import capi
from kerna._runtime.device import default_contexts
from kerna.numba import install

__all__: list[str] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kerna")
    group.addoption("--kerna", action="store_true", help="make numba.cuda mean Kerna")
    group.addoption(
        "--kerna-check", action="store_true", help="the same, with all of Kerna's checks"
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This comes before any conftest.py, which may import Numba."""
    options = early_config.known_args_namespace
    if options.kerna_check:
        os.environ["KERNA_CHECK"] = "all"
    if options.kerna or options.kerna_check:
        install()


def _wait() -> None:
    for context in default_contexts():
        context.synchronize()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A kernel's failure is raised at a later wait, which must not be another test's."""
    if not (item.config.option.kerna or item.config.option.kerna_check):
        return (yield)
    try:
        yield
    except BaseException:
        with contextlib.suppress(capi.Error):
            _wait()
        raise
    _wait()
