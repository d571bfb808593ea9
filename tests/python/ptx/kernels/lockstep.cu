// As people wrote before Volta: a warp is taken to run in step, so it needs no barrier.

// Takes a power of two from 64 up.
__global__ void unrolled_sum(const int* in, int* out) {
  __shared__ int sums[1024];
  const int t = threadIdx.x;
  sums[t] = in[blockIdx.x * blockDim.x + t];
  __syncthreads();
  for (int half = blockDim.x / 2; half > 32; half /= 2) {
    if (t < half) sums[t] += sums[t + half];
    __syncthreads();
  }
  if (t < 32) {
    volatile int* last = sums;
    for (int half = 32; half > 0; half /= 2) last[t] += last[t + half];
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}

// With no barrier at all.
__global__ void guarded_scan(const int* in, int* out) {
  __shared__ volatile int sums[1024];
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  sums[t] = in[i];
  for (int distance = 1; distance < 32; distance *= 2) {
    if (t % 32 >= distance) sums[t] = sums[t] + sums[t - distance];
  }
  out[i] = sums[t];
}
