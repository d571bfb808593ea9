// Kernels that lean on more than arithmetic and memory.
#include <assert.h>
#include <stdio.h>

__global__ void resample(cudaTextureObject_t image, const float2* points, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = tex2D<float>(image, points[i].x, points[i].y);
}

__global__ void look_up_colours(cudaTextureObject_t volume, const float3* points, uchar4* out,
                                int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = tex3D<uchar4>(volume, points[i].x, points[i].y, points[i].z);
}

__global__ void report(const float* values, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  assert(values[i] == values[i]);
  printf("%3d %-5s %8.3f %llx %c%%\n", i, i % 2 ? "odd" : "even", values[i], 1ull << i,
         'a' + i % 26);
}
