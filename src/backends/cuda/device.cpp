// Finds and describes CUDA devices.
#include "backends/cuda/objects.hpp"
#include "support/error.hpp"

namespace kerna::cuda {
namespace {

class Device : public backend::Device {
 public:
  Device(int ordinal, int driver_version) : ordinal_(ordinal), driver_version_(driver_version) {
    constexpr const char* doing = "describe a CUDA device";
    check(cu.cuDeviceGet(&handle_, ordinal), doing);
    std::array<char, 256> name{};
    check(cu.cuDeviceGetName(name.data(), name.size() - 1, handle_), doing);
    description.name = name.data();
    description.driver = "CUDA " + version_name(driver_version);

    kerna_device_info& info = description.info;
    check(cu.cuDeviceTotalMem(&info.memory_bytes, handle_), doing);
    info.max_allocation_bytes = info.memory_bytes;
    info.has_float64 = 1;
    info.formats = 1 << KERNA_FORMAT_PTX | 1 << KERNA_FORMAT_CUBIN | 1 << KERNA_FORMAT_FATBIN |
                   1 << KERNA_FORMAT_CUDA;
    info.native = reinterpret_cast<void*>(static_cast<intptr_t>(handle_));

    const auto get = [&](int code) {
      int value = 0;
      check(cu.cuDeviceGetAttribute(&value, code, handle_), doing);
      return static_cast<uint32_t>(value);
    };
    info.capability_major = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    info.capability_minor = get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    info.compute_units = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    info.warp_size = get(CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    info.max_shared_bytes = get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    info.max_constant_bytes = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
    info.max_block_threads = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    for (int axis = 0; axis < 3; ++axis) {
      info.max_block[axis] = get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
      info.max_grid[axis] = get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
    }
    // Where sides have different limits, these are the smallest.
    info.max_texture[0] = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH);
    info.max_texture[1] = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT);
    info.max_texture[2] = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH);
    description.max_surface = {get(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH),
                               get(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT),
                               get(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH)};
    description.texture_views = {get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT),
                                 get(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT),
                                 get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH),
                                 {get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH),
                                  get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)}};

    // A driver knows a device attribute only if it has the functions that go with it.
    const auto offer = [&](uint64_t feature, bool has_it) {
      info.features |= has_it ? feature : 0;
    };
    const bool takes_attributes = static_cast<bool>(cu.cuLaunchKernelEx);
    offer(KERNA_FEATURE_COOPERATIVE, get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH));
    offer(KERNA_FEATURE_PRIORITIES, get(CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED));
    offer(KERNA_FEATURE_IPC, static_cast<bool>(cu.cuIpcOpenMemHandle));
    offer(KERNA_FEATURE_PREFETCH,
          cu.cuMemPrefetchAsync && get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS));
    offer(KERNA_FEATURE_DEPENDENT, takes_attributes && info.capability_major >= 9);
    offer(KERNA_FEATURE_CARVEOUT,
          takes_attributes && info.capability_major >= 7 && driver_version >= 12060);
    offer(KERNA_FEATURE_CLUSTERS, takes_attributes && cu.cuOccupancyMaxPotentialClusterSize &&
                                      cu.cuOccupancyMaxActiveClusters &&
                                      get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH));
    offer(KERNA_FEATURE_TENSOR_MAPS,
          cu.cuTensorMapEncodeTiled && get(CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED));
  }

  int64_t attribute(int32_t code) const override {
    int value = 0;
    const Outcome result = cu.cuDeviceGetAttribute(&value, code, handle_);
    if (result == CUDA_ERROR_INVALID_VALUE) {
      throw Error(KERNA_ERROR_VALUE, text("the driver knows no device attribute {}.", code),
                  result);
    }
    check(result, "read the device's attribute");
    return value;
  }

  std::unique_ptr<backend::Context> open() const override {
    return open_context(handle_, ordinal_, description.info, driver_version_);
  }

 private:
  const int ordinal_;
  const int driver_version_;
  int handle_ = 0;
};

}  // namespace

}  // namespace kerna::cuda

std::vector<std::unique_ptr<kerna::backend::Device>> kerna::backend::find_cuda_devices() {
  using namespace cuda;
  const int version = open_driver();
  int count = 0;
  check(cu.cuDeviceGetCount(&count), "count CUDA devices");
  if (count == 0) fail_call({CUDA_ERROR_NO_DEVICE, cu.cuDeviceGetCount.name}, "find a GPU");
  std::vector<std::unique_ptr<backend::Device>> devices;
  devices.reserve(static_cast<size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    devices.push_back(std::make_unique<cuda::Device>(ordinal, version));
  }
  return devices;
}
