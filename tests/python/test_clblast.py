"""CLBlast's scratch memory and tunings. Each test has a process of its own, since it retunes."""

import kerna
import pytest

from support import run_python

START = """
    import ctypes, kerna, numpy as np
    from kerna import blas

    ctx = kerna.current_context()
    clblast = ctypes.CDLL("libclblast.so.1")
    rng = np.random.default_rng(5)

    def tune(kernel, **values):
        names = (ctypes.c_char_p * len(values))(*(name.encode() for name in values))
        numbers = (ctypes.c_size_t * len(values))(*values.values())
        device, count = ctypes.c_void_p(ctx.device.native), ctypes.c_size_t(len(values))
        code = clblast.CLBlastOverrideParameters(device, kernel.encode(), 32, count, names, numbers)
        assert code == 0

    # Every product is then padded, however small.
    tune("GemmRoutine", XGEMM_MIN_INDIRECT_SIZE=0)

    def matrix(rows, columns, memory="device"):
        host = rng.integers(-4, 5, (rows, columns)).astype("float32")  # Every sum is exact.
        array = ctx.empty(host.shape, "float32", memory=memory)
        array.copy_from(host)
        return array, host
"""


@pytest.fixture
def run_with_clblast(ctx):
    if ctx.device.backend != "opencl":
        pytest.skip("takes an OpenCL device")
    try:
        kerna.find_component("clblast")
    except kerna.UnavailableError as reason:
        pytest.skip(str(reason))
    return lambda script: run_python(START + script, KERNA_DEVICE=ctx.device.id, KERNA_CLBLAST=1)


def test_scratch_comes_from_the_pool_and_products_are_cut_to_fit(run_with_clblast):
    run_with_clblast("""
    for m, k, n in (7, 40_000, 5), (30_000, 9, 3), (3, 9, 30_000), (700, 600, 500):
        for is_transposed in False, True:
            a, left = matrix(*(m, k)[:: -1 if is_transposed else 1])
            b, right = matrix(*(k, n)[:: -1 if is_transposed else 1], memory="pinned")
            if is_transposed:
                a, left, b, right = a.T, left.T, b.T, right.T
            c, old = matrix(m + 2, n + 1)
            ctx.device.set_memory_limit(ctx.device.memory().used_bytes + (1 << 20))
            blas.matmul(a, b, c[1:-1, 1:], alpha=2, beta=3)
            ctx.device.set_memory_limit(0)
            old[1:-1, 1:] = 2 * left @ right + 3 * old[1:-1, 1:]
            np.testing.assert_array_equal(c.to_host(), old)

    ctx.device.set_memory_limit(ctx.device.memory().used_bytes)
    try:
        blas.matmul(a, b, c[1:-1, 1:], beta=3)
    except MemoryError:
        np.testing.assert_array_equal(c.to_host(), old)
    else:
        raise AssertionError("the scratch did not count toward the limit")
    ctx.device.set_memory_limit(0)

    # A graph keeps its scratch, which would otherwise be the next array's.
    (a, left), (b, right), (c, _) = matrix(70, 90), matrix(90, 50), matrix(70, 50)
    stream = ctx.stream()
    ctx.device.trim_memory()
    before = ctx.device.memory().used_bytes
    with stream.record_graph() as graph:
        blas.matmul(a, b, c, stream=stream)
    bystander = ctx.zeros(ctx.device.memory().used_bytes - before, "uint8")
    assert bystander.size > c.nbytes
    for _ in range(2):
        c.fill(np.nan)
        graph.launch()
        np.testing.assert_array_equal(c.to_host(), left @ right)
    assert not bystander.to_host().any()
    """)


def test_a_tuning_with_oblong_rotated_tiles_gives_the_right_product(run_with_clblast):
    run_with_clblast("""
    # That of Intel's Skylake GT2.
    tune("Xgemm", GEMMK=1, KREG=2, KWG=1, KWI=1, MDIMA=4, MDIMC=4, MWG=32, NDIMB=8, NDIMC=8,
         NWG=64, SA=0, SB=0, STRM=0, STRN=0, VWM=2, VWN=2)
    for m, k, n in (128, 64, 128), (96, 50, 200):
        (a, left), (b, right), (c, _) = matrix(m, k), matrix(k, n), matrix(m, n)
        np.testing.assert_array_equal(blas.matmul(a, b, c).to_host(), left @ right)
    """)
