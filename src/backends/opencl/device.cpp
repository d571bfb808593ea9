// Finds and describes OpenCL devices.
#include <algorithm>
#include <cstdio>

#include "backends/opencl/objects.hpp"
#include "os/division_faults.hpp"
#include "os/process.hpp"
#include "os/vendor_state.hpp"
#include "support/error.hpp"
#include "vendor/libraries.hpp"

namespace kerna::opencl {
namespace {

constexpr cl_device_info warp_size_nv = 0x4003;
constexpr cl_int platform_not_found = -1001;

class Device : public backend::Device {
 public:
  Device(cl_platform_id platform, cl_device_id id)
      : id_(id), type_(get<cl_device_type>(CL_DEVICE_TYPE)) {
    description.name = get<std::string>(CL_DEVICE_NAME);
    description.driver =
        text("{} {}", query<std::string>(cl.clGetPlatformInfo, platform, CL_PLATFORM_NAME),
             get<std::string>(CL_DRIVER_VERSION));
    kerna_device_info& info = description.info;
    std::sscanf(get<std::string>(CL_DEVICE_VERSION).c_str(), "OpenCL %u.%u", &info.capability_major,
                &info.capability_minor);
    info.is_cpu = (type_ & CL_DEVICE_TYPE_CPU) != 0;
    info.shares_host_memory =
        info.is_cpu && reaches_all_host_memory() && environment("KERNA_OPENCL_BUFFERS") != "1";
    const auto extensions = get<std::string>(CL_DEVICE_EXTENSIONS);
    info.has_float64 = extensions.find("cl_khr_fp64") != std::string::npos;
    const bool has_warps = extensions.find("cl_nv_device_attribute_query") != std::string::npos;
    info.warp_size = has_warps ? get<cl_uint>(warp_size_nv) : 1;
    info.compute_units = get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
    info.formats = 1 << KERNA_FORMAT_OPENCL;
    description.lacks_for_ptx = lacks_for_ptx(extensions);
    if (description.lacks_for_ptx.empty())
      info.formats |= 1 << KERNA_FORMAT_PTX | 1 << KERNA_FORMAT_CUDA;
    info.native = id;
    info.features = KERNA_FEATURE_OFFSET;
    describe_limits();

    description.has_addresses = info.shares_host_memory != 0;
    description.can_check_ptx = info.shares_host_memory != 0;
    description.crashes_during_exit = Quirks(description).crashes_during_exit;
    description.compiles_at_launch = info.is_cpu != 0;
    if (info.shares_host_memory) info.features |= KERNA_FEATURE_IPC;
    if (info.shares_host_memory && description.lacks_for_ptx.empty())
      info.features |= KERNA_FEATURE_COOPERATIVE;              // for PTX and CUDA C
    if (info.is_cpu) info.features |= KERNA_FEATURE_PREFETCH;  // It has nothing to move.
    description.blas_reads_result = true;
    description.max_blas_elements = INT32_MAX;  // CLBlast's kernels index with int.
  }

  int64_t attribute(int32_t code) const override {
    const auto name = static_cast<cl_device_info>(code);
    constexpr std::array texts{
        CL_DEVICE_NAME,       CL_DEVICE_VENDOR,  CL_DRIVER_VERSION,         CL_DEVICE_PROFILE,
        CL_DEVICE_EXTENSIONS, CL_DEVICE_VERSION, CL_DEVICE_BUILT_IN_KERNELS};
    size_t bytes = 0;
    int64_t value = 0;
    constexpr const char* doing = "read the device's attribute";
    const Outcome result = cl.clGetDeviceInfo(id_, name, 0, nullptr, &bytes);
    if (result != CL_INVALID_VALUE) check(result, doing);
    if (result != CL_SUCCESS || (bytes != 4 && bytes != 8) ||
        std::ranges::count(texts, code) != 0) {
      throw Error(KERNA_ERROR_VALUE, text("the driver knows no numeric device attribute {}.", code),
                  result);
    }
    check(cl.clGetDeviceInfo(id_, name, bytes, &value, nullptr), doing);
    return value;
  }

