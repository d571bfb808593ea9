"""The default level of checks on a CPU: it stops a kernel's bug, and never a correct program."""

import functools
import random
import struct

import kerna
import numpy as np
import pytest
from launching import KERNELS, reals

SOURCE = KERNELS / "checks.cu"
pytestmark = pytest.mark.usefixtures("cpu")


@pytest.fixture(scope="module")
def kernel(ptx_ctx):
    if not ptx_ctx.device.shares_host_memory:
        pytest.skip("only a CPU checks accesses")
    return functools.cache(ptx_ctx.load(SOURCE).__getitem__)


def place(comment):
    lines = SOURCE.read_text().splitlines()
    return f"checks.cu:{next(n for n, s in enumerate(lines, 1) if s.endswith('// ' + comment))} "


def assert_stops(ctx, *words):
    with pytest.raises(kerna.StoppedError) as error:
        ctx.synchronize()
    assert all(word in str(error.value) for word in words), str(error.value)


def table_of(ctx, *addresses):
    return kerna.unchecked(ctx.to_device(np.uint64(addresses)))


def test_a_forgotten_bounds_test_is_caught_at_the_size_that_was_asked_for(ctx, kernel):
    kernel("fill")[4, 250](ctx.zeros(1000, "float32"), 0)
    ctx.synchronize()
    kernel("fill")[4, 250](ctx.zeros(999, "float32"), 0)
    thread = "thread (249, 0, 0) of block (3, 0, 0) writes"
    assert_stops(ctx, thread, "offset 3996 of argument 1 (out)", place("fill"))


