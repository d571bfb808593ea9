"""A Python kernel at the level "all" is reported in its own lines and names."""

import kerna
import numpy as np
import pytest
from kerna import cuda


@cuda.jit(device=True)
def opposite(t):
    return 63 - t


def mirror(values, mirrored, waits):
    tile = cuda.shared.array(64, np.float32)
    t = cuda.threadIdx.x
    tile[t] = values[t]
    if waits:
        cuda.syncthreads()
    mirrored[t] = tile[opposite(t)]


def report(ctx):
    with pytest.raises(kerna.StoppedError) as error:
        ctx.synchronize()
    return str(error.value)


@pytest.mark.parametrize("by_variable", [False, True])
def test_reports_have_the_users_lines_and_names(race_ctx, monkeypatch, by_variable):
    monkeypatch.setenv("KERNA_CHECK", "all" if by_variable else "0")
    kernel = cuda.jit(mirror) if by_variable else cuda.jit(mirror, check="all")
    values, mirrored = race_ctx.to_device(np.arange(64, dtype="f4")), race_ctx.empty(64, "f4")
    launch, first = kernel[1, 64, race_ctx.default_stream], mirror.__code__.co_firstlineno
    launch(values, mirrored, True)
    assert list(mirrored.to_host()) == list(range(63, -1, -1))

    launch(values, mirrored, False)
    text = report(race_ctx)
    assert text.startswith("mirror was stopped: it has a data race on index 32 (byte 128) of the ")
    assert "shared array tile" in text and "cuda.syncthreads()" in text
    assert f"writes it at {__file__}:{first + 3}\n      tile[t] = values[t]\n" in text
    assert f"reads it at {__file__}:{first + 6}\n      mirrored[t] = tile[opposite(t)]\n" in text

    partly = race_ctx.empty(80, "f4")
    partly[:20].fill(1)
    launch(partly[16:], mirrored, True)
    assert "uninitialised memory, at index 4 (byte 16) of the argument values" in report(race_ctx)
