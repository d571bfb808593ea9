// A kernel's attributes and occupancy.
#include <algorithm>

#include "modules.hpp"

namespace kerna::cudart {
namespace {

size_t limit_of(cudaDeviceAttr name) { return static_cast<size_t>(attribute(name)); }

size_t most_dynamic_shared_bytes(const Kernel& kernel) {
  const size_t most = limit_of(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  return most - std::min(most, kernel.info.static_shared_bytes);
}

int occupancy(const Kernel& kernel, int block_threads, size_t shared_bytes) {
  if (block_threads < 1) fail(cudaErrorInvalidValue, "a block has at least 1 thread.");
  const auto threads = static_cast<size_t>(block_threads);
  if (threads > kernel.info.max_block_threads || shared_bytes > kernel.max_dynamic_shared_bytes) {
    return 0;
  }
  if (!device_info().is_cpu)
    return static_cast<int>(kernel.function.occupancy(threads, shared_bytes));
  const size_t all_shared = std::max<size_t>(1, kernel.info.static_shared_bytes + shared_bytes);
  return static_cast<int>(
      std::min({limit_of(cudaDevAttrMaxBlocksPerMultiprocessor),
                limit_of(cudaDevAttrMaxThreadsPerMultiProcessor) / 32 / ((threads + 31) / 32),
                limit_of(cudaDevAttrMaxSharedMemoryPerMultiprocessor) / all_shared}));
}

void set_attribute(Kernel& kernel, cudaFuncAttribute name, int value) {
  const auto require_within = [&](int least, size_t most) {
    if (value >= least && value <= static_cast<int>(most)) return;
    fail(cudaErrorInvalidValue, "the value ", value, " must be from ", least, " to ", most, ".");
  };
  if (name == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    require_within(0, most_dynamic_shared_bytes(kernel));
    kernel.max_dynamic_shared_bytes = static_cast<size_t>(value);
  } else if (name == cudaFuncAttributePreferredSharedMemoryCarveout) {
    require_within(cudaSharedmemCarveoutDefault, cudaSharedmemCarveoutMaxShared);
    kernel.carveout_percent = value;
  } else if (name != cudaFuncAttributeClusterSchedulingPolicyPreference &&
             name != cudaFuncAttributeNonPortableClusterSizeAllowed) {
    fail(cudaErrorNotSupported, "it does not take the attribute ", name, ".");
  }
}

}  // namespace
}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, const void* func) {
  return call([&] {
    const auto kernel = find_kernel(func);
    const kerna_function_info& info = kernel->info;
    at(attr) = {.sharedSizeBytes = info.static_shared_bytes,
                .localSizeBytes = info.private_bytes,
                .maxThreadsPerBlock = static_cast<int>(info.max_block_threads),
                .numRegs = static_cast<int>(info.registers),
                .ptxVersion = kernel->architecture,
                .binaryVersion = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                                 attribute(cudaDevAttrComputeCapabilityMinor),
                .maxDynamicSharedSizeBytes = static_cast<int>(kernel->max_dynamic_shared_bytes),
                .preferredShmemCarveout = kernel->carveout_percent,
                .requiredClusterWidth = static_cast<int>(info.cluster[0]),
                .requiredClusterHeight = static_cast<int>(info.cluster[1]),
                .requiredClusterDepth = static_cast<int>(info.cluster[2])};
  });
}

cudaError_t cudaFuncSetAttribute(const void* func, cudaFuncAttribute attr, int value) {
  return call([&] { set_attribute(*find_kernel(func), attr, value); });
}

// These two are hints.

cudaError_t cudaFuncSetCacheConfig(const void* func, cudaFuncCache) {
  return call([&] { find_kernel(func); });
}

cudaError_t cudaFuncSetSharedMemConfig(const void* func, cudaSharedMemConfig) {
  return call([&] { find_kernel(func); });
}

cudaError_t cudaFuncGetName(const char** name, const void* func) {
  return call([&] { at(name) = find_kernel(func)->info.symbol; });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* numBlocks, const void* func,
                                                          int blockSize, size_t dynamicSMemSize) {
  return call([&] { at(numBlocks) = occupancy(*find_kernel(func), blockSize, dynamicSMemSize); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* numBlocks, const void* func,
                                                                   int blockSize,
                                                                   size_t dynamicSMemSize,
                                                                   unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* dynamicSmemSize, const void* func,
                                                      int numBlocks, int blockSize) {
  return call([&] {
    const auto kernel = find_kernel(func);
    const auto fits = [&](size_t bytes) {
      return occupancy(*kernel, blockSize, bytes) >= numBlocks;
    };
    if (numBlocks < 1 || !fits(0))
      fail(cudaErrorInvalidValue, numBlocks, " such blocks do not fit.");
    size_t bytes = 0;
    for (size_t bit = 1 << 20; bit != 0; bit /= 2) bytes += fits(bytes + bit) ? bit : 0;
    at(dynamicSmemSize) = bytes;
  });
}
