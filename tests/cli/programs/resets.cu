// A reset does not bring back a device on which a kernel has failed.
#include "show.cuh"

__global__ void store(int* where) { *where = 1; }

int main() {
  char *p, h[4] = {};
  size_t a;
  MUST(cudaMalloc(&p, 16));
  SHOW(cudaMemGetInfo(&a, nullptr));
  SHOW(cudaMemcpy2D(p, 0, h, 0, 4, 1, cudaMemcpyHostToDevice));
  SHOW(cudaHostRegister(p, 16, 0));
  char* m;
  SHOW(cudaMallocManaged(&m, 4, 0));
  store<<<1, 1>>>(nullptr);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaSetDevice(0));
  SHOW(cudaDeviceReset());
  SHOW(cudaMalloc(&p, 16));
  fflush(stdout);
  _Exit(0);  // Or Kerna would make that 1.
}
