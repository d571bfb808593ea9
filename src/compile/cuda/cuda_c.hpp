// CUDA C, through the cache, NVRTC or nvcc, to code with full signatures.
#pragma once

#include "compile/compile.hpp"
#include "compile/cuda/toolkit.hpp"

namespace kerna::compile {

Compiled compile_cuda_c(const Source& source, const Options& options, const CudaTarget& target,
                        const Toolkit& toolkit);

bool asks_for_lto(std::string_view flag);

// For link-time optimization. Empty if NVRTC cannot make it, as for a file with host code.
std::string compile_to_lto_ir(const Source& source, const Options& options,
                              const CudaTarget& target, const Toolkit& toolkit);

}  // namespace kerna::compile
