import shutil
from pathlib import Path

import kerna
import numpy as np
import pytest

from support import assert_holds, random_array, run

HERE = Path(__file__).parent
SYNCING = {"by_groups", "in_a_callee", "last_block_leaves"}


def mixed(values, rounds):
    for _ in range(rounds):
        values = 3 * values + values[::-1] + np.arange(len(values), dtype="uint32")
    return values


def kernels_that(attribute, code):
    return {kernel.name for kernel in code.functions if getattr(kernel, attribute)}


@pytest.fixture(scope="module")
def cooperative(load):
    return load("cooperative.cu", "cooperative")


class TestCooperativeLaunch:
    @pytest.mark.parametrize("options", [[], ["-G"]])
    def test_the_code_shows_which_kernels_need_it(self, options):
        code = kerna.Code.load(HERE / "cooperative.cu", options=options)
        found = kernels_that("is_cooperative", code)
        assert found == SYNCING

    def test_a_cubin_shows_it_too(self, tmp_path):
        ptxas = shutil.which("ptxas", path=Path(kerna.find_component("nvcc")).parent)
        (tmp_path / "k.ptx").write_text(kerna.Code.load(HERE / "cooperative.cu").ptx)
        for gpu in ("sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"):
            run([ptxas, f"-arch={gpu}", "k.ptx", "-o", "k.cubin"], cwd=tmp_path)
            found = kernels_that("is_cooperative", kerna.Code.load(tmp_path / "k.cubin"))
            assert found == SYNCING, gpu

    @pytest.mark.parametrize(("grid", "block"), [(1, 1), (7, 50), ((3, 2, 2), (8, 4, 2))])
    def test_a_kernel_that_syncs_its_grid_gets_it_unasked(self, ctx, cooperative, grid, block):
        host = random_array(np.prod(grid) * np.prod(block), "uint32")
        values = ctx.to_device(host)
        cooperative["by_groups"][grid, block](values, 5)
        assert_holds(values, mixed(host, 5))

    def test_so_does_one_whose_callee_syncs(self, ctx, cooperative):
        values = ctx.zeros(5, "int32")
        cooperative["in_a_callee"][4, 1](values)
        assert values.to_host()[4] == 4

    def test_a_grid_too_large_is_refused_with_the_largest_that_fits(self, ctx, cooperative):
        kernel = cooperative["by_groups"]
        most = kernel.max_cooperative_blocks(256)
        host = random_array((most + 1) * 256, "uint32")
        values = ctx.to_device(host)
        with pytest.raises(ValueError, match=f"at most {most} blocks of 256 threads"):
            kernel[most + 1, 256](values, 2)
        kernel[most, 256](values, 2)
        assert_holds(values, np.append(mixed(host[:-256], 2), host[-256:]))

    def test_a_barrier_by_hand_works_on_request(self, ctx, cooperative):
        kernel = cooperative["by_hand"]
        most = kernel.max_cooperative_blocks(64)
        host = random_array(most * 64, "uint32")
        values, counter = ctx.to_device(host), ctx.zeros(1, "uint32")
        with pytest.raises(ValueError, match="the launch is cooperative"):
            kernel.for_blocks(most + 1, 64, cooperative=True)(values, 3, counter)
        kernel.for_blocks(most, 64, cooperative=True)(values, 3, counter)
        assert_holds(values, mixed(host, 3))

    def test_a_small_grid_runs_at_once_even_unasked(self, ctx, cooperative):
        host = random_array(40 * 64, "uint32")
        values = ctx.to_device(host)
        cooperative["by_hand"][40, 64](values, 2, ctx.zeros(1, "uint32"))
        assert_holds(values, mixed(host, 2))

    def test_a_cpu_takes_the_grids_of_a_large_gpu(self, ctx, cooperative):
        if not ctx.device.is_cpu:
            pytest.skip("takes a CPU")
        kernel = cooperative["by_groups"]
        for threads, on_gpu in [(32, 32), (256, 8), (1024, 2)]:
            here = kernel.occupancy(threads) * ctx.device.compute_units
            assert kernel.max_cooperative_blocks(threads) >= max(132 * on_gpu, here)

    def test_a_cpu_reports_a_block_that_leaves_the_others_waiting(self, ctx, cooperative):
        if not ctx.device.is_cpu:
            pytest.skip("a GPU would hang")
        kernel = cooperative["last_block_leaves"]
        kernel[50, 40](1)
        with pytest.raises(kerna.StoppedError, match="another block has ended without"):
            ctx.synchronize()
        kernel[50, 40](0)
        ctx.synchronize()

    @pytest.mark.parametrize("options", [{"check": True}, {"options": ["-G"]}])
    def test_it_works_with_strict_checks_and_in_a_debug_build(self, ctx, cooperative, options):
        if not ctx.device.is_cpu:
            pytest.skip("takes a CPU")
        values = ctx.zeros(5, "int32")
        ctx.load(HERE / "cooperative.cu", **options)["in_a_callee"][4, 33](values)
        assert values.to_host()[4] == 4

    def test_other_kernels_of_the_module_get_it_only_on_request(self, ctx, cooperative):
        is_valid = ctx.zeros(1, "int32")
        asks = cooperative["asks"]
        asks.for_blocks(2, 1, cooperative=True)(is_valid)
        assert is_valid.to_host()[0] == 1
        too_many = asks.max_cooperative_blocks(1) + 1
        asks[too_many, 1](is_valid)
        with pytest.raises(ValueError, match="the launch is cooperative"):
            asks.for_blocks(too_many, 1, cooperative=True)(is_valid)

    def test_a_graph_keeps_it(self, ctx, cooperative):
        host, stream = random_array(6 * 32, "uint32"), ctx.stream()
        values = ctx.to_device(host)
        with stream.record_graph() as graph:
            cooperative["by_groups"][6, 32, stream](values, 2)
        graph.launch()
        graph.launch()
        assert_holds(values, mixed(host, 4))


