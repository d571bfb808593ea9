"""Each work-item of OpenCL C takes its own branches, wherever the barriers before them stand."""

import os

import kerna
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def opencl(device):
    if device.backend != "opencl":
        pytest.skip("takes an OpenCL device")


def kernel_of(ctx, source):
    module = ctx.compile(source, "opencl")
    is_pocl_5 = ctx.device.driver.startswith("Portable Computing Language 5.")
    if is_pocl_5 and os.environ.get("POCL_WORK_GROUP_METHOD") != "cbs":
        with pytest.raises(kerna.UnsupportedError, match="POCL_WORK_GROUP_METHOD=cbs"):
            module["k"]
        pytest.skip("it is refused, since PoCL 5 gets it wrong with any build options")
    return module["k"]


@pytest.mark.parametrize("other", ["else if (t == n - 1) c[g] = -1;", "return"])
def test_a_last_branch_is_each_thread_s_own_after_a_conditional_barrier(ctx, other):
    total = """for (int d = 2; d <= 64; d *= 2) {
                 if ((t + 1) % d == 0) s[t] += s[t - d / 2];
                 barrier(CLK_LOCAL_MEM_FENCE);
               }
               if (t == 63) c[g] = s[t];"""
    body = """local int s[64]; int t = get_local_id(0), g = get_group_id(0);
              s[t] = a[64 * g + t]; barrier(CLK_LOCAL_MEM_FENCE);"""
    if other == "return":
        body += f"if (n == 3) {{ if (t == 5) c[g] = s[1]; return; }} {total}"
    else:
        body += f"if (n == 64) {{ {total} }} {other}"
    source = f"kernel void k(global int* a, global int* c, int n) {{ {body} }}"
    a, c = np.random.default_rng(0).integers(0, 99, (16, 64), "int32"), ctx.zeros(16, "int32")
    kernel_of(ctx, source)[16, 64](ctx.to_device(a), c, 64)
    np.testing.assert_array_equal(c.to_host(), a.sum(axis=1))


def test_a_branch_on_a_sum_is_each_thread_s_own_after_a_loop_with_barriers(ctx):
    source = """kernel void k(global int* a, global int* c, int n) {
      local int s[64]; int t = get_local_id(0), total = 0;
      for (int j = 0; j < n; ++j) {
        s[t] = a[64 * j + t]; barrier(CLK_LOCAL_MEM_FENCE);
        total += s[63 - t]; barrier(CLK_LOCAL_MEM_FENCE);
      }
      if (total < 150) c[t] = 1;
    }"""
    a, c = np.random.default_rng(0).integers(0, 99, (3, 64), "int32"), ctx.zeros(64, "int32")
    kernel_of(ctx, source)[1, 64](ctx.to_device(a), c, 3)
    np.testing.assert_array_equal(c.to_host(), a.sum(axis=0)[::-1] < 150)


@pytest.mark.parametrize("pointer", ["local int*", "Pointer"])
def test_a_block_keeps_its_own_memory_when_a_static_function_takes_it(ctx, pointer):
    source = f"""{"typedef local int* Pointer;" if pointer == "Pointer" else ""}
    static __attribute__((noinline)) void put({pointer} s, int t, int v) {{ s[t] = v; }}
    static __attribute__((noinline)) int get({pointer} s, int t) {{ return s[63 - t]; }}
    kernel void k(global int* c) {{
      local int s[64];
      put(s, get_local_id(0), get_global_id(0)); barrier(CLK_LOCAL_MEM_FENCE);
      for (volatile int spin = 0; spin < 2000; ++spin) {{}}
      c[get_global_id(0)] = get(s, get_local_id(0));
    }}"""
    c = ctx.zeros((512, 64), "int32")
    ctx.compile(source, "opencl")["k"][512, 64](c)
    np.testing.assert_array_equal(c.to_host(), np.arange(c.size).reshape(c.shape)[:, ::-1])
