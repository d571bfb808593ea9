// Copies `in` to `out`, and reports a negative number as failure 1 and a zero as failure 2.
__kernel void copy_positive(__global const int* in, __global int* out, __global uint* report) {
  const size_t i = get_global_id(0);
  if (in[i] > 0) {
    out[i] = in[i];
  } else if (atomic_cmpxchg(report, 0, 1) == 0) {
    report[2] = get_local_id(0);
    report[5] = get_group_id(0);
    ((__global long*)report)[4] = in[i];
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    report[1] = in[i] < 0 ? 1 : 2;
  }
}
