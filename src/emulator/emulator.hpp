// Runs PTX on an OpenCL device, once src/ptx has translated it.
#pragma once

#include <functional>

#include "backends/opencl/objects.hpp"
#include "ptx/emit/interface.hpp"
#include "ptx/translate.hpp"

namespace kerna::opencl {

// Takes PTX or CUDA C.
std::unique_ptr<backend::Program> load_translated(const Target& target,
                                                  const compile::Source& source,
                                                  const compile::Options& options);

// What a translated kernel is made from.
struct TranslatedCode {
  ptx::Settings settings;
  ptx::Translation translation;
  Owned<cl_program> program;
  std::vector<const Memory*> variables;  // as in the translation's needs
};

std::unique_ptr<Launcher> create_translated_kernel(const Target& target, TranslatedCode code,
                                                   const compile::Signature& signature);

// The address of the device's ptx::Reports, which is made on first use.
uint64_t open_reports(const Target& target);

// The heap of all translated kernels, which is made on first use and never freed. Empty until then.
backend::Span open_heap();
backend::Span peek_heap();

// Fills in what turns the processor's cycles into the time of day.
void set_clock(ptx::LaunchHeader& header);

// Writes out what translated kernels have printed, and fails if one has stopped.
void deliver_reports(const Target& target);

// Lets translated kernels sample a texture whose texels lie at this address, row after row.
std::shared_ptr<void> make_texture_view(const backend::TextureShape& shape, const void* texels);

}  // namespace kerna::opencl
