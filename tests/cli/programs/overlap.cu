// Streams overlap though their kernels share a module with variables.
#include "show.cuh"

__device__ int results[2];
__constant__ int weight;

__global__ void store(int index) { results[index] = weight; }

volatile bool is_open = false;

int main() {
  cudaStream_t held, free;
  MUST(cudaStreamCreateWithFlags(&held, cudaStreamNonBlocking));
  MUST(cudaStreamCreateWithFlags(&free, cudaStreamNonBlocking));
  store<<<1, 1>>>(0);  // To load a kernel may wait for a stream that is being held.
  MUST(cudaDeviceSynchronize());
  const auto wait = [](void*) {
    while (!is_open) {
    }
  };
  MUST(cudaLaunchHostFunc(held, wait, nullptr));
  store<<<1, 1, 0, held>>>(0);
  int values[2] = {7, -1};
  MUST(cudaMemcpyToSymbolAsync(weight, values, sizeof(int), 0, cudaMemcpyDefault, free));
  store<<<1, 1, 0, free>>>(1);
  SHOW(cudaStreamSynchronize(free));
  is_open = true;
  MUST(cudaDeviceSynchronize());
  MUST(cudaMemcpyFromSymbol(values, results, sizeof values));
  SHOW(values[0] * 10 + values[1]);
}
