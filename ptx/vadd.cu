// c = a + b, one thread for each element. The launch must have exactly that many threads.
extern "C" __global__ void vadd(const float* a, const float* b, float* c) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  c[i] = a[i] + b[i];
}

// The same for n elements, in a launch of at least n threads.
extern "C" __global__ void vadd_n(const float* a, const float* b, float* c, int n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
