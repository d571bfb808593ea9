// A device's attributes and properties. A GPU answers for itself. A CPU has the limits that GPUs
// have, so that a program which passes there fits one.
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <cstring>

#include "device.hpp"

namespace kerna::cudart {
namespace {

struct Property {
  cudaDeviceAttr name;
  int on_cpu;
  size_t offset = 0, bytes = 0;  // in cudaDeviceProp, if it is there
};

#define FIELD(name) offsetof(cudaDeviceProp, name), sizeof(cudaDeviceProp::name)

// An attribute that is not here is 0 on a CPU, and a field that is not here is 0 everywhere.
constexpr Property properties[] = {
    {cudaDevAttrComputeCapabilityMajor, 8, FIELD(major)},
    {cudaDevAttrComputeCapabilityMinor, 0, FIELD(minor)},
    {cudaDevAttrMultiProcessorCount, 0, FIELD(multiProcessorCount)},
    {cudaDevAttrWarpSize, 32, FIELD(warpSize)},
    {cudaDevAttrMaxThreadsPerBlock, 1024, FIELD(maxThreadsPerBlock)},
    {cudaDevAttrMaxBlockDimX, 1024, FIELD(maxThreadsDim[0])},
    {cudaDevAttrMaxBlockDimY, 1024, FIELD(maxThreadsDim[1])},
    {cudaDevAttrMaxBlockDimZ, 64, FIELD(maxThreadsDim[2])},
    {cudaDevAttrMaxGridDimX, INT32_MAX, FIELD(maxGridSize[0])},
    {cudaDevAttrMaxGridDimY, 65535, FIELD(maxGridSize[1])},
    {cudaDevAttrMaxGridDimZ, 65535, FIELD(maxGridSize[2])},
    {cudaDevAttrMaxThreadsPerMultiProcessor, 2048, FIELD(maxThreadsPerMultiProcessor)},
    {cudaDevAttrMaxBlocksPerMultiprocessor, 32, FIELD(maxBlocksPerMultiProcessor)},
    {cudaDevAttrMaxRegistersPerBlock, 65536, FIELD(regsPerBlock)},
    {cudaDevAttrMaxRegistersPerMultiprocessor, 65536, FIELD(regsPerMultiprocessor)},
    {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10, FIELD(sharedMemPerBlock)},
    {cudaDevAttrMaxSharedMemoryPerBlockOptin, 227 << 10, FIELD(sharedMemPerBlockOptin)},
    {cudaDevAttrMaxSharedMemoryPerMultiprocessor, 228 << 10, FIELD(sharedMemPerMultiprocessor)},
    {cudaDevAttrReservedSharedMemoryPerBlock, 1024, FIELD(reservedSharedMemPerBlock)},
    {cudaDevAttrTotalConstantMemory, 65536, FIELD(totalConstMem)},
    {cudaDevAttrMaxPitch, INT32_MAX, FIELD(memPitch)},

    // Programs divide by these.
    {cudaDevAttrClockRate, 1'000'000},
    {cudaDevAttrMemoryClockRate, 1'000'000},
    {cudaDevAttrSingleToDoublePrecisionPerfRatio, 2},
    {cudaDevAttrGlobalMemoryBusWidth, 128, FIELD(memoryBusWidth)},
    {cudaDevAttrL2CacheSize, 4 << 20, FIELD(l2CacheSize)},
    {cudaDevAttrMaxPersistingL2CacheSize, 3 << 20, FIELD(persistingL2CacheMaxSize)},
    {cudaDevAttrMaxAccessPolicyWindowSize, 128 << 20, FIELD(accessPolicyMaxWindowSize)},

    {cudaDevAttrGpuOverlap, 1},
    {cudaDevAttrAsyncEngineCount, 2, FIELD(asyncEngineCount)},
    {cudaDevAttrConcurrentKernels, 1, FIELD(concurrentKernels)},
    {cudaDevAttrStreamPrioritiesSupported, 0, FIELD(streamPrioritiesSupported)},
    {cudaDevAttrCooperativeLaunch, 1, FIELD(cooperativeLaunch)},
    {cudaDevAttrClusterLaunch, 0, FIELD(clusterLaunch)},
    {cudaDevAttrComputePreemptionSupported, 1, FIELD(computePreemptionSupported)},
    {cudaDevAttrGlobalL1CacheSupported, 1, FIELD(globalL1CacheSupported)},
    {cudaDevAttrLocalL1CacheSupported, 1, FIELD(localL1CacheSupported)},
    {cudaDevAttrUnifiedAddressing, 1, FIELD(unifiedAddressing)},
    {cudaDevAttrCanMapHostMemory, 1, FIELD(canMapHostMemory)},
    {cudaDevAttrManagedMemory, 1, FIELD(managedMemory)},
    {cudaDevAttrConcurrentManagedAccess, 1, FIELD(concurrentManagedAccess)},
    {cudaDevAttrHostRegisterSupported, 1, FIELD(hostRegisterSupported)},
    {cudaDevAttrCanUseHostPointerForRegisteredMem, 1, FIELD(canUseHostPointerForRegisteredMem)},
    {cudaDevAttrMemoryPoolsSupported, 1, FIELD(memoryPoolsSupported)},
    {cudaDevAttrIpcEventSupport, 1, FIELD(ipcEventSupported)},
    {cudaDevAttrPageableMemoryAccess, 0, FIELD(pageableMemoryAccess)},
    {cudaDevAttrHostNativeAtomicSupported, 0, FIELD(hostNativeAtomicSupported)},
    {cudaDevAttrIntegrated, 0, FIELD(integrated)},
    {cudaDevAttrEccEnabled, 0, FIELD(ECCEnabled)},
    {cudaDevAttrPciDomainId, 0, FIELD(pciDomainID)},
    {cudaDevAttrPciBusId, 0, FIELD(pciBusID)},
    {cudaDevAttrPciDeviceId, 0, FIELD(pciDeviceID)},

    {cudaDevAttrTextureAlignment, 512, FIELD(textureAlignment)},
    {cudaDevAttrTexturePitchAlignment, 32, FIELD(texturePitchAlignment)},
    {cudaDevAttrSurfaceAlignment, 512, FIELD(surfaceAlignment)},
    {cudaDevAttrMaxTexture1DWidth, 131072, FIELD(maxTexture1D)},
    {cudaDevAttrMaxTexture1DLinearWidth, 1 << 28},
    {cudaDevAttrMaxTexture2DWidth, 131072, FIELD(maxTexture2D[0])},
    {cudaDevAttrMaxTexture2DHeight, 65536, FIELD(maxTexture2D[1])},
    {cudaDevAttrMaxTexture2DLinearWidth, 131072, FIELD(maxTexture2DLinear[0])},
    {cudaDevAttrMaxTexture2DLinearHeight, 65000, FIELD(maxTexture2DLinear[1])},
    {cudaDevAttrMaxTexture2DLinearPitch, 2097120, FIELD(maxTexture2DLinear[2])},
    {cudaDevAttrMaxTexture3DWidth, 16384, FIELD(maxTexture3D[0])},
    {cudaDevAttrMaxTexture3DHeight, 16384, FIELD(maxTexture3D[1])},
    {cudaDevAttrMaxTexture3DDepth, 16384, FIELD(maxTexture3D[2])},
    {cudaDevAttrMaxTexture1DLayeredWidth, 32768, FIELD(maxTexture1DLayered[0])},
    {cudaDevAttrMaxTexture1DLayeredLayers, 2048, FIELD(maxTexture1DLayered[1])},
    {cudaDevAttrMaxTexture2DLayeredWidth, 32768, FIELD(maxTexture2DLayered[0])},
    {cudaDevAttrMaxTexture2DLayeredHeight, 32768, FIELD(maxTexture2DLayered[1])},
    {cudaDevAttrMaxTexture2DLayeredLayers, 2048, FIELD(maxTexture2DLayered[2])},
    {cudaDevAttrMaxTextureCubemapWidth, 32768, FIELD(maxTextureCubemap)},
    {cudaDevAttrMaxSurface1DWidth, 32768, FIELD(maxSurface1D)},
    {cudaDevAttrMaxSurface2DWidth, 131072, FIELD(maxSurface2D[0])},
    {cudaDevAttrMaxSurface2DHeight, 65536, FIELD(maxSurface2D[1])},
    {cudaDevAttrMaxSurface3DWidth, 16384, FIELD(maxSurface3D[0])},
    {cudaDevAttrMaxSurface3DHeight, 16384, FIELD(maxSurface3D[1])},
    {cudaDevAttrMaxSurface3DDepth, 16384, FIELD(maxSurface3D[2])},
};

#undef FIELD

// Where Kerna may allow less than a GPU does.
uint64_t own_limit(cudaDeviceAttr name, const kerna_device_info& info) {
  switch (name) {
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return info.is_cpu ? info.max_shared_bytes : INT32_MAX;
    case cudaDevAttrMaxTexture1DWidth:
    case cudaDevAttrMaxTexture1DLayeredWidth:
    case cudaDevAttrMaxSurface1DWidth: return info.max_texture[0];
    case cudaDevAttrMaxTexture2DWidth:
    case cudaDevAttrMaxTexture2DHeight:
    case cudaDevAttrMaxTexture2DLayeredWidth:
    case cudaDevAttrMaxTexture2DLayeredHeight:
    case cudaDevAttrMaxTextureCubemapWidth:
    case cudaDevAttrMaxSurface2DWidth:
    case cudaDevAttrMaxSurface2DHeight: return info.max_texture[1];
    case cudaDevAttrMaxTexture3DWidth:
    case cudaDevAttrMaxTexture3DHeight:
    case cudaDevAttrMaxTexture3DDepth:
    case cudaDevAttrMaxSurface3DWidth:
    case cudaDevAttrMaxSurface3DHeight:
    case cudaDevAttrMaxSurface3DDepth: return info.max_texture[2];
    default: return INT32_MAX;
  }
}

cudaDeviceProp describe_device() {
  cudaDeviceProp device{};
  const std::string name = text(device_info().is_cpu ? "Kerna on " : "", device_info().name);
  name.copy(device.name, sizeof device.name - 1);
  device.totalGlobalMem = device_info().memory_bytes;
  for (const Property& property : properties) {
    const int64_t value = attribute(property.name);
    std::memcpy(reinterpret_cast<char*>(&device) + property.offset, &value, property.bytes);
  }
  return device;
}

}  // namespace

int attribute(cudaDeviceAttr name) {
  const kerna_device_info& info = device_info();
  if (name < 1 || name >= cudaDevAttrMax) {
    fail(cudaErrorInvalidValue, "there is no attribute ", name, ".");
  }
  if (name == cudaDevAttrMemoryPoolSupportedHandleTypes) return 0;  // Pools cannot be exported.
  const auto limit = static_cast<int>(std::min<uint64_t>(own_limit(name, info), INT32_MAX));
  if (!info.is_cpu) return std::min(static_cast<int>(context().device().attribute(name)), limit);
  if (name == cudaDevAttrMultiProcessorCount) return static_cast<int>(info.compute_units);
  const auto* const property = std::ranges::find(properties, name, &Property::name);
  return property == std::end(properties) ? 0 : std::min(property->on_cpu, limit);
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return query([&] {
    require_device(device);
    at(value) = attribute(attr);
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return query([&] {
    require_device(device);
    static const cudaDeviceProp described = describe_device();
    at(prop) = described;
  });
}

cudaError_t cudaDeviceGetPCIBusId(char* pciBusId, int len, int device) {
  return query([&] {
    require_device(device);
    if (len < 1) fail(cudaErrorInvalidValue, "there is no room for the name.");
    std::snprintf(&at(pciBusId), static_cast<size_t>(len), "%04X:%02X:%02X.0",
                  attribute(cudaDevAttrPciDomainId), attribute(cudaDevAttrPciBusId),
                  attribute(cudaDevAttrPciDeviceId));
  });
}

cudaError_t cudaDeviceGetByPCIBusId(int* device, const char* pciBusId) {
  return query([&] {
    // It is "domain:bus:device.function", and may lack either end.
    std::string name = &at(pciBusId);
    if (std::ranges::count(name, ':') == 1) name.insert(0, "0:");
    std::istringstream fields(name);
    for (const auto field : {cudaDevAttrPciDomainId, cudaDevAttrPciBusId, cudaDevAttrPciDeviceId}) {
      int number = 0;
      if (!(fields >> std::hex >> number)) fail(cudaErrorInvalidValue, name, " is no PCI address.");
      if (number != attribute(field)) fail(cudaErrorInvalidDevice, "no device is at ", name, ".");
      fields.ignore();
    }
    at(device) = 0;
  });
}
