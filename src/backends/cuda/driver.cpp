#include "backends/cuda/driver.hpp"

#include "support/error.hpp"
#include "vendor/libraries.hpp"

namespace kerna::cuda {
namespace {

bool is_fault(Result code) {
  return code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT ||
         code == CUDA_ERROR_ASSERT || code == CUDA_ERROR_TENSOR_MEMORY_LEAK ||
         (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED);
}

// After one of these the driver refuses all work, and not even a new context helps.
bool is_final(Result code) {
  return is_fault(code) || code == CUDA_ERROR_CONTAINED ||
         code == CUDA_ERROR_MPS_CLIENT_TERMINATED || code == CUDA_ERROR_EXTERNAL_DEVICE;
}

kerna_status status_of(Result code) {
  if (is_final(code)) return KERNA_ERROR_FAULT;
  if (code == CUDA_ERROR_OUT_OF_MEMORY) return KERNA_ERROR_OUT_OF_MEMORY;
  return code == CUDA_ERROR_NOT_SUPPORTED ? KERNA_ERROR_UNSUPPORTED : KERNA_ERROR_DRIVER;
}

const char* advice_for(Result code) {
  if (is_fault(code)) {
    return " A kernel faulted, perhaps in an earlier launch. CUDA now refuses all work in this "
           "process: restart it. To find the faulty line, run it under compute-sanitizer.";
  }
  if (is_final(code)) return " CUDA now refuses all work in this process: restart it.";
  switch (code) {
    case CUDA_ERROR_STUB_LIBRARY:
      return " This libcuda.so.1 is the toolkit's stub; install NVIDIA's driver.";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return " Another process may have the GPU to itself; check nvidia-smi's compute mode.";
    case CUDA_ERROR_NO_DEVICE: return " Check nvidia-smi and CUDA_VISIBLE_DEVICES.";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return " libcuda.so.1 and the kernel's module differ; after a driver update, reboot.";
    default: return "";
  }
}

}  // namespace

Driver cu;

int open_driver() {
  const Library driver = cuda_driver_library();
#define KERNA_REQUIRED(name, suffix, parameters) driver.bind(cu.name.address, #name #suffix);
#define KERNA_OPTIONAL(name, suffix, parameters) \
  driver.bind_optional(cu.name.address, #name #suffix);
  KERNA_CUDA_FUNCTIONS(KERNA_REQUIRED, KERNA_OPTIONAL)
#undef KERNA_REQUIRED
#undef KERNA_OPTIONAL
  check(cu.cuInit(0), "start NVIDIA's driver");
  int version = 0;
  check(cu.cuDriverGetVersion(&version), "read the driver's version");
  if (version < oldest_driver) {
    fail(KERNA_ERROR_UNAVAILABLE,
         "NVIDIA's driver is for CUDA {}, and Kerna needs {} or later; install a newer one.",
         version_name(version), version_name(oldest_driver));
  }
  return version;
}

std::string version_name(int driver_version) {
  return text("{}.{}", driver_version / 1000, driver_version % 1000 / 10);
}

void fail_call(Outcome outcome, const char* doing) {
  const auto [code, call] = outcome;
  const char* name = nullptr;
  const char* meaning = nullptr;
  cu.cuGetErrorName(code, &name);
  cu.cuGetErrorString(code, &meaning);
  throw Error(status_of(code),
              text("cannot {}: {} gave {} ({}){}{}.{}", doing, call, name ? name : "CUDA error",
                   code, meaning ? ", " : "", meaning ? meaning : "", advice_for(code)),
              code);
}

}  // namespace kerna::cuda
