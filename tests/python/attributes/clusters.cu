#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// Each block takes the values of the next in its cluster, from that one's shared memory.
__device__ void rotate(int* values) {
  __shared__ int own[64];
  const cg::cluster_group cluster = cg::this_cluster();
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  own[threadIdx.x] = values[block * 64 + threadIdx.x];
  cluster.sync();
  const int* next = cluster.map_shared_rank(own, (cluster.block_rank() + 1) % cluster.num_blocks());
  values[block * 64 + threadIdx.x] = next[threadIdx.x];
  cluster.sync();
}

__global__ void any_size(int* values) { rotate(values); }
__global__ void __cluster_dims__(2, 1, 1) in_pairs(int* values) { rotate(values); }
