// The vendors' libraries: their names, where to look, and what to install if one is missing.
#pragma once

#include "support/library.hpp"

namespace kerna {

// The newest major release of CUDA that Kerna looks for when no driver sets a bound.
constexpr int newest_cuda_major = 13;

Library cuda_driver_library();
Library opencl_loader_library();
Library cublas_library(int driver_major);
Library clblast_library();
Library nvtx_library();

}  // namespace kerna
