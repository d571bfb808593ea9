// c = a + b, one thread for each element. The launch must have exactly that many threads.
__kernel void vadd(__global const float* a, __global const float* b, __global float* c) {
  const size_t i = get_global_id(0);
  c[i] = a[i] + b[i];
}

// The same for n elements, in a launch of at least n threads.
__kernel void vadd_n(__global const float* a, __global const float* b, __global float* c, int n) {
  const size_t i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}
