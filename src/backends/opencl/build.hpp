// Builds OpenCL C with the driver's compiler, through the disk cache.
#pragma once

#include "backends/opencl/driver.hpp"
#include "compile/compile.hpp"

namespace kerna::opencl {

struct Built {
  Owned<cl_program> program;
  compile::Compiled compiled;
};

Built build(cl_context context, cl_device_id device, const compile::Source& source,
            const compile::Options& options);

}  // namespace kerna::opencl
