// All that the back end asks of src/emulator, which defines these functions.
#pragma once

#include "backends/opencl/objects.hpp"

namespace kerna::opencl {

// Takes PTX or CUDA C.
std::unique_ptr<backend::Program> load_translated(const Target& target,
                                                  const compile::Source& source,
                                                  const compile::Options& options);

// Likewise, for parts of those.
std::unique_ptr<backend::Program> link_translated(const Target& target, const compile::Link& link);

// Writes out what translated kernels have printed, and fails if one has stopped.
void deliver_reports(const Target& target);

// The address of the process's ptx::TextureViews, in which kernels look up a handle.
uint64_t texture_table();

// A handle by which translated kernels reach texels that lie at this address, row after row, for as
// long as the result lasts. With no sampling, it is a surface's.
std::shared_ptr<const uint64_t> make_texture_view(const backend::TexelShape& shape,
                                                  const backend::Sampling* sampling,
                                                  const void* texels);

}  // namespace kerna::opencl
