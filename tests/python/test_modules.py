import itertools
from concurrent.futures import ThreadPoolExecutor

import kerna
import numpy as np
import pytest

from support import ROOT, assert_holds, kernels_for, random_array


def source_for(device, body):
    start = "__global__ void f(" if device.backend == "cuda" else "__kernel void f(__global "
    return f"{start}float* out) {{ {body} }}"


def test_devices_are_found_by_place_and_by_name(device):
    listed = kerna.devices()
    assert kerna.device(listed.index(device)) is kerna.device(device.id) is device
    assert any(each.backend == "opencl" for each in listed)
    assert device.name in repr(device)
    assert device.backend in device.languages
    most_threads = 1 if device.backend == "cuda" else 0x1004
    assert device.attribute(most_threads) == device.max_block_threads
    kerna.check_backend(device.backend)


@pytest.mark.parametrize("which", [99, -1, "cuda:99", "metal", 1.5])
def test_an_unknown_device_is_an_error(which):
    with pytest.raises(kerna.Error):
        kerna.device(which)


def test_the_selected_context_belongs_to_its_thread(ctx):
    default = kerna.device().default_context
    assert kerna.current_context() is default
    with ctx.selected(), ThreadPoolExecutor(1) as pool:
        assert kerna.zeros_like([1, 2]).context is ctx
        assert pool.submit(kerna.current_context).result() is default
    assert kerna.current_context() is default


def test_a_closed_context_makes_nothing_but_its_arrays_work(device):
    with device.create_context() as context:
        array = context.to_device([1, 2])
    for attempt in [context.stream, lambda: context.empty(1), lambda: context.to_device([1])]:
        with pytest.raises(kerna.HandleError, match="closed"):
            attempt()
    assert_holds(array[::-1].copy(), np.array([2, 1]))


def test_objects_may_be_closed_in_any_order(device):
    host = random_array(100)
    for order in itertools.permutations(range(4)):
        context = device.create_context()
        module, stream = context.load(kernels_for(device)), context.stream()
        array, result = context.to_device(host), context.zeros(100, "float32")
        module["add"][4, 32, stream](array, array, result, 100)
        for position in order:
            (context, stream, module, array)[position].close()
        assert_holds(result, host + host)


def test_defines_and_include_folders_reach_the_compiler(ctx, tmp_path):
    folder = tmp_path / "données 测试"
    folder.mkdir()
    (folder / "offset.h").write_text("// é\n#define OFFSET 100\n", encoding="utf-8")
    body = "out[0] = N + OFFSET; out[1] = SCALE; out[2] = ON + BARE; out[3] = SUM; out[4] = LOW;"
    path = folder / ("f.cu" if ctx.device.backend == "cuda" else "f.cl")
    path.write_text(f'#include "offset.h"\n{source_for(ctx.device, body)}')
    defines = {"N": 4, "SCALE": np.float32(0.1), "ON": True, "BARE": None, "SUM": "(1 + 2)"}
    defines["LOW"] = -np.inf
    for module in [
        ctx.load(path, defines=defines),
        ctx.compile(path.read_text(), ctx.device.backend, include_dirs=[folder], defines=defines),
    ]:
        out = ctx.zeros(5, "float32")
        module["f"][1, 1](out)
        assert_holds(out, np.float32([104, 0.1, 2, 3, -np.inf]))


def test_the_cache_is_used_unless_refused(ctx, kernels):
    assert ctx.load(str(kernels_for(ctx.device))).from_cache
    assert not ctx.load(kernels_for(ctx.device), cache=False).from_cache


def test_a_module_that_cannot_load_says_why(ctx, tmp_path):
    broken = "\n\n" + source_for(ctx.device, "*out = missing;")
    with pytest.raises(kerna.CompileError, match=r"(?s)mine\D+3.*missing"):
        ctx.compile(broken, language=ctx.device.backend, name="mine")
    with pytest.raises(OSError, match=r"absent\.cl"):
        ctx.load(tmp_path / "absent.cl")
    for keywords, words in [
        ({"language": "fortran"}, "'opencl'"),
        ({"define": {}}, "defines"),
        ({"defines": ["N=4"]}, "dict"),
        ({"defines": {"N": [4]}}, "list"),
    ]:
        with pytest.raises(kerna.Error, match=words):
            ctx.compile(broken, **keywords)
    with pytest.raises(TypeError, match=r"load\(\)"):
        ctx.compile(tmp_path)
    with pytest.raises(ValueError, match=r"is a file; use load\(\)"):
        ctx.compile(str(kernels_for(ctx.device)))


