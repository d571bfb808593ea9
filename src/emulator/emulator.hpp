// Runs PTX on an OpenCL device, once src/ptx has translated it.
#pragma once

#include <functional>

#include "backends/opencl/emulator_hooks.hpp"
#include "backends/opencl/objects.hpp"
#include "emulator/races/findings.hpp"
#include "ptx/interface.h"
#include "ptx/translate.hpp"

namespace kerna::opencl {

// What a translated kernel is made from.
struct TranslatedCode {
  ptx::Settings settings;
  ptx::Translation translation;
  bool keeps_to_arrays = false;  // its checks allow no memory that is not Kerna's
  Owned<cl_program> program;
  std::vector<const Memory*> variables;  // as in the translation's needs
  std::shared_ptr<const races::Sources> sources;
};

std::unique_ptr<Launcher> create_translated_kernel(const Target& target, TranslatedCode code,
                                                   const compile::Signature& signature);

// The address of the device's ptx::Reports, which is made on first use.
uint64_t open_reports(const Target& target);

// Leaves that error there, for the next wait, unless one is already waiting.
void post_stop(uint64_t reports, std::string_view description);

// The heap of all translated kernels, which is made on first use and never freed. Empty until then.
backend::Span open_heap();
backend::Span peek_heap();

// Fills in what turns the processor's cycles into the time of day.
void set_clock(ptx::LaunchHeader& header);

}  // namespace kerna::opencl
