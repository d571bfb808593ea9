#include "compile/compile.hpp"

#include "compile/cuda/binaries.hpp"
#include "compile/cuda/cuda_c.hpp"
#include "compile/cuda/fatbin.hpp"
#include "compile/signature/from_ptx.hpp"
#include "support/error.hpp"

namespace kerna::compile {

Compiled for_cuda(const Source& source, const Options& options, const CudaTarget& target) {
  switch (source.format) {
    case KERNA_FORMAT_CUDA: return compile_cuda_c(source, options, target, find_toolkit(target));
    case KERNA_FORMAT_PTX: return from_ptx(source.bytes, source.name);
    case KERNA_FORMAT_CUBIN: return {.image = source.bytes};
    case KERNA_FORMAT_FATBIN: return from_fatbin(source, target.architecture);
    default:
      fail(KERNA_ERROR_UNSUPPORTED, "{} is {}, which a CUDA device does not load.", source.name,
           format_name(source.format));
  }
}

Compiled for_no_device(const Source& source, const Options& options) {
  switch (source.format) {
    case KERNA_FORMAT_FATBIN:
      if (nearest_ptx(fatbin_parts(source), any_gpu.architecture)) {
        return for_cuda(code_in(source, any_gpu), options, any_gpu);
      }
      [[fallthrough]];
    case KERNA_FORMAT_CUBIN: return {.kernels = binary_kernels(source)};
    case KERNA_FORMAT_OPENCL:
      fail(KERNA_ERROR_UNSUPPORTED,
           "{} is OpenCL C, which only a device's driver compiles. Load it on an OpenCL device.",
           source.name);
    case KERNA_FORMAT_LTOIR: return {};  // Only a linker reads it.
    default: return for_cuda(source, options, any_gpu);
  }
}

}  // namespace kerna::compile
