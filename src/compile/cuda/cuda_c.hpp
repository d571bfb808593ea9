// CUDA C, through the cache, NVRTC or nvcc, to code with full signatures.
#pragma once

#include "compile/compile.hpp"
#include "compile/cuda/toolkit.hpp"

namespace kerna::compile {

Compiled compile_cuda_c(const Source& source, const Options& options, const CudaTarget& target,
                        const Toolkit& toolkit);

}  // namespace kerna::compile
