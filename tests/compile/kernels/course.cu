// A whole program, as a course hands it out.
#include <stdio.h>

#include <iostream>
#include <vector>

struct Range {
  float low, high;
};

__host__ __device__ float limited(float x, Range range) {
  return x < range.low ? range.low : x > range.high ? range.high : x;
}

__global__ void limit(float* values, Range range, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = limited(values[i], range);
}

template <class T>
__global__ void twice(T* values) {
  values[threadIdx.x] *= 2;
}

int main() {
  std::vector<float> host(256, 2.0F);
  float* device = nullptr;
  cudaMalloc(&device, host.size() * sizeof(float));
  cudaMemcpy(device, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
  limit<<<1, 256>>>(device, Range{0, 1}, 256);
  cudaMemcpy(host.data(), device, host.size() * sizeof(float), cudaMemcpyDeviceToHost);
  std::cout << host[0] << '\n';
  printf("done\n");
}
