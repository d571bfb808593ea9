// Small kernels whose result depends on their order, their grid and their block.
__device__ void spin(int nanoseconds) {
  const auto now = [] {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  if (nanoseconds == 0) return;
  for (const auto start = now(); now() - start < nanoseconds;) {
  }
}

__device__ bool is_last() { return blockIdx.x == gridDim.x - 1 && threadIdx.x == 0; }

extern "C" __global__ void add(unsigned* x, unsigned v, int nanoseconds) {
  spin(nanoseconds);
  if (is_last()) *x += v + gridDim.x;
}

extern "C" __global__ void times(unsigned* x, unsigned v, int nanoseconds) {
  spin(nanoseconds);
  if (is_last()) *x *= 2 * v + 1;
}

extern "C" __global__ void flip(unsigned* x, unsigned v, int nanoseconds) {
  extern __shared__ unsigned tile[];
  tile[threadIdx.x] = v + threadIdx.x;
  __syncthreads();
  spin(nanoseconds);
  if (is_last()) *x ^= tile[blockDim.x - 1];
}
