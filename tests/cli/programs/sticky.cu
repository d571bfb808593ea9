// After a kernel fails, so does all other work. Each kind of failure takes a process of its own.
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>

#include "show.cuh"

__global__ void fail(int kind, int* good, int* bad) {
  if (kind == 0) *bad = 1;
  if (kind == 1) *(int*)((char*)good + kind) = 1;
  if (kind == 2) assert(kind != 2);
  if (kind == 3) __trap();
}

void suffer(int kind) {
  int *good = to_device(std::vector<int>(4)), number = 0;
  fail<<<1, 1>>>(kind, good, nullptr);
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaMemcpy(&number, good, sizeof number, cudaMemcpyDeviceToHost));
  if (kind != 0) return;
  SHOW(cudaMalloc(&good, 4));
  SHOW(cudaStreamQuery(nullptr));
  SHOW(cudaGetDeviceCount(&number));
  SHOW(cudaGetDevice(&number));
  SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
  fail<<<1, 1>>>(9, good, good);
  SHOW(cudaPeekAtLastError());
  SHOW(cudaFree(good));
}

int main() {
  for (int kind = 0; kind < 4; ++kind) {
    if (fork() == 0) return suffer(kind), 0;
    wait(nullptr);
  }
}
