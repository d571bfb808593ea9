// Builds OpenCL C with the driver's compiler, through the disk cache.
#pragma once

#include "backends/opencl/objects.hpp"
#include "compile/compile.hpp"
#include "compile/opencl/memory_use.hpp"

namespace kerna::opencl {

struct Built {
  Owned<cl_program> program;
  compile::Compiled compiled;
  compile::opencl::ProgramUse use;
  // Set if `program` is vectorised by a driver that can get that wrong; see vectorizer.hpp.
  std::function<Owned<cl_program>()> build_scalar;
  bool has_headers = false;  // which may have changed by the time of a later build
};

Built build(const Target& target, const compile::Source& source, const compile::Options& options);

// Its parts are OpenCL C. Nothing is proved across parts, so no such program is vectorised.
Built build_linked(const Target& target, const compile::Link& link);

// For text of Kerna's own, which includes nothing and whose signatures are known.
Owned<cl_program> build_generated(const Target& target, const compile::ProgramText& program,
                                  bool skip_cache);

}  // namespace kerna::opencl
