// c = a + b, in a launch of at least n threads.
__kernel void vector_add(__global const float* a, __global const float* b, __global float* c,
                         long n) {
  const long i = get_global_id(0);
  if (i < n) c[i] = a[i] + b[i];
}
