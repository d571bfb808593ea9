// Kernels that go wrong on request. checking.c names their lines.
#include <assert.h>

__device__ int table[4];

extern "C" __global__ void touch(int* data, int* const* others, int what, int index) {
  __shared__ int tile[8];
  int own[6] = {};
  if (blockIdx.x != 2 || threadIdx.x != 5) return;
  if (what == 0) data[index] = 1;
  if (what == 1) *data = *(int*)((char*)data + index);
  if (what == 2) atomicAdd(data + index, 1);
  if (what == 3) tile[index] = 1, *data = tile[*data & 7];
  if (what == 4) own[index] = 1, *data = own[*data & 3];
  if (what == 5) table[index] = 1;
  if (what == 6) others[0][index] = 1;
  extern __shared__ int rest[];
  if (what == 7) rest[index] = 1;
}

__device__ __noinline__ int depth(int n) { return n == 0 ? 0 : 3 * depth(n - 1) % 1000 + 1; }

extern "C" __global__ void stop(int* data, int what, int count) {
  if (what == 0) assert(threadIdx.x < count);
  if (what == 1) __trap();
  if (what == 2 && threadIdx.x < 16) *data = __shfl_sync(~0u, *data, 0);
  if (what == 3) asm volatile("bar.sync 1, %0;" ::"r"(count));
  if (what == 4) *data = depth(count);
  if (what == 5) free(data);
  if (what == 6) asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(*(long long*)data));
  __syncthreads();
}
