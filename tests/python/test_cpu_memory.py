"""A CPU's arrays lie apart from the process's heap, since OpenCL C cannot be checked."""

import numpy as np
import pytest

from support import run_python

STRAY_WRITES = """
    import kerna, numpy as np, time

    ctx = kerna.current_context()
    kernels = ctx.compile('''
        kernel void strided(global double* a, long first, long stride) {
          a[first + stride * (long)get_global_id(0)] = 1;
        }''')

    def trim():
        ctx.device.trim_memory()
        time.sleep(0.2)  # PoCL 7 destroys buffers on a thread of its own.

    def stray(count, first, stride, threads, memory="device"):
        pairs = [(ctx.empty(count, memory=memory), np.zeros(count)) for _ in range(6)]
        for array, _ in pairs:
            kernels["strided"][threads // 64, 64](array, first, stride)
        ctx.synchronize()
        assert not any(host.any() for _, host in pairs), (count, first, stride)
"""


@pytest.fixture(params=["0", "1"], ids=["addresses", "buffers"])
def run_on_cpu(request, device):
    if not device.is_cpu:
        pytest.skip("takes a CPU")
    return lambda script: run_python(
        script, KERNA_DEVICE=device.id, KERNA_OPENCL_BUFFERS=request.param
    )


def test_a_kernel_that_leaves_its_array_changes_nothing_of_the_process(run_on_cpu):
    run_on_cpu(
        STRAY_WRITES
        + """
    for count in 64, 1024, 4096, 1 << 19:
        stray(count, 0, 1, count + 1024)  # blocks too many
        stray(count, 0, 1, count + 1024, "pinned")
        stray(count, -1024, 1, 1024)  # before the start
        stray(count, 0, count, 64)  # a wrong row stride
    stray(64, 2**32 - 1, 0, 64)  # an unsigned i - 1
    stray(64, -(2**31), 0, 64)  # an int that overflowed

    first, second, third = (ctx.zeros(1024) for _ in range(3))
    kernels["strided"][48, 64](second, -1024, 1)
    ctx.synchronize()
    assert second.to_host().all() and not first.to_host().any() and not third.to_host().any()
    """
    )


def test_a_limit_on_address_space_leaves_room_for_arrays_and_margins(run_on_cpu):
    run_on_cpu(
        STRAY_WRITES
        + """
    import resource

    stray(64, 0, 1, 64)  # The compiler's threads take address space too.
    trim()
    taken = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (taken + (1 << 30),) * 2)
    stray(1024, -4096, 1, 16384)
    arrays = []
    try:
        while len(arrays) < 100:
            arrays.append(ctx.empty(48 << 20, "uint8"))
    except MemoryError as error:
        assert "ulimit -v" in str(error), error
    assert 14 <= len(arrays) <= 21, len(arrays)
    arrays.clear()
    trim()
    stray(1 << 20, 0, 1, 1 << 21)
    """
    )


def test_arrays_that_come_and_go_leave_no_mappings_or_pages_behind(run_on_cpu):
    run_on_cpu("""
        import kerna, random, resource, time

        def mappings():
            return len(open("/proc/self/maps").readlines())

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()

        ctx = kerna.current_context()
        kept = ctx.zeros(1)
        ctx.synchronize()
        before = mappings(), resident()
        small = [ctx.empty(100) for _ in range(3000)]
        assert mappings() < before[0] + 20
        random.seed(1)
        for _ in range(4):
            large = [ctx.empty(random.randrange(4 << 20, 9 << 20), "uint8") for _ in range(20)]
            for array in large:
                array[: 3 << 20].fill(1)
            del large, array
            ctx.device.trim_memory()
        time.sleep(0.2)  # PoCL 7 destroys buffers on a thread of its own.
        assert mappings() < before[0] + 20
        assert resident() < before[1] + (40 << 20)
    """)


def test_arrays_keep_their_values_as_others_come_and_go(ctx):
    rng = np.random.default_rng(3)
    live = {}
    for step in range(300):
        slot = rng.integers(16)
        if slot in live:
            array, value = live.pop(slot)
            assert (array.to_host() == value).all()
        live[slot] = ctx.empty(int(2 ** rng.uniform(0, 17)), "int32"), step
        live[slot][0].fill(step)
        if step % 3 == 0:
            ctx.device.trim_memory()
