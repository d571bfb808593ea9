// Stand-ins for the host headers that ordinary .cu files include and NVRTC lacks.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace kerna::compile {

// Each is a name and its text.
const std::vector<std::pair<std::string, std::string>>& host_headers();

}  // namespace kerna::compile
