// CUB fixes the block's size at compile time, so each kernel is made for two.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

template <int threads>
__global__ void block_statistics(const int* in, int* running, float* sums) {
  using Load = cub::BlockLoad<int, threads, 3, cub::BLOCK_LOAD_TRANSPOSE>;
  using Scan = cub::BlockScan<int, threads>;
  using Reduce = cub::BlockReduce<float, threads>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Scan::TempStorage scan;
    typename Reduce::TempStorage reduce;
  } storage;
  int items[3];
  Load(storage.load).Load(in + blockIdx.x * threads * 3, items);
  __syncthreads();
  const float sum = Reduce(storage.reduce).Sum(float(items[0] + items[1] + items[2]));
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, items);
  for (int k = 0; k < 3; ++k) running[(blockIdx.x * threads + threadIdx.x) * 3 + k] = items[k];
}

template <int threads>
__global__ void radix_sort(float2* pairs) {
  using Sort = cub::BlockRadixSort<float, threads, 2>;
  __shared__ typename Sort::TempStorage storage;
  float2& pair = pairs[blockIdx.x * threads + threadIdx.x];
  float keys[2] = {pair.x, pair.y};
  Sort(storage).Sort(keys);
  pair = {keys[0], keys[1]};
}

// Takes any multiple of `lanes`.
template <int lanes>
__global__ void warp_statistics(int* keys, int* running, int* sums) {
  using Scan = cub::WarpScan<int, lanes>;
  using Reduce = cub::WarpReduce<int, lanes>;
  using Sort = cub::WarpMergeSort<int, 1, lanes>;
  __shared__ typename Scan::TempStorage scan[256 / lanes];
  __shared__ typename Reduce::TempStorage reduce[256 / lanes];
  __shared__ typename Sort::TempStorage sort[256 / lanes];
  const int i = blockIdx.x * blockDim.x + threadIdx.x, warp = threadIdx.x / lanes;
  int key[1] = {keys[i]};
  Scan(scan[warp]).InclusiveSum(key[0], running[i]);
  const int sum = Reduce(reduce[warp]).Sum(key[0]);
  if (i % lanes == 0) sums[i / lanes] = sum;
  Sort(sort[warp]).Sort(key, [](int a, int b) { return a < b; });
  keys[i] = key[0];
}

template __global__ void block_statistics<128>(const int*, int*, float*);
template __global__ void block_statistics<50>(const int*, int*, float*);
template __global__ void radix_sort<64>(float2*);
template __global__ void radix_sort<40>(float2*);
template __global__ void warp_statistics<32>(int*, int*, int*);
template __global__ void warp_statistics<8>(int*, int*, int*);
