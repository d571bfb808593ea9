#include "backends/cuda/driver.hpp"

#include "support/error.hpp"
#include "support/library.hpp"

namespace kerna::cuda {
namespace {

// After one of these the driver refuses all work, and not even a new context helps.
bool is_fault(Result code) {
  return code == CUDA_ERROR_ILLEGAL_ADDRESS || code == CUDA_ERROR_LAUNCH_TIMEOUT ||
         code == CUDA_ERROR_ASSERT ||
         (code >= CUDA_ERROR_HARDWARE_STACK_ERROR && code <= CUDA_ERROR_LAUNCH_FAILED);
}

kerna_status status_of(Result code) {
  if (is_fault(code)) return KERNA_ERROR_FAULT;
  if (code == CUDA_ERROR_OUT_OF_MEMORY) return KERNA_ERROR_OUT_OF_MEMORY;
  return code == CUDA_ERROR_NOT_SUPPORTED ? KERNA_ERROR_UNSUPPORTED : KERNA_ERROR_DRIVER;
}

const char* advice_for(Result code) {
  if (is_fault(code)) {
    return " A kernel faulted, perhaps in an earlier launch. CUDA now refuses all work in this "
           "process: restart it. To find the faulty line, run it under compute-sanitizer.";
  }
  if (code == CUDA_ERROR_STUB_LIBRARY) {
    return " This libcuda.so.1 is the toolkit's stub; install NVIDIA's driver.";
  }
  return code == CUDA_ERROR_NO_DEVICE ? " Check nvidia-smi and CUDA_VISIBLE_DEVICES." : "";
}

}  // namespace

Driver cu;

void open_driver() {
  // The name without a version belongs to the toolkit, where it is a stub.
  const Library driver({"libcuda.so.1"}, "NVIDIA's driver", "Install it to use an NVIDIA GPU.");
#define KERNA_REQUIRED(name, suffix, parameters) driver.bind(cu.name, #name #suffix);
#define KERNA_OPTIONAL(name, suffix, parameters) driver.bind_optional(cu.name, #name #suffix);
  KERNA_CUDA_FUNCTIONS(KERNA_REQUIRED, KERNA_OPTIONAL)
#undef KERNA_REQUIRED
#undef KERNA_OPTIONAL
  check(cu.cuInit(0), "start NVIDIA's driver (cuInit)");
}

void fail_call(Result code, const char* doing) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  cu.cuGetErrorName(code, &name);
  cu.cuGetErrorString(code, &meaning);
  throw Error(status_of(code),
              text("cannot {}: {} ({}){}{}.{}", doing, name ? name : "CUDA error", code,
                   meaning ? ", " : "", meaning ? meaning : "", advice_for(code)),
              code);
}

}  // namespace kerna::cuda
