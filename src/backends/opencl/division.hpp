// Which kernels may raise SIGFPE, and so need survive_kernel_division().
#pragma once

#include "core/backend.hpp"

namespace kerna::opencl {

// Other drivers compile a division so that it cannot trap.
bool traps_on_division(const backend::Description& device);

// Whether OpenCL C may have a division in it. Translated PTX guards its own.
bool may_divide(const compile::Source& source, const compile::Options& options);

}  // namespace kerna::opencl