  bool is_usable() const {
    const kerna_device_info& info = description.info;
    return std::pair(info.capability_major, info.capability_minor) >= std::pair(1U, 2U) &&
           get<cl_bool>(CL_DEVICE_AVAILABLE) && get<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) &&
           get<cl_bool>(CL_DEVICE_ENDIAN_LITTLE);
  }

  // Lower is better. An accelerator may be an emulator, or take hours to compile for an FPGA.
  int rank() const {
    if (!description.info.is_cpu) return (type_ & CL_DEVICE_TYPE_GPU) != 0 ? 0 : 3;
    return description.lacks_for_ptx.empty() ? 1 : 2;
  }

  std::unique_ptr<backend::Context> open() const override {
    const ProcessStateGuard guard(ProcessStateGuard::Call::starts_driver);
    // The host may run kernels of its own on this driver, whose handler was kept out.
    if (Quirks(description).traps_on_division) survive_kernel_division();
    return open_context(id_, description);
  }

 private:
  template <class Value>
  Value get(cl_device_info name) const {
    return query<Value>(cl.clGetDeviceInfo, id_, name);
  }

  // A CPU's arrays are plain host memory.
  bool reaches_all_host_memory() const {
    const bool has_functions = cl.clSetKernelArgSVMPointer && cl.clEnqueueSVMMemcpy;
    if (!has_functions || description.info.capability_major < 2) return false;
    const auto sharing = get<cl_bitfield>(CL_DEVICE_SVM_CAPABILITIES);
    return (sharing & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) != 0 &&
           ((sharing & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) != 0 ||
            Quirks(description).takes_host_memory_undeclared);
  }

  std::string lacks_for_ptx(const std::string& extensions) const {
    const auto float32 = get<cl_bitfield>(CL_DEVICE_SINGLE_FP_CONFIG);
    const std::pair<bool, const char*> needs[] = {
        {description.info.has_float64, "float64"},
        {extensions.find("cl_khr_int64_base_atomics") != std::string::npos, "64-bit atomics"},
        {get<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 64, "64-bit addresses"},
        {float32 & CL_FP_DENORM, "subnormal float32 numbers"},
        {float32 & CL_FP_INF_NAN, "float32 infinities and NaNs"},
        {float32 & CL_FP_ROUND_TO_NEAREST, "float32 rounding to nearest"}};
    std::vector<const char*> lacking;
    for (const auto& [is_met, need] : needs) {
      if (!is_met) lacking.push_back(need);
    }
    return join(lacking);
  }