def test_an_overrun_that_lands_in_another_array_is_stopped_before_it_writes(ctx, kernel):
    a, b = ctx.zeros(64, "float32"), ctx.zeros(64, "float32")
    kernel("fill")[1, 64](a, (b.ptr - a.ptr) // 4)
    assert_stops(ctx, "out of bounds", "argument 1")
    assert not b.to_host().any()


def test_an_overrun_through_a_raw_address_names_its_argument(ctx, kernel):
    a = ctx.zeros(64, "float32")
    kernel("fill")[1, 1](kerna.unchecked(a.ptr), 64)
    assert_stops(ctx, "offset 256 of argument 1 (out), which has 256 bytes")
    kernel("fill")[1, 1](kerna.unchecked(a.ptr + 8), -3)
    assert_stops(ctx, "offset -4 of the allocation behind argument 1 (out)")


@pytest.mark.parametrize(("shift", "code"), [(2, 716), (256, 700)])
def test_a_stop_has_the_code_that_cuda_gives_it(ctx, kernel, shift, code):
    a = ctx.zeros(64, "float32")
    kernel("fill")[1, 1](kerna.unchecked(a.ptr + shift), 0)
    with pytest.raises(kerna.StoppedError) as error:
        ctx.synchronize()
    assert error.value.driver_code == code


def test_a_misaligned_or_null_pointer_is_caught(ctx, kernel):
    a = ctx.zeros(64, "float32")
    kernel("fill")[1, 8](kerna.unchecked(a.ptr + 2), 0)
    assert_stops(ctx, "misaligned", place("fill"))
    kernel("fill")[1, 8](None, 1 << 20)
    assert_stops(ctx, "null", place("fill"))


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_kernel_may_read_around_its_view(ctx, kernel, is_wrapped):
    u, out = reals(0, 1, 3002), ctx.zeros(3000, "float32")
    inner = ctx.wrap(u.ctypes.data + 4, 3000, "float32") if is_wrapped else ctx.to_device(u)[1:-1]
    kernel("stencil")[12, 256](inner, out, 3000)
    np.testing.assert_array_equal(out.to_host(), u[:-2] + u[2:])


def test_a_kernel_may_not_read_around_its_allocation(ctx, kernel):
    kernel("stencil")[1, 32](ctx.zeros(32, "float32")[1:], ctx.zeros(32, "float32"), 31)
    assert_stops(ctx, "reads", "offset 128 of the allocation behind argument 1", place("stencil"))


def test_a_table_may_lead_to_any_array_and_to_the_hosts_memory(ctx, kernel):
    arrays, host = [ctx.zeros(10 + n, "float32") for n in range(200)], np.zeros(10, "float32")
    kernel("follow")[201, 1](table_of(ctx, *(a.ptr for a in arrays), host.ctypes.data), 9)
    assert [a.to_host()[9] for a in arrays] + [host[9]] == list(range(1, 202))


def test_a_table_may_not_lead_past_an_array_or_nowhere(ctx, kernel):
    a = ctx.zeros(10, "float32")
    for index in (10, -1):
        kernel("follow")[1, 1](table_of(ctx, a.ptr), index)
        assert_stops(ctx, "out of bounds", place("follow"))
    unmapped = [0xDEAD_BEEF_000] if ctx.device.driver.startswith("Portable") else []
    for address in [0, 0xDEAD_BEEF_DEAD_BEE0, *unmapped]:
        kernel("follow")[1, 1](table_of(ctx, address), 1)
        assert_stops(ctx, f"address {address + 4:#x}", place("follow"))


def test_an_array_keeps_its_size_for_a_launch_that_outlives_it(ctx, kernel, slow_add):
    a = ctx.zeros(1000, "float32")
    address, table, follow = a.ptr, table_of(ctx, a.ptr), kernel("follow")
    slow_add(ctx.zeros(1, "int32"), 1)
    follow[1, 1](table, 999)
    a.free()
    smaller = [ctx.empty(990, "float32") for _ in range(8)]
    assert address in [b.ptr for b in smaller]
    ctx.synchronize()


def test_a_pointer_may_move_to_another_array_by_their_difference(ctx, kernel):
    a, b, c = (ctx.zeros(32, "float32") for _ in range(3))
    kernel("hop")[1, 32](a, b, 2)
    kernel("move_by")[1, 32](a, (c.ptr - a.ptr) // 4)
    assert [set(x.to_host()) for x in (a, b, c)] == [{1}, {2}, {1}]
    kernel("move_by")[1, 32](a, (c.ptr - a.ptr) // 4 + 1)
    assert_stops(ctx, "thread (31, 0, 0)")


def test_a_pointer_in_a_struct_may_start_at_the_end(ctx, kernel):
    a = ctx.zeros(64, "float32")
    span = np.frombuffer(struct.pack("QQ", a.ptr, a.ptr + a.nbytes), "u8, u8")[0]
    kernel("walk_back")[1, 1](span, 0)
    assert a.to_host().all()
    kernel("walk_back")[1, 1](span, 1)
    assert_stops(ctx, "offset -4 of", "pointer at byte 8 of argument 1 (span)", place("walk_back"))


def test_a_vector_may_hang_over_the_end_if_it_is_only_read(ctx, kernel):
    short, whole = ctx.to_device(reals(0, 1, 7)), ctx.zeros(8, "float32")
    kernel("widened")[1, 1](kerna.unchecked(short), kerna.unchecked(whole), 1)
    np.testing.assert_array_equal(whole.to_host()[4:7], short.to_host()[4:])
    kernel("widened")[1, 1](kerna.unchecked(whole), kerna.unchecked(short), 1)
    assert_stops(ctx, "writes 16 bytes", place("widened"))


@pytest.mark.parametrize(
    ("what", "line", "size", "memory"),
    [
        (0, "first", 6, "first"),
        (1, "second", 6, "second"),
        (2, "rest", 4, "rest"),
        (3, "own", 6, "local memory"),
        (4, "weights", 5, "parameter"),
    ],
)
def test_shared_local_and_parameter_memory_have_bounds(ctx, kernel, what, line, size, memory):
    weights = np.zeros((), [("of", "i4", 5)])[()]
    launch = functools.partial(kernel("spaces")[1, 1, None, 16], ctx.zeros(2, "int32"), weights)
    for good, bad in [(0, -1), (size - 1, size)]:
        launch(what, good)
        ctx.synchronize()
        launch(what, bad)
        assert_stops(ctx, f"offset {4 * bad} of", memory, place(line))
    launch(5, 0)
    assert_stops(ctx, "offset 16 of", place("fixed"))


def test_an_index_that_changes_between_barriers_is_checked_each_time(ctx, kernel):
    out = ctx.zeros(1, "int32")
    kernel("halve")[1, 64](out, 32)
    assert out.item() == 64
    kernel("halve")[1, 64](out, 33)
    assert_stops(ctx, "thread (31, 0, 0)", "offset 256 of", place("halve"))


@pytest.mark.parametrize(
    ("variable", "option", "outcomes"),
    [
        (None, False, "-x"),
        ("0", False, "--"),
        ("1", False, "xx"),
        ("1", "none", "--"),
        ("0", True, "xx"),
    ],
)
def test_the_option_overrides_the_variable(ptx_ctx, monkeypatch, variable, option, outcomes):
    monkeypatch.setenv("KERNA_CHECK", variable or "")
    fill = ptx_ctx.load(SOURCE, check=option)["fill"]
    # The pool rounds 63 elements up, so the second overrun is harmless.
    for array, outcome in zip([slice(10), slice(63)], outcomes, strict=True):
        view = ptx_ctx.zeros(63, "float32")[array]
        fill[1, view.size + 1](view, 0)
        assert_stops(ptx_ctx) if outcome == "x" else ptx_ctx.synchronize()


def test_a_level_that_does_not_exist_is_refused(ptx_ctx, monkeypatch):
    monkeypatch.setenv("KERNA_CHECK", "yes")
    with pytest.raises(ValueError, match='KERNA_CHECK is "yes"'):
        ptx_ctx.load(SOURCE)


def test_a_guard_on_one_choice_says_nothing_of_another_between_the_same_indices(ctx, kernel):
    choose = ctx.compile(
        """__global__ void choose(int* out, const int* near, int far, unsigned n) {
          const int t = threadIdx.x, i = near[t] ? t : far, j = near[t + 32] ? t : far;
          if (i < n) out[j] = t;
        }"""
    )["choose"]
    out, near = ctx.to_device(np.full(32, -1, "int32")), np.ones(64, "int32")
    choose[1, 32](out, ctx.to_device(near), 40, 32)
    np.testing.assert_array_equal(out.to_host(), np.arange(32))
    near[-1] = 0
    choose[1, 32](out, ctx.to_device(near), 40, 32)
    assert_stops(ctx, "thread (31, 0, 0)", "offset 160 of argument 1", "at <source>:3 ")


# Each means the same in CUDA C and in NumPy, given these two.
FUNCTIONS = {"min": np.minimum, "max": np.maximum, "U": lambda x: np.int32(x).astype("uint32")}
INDICES = ["x + a", "y * a + x", "a - x", "2 * x + 1", "(x >> 1) + b", "(x & 7) * a", "(x | 3) - b"]
INDICES += ["min(x, a) + b", "max(x - a, b)", "U(x) % 5 + y", "x * y - b", "U(x + b) >> 1"]
GUARDS = ["x < a", "x >= b", "x + 1 < a", "U(x - b) < U(a)", "x != a", "x == b", "max(x, y) <= a"]
GUARDS += ["(x > b) & (y < a)", "(x < b) | (y > a)", "U(x) > U(b)", "(x != 0) & (x != a - 1)"]


@pytest.mark.parametrize("seed", range(4))
def test_a_launch_is_stopped_exactly_if_some_thread_leaves_its_array(ptx_ctx, seed):
    """Such kernels run unchecked once their launch is shown to be safe, which must be so."""
    rng = random.Random(seed)
    cases = [(rng.choice(GUARDS), index) for index in INDICES[seed::4]]
    lines = "".join(
        f"if ({guard}) out{i}[(int)({index})] = 1;\n" for i, (guard, index) in enumerate(cases)
    )
    write = ptx_ctx.compile(
        f"""#define U(x) ((unsigned)(x))
        __global__ void write(int* out0, int* out1, int* out2, int a, int b) {{
          const int x = blockIdx.x * blockDim.x + threadIdx.x, y = threadIdx.y;
          {lines}
        }}"""
    )["write"]
    stops = 0
    for _ in range(200):
        grid, block = rng.randint(1, 3), (rng.randint(1, 20), rng.randint(1, 3))
        y, x = np.mgrid[: block[1], : grid * block[0]].astype("int32")
        names = FUNCTIONS | {"x": x, "y": y, "a": rng.randint(-2, 40), "b": rng.randint(-2, 4)}
        written = [eval(index, names)[eval(guard, names)] for guard, index in cases]
        # Each array is as small as it can be; and then one of them may be an element smaller.
        sizes = [min(int(w.max(initial=0)), 9999) + 1 for w in written]
        short = rng.randrange(6)
        sizes = [max(size - (i == short), 1) for i, size in enumerate(sizes)]
        outs = [ptx_ctx.zeros(size, "int32") for size in sizes]
        write[grid, block](*outs, names["a"], names["b"])
        if any(((w < 0) | (w >= size)).any() for w, size in zip(written, sizes, strict=True)):
            stops += 1
            assert_stops(ptx_ctx, "out of bounds")
            continue
        for out, indices in zip(outs, written, strict=True):
            np.testing.assert_array_equal(np.flatnonzero(out.to_host()), np.unique(indices))
    assert 20 < stops < 195


def test_the_device_runtimes_cuda_malloc_and_cuda_free_use_the_heap(ctx, kernel):
    source = """
        .version 8.2
        .target sm_80
        .address_size 64
        .extern .func (.param .b32 e) __cudaCDP2Malloc(.param .b64 to, .param .b64 bytes);
        .extern .func (.param .b32 e) __cudaCDP2Free(.param .b64 at);
        .visible .entry k(.param .u64 out, .param .u64 bytes) {
          .reg .b64 %out, %x;
          .reg .b32 %e;
          .param .b32 e;
          .param .b64 p;
          .param .b64 q;
          ld.param.u64 %out, [out]; st.param.b64 [p], %out;
          ld.param.u64 %x, [bytes]; st.param.b64 [q], %x;
          call (e), __cudaCDP2Malloc, (p, q);
          ld.param.b32 %e, [e]; st.u32 [%out+8], %e;
          ld.u64 %x, [%out]; st.param.b64 [p], %x;
          call (e), __cudaCDP2Free, (p);
          ld.param.b32 %e, [e]; st.u32 [%out+12], %e;
        }"""
    allocate = ctx.compile(source, language="ptx")["k"]
    for size, error in [(100, 0), (1 << 40, 2)]:
        out = ctx.to_device(np.full(4, 113, "uint32"))
        allocate[1, 1](kerna.unchecked(out), size)
        words = out.to_host()
        assert (words[:2].any(), *words[2:]) == (error == 0, error, 0)
