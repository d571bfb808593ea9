// Each block of BLOCK threads stores the sum of its share of the values.
#define BLOCK 256

// OpenCL 1.2 has no warps, and a CPU runs a block's threads one after another. So the last steps
// keep their barriers, where the CUDA version has a cheaper wait within one warp.
__kernel void block_sums(__global const long* values, __global long* partial, long n) {
  __local long sums[BLOCK];
  const uint thread = get_local_id(0);

  long sum = 0;
  for (long i = get_global_id(0); i < n; i += get_global_size(0)) sum += values[i];
  sums[thread] = sum;

  for (uint active = BLOCK / 2; active > 0; active /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < active) sums[thread] += sums[thread + active];
  }
  if (thread == 0) partial[get_group_id(0)] = sums[0];
}
