"""Threads working together: grids, shared memory, barriers, atomics, warps and random numbers."""

import kerna
import numpy as np
import pytest
from kerna import cuda, float32
from kerna._jit import program
from kerna.cuda import random
from kernel_support import poisoned

on_device = pytest.mark.usefixtures("current")
RANDOM = np.random.default_rng(2)
TILE = (4, 4)


@on_device
def test_each_thread_knows_where_it_is():
    @cuda.jit
    def kernel(out):
        x, y, z = cuda.grid(3)
        t, b, size, count = cuda.threadIdx, cuda.blockIdx, cuda.blockDim, cuda.gridDim
        out[x, y, z, :6] = t.x, t.y, t.z, b.x, b.y, b.z
        out[x, y, z, 6:] = (size.x, size.y, size.z, count.x, count.y, count.z, *cuda.gridsize(3))

    out = poisoned((6, 6, 4, 15))
    kernel[(3, 2, 1), (2, 3, 4)](out)
    for at in np.ndindex(6, 6, 4):
        blocks, threads = np.divmod(at, (2, 3, 4))
        assert out[at].tolist() == [*threads, *blocks, 2, 3, 4, 3, 2, 1, 6, 6, 4]


@on_device
def test_indices_are_64_bits_wide():
    count = 2**31 + 256

    @cuda.jit
    def kernel(out):
        if cuda.grid(1) == count - 1:
            out[0] = cuda.grid(1)

    out = poisoned(1)
    kernel[count // 256, 256](out)
    assert out[0] == 2147483903


@on_device
def test_a_thread_sees_its_own_stores_through_another_name_for_the_array():
    @cuda.jit
    def kernel(source, target, seen):
        i = cuda.grid(1)
        target[2 * i + 1] = source[2 * i] * 3
        seen[i] = source[2 * i + 1]

    a, seen = np.arange(1024.0), poisoned(512, float)
    kernel[2, 256](a, a, seen)
    np.testing.assert_array_equal(seen, 6 * np.arange(512))


@on_device
@pytest.mark.via_cuda_c
@pytest.mark.race_checked
def test_together_a_block_multiplies_tiles():
    @cuda.jit
    def kernel(a, b, c):
        left = cuda.shared.array(shape=TILE, dtype=float32)
        right = cuda.shared.array(shape=TILE, dtype=float32)
        x, y = cuda.grid(2)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        if x >= c.shape[0] or y >= c.shape[1]:
            return
        total = 0.0
        for start in range(0, a.shape[1], TILE[0]):
            left[tx, ty], right[tx, ty] = a[x, start + ty], b[start + tx, y]
            cuda.syncthreads()
            for k in range(TILE[0]):
                total += left[tx, k] * right[k, ty]
            cuda.syncthreads()
        c[x, y] = total

    a, b = RANDOM.random((8, 12), "f"), RANDOM.random((12, 4), "f")
    c = poisoned((8, 4), "f")
    kernel[(3, 2), TILE](a, b, c)
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)


@on_device
@pytest.mark.via_cuda_c
@pytest.mark.race_checked
def test_together_threads_that_remain_pass_barriers_and_vote():
    @cuda.jit
    def kernel(a, out):
        cells = cuda.shared.array(8, np.int64)
        i = cuda.threadIdx.x
        if i >= len(a):
            return
        cells[i] = 0
        if a[i] != 0:
            cells[i] = 100 // a[i]
        cuda.syncthreads()
        out[i, 0] = cells[len(a) - 1 - i]
        out[i, 1] = cuda.syncthreads_count(a[i] > 2)
        out[i, 2] = cuda.syncthreads_or(a[i] > 8) + 2 * cuda.syncthreads_and(a[i] >= 0)
        left = a[i]
        while cuda.syncthreads_or(left > 0):
            left -= 2
        out[i, 3] = left

    a, out = np.array([3, 0, 7, 1, 4]), poisoned((5, 4))
    kernel[1, 8](a, out)
    assert out.T.tolist() == [[25, 100, 14, 0, 33], [3] * 5, [2] * 5, list(a - 8)]


@on_device
@pytest.mark.via_cuda_c
@pytest.mark.race_checked
def test_together_threads_inside_a_bounds_check_pass_a_barrier():
    @cuda.jit
    def kernel(a):
        cells = cuda.shared.array(8, a.dtype)
        i = cuda.grid(1)
        if i < len(a):
            cells[i] = a[i]
            cuda.syncthreads()
            a[i] = cells[len(a) - 1 - i]

    a = np.arange(5.0)
    kernel[1, 8](a)
    assert a.tolist() == [4, 3, 2, 1, 0]


