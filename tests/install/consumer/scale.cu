#include "factor.h"

__global__ void scale(float* x) {
  const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  x[i] = FACTOR * x[i] + OFFSET;
}
