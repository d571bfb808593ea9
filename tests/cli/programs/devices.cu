#include <cuda_profiler_api.h>

#include "show.cuh"

int attribute(cudaDeviceAttr name) {
  int value = -1;
  MUST(cudaDeviceGetAttribute(&value, name, 0));
  return value;
}

int main() {
  int number = -1;
  SHOW(cudaGetDeviceCount(&number));
  SHOW(number > 0);
  SHOW(cudaGetDeviceCount(nullptr));
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
  SHOW(cudaSetDeviceFlags(0x8000));
  unsigned flags = 0;
  SHOW(cudaGetDeviceFlags(&flags));
  SHOW(flags);
  SHOW(cudaSetDevice(0));
  SHOW(cudaSetDevice(99));
  SHOW(cudaSetDevice(-1));
  SHOW(cudaInitDevice(0, 0, 0));
  SHOW(cudaGetDevice(&number));
  SHOW(number);
  SHOW(cudaRuntimeGetVersion(&number));
  SHOW(number / 1000);
  SHOW(cudaDriverGetVersion(&number));
  SHOW(number >= 13000);

  cudaDeviceProp device;
  SHOW(cudaGetDeviceProperties(&device, 99));
  SHOW(cudaGetDeviceProperties(nullptr, 0));
  SHOW(cudaGetDeviceProperties(&device, 0));
  SHOW(device.name[0] != 0 && device.major >= 8 && device.multiProcessorCount > 0);
  SHOW(device.warpSize);
  SHOW(device.maxThreadsPerBlock);
  SHOW(device.maxThreadsDim[1]);
  SHOW(device.maxThreadsDim[2]);
  SHOW(device.maxGridSize[0]);
  SHOW(device.maxGridSize[2]);
  SHOW(device.sharedMemPerBlock);
  SHOW(device.totalConstMem);
  SHOW(device.regsPerBlock);
  SHOW(device.textureAlignment);
  SHOW(device.unifiedAddressing && device.managedMemory && device.canMapHostMemory);
  SHOW(device.cooperativeLaunch && device.concurrentKernels && device.memoryPoolsSupported);
  SHOW(device.multiProcessorCount == attribute(cudaDevAttrMultiProcessorCount));
  SHOW(device.sharedMemPerBlockOptin == attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  SHOW(attribute(cudaDevAttrComputeMode));
  SHOW(attribute(cudaDevAttrClockRate) > 0);
  SHOW(cudaDeviceGetAttribute(&number, cudaDeviceAttr(9999), 0));
  SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 99));
  SHOW(cudaChooseDevice(&number, &device));
  SHOW(number);
  SHOW(cudaDeviceCanAccessPeer(&number, 0, 0));
  SHOW(number);
  SHOW(cudaDeviceEnablePeerAccess(0, 0));

  size_t free_bytes = 0, total_bytes = 0, limit = 0;
  SHOW(cudaMemGetInfo(&free_bytes, &total_bytes));
  SHOW(free_bytes > 0 && free_bytes <= total_bytes && total_bytes == device.totalGlobalMem);
  SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  SHOW(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
  SHOW(limit >= 32 << 20);
  SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  SHOW(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
  SHOW(limit >= 4096);
  SHOW(cudaDeviceSetLimit(cudaLimit(77), 1));
  SHOW(cudaDeviceSetCacheConfig(cudaFuncCachePreferShared));
  cudaFuncCache cache;
  SHOW(cudaDeviceGetCacheConfig(&cache));
  SHOW(cache);
  SHOW(cudaProfilerStart());
  SHOW(cudaProfilerStop());

  // The last error stays until it is taken, whatever succeeds meanwhile.
  cudaSetDevice(99);
  cudaSetDevice(0);
  printf("%d", cudaPeekAtLastError());
  printf(" %d", cudaGetLastError());
  printf(" %d\n", cudaGetLastError());
  for (const int code : {0, 1, 2, 9, 13, 21, 100, 101, 209, 400, 600, 700, 710, 716, 900, 12345}) {
    printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
  }

  int* memory = to_device(std::vector<int>{1});
  SHOW(cudaDeviceReset());
  SHOW(cudaFree(memory));
  SHOW(to_host(to_device(std::vector<int>{5}), 1)[0]);
}
