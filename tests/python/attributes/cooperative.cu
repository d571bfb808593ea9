#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// Each round, every thread adds the value of its mirror image, which is in another block.
template <void sync(unsigned*)>
__device__ void mix(unsigned* values, int rounds, unsigned* counter) {
  const cg::grid_group grid = cg::this_grid();
  const unsigned own = grid.thread_rank(), other = grid.size() - 1 - own;
  __shared__ unsigned kept[1024];
  for (int round = 0; round < rounds; ++round) {
    kept[cg::this_thread_block().thread_rank()] = values[other];
    sync(counter);
    values[own] = 3 * values[own] + kept[cg::this_thread_block().thread_rank()] + own;
    sync(counter);
  }
}

__device__ void sync_grid(unsigned*) { cg::this_grid().sync(); }

// A barrier that the compiler knows nothing of.
__device__ void sync_by_hand(unsigned* counter) {
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    const unsigned goal = (atomicAdd(counter, 1) / gridDim.x + 1) * gridDim.x;
    while (*(volatile unsigned*)counter < goal) {
    }
    __threadfence();
  }
  __syncthreads();
}

__global__ void by_groups(unsigned* values, int rounds) { mix<sync_grid>(values, rounds, nullptr); }

__global__ void by_hand(unsigned* values, int rounds, unsigned* counter) {
  mix<sync_by_hand>(values, rounds, counter);
}

__noinline__ __device__ void sync_far_away() { cg::this_grid().sync(); }

__global__ void in_a_callee(int* values) {
  values[blockIdx.x] = 1;
  sync_far_away();
  if (blockIdx.x == 0) values[4] = values[0] + values[1] + values[2] + values[3];
}

__global__ void only_counts(unsigned* count) {
  const cg::grid_group grid = cg::this_grid();
  atomicAdd(count, grid.thread_rank() % 2);
}

__global__ void asks(int* is_valid) { *is_valid = cg::this_grid().is_valid(); }

__global__ void last_block_leaves(int leaves) {
  cg::this_grid().sync();
  if (leaves && blockIdx.x == gridDim.x - 1) return;
  cg::this_grid().sync();
}
