// Each block of BLOCK threads stores the sum of its share of the values.
#define BLOCK 256
#define WARP 32

// The last steps involve one warp, so they need not stop the block. Since Volta, a warp's threads
// do not run in lockstep: `volatile` alone would be a race, and each step needs a __syncwarp().
__device__ void finish_in_one_warp(volatile long* sums, unsigned lane) {
  for (unsigned active = WARP; active > 0; active /= 2) {
    if (lane < active) sums[lane] = sums[lane] + sums[lane + active];
    __syncwarp();
  }
}

extern "C" __global__ void block_sums(const long* values, long* partial, long n) {
  __shared__ long sums[BLOCK];
  const unsigned thread = threadIdx.x;
  const long threads = long{gridDim.x} * BLOCK;

  long sum = 0;
  for (long i = long{blockIdx.x} * BLOCK + thread; i < n; i += threads) sum += values[i];
  sums[thread] = sum;
  __syncthreads();

  for (unsigned active = BLOCK / 2; active > WARP; active /= 2) {
    if (thread < active) sums[thread] += sums[thread + active];
    __syncthreads();
  }
  if (thread < WARP) finish_in_one_warp(sums, thread);
  if (thread == 0) partial[blockIdx.x] = sums[0];
}
