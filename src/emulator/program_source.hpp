// Joins a translated kernel's own code with the files in runtime/.
#pragma once

#include <string>

#include "ptx/emit/translation.hpp"

namespace kerna::opencl {

// A whole program of OpenCL C, which includes no file.
std::string program_source(const ptx::GeneratedCode& code, ptx::Form form);

}  // namespace kerna::opencl
