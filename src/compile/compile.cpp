#include "compile/compile.hpp"

#include <algorithm>
#include <charconv>

#include "compile/cuda/binaries.hpp"
#include "compile/cuda/cuda_c.hpp"
#include "compile/cuda/fatbin.hpp"
#include "compile/signature/from_ptx.hpp"
#include "compile/source/tokens.hpp"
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

int ptx_architecture(const Source& source, const CudaTarget& target) {
  if (source.format == KERNA_FORMAT_FATBIN) {
    const std::vector<FatbinPart> parts = fatbin_parts(source);
    const FatbinPart* ptx = target.wants_ptx
                                ? nearest_ptx(parts, target.architecture)
                                : best_part(parts, KERNA_FORMAT_PTX, target.architecture);
    return ptx ? ptx->architecture : 0;
  }
  if (source.format != KERNA_FORMAT_PTX) return 0;
  Tokenizer tokens(source.bytes);
  int architecture = 0;
  for (Token token = tokens.next(); !token.text.empty(); token = tokens.next()) {
    if (!token.text.starts_with("sm_")) continue;
    std::from_chars(token.text.data() + 3, token.text.data() + token.text.size(), architecture);
    break;
  }
  return architecture;
}

int ptx_architecture(const Link& link, const CudaTarget& target) {
  int lowest = INT32_MAX;
  for (const Part& part : link.parts)
    lowest = std::min(lowest, ptx_architecture(part.source, target));
  return lowest;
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
