import functools
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def load(ctx):
    """load(file, feature) gives a module of this folder, or skips a device without it."""

    @functools.cache
    def load(file, feature):
        if feature not in ctx.device.features:
            pytest.skip(f"takes a device with the feature {feature}")
        return ctx.load(Path(__file__).with_name(file))

    return load
