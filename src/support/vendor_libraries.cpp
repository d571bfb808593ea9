#include "support/vendor_libraries.hpp"

#include <algorithm>

#include "support/cuda_toolkit.hpp"
#include "support/text.hpp"

namespace kerna {
namespace {

constexpr const char* toolkit_advice =
    "Install the CUDA toolkit and set CUDA_HOME, or pip install 'kerna[cuda]'.";

}  // namespace

Library cuda_driver_library() {
  // The name without a version belongs to the toolkit, where it is a stub.
  return {{"libcuda.so.1"}, "NVIDIA's driver", "Install it to use an NVIDIA GPU."};
}

Library opencl_loader_library() {
  return {{"libOpenCL.so.1"},
          "the OpenCL loader",
          "Install it and a driver; on Debian, ocl-icd-libopencl1 and, for the CPU, "
          "pocl-opencl-icd."};
}

Library cublas_library(int driver_major) {
  // A cuBLAS of a later major version than the driver's loads, but cannot start.
  std::vector<std::string> names;
  for (int major = std::max(driver_major, 12); major >= 12; --major) {
    names.push_back(text("libcublas.so.{}", major));
  }
  return {cuda_library_candidates(names), "cuBLAS", toolkit_advice};
}

Library clblast_library() {
  return {{"libclblast.so.1"}, "CLBlast", "Install it; on Debian, libclblast1."};
}

Library nvtx_library() {
  return {cuda_library_candidates({"libnvtx3interop.so.1", "libnvToolsExt.so.1"}), "NVTX",
          toolkit_advice};
}

}  // namespace kerna
