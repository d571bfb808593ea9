// <cuda.h> is the driver's API, for the host; many files of kernels include it all the same.
#pragma once
#include <stdint.h>
#include <stdlib.h>
#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
typedef unsigned long long CUdeviceptr, CUtexObject, CUsurfObject;
typedef struct CUtensorMap_st {
  alignas(CUDA_VERSION < 13000 ? 64 : 128) unsigned long long opaque[16];
} CUtensorMap;
