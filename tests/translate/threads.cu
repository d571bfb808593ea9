// Kernels that lean on the order in which threads run, and on what the driver supplies.
#include <stdio.h>

// The lanes take turns, and each must see the last one's store.
extern "C" __global__ void relay(int* data) {
  __shared__ volatile int total[4];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  if (lane == 0) total[warp] = 0;
  const int own = data[threadIdx.x];
#pragma unroll 1
  for (int turn = 0; turn < 32; ++turn) {
    const int seen = total[warp];
    if (lane == turn) total[warp] = data[threadIdx.x] = seen + own;
  }
}

// Each thread waits for the one after it, and then takes a lock.
extern "C" __global__ void spin(int* lock, volatile int* count) {
  __shared__ volatile int turn;
  if (threadIdx.x == 0) turn = blockDim.x - 1;
  __syncthreads();
  while (turn != threadIdx.x) {
  }
  turn = threadIdx.x - 1;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  *count = *count + 1;
  __threadfence();
  atomicExch(lock, 0);
}

// Any barrier may be skipped, so the code after one follows from all those before.
extern "C" __global__ void rotate(int* data, unsigned long long steps) {
  __shared__ int ring[2][64];
  int value = data[threadIdx.x], side = 0;
#pragma unroll
  for (int i = 0; i < 40; ++i) {
    if (steps >> i & 1) {
      ring[side][threadIdx.x] = value;
      __syncthreads();
      value = ring[side][(threadIdx.x + 1) % blockDim.x];
      side ^= 1;
    }
    value ^= i;
  }
  data[threadIdx.x] = value;
}

extern "C" __global__ void print(int* counts) {
  const char word[] = {'a', char('b' + *counts), 0};
  *counts =
      printf("%d|%-4s|%6.2f|%llx|%c|%hhu|%.1s|100%%\n", -7, word, 1.5f, 1ULL << 40, 'z', 257, "xy");
}

__device__ int scale = 3;

extern "C" __global__ void scaled(int* data) { data[threadIdx.x] *= scale; }

extern "C" __global__ void needs_a_gpu(int* data) {
  asm volatile("mov.u32 %0, %%pm0;" : "=r"(*data));
}
