// Builds OpenCL C with the driver's compiler, through the disk cache.
#pragma once

#include "backends/opencl/driver.hpp"
#include "compile/compile.hpp"
#include "compile/program_text.hpp"

namespace kerna::opencl {

struct Built {
  Owned<cl_program> program;
  compile::Compiled compiled;
};

Built build(cl_context context, cl_device_id device, const compile::Source& source,
            const compile::Options& options);

// For text of Kerna's own, which includes nothing and whose signatures are known.
Owned<cl_program> build_generated(cl_context context, cl_device_id device,
                                  const compile::ProgramText& program, bool skip_cache);

}  // namespace kerna::opencl
