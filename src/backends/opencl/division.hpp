// Which kernels may raise SIGFPE, and so need survive_kernel_division().
#pragma once

#include "compile/compile.hpp"

namespace kerna::opencl {

// Whether OpenCL C may have a division in it. Translated PTX guards its own.
bool may_divide(const compile::Source& source, const compile::Options& options);

}  // namespace kerna::opencl
