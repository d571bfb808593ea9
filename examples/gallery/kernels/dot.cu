// Each block stores its share of the dot product of a and b. A block has a power of two threads,
// and the launch gives it one float of shared memory for each.
extern "C" __global__ void partial_dots(const float* a, const float* b, float* partial, long n) {
  extern __shared__ float sums[];
  const unsigned thread = threadIdx.x;
  const long threads = long{gridDim.x} * blockDim.x;

  float sum = 0;
  for (long i = long{blockIdx.x} * blockDim.x + thread; i < n; i += threads) sum += a[i] * b[i];
  sums[thread] = sum;

  for (unsigned active = blockDim.x / 2; active > 0; active /= 2) {
    __syncthreads();
    if (thread < active) sums[thread] += sums[thread + active];
  }
  if (thread == 0) partial[blockIdx.x] = sums[0];
}
