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

// Lets translated kernels sample a texture whose texels lie at this address, row after row.
std::shared_ptr<void> make_texture_view(const backend::TextureShape& shape, const void* texels);

}  // namespace kerna::opencl