def test_a_module_lists_its_kernels(kernels):
    assert {"add", "slow_add", "reverse"} <= set(kernels)
    assert "vadd" not in kernels
    with pytest.raises(LookupError, match=r"vadd.*slow_add"):
        kernels["vadd"]


def test_a_function_describes_itself(ctx, kernels):
    add = kernels["add"]
    assert [(p.kind, p.dtype, p.is_const) for p in add.parameters] == [
        ("pointer", "float32", True),
        ("pointer", "float32", True),
        ("pointer", "float32", False),
        ("scalar", "int32", False),
    ]
    assert add.signature in repr(add)
    assert 32 <= add.max_block_threads <= ctx.device.max_block_threads
    assert add.occupancy((8, 4)) >= 1
    assert add.occupancy(add.max_block_threads * 2) == 0
    assert add.registers > 0 or ctx.device.backend != "cuda"


def test_ptx_is_checked_in_full_once_declared(ctx, cuda):
    module = ctx.load(ROOT / "ptx/vadd.ptx")
    vadd = module.function("vadd", "const float* a, const float* b, float* c")
    host = random_array((3, 4))
    a, c = ctx.to_device(host), ctx.empty((3, 4), "float32")
    with pytest.raises(TypeError, match="float64"):
        vadd[12, 1](a, a, ctx.empty((3, 4), "float64"))
    vadd[12, 1](a, a, c)
    assert_holds(c, host + host)


def test_templates_are_found_by_their_instance(ctx, cuda):
    source = "template <class T> __global__ void twice(T* x) { *x *= 2; }"
    cell = ctx.to_device([21])
    ctx.compile(source, "cuda", instances=["twice<long>"])["twice<long>"][1, 1](cell)
    assert cell[0] == 42


def test_constant_memory_reaches_the_kernel(ctx, kernels):
    host, weights = random_array((2, 4))
    values = ctx.to_device(host)
    if kernels.language == "cuda":
        kernels.variable("weights", "float32").copy_from(weights)
        kernels["weigh"][4, 1](values)
    else:
        with pytest.raises(kerna.Error, match="__constant"):
            kernels.variable("weights", "float32")
        kernels["weigh"][4, 1](values, ctx.to_device(weights))
    assert_holds(values, host * weights)


def test_ranges_nest_and_close_on_errors():
    with pytest.raises(ZeroDivisionError), kerna.nvtx_range("outer"), kerna.nvtx_range("inner"):
        _ = 1 / 0
    assert kerna.nvtx_range("each call")(lambda: 5)() == 5


def test_code_gives_ptx_and_signatures_that_a_module_agrees_with(ctx):
    code = kerna.Code.load(ROOT / "ptx/vadd.cu")
    described = {function.name: function for function in code.functions}["vadd_n"]
    assert (code.language, described.symbol) == ("cuda", "vadd_n")
    assert [(p.name, p.dtype) for p in described.parameters[2:]] == [
        ("c", "float32"),
        ("n", "int32"),
    ]
    assert sorted(ctx.compile(code.ptx)) == ["vadd", "vadd_n"]
    assert "sm_90" in kerna.Code.compile("__global__ void f() {}", options=["-arch=compute_90"]).ptx
    with pytest.raises(kerna.UnsupportedError, match="OpenCL"):
        kerna.Code.load(ROOT / "ptx/vadd.cl")


def test_the_cache_can_be_counted_and_cleared(tmp_path, monkeypatch):
    monkeypatch.setenv("KERNA_CACHE_DIR", str(tmp_path))
    assert [kerna.Code.load(ROOT / "ptx/vadd.cu").from_cache for _ in range(2)] == [False, True]
    info = kerna.cache_info()
    assert (info.folder, info.problem, info.entry_count) == (str(tmp_path), "", 1)
    kerna.clear_cache()
    assert kerna.cache_info().used_bytes == 0 < info.used_bytes


def test_a_component_is_found_by_its_name():
    assert "libOpenCL" in kerna.find_component("opencl_loader")
    with pytest.raises(ValueError, match="'nvrtc'"):
        kerna.find_component("compiler")


def test_a_limit_is_the_nearest_that_the_device_has(ctx):
    device, before = ctx.device, ctx.device.limit("stack")
    device.set_limit("stack", before + 1024)
    after = device.limit("stack")
    device.set_limit("stack", before)
    assert after == before + (1024 if device.backend == "cuda" else 0)
    with pytest.raises(ValueError, match="heap"):
        device.limit("pile")