class TestClusters:
    @pytest.mark.parametrize(
        ("name", "grid", "cluster"),
        [
            ("in_pairs", (6, 1, 1), None),
            ("any_size", (12, 1, 1), (4, 1, 1)),
            ("any_size", (4, 6, 2), (2, 3, 1)),
        ],
    )
    def test_blocks_read_each_others_shared_memory(self, ctx, load, name, grid, cluster):
        kernel = load("clusters.cu", "clusters")[name]
        host = random_array((*grid[::-1], 64), "int32")
        values = ctx.to_device(host)
        kernel.for_blocks(grid, 64, cluster=cluster)(values)
        x, y, z = cluster or kernel.cluster
        expected = host.copy()
        for k, j, i in np.ndindex(grid[2] // z, grid[1] // y, grid[0] // x):
            part = expected[k * z : k * z + z, j * y : j * y + y, i * x : i * x + x]
            part[...] = np.roll(part.reshape(-1, 64), -1, axis=0).reshape(part.shape)
        assert_holds(values, expected)

    @pytest.mark.parametrize(
        ("name", "grid", "cluster", "words"),
        [
            ("in_pairs", 5, None, "2 does not divide 5"),
            ("in_pairs", 4, 4, "fixes its cluster at 2 blocks, not 4"),
            ("any_size", (4, 3), (2, 2), "along y, 2 does not divide 3"),
            ("any_size", 64, 64, "a cluster of 64 blocks is over the limit"),
        ],
    )
    def test_a_wrong_cluster_is_refused(self, ctx, load, name, grid, cluster, words):
        kernel = load("clusters.cu", "clusters")[name]
        with pytest.raises(ValueError, match=words):
            kernel.for_blocks(grid, 64, cluster=cluster)(ctx.zeros(64 * 64, "int32"))


class TestDependentLaunch:
    def test_the_code_shows_which_kernels_may_start_early(self):
        code = kerna.Code.load(HERE / "dependent.cu", options=["-arch=compute_90"])
        expected = {"waits_first", "reads_first", "one_waits_for_all"}
        assert kernels_that("is_dependent", code) == expected

    @pytest.mark.parametrize(
        "name", ["waits_first", "reads_first", "one_waits_for_all", "writes_first", "never_waits"]
    )
    def test_a_kernel_sees_the_results_of_the_one_ahead(self, ctx, load, name):
        module = load("dependent.cu", "dependent")
        slow, expected = ctx.zeros(64, "uint32"), ctx.zeros(64, "uint32")
        for seed in range(20):
            module["produce"][1, 64](expected, seed)
            out = ctx.zeros(64, "uint32")
            module["produce"][1, 64](slow, seed)
            module[name].for_blocks(1, 64, dependent=True)(slow, out)
            assert_holds(out, expected.to_host() + 1)

    def test_its_functions_compile_for_any_gpu_and_beside_nvidias_own(self):
        source = (HERE / "dependent.cu").read_text()
        assert not kernels_that("is_dependent", kerna.Code.compile(source))
        code = kerna.Code.compile(f"#include <cuda_runtime.h>\n{source}", options=["-arch=sm_90"])
        assert "waits_first" in kernels_that("is_dependent", code)


@pytest.fixture(scope="module")
def module(load):
    return load("offset.cl", "offset")


class TestGlobalOffset:
    @pytest.mark.parametrize("offset", [(0, 0), (5, 3), (99_970, 69_999), (2**32 - 7, 2**40)])
    def test_ids_start_from_it(self, ctx, module, offset):
        out = ctx.to_device(np.full((4, 64, 3), -1))
        launch = module["ids"].for_threads((64, 4), (32, 2), offset=offset)
        if "NVIDIA" in ctx.device.driver and max(offset) >= 2**31:
            with pytest.raises(kerna.UnsupportedError, match=r"2\^31"):
                launch(out, 20)
            return
        launch(out, 20)
        y, x = np.indices((4, 64)) + np.array(offset[::-1]).reshape(2, 1, 1)
        tests = (x >= 100000) + 2 * (x >= 2**32) + 4 * (x.astype("int32") < 20) + 8 * (y > 70000)
        assert_holds(out, np.stack([x, y // 3, tests], axis=-1))

    def test_a_threads_accesses_keep_their_order(self, ctx, module):
        host = random_array((200, 2), "int32")
        a = ctx.to_device(host)
        module["pairs"].for_blocks(2, 64, offset=37)(a)
        host[37:165, 0] += 1
        host[37:165, 1] += host[37:165, 0]
        assert_holds(a, host)

    @pytest.mark.parametrize(
        ("offset", "words"),
        [((0, 1), "has 1 dimension"), (2**64 - 64, "largest index"), (-1, "must be from 0")],
    )
    def test_a_wrong_one_is_refused(self, ctx, module, offset, words):
        with pytest.raises(ValueError, match=words):
            module["pairs"].for_blocks(1, 64, offset=offset)(ctx.zeros(128, "int32"))

    def test_ptx_has_none(self, ctx):
        if "ptx" not in ctx.device.languages:
            pytest.skip("this device does not load PTX")
        a = ctx.zeros(4, "float32")
        with pytest.raises(kerna.UnsupportedError, match=r"a global offset.* takes OpenCL C"):
            ctx.load("ptx/vadd.ptx")["vadd"].for_blocks(1, 1, offset=1)(a, a, a)


@pytest.mark.parametrize("attribute", [{"cooperative": True}, {"cluster": 2}])
def test_opencl_c_says_what_it_lacks(ctx, attribute):
    if ctx.device.backend != "opencl":
        pytest.skip("takes OpenCL")
    a = ctx.zeros(2, "float32")
    with pytest.raises(kerna.UnsupportedError, match=f"cannot have .* on {ctx.device.id}"):
        ctx.load("ptx/vadd.cl")["vadd"].for_blocks(2, 1, **attribute)(a, a, a)


def test_hints_change_no_result_on_any_device(ctx):
    vadd = ctx.load("ptx/vadd.cu" if ctx.device.backend == "cuda" else "ptx/vadd.cl")["vadd_n"]
    host, stream = random_array(100), ctx.stream(priority=-100)
    assert (stream.priority < 0) == ("priorities" in ctx.device.features)
    assert ctx.stream().priority == 0
    for carveout in (0, 50, 100):
        a, c = ctx.to_device(host), ctx.zeros(100, "float32")
        vadd.for_blocks(2, 64, stream=stream, dependent=True, carveout=carveout)(a, a, c, 100)
        assert_holds(c, 2 * host)
    with pytest.raises(ValueError, match="from 0 to 100 percent, not 101"):
        vadd.for_blocks(2, 64, carveout=101)(a, a, c, 100)
