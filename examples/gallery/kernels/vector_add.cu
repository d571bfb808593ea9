// c = a + b, in a launch of at least n threads.
extern "C" __global__ void vector_add(const float* a, const float* b, float* c, long n) {
  const long i = long{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
