// Stand-ins for the host headers that ordinary .cu files include and NVRTC lacks.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace kerna::compile {

// A name, with any parameters, and a value that names no other macro.
using HeaderMacro = std::pair<const char*, const char*>;

// The macros of those among them that nvcc includes unasked.
std::vector<HeaderMacro> implicit_header_macros();

// Each is a name and its text.
const std::vector<std::pair<std::string, std::string>>& host_headers();

}  // namespace kerna::compile