@on_device
@pytest.mark.via_cuda_c
@pytest.mark.race_checked
def test_together_a_block_uses_the_shared_memory_that_the_launch_gives():
    @cuda.jit
    def kernel(out):
        wide, narrow = cuda.shared.array(0, np.float64), cuda.shared.array(0, np.int32)
        i, n = cuda.threadIdx.x, cuda.blockDim.x
        if len(wide) > 0:
            wide[i], narrow[2 * n :][i] = i / 2, 10 * i
        cuda.threadfence_block()
        cuda.syncthreads()
        out[i] = wide[n - 1 - i] + narrow[-1 - i] + len(narrow) if len(wide) else -1
        cuda.syncthreads()
        if len(wide) > 0:
            narrow[2 * i], wide[i] = 1000, 0.0
            out[i] += narrow[2 * i]

    out = cuda.device_array(4)
    for _ in range(2):
        kernel[1, 4, 0, 48](out)
        assert out.copy_to_host().tolist() == [43.5, 33, 22.5, 12]
        kernel[1, 4](out)
        assert out.copy_to_host().tolist() == [-1] * 4


@on_device
@pytest.mark.parametrize(
    "dtype",
    [
        *("int32", "int64", "uint64", "float64"),
        pytest.param("uint32", marks=pytest.mark.via_cuda_c),
        pytest.param("float32", marks=pytest.mark.via_cuda_c),
    ],
)
@pytest.mark.race_checked
def test_together_threads_lose_no_atomic_update(dtype):
    is_integer, is_unsigned = dtype[0] != "f", dtype[0] == "u"

    @cuda.jit
    def kernel(values, cells, tickets):
        i = cuda.grid(1)
        value, own = values[i], cuda.shared.array(1, cells.dtype)
        if cuda.threadIdx.x == 0:
            own[0] = 0
        cuda.syncthreads()
        cuda.atomic.add(own, 0, value)
        cuda.syncthreads()
        if cuda.threadIdx.x == 0:
            cuda.atomic.add(cells, (0, 0), own[0])
        cuda.atomic.sub(cells, (0, 1), value)
        cuda.atomic.max(cells[0], 2, value)
        cuda.atomic.min(cells, (0, -3), value)
        tickets[0, i] = cuda.atomic.add(cells, (0, 4), 1)
        tickets[1, i] = cuda.atomic.exch(cells, (0, 5), i)
        cuda.threadfence()
        if is_integer:
            cuda.atomic.and_(cells, (1, 0), value | 5)
            cuda.atomic.or_(cells, (1, 1), value)
            cuda.atomic.xor(cells, (1, 2), value)
            tickets[2, i] = cuda.atomic.cas(cells, (1, 3), 50, i + 100)
        else:
            cuda.atomic.nanmax(cells, (1, 0), value if i & 1 else np.nan)
            cuda.atomic.nanmin(cells, (1, 1), value)
            cuda.atomic.max(cells, (1, 2), np.nan)
        if is_unsigned:
            cuda.atomic.inc(cells, (1, 4), 59)
            cuda.atomic.dec(cells, (1, 5), 59)

    values = RANDOM.integers(1 if is_unsigned else -99, 99, 128).astype(dtype)
    cells, tickets = np.full((2, 6), 50, dtype), poisoned((3, 128))
    cells[0, 1] = 20000
    if not is_integer:
        cells[1, :2] = np.nan
    kernel[4, 32](values, cells, tickets)
    total = values.sum()
    assert cells[0, :5].tolist() == [50 + total, 20000 - total, values.max(), values.min(), 178]
    assert sorted(tickets[0]) == list(range(50, 178))
    assert sorted([*tickets[1], cells[0, 5]]) == sorted([50, *range(128)])
    if is_integer:
        bitwise = (np.bitwise_and, values | 5), (np.bitwise_or, values), (np.bitwise_xor, values)
        assert cells[1, :3].tolist() == [f.reduce(x, initial=50) for f, x in bitwise]
        assert np.flatnonzero(tickets[2] == 50).tolist() == [cells[1, 3] - 100]
    else:
        assert cells[1, :3].tolist() == [values[1::2].max(), values.min(), 50]
    if is_unsigned:
        assert cells[1, 4:].tolist() == [(50 + 128) % 60, (50 - 128) % 60]


