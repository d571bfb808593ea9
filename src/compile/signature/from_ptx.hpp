// Signatures and variables from PTX.
#pragma once

#include <string>

#include "compile/compile.hpp"

namespace kerna::compile {

// The image is the text, made fit for the driver line for line.
Compiled from_ptx(std::string ptx, const std::string& name);

// The compiler's strings and tables, and the thousand constants of NVIDIA's headers.
bool is_internal_variable(std::string_view variable);

}  // namespace kerna::compile
