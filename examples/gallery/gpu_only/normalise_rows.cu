// Scales each row of a matrix to length 1, with one read and one write of global memory. A cluster
// holds a band of whole rows in its blocks' shared memory, a tile in each. TMA moves the tiles: it
// reads zeros past the matrix's edges and writes nothing there, so no thread checks a bound.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cuda/ptx>

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

// The maps' box. A block has one warp for each row.
constexpr int tile_rows = 8, tile_columns = 256;

extern "C" __global__ void normalise_rows(const __grid_constant__ CUtensorMap in,
                                          const __grid_constant__ CUtensorMap out) {
  __shared__ alignas(128) float tile[tile_rows][tile_columns];
  __shared__ float squares[tile_rows];
  __shared__ uint64_t loaded;
  const cg::cluster_group cluster = cg::this_cluster();
  const int lane = threadIdx.x, row = threadIdx.y;
  const bool is_first = lane == 0 && row == 0;
  const int corner[] = {int(blockIdx.x) * tile_columns, int(blockIdx.y) * tile_rows};

  if (is_first) {
    ptx::mbarrier_init(&loaded, 1);
    ptx::fence_proxy_async();
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &loaded,
                                   sizeof tile);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &in, corner, &loaded);
  }
  __syncthreads();
  while (!ptx::mbarrier_try_wait_parity(&loaded, 0)) {
  }

  float sum = 0;
  for (int i = lane; i < tile_columns; i += 32) sum += tile[row][i] * tile[row][i];
  for (int apart = 16; apart > 0; apart /= 2) sum += __shfl_xor_sync(~0U, sum, apart);
  if (lane == 0) squares[row] = sum;
  cluster.sync();

  float total = 0;
  for (unsigned block = 0; block < cluster.num_blocks(); ++block) {
    total += cluster.map_shared_rank(squares, block)[row];
  }
  const float scale = total > 0 ? rsqrtf(total) : 0;
  for (int i = lane; i < tile_columns; i += 32) tile[row][i] *= scale;
  ptx::fence_proxy_async();  // TMA must see those writes.
  cluster.sync();            // And no block may end while another reads its memory.

  if (is_first) {
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &out, corner, tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
}
