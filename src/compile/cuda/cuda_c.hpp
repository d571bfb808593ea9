// CUDA C, through the cache, NVRTC or nvcc, to code with full signatures.
#pragma once

#include "compile/compile.hpp"

namespace kerna::compile {

Compiled compile_cuda_c(const Source& source, const Options& options, const CudaTarget& target);

}  // namespace kerna::compile
