// Prints one step as OpenCL C. The macros that it uses are in emulator/runtime.
#pragma once

#include <string>

#include "ptx/lower/flow.hpp"

namespace kerna::ptx {

// With `is_checked`, each access follows the check that was planned for it.
std::string emit_step(const Step& step, Form form, bool is_checked);

// An expression that is false if that check of the access, at that address, surely passes.
std::string test_of(const MemoryAccess& access, const Check& check, std::string_view address);

}  // namespace kerna::ptx