  void describe_limits() {
    kerna_device_info& info = description.info;
    info.memory_bytes = get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
    info.max_allocation_bytes = get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    info.max_shared_bytes = get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
    info.max_constant_bytes = get<cl_ulong>(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
    info.max_block_threads = get<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE);
    const auto block = get<std::array<size_t, 8>>(CL_DEVICE_MAX_WORK_ITEM_SIZES);
    std::copy_n(block.begin(), 3, info.max_block);
    // OpenCL states no limit on a grid, but drivers count blocks in 32 bits.
    std::ranges::fill(info.max_grid, INT32_MAX);
    description.max_blocks = UINT32_MAX;
    description.buffer_alignment = get<cl_uint>(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    if (!get<cl_bool>(CL_DEVICE_IMAGE_SUPPORT)) return;
    info.max_texture[0] = get<size_t>(CL_DEVICE_IMAGE2D_MAX_WIDTH);
    info.max_texture[1] = std::min(info.max_texture[0], get<size_t>(CL_DEVICE_IMAGE2D_MAX_HEIGHT));
    info.max_texture[2] = std::min({get<size_t>(CL_DEVICE_IMAGE3D_MAX_WIDTH),
                                    get<size_t>(CL_DEVICE_IMAGE3D_MAX_HEIGHT),
                                    get<size_t>(CL_DEVICE_IMAGE3D_MAX_DEPTH)});
    std::ranges::copy(info.max_texture, description.max_surface.begin());
    // OpenCL 1.2 has no image of rows in a buffer, but a CPU's can lie over host memory.
    description.texture_views.max_side = {
        std::min<uint64_t>(get<size_t>(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE), INT32_MAX),
        info.shares_host_memory ? info.max_texture[1] : 0};
  }

  const cl_device_id id_;
  const cl_device_type type_;
};

// Calls clGetPlatformIDs or clGetDeviceIDs, for which finding none is an error of its own.
template <class Id, class Function, class... Args>
std::vector<Id> list(Function function, Args... args) {
  cl_uint count = 0;
  const Outcome result = function(args..., 0, nullptr, &count);
  if (result == platform_not_found || result == CL_DEVICE_NOT_FOUND) return {};
  check(result, "list OpenCL devices");
  std::vector<Id> ids(count);
  if (count != 0) check(function(args..., count, ids.data(), nullptr), "list OpenCL devices");
  return ids;
}

// Khronos's loader splits this variable in place, which hides all drivers but the first from the
// processes that this one starts.
std::vector<cl_platform_id> list_platforms() {
  constexpr const char* variable = "OCL_ICD_FILENAMES";
  const auto drivers = environment(variable);
  auto platforms = list<cl_platform_id>(cl.clGetPlatformIDs);
  if (drivers && environment(variable) != drivers) set_environment(variable, *drivers);
  return platforms;
}

// Asks the driver as a loader would. Any loader then passes calls on its objects back to it.
std::vector<cl_platform_id> list_wheels_platforms() {
  const std::optional<Library> driver = wheels_cpu_driver();
  if (!driver) return {};
  confine(driver->object());
  void* (*find_extension)(const char*) = nullptr;
  driver->bind(find_extension, "clGetExtensionFunctionAddress");
  auto get_platforms = cl.clGetPlatformIDs;
  get_platforms.address =
      reinterpret_cast<decltype(get_platforms.address)>(find_extension("clIcdGetPlatformIDsKHR"));
  return get_platforms.address ? list<cl_platform_id>(get_platforms)
                               : std::vector<cl_platform_id>();
}

}  // namespace
}  // namespace kerna::opencl

std::vector<std::unique_ptr<kerna::backend::Device>> kerna::backend::find_opencl_devices() {
  using namespace opencl;
  const ProcessStateGuard guard(ProcessStateGuard::Call::starts_driver);
  open_driver();
  std::vector<std::unique_ptr<opencl::Device>> devices;
  std::optional<Error> problem;
  // When one driver or device fails, the others may still work.
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      problem = error;
    }
  };
  const auto add_devices_of = [&](cl_platform_id platform) {
    attempt([&] {
      for (const cl_device_id id :
           list<cl_device_id>(cl.clGetDeviceIDs, platform, cl_device_type{CL_DEVICE_TYPE_ALL})) {
        attempt([&] {
          auto device = std::make_unique<opencl::Device>(platform, id);
          if (device->is_usable()) devices.push_back(std::move(device));
        });
      }
    });
  };
  std::ranges::for_each(list_platforms(), add_devices_of);
  if (std::ranges::none_of(
          devices, [](const auto& device) { return device->description.info.is_cpu != 0; })) {
    attempt([&] { std::ranges::for_each(list_wheels_platforms(), add_devices_of); });
  }
  if (devices.empty()) {
    const std::string advice =
        "no driver has a device for OpenCL 1.2 or later. Install your GPU's driver or, for the "
        "CPU, PoCL (on Debian, pocl-opencl-icd) or pip install \"kerna[cpu]\".";
    if (problem) throw problem->prefixed(advice + " One driver failed: ");
    throw Error(KERNA_ERROR_UNAVAILABLE, advice);
  }
  std::ranges::stable_sort(devices, {}, &opencl::Device::rank);
  return {std::move_iterator(devices.begin()), std::move_iterator(devices.end())};
}
