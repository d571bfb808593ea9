// Proves that a kernel writes nothing through a parameter.
#pragma once

#include <string>
#include <vector>

#include "ptx/parse/module.hpp"

namespace kerna::ptx {

// For each of the module's functions, and each of its parameters: whether the code shows that
// nothing is written through it, there or in any function that it calls. Takes time linear in the
// module. Reads every body, and fails as read_body does.
std::vector<std::vector<bool>> find_unwritten_parameters(const Module& module,
                                                         const std::string& name);

}  // namespace kerna::ptx
