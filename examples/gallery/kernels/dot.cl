// Each block stores its share of the dot product of a and b. A block has a power of two threads,
// and the launch gives it one float of shared memory for each, which becomes `sums`.
__kernel void partial_dots(__global const float* a, __global const float* b,
                           __global float* partial, long n, __local float* sums) {
  const uint thread = get_local_id(0);

  float sum = 0;
  for (long i = get_global_id(0); i < n; i += get_global_size(0)) sum += a[i] * b[i];
  sums[thread] = sum;

  for (uint active = get_local_size(0) / 2; active > 0; active /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (thread < active) sums[thread] += sums[thread + active];
  }
  if (thread == 0) partial[get_group_id(0)] = sums[0];
}
