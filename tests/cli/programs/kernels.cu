#include <cooperative_groups.h>

#include <cstring>

#include "show.cuh"

__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int total = 7;
__device__ int unused[3];
__managed__ int shared_with_host = 11;

namespace inner {
static __device__ int* table[2];
}

__global__ void weigh() {
  total += weights[0] + weights[3] + *inner::table[1];
  shared_with_host *= 2;
}

void use_symbols() {
  SHOW(shared_with_host);
  int* address = to_device(std::vector<int>{1000});
  int value = 50, three[3] = {4, 5, 6};
  SHOW(cudaMemcpyToSymbol(weights, &value, sizeof value, 3 * sizeof value));
  SHOW(cudaMemcpyToSymbolAsync(inner::table, &address, sizeof address, sizeof address));
  SHOW(cudaMemcpyToSymbol(unused, three, sizeof three));
  shared_with_host += 1;
  weigh<<<1, 1>>>();
  SHOW(cudaMemcpyFromSymbol(&value, total, sizeof value));
  SHOW(value);
  SHOW(shared_with_host);
  SHOW(cudaMemcpyFromSymbol(&value, shared_with_host, sizeof value));
  SHOW(value);
  SHOW(cudaGetSymbolAddress((void**)&address, unused));
  SHOW(to_host(address + 1, 2)[1]);
  size_t bytes = 0;
  SHOW(cudaGetSymbolSize(&bytes, weights));
  SHOW(bytes);
  SHOW(cudaMemcpyToSymbol(weights, three, sizeof three, 8));
  SHOW(cudaMemcpyToSymbol(weights, three, 4, 0, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyToSymbol("weights", three, 4));
  SHOW(cudaGetSymbolAddress((void**)&address, value));
  SHOW(cudaFree(address));
}

struct Empty {};
struct Mixed {
  char letter;
  double scale;
  int* where;
};

template <class T>
__global__ void take_all(bool flag, Empty, short small, Mixed mixed, T wide, float4 four) {
  *mixed.where = int(flag + small + mixed.letter * mixed.scale + wide + four.w);
}

__global__ void mark(int* out) {
  extern __shared__ int room[];
  if (out) *out = 1;
}

__global__ void __launch_bounds__(64) bounded(int* out) {
  __shared__ int room[100];
  room[threadIdx.x] = threadIdx.x;
  __syncthreads();
  *out = room[0];
}

__global__ void greet(int number) { printf("thread %d has %d\n", threadIdx.x, number); }

// Each block adds up what all blocks wrote.
__global__ void gather(int* values, int* sums) {
  values[blockIdx.x * blockDim.x + threadIdx.x] = blockIdx.x;
  cooperative_groups::this_grid().sync();
  int sum = 0;
  for (unsigned block = 0; block < gridDim.x; ++block) sum += values[block * blockDim.x];
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

template <class... Sizes>
cudaError_t try_launch(Sizes... sizes) {
  struct {
    dim3 grid, block;
    size_t shared = 0;
  } size{sizes...};
  mark<<<size.grid, size.block, size.shared>>>(nullptr);
  return cudaPeekAtLastError();
}

void launch() {
  int* out = to_device(std::vector<int>(20 * 33));
  take_all<long long><<<1, 1>>>(true, {}, -20, {100, 3.0, out}, 4000, {0, 0, 0, 50000});
  SHOW(to_host(out, 1)[0]);
  greet<<<1, 1>>>(42);
  SHOW(cudaDeviceSynchronize());

  SHOW(try_launch(dim3(1), dim3(1024)));
  SHOW(try_launch(dim3(1), dim3(1025)));
  SHOW(try_launch(dim3(1), dim3(64, 32)));
  SHOW(try_launch(dim3(1), dim3(1, 1, 65)));
  SHOW(try_launch(dim3(0), dim3(32)));
  SHOW(try_launch(dim3(1), dim3(0)));
  SHOW(try_launch(dim3(1, 65536), dim3(1)));
  SHOW(try_launch(dim3(1), dim3(1), size_t{48 << 10}));
  SHOW(try_launch(dim3(1), dim3(1), size_t{49 << 10}));
  SHOW(cudaFuncSetAttribute(mark, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
  SHOW(cudaFuncSetAttribute(mark, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  SHOW(cudaFuncSetAttribute(mark, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
  SHOW(cudaFuncSetAttribute(mark, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
  SHOW(cudaFuncSetCacheConfig(mark, cudaFuncCachePreferL1));
  SHOW(try_launch(dim3(1), dim3(1), size_t{64 << 10}));
  void* arguments[] = {&out};
  SHOW(cudaLaunchKernel((void*)bounded, 1, 128, arguments, 0, nullptr));
  SHOW(cudaLaunchKernel((void*)bounded, 1, 64, arguments, 0, nullptr));
  SHOW(cudaLaunchKernel((void*)launch, 1, 1, arguments, 0, nullptr));

  cudaFuncAttributes attributes;
  SHOW(cudaFuncGetAttributes(&attributes, bounded));
  SHOW(attributes.maxThreadsPerBlock);
  SHOW(attributes.sharedSizeBytes);
  SHOW(attributes.maxDynamicSharedSizeBytes);
  SHOW(attributes.ptxVersion);
  const char* name = "";
  SHOW(cudaFuncGetName(&name, greet));
  puts(name);
  int blocks = 0, threads = 0;
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, mark, 256, 0));
  SHOW(blocks);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, mark, 2048, 0));
  SHOW(blocks);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, mark, 0, 0));
  SHOW(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, mark));
  SHOW(threads);

  int* sums = out + 20 * 32;
  void* both[] = {&out, &sums};
  SHOW(cudaLaunchCooperativeKernel((void*)gather, 20, 32, both));
  SHOW(to_host(sums, 20)[7]);
  SHOW(cudaLaunchCooperativeKernel((void*)gather, 10000000, 32, both));
  cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config = {10, 32, 0, nullptr, &cooperative, 1};
  SHOW(cudaLaunchKernelEx(&config, gather, out, sums));
  SHOW(to_host(sums, 10)[9]);
}

int main() {
  use_symbols();
  launch();
}