@on_device
def test_a_lock_with_fences_loses_no_update_between_blocks():
    @cuda.jit
    def kernel(total, lock):
        for _ in range(50):
            while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
                pass
            cuda.threadfence()
            total[0] += 1
            cuda.threadfence_system()
            cuda.atomic.exch(lock, 0, 0)

    total = np.zeros(1)
    kernel[16, 1](total, np.zeros(1, "int32"))
    assert total[0] == 800


@cuda.jit
def use_a_warp(a, b, c, d, e, exchanged, votes):
    lane, full, cells = cuda.laneid, 0xFFFFFFFF, cuda.shared.array(0, np.int32)
    total = e[lane]
    for step in range(5):
        total += cuda.shfl_xor_sync(full, total, 1 << step)
    exchanged[lane, :] = (
        total, cuda.shfl_sync(full, a[lane], 3), cuda.shfl_up_sync(full, b[lane], 1),
        cuda.shfl_down_sync(full, c[lane], 2), cuda.shfl_sync(full, d[lane], 31 - lane),
    )  # fmt: skip
    cells[lane] = lane
    cuda.syncwarp()
    cuda.nanosleep(1)
    votes[lane, :] = (
        cuda.ballot_sync(full, lane < 3), cuda.all_sync(full, lane < 3),
        cuda.any_sync(full, lane < 3), cuda.eq_sync(full, lane > 40),
        cuda.match_any_sync(full, lane // 16),
        cuda.match_all_sync(full, 1.5)[1], cuda.lanemask_lt(), cuda.warpsize,
        cuda.activemask() >> lane & 1, cells[-1 - lane],
    )  # fmt: skip


def test_lanes_of_a_warp_exchange_values_on_a_gpu_or_a_cpu(current):
    values = RANDOM.integers(-99, 99, 32)
    inputs = [cuda.to_device(values.astype(char)) for char in "biqfd"]
    results = [cuda.to_device(poisoned(shape, float)) for shape in ((32, 5), (32, 10))]
    if not program.runs_all_cuda(current.device):
        with pytest.raises(kerna.CompileError, match="needs CUDA C"):
            use_a_warp[1, 32, 0, 128](*inputs, *results)
        return
    for _ in range(2):
        use_a_warp[1, 32, 0, 128](*inputs, *results)
    exchanged, votes = (each.copy_to_host() for each in results)
    for lane in range(32):
        neighbours = values[[3, max(lane - 1, 0), lane + 2 * (lane < 30), 31 - lane]]
        assert exchanged[lane].tolist() == [values.sum(), *neighbours]
        expected = [7, 0, 1, 1, 0xFFFF if lane < 16 else -(2**16), 1, 2**lane - 1, 32, 1, 31 - lane]
        assert votes[lane].tolist() == expected


def test_without_nvrtc_a_cpu_says_why_it_needs_it(ctx, cpu, monkeypatch):
    def compile(*args, **options):
        raise kerna.UnavailableError("NVRTC was not found.")

    monkeypatch.setattr(kerna.Context, "compile", compile)
    with pytest.raises(kerna.UnavailableError, match=r"such as warps.* NVRTC was not found"):
        cuda.jit(lambda out: cuda.syncwarp())[1, 32](ctx.zeros(1))


@on_device
@pytest.mark.via_cuda_c
def test_a_seed_gives_numbas_random_numbers():
    @cuda.jit
    def kernel(states, out):
        i = cuda.grid(1)
        out[i, 0] = random.xoroshiro128p_uniform_float64(states, i)
        out[i, 1] = random.xoroshiro128p_uniform_float32(states, i)
        out[i, 2] = random.xoroshiro128p_normal_float32(states, i)
        out[i, 3] = random.xoroshiro128p_normal_float64(states, i)

    out = poisoned((7, 4), float)
    kernel[1, 7](random.create_xoroshiro128p_states(7, seed=42, subsequence_start=5), out)
    # What Numba's generator gives for states 0, 1 and 6.
    expected = np.array(
        [
            [0.392958342375728, 0.0137238884344697, 2.231766700744629, -0.8081029145942291],
            [0.20413356898887314, 0.9626297950744629, 0.35861989855766296, -2.231653437012329],
            [0.051499541209093946, 0.4258420765399933, 0.18161317706108093, 0.5155328129249626],
        ]
    )
    np.testing.assert_array_equal(out[[0, 1, 6], :2], expected[:, :2])
    np.testing.assert_allclose(out[[0, 1, 6], 2:], expected[:, 2:], rtol=1e-5)
