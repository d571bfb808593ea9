// Kernels as the source text shows them. The text alone has the parameters' names. Otherwise this
// is only a guess, which saves a second compile when it is right and costs one when it is not.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/types.hpp"

namespace kerna::compile {

struct DeclaredKernel {
  std::string name;  // "ns::vadd"
  bool is_template = false;
  bool is_conditional = false;  // under an #if
  std::optional<std::vector<Declaration>> parameters;
};

// The definitions in one file, with those that its own macros make.
std::vector<DeclaredKernel> find_declared_kernels(std::string_view source);

}  // namespace kerna::compile
