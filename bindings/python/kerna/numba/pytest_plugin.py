"""pytest's options `--kerna` and `--kerna-check`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kerna.numba import install

if TYPE_CHECKING:
    import pytest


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
