// Cooperative groups within a block.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

// Takes a multiple of 8.
__global__ void tile_statistics(const int* in, int* running, int* maxima) {
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  const auto i = cg::this_grid().thread_rank();
  running[i] = cg::inclusive_scan(tile, in[i]);
  const int maximum = cg::reduce(tile, in[i], cg::greater<int>());
  if (tile.thread_rank() == 0) maxima[i / 8] = maximum;
}

__global__ void keep_odd(const int* in, int* out, int* count, int n) {
  const auto i = cg::this_grid().thread_rank();
  if (i >= n || in[i] % 2 == 0) return;
  const cg::coalesced_group active = cg::coalesced_threads();
  int start = 0;
  if (active.thread_rank() == 0) start = atomicAdd(count, active.size());
  out[active.shfl(start, 0) + active.thread_rank()] = in[i];
}

__global__ void sum_by_label(const int* labels, const int* values, int* sums, int n) {
  const auto i = cg::this_grid().thread_rank();
  if (i >= n) return;
  const cg::coalesced_group peers = cg::labeled_partition(cg::coalesced_threads(), labels[i]);
  const int sum = cg::reduce(peers, values[i], cg::plus<int>());
  if (peers.thread_rank() == 0) atomicAdd(sums + labels[i], sum);
}

__global__ void reverse_blocks(const int* in, int* out) {
  __shared__ int tile[1024];
  const cg::thread_block block = cg::this_thread_block();
  const unsigned start = block.group_index().x * block.size();
  cg::memcpy_async(block, tile, in + start, sizeof(int) * block.size());
  cg::wait(block);
  out[start + block.thread_rank()] = tile[block.size() - 1 - block.thread_rank()];
}
