// Threads that work together, through cooperative groups and libcu++.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>

#include "probe.cuh"

namespace cg = cooperative_groups;

PROBE(tiles) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const auto four = cg::tiled_partition<4>(warp);
  const auto some = cg::binary_partition(warp, p.word(0) & 1);
  EXACT(cg::reduce(warp, p.word(1), cg::bit_xor<unsigned>()));
  SAME(cg::reduce(four, p.real(1), cg::plus<float>()));
  EXACT(cg::exclusive_scan(some, p.word(2)));
  EXACT(four.ballot(p.word(3) & 1) + 16 * four.match_any(p.word(3) & 3));
  EXACT(some.shfl_down(p.wide(4), 0) + some.thread_rank() + cg::this_grid().thread_rank());
  EXACT(cg::tiled_partition(cg::this_thread_block(), 8).thread_rank());
}

PROBE(tiles_of_two_warps) {
  __shared__ cg::block_tile_memory<128> memory;
  const auto tile = cg::tiled_partition<64>(cg::this_thread_block(memory));
  if (t >= 64) return;
  EXACT(cg::reduce(tile, p.word(0), cg::plus<unsigned>()));
  EXACT(cg::inclusive_scan(tile, p.word(1)));
}

__device__ __noinline__ unsigned from_neighbour(unsigned mask, unsigned value) {
  return __shfl_xor_sync(mask, value, 1);
}

PROBE(parting_lanes) {
  unsigned value = p.word(0);
  for (unsigned left = ~0u, round = 0; left >> t % 32 & 1; ++round) {
    value += __popc(left);
    left = __ballot_sync(left, p.word(round) % 4 != 0 && round < 6);
  }
  EXACT(value);
  value = t % 2 ? from_neighbour(~0u, value) : 3 * from_neighbour(~0u, value + 1);
  EXACT(value);
  EXACT(__syncthreads_count(value & 1) + 100 * __syncthreads_and(t < 99));
  if (t % 32 >= 20) return;
  EXACT(__ballot_sync(0xfffff, value & 2));
}

__device__ unsigned long long cells[probe_threads][2];

template <class T, cuda::thread_scope scope>
__device__ void update(Probe& p, void* cell) {
  cuda::atomic_ref<T, scope> atom(*static_cast<T*>(cell));
  atom = T(p.word(0) % 100);
  atom.fetch_add(T(p.word(1) % 20));
  atom.fetch_max(T(p.word(2) % 120), cuda::memory_order_relaxed);
  T expected = T(50);
  atom.compare_exchange_strong(expected, T(7));
  SAME(atom.exchange(T(1)) + expected);
}

PROBE(atomics) {
  __shared__ double own[96];
  update<signed char, cuda::thread_scope_device>(p, (char*)cells[p.thread] + t % 4);
  update<short, cuda::thread_scope_block>(p, own + t);
  update<float, cuda::thread_scope_system>(p, cells[p.thread]);
  update<double, cuda::thread_scope_block>(p, own + t);
  update<long long, cuda::thread_scope_device>(p, cells[p.thread]);
  EXACT(atomicSub_block((int*)cells[p.thread], t) + atomicXor_system(cells[p.thread], p.wide(0)));
#if __CUDA_ARCH__ >= 900
  float2* pair = (float2*)cells[p.thread];
  *pair = {p.real(0), p.real(1)};
  atomicAdd(pair, {p.real(2), p.real(3)});
  SAME(pair->x - pair->y);
#endif
}

PROBE(pipelines) {
  __shared__ unsigned staged[2][96];
  __pipeline_memcpy_async(&staged[0][t], p.words + t, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  auto pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(&staged[1][t], p.words + t + 96, sizeof(unsigned), pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  __syncthreads();
  EXACT(staged[0][95 - t] ^ staged[1][t / 2]);
}

#pragma nv_diag_suppress static_var_with_dynamic_init

PROBE(split_barriers) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  __shared__ unsigned staged[96];
  if (t == 0) init(&barrier, 96);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), staged, p.words, sizeof staged, barrier);
  barrier.arrive_and_wait();
  for (int round = 1; round < 4; ++round) {
    const unsigned other = staged[(t + 17 * round) % 96];
    barrier.wait(barrier.arrive());
    staged[t] += other;
    barrier.arrive_and_wait();
  }
  EXACT(staged[t]);
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> locks[2] = {
    cuda::binary_semaphore<cuda::thread_scope_device>(1),
    cuda::binary_semaphore<cuda::thread_scope_device>(1)};

PROBE(semaphores) {
  __shared__ unsigned total;
  if (t == 0) total = 0;
  __syncthreads();
  if (t % 32 == 7) {
    locks[blockIdx.x].acquire();
    total += p.word(0);
    locks[blockIdx.x].release();
  }
  __syncthreads();
  EXACT(total);
}
