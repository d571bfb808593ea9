// Kernels as the source text shows them. The text alone has the parameters' names. Otherwise this
// is only a guess, which saves a second compile when it is right and costs one when it is not.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/signature/types.hpp"
#include "compile/source/dependencies.hpp"

namespace kerna::compile {

struct DeclaredKernel {
  std::string name;  // "ns::vadd"
  bool is_template = false;
  bool is_conditional = false;  // under an #if, or in a header that may never be included
  std::vector<Declaration> parameters;
};

// The definitions in a program and its headers, with those that macros make.
std::vector<DeclaredKernel> find_declared_kernels(std::string_view program,
                                                  const std::vector<Header>& headers);

// The program's own __constant__ and __device__ variables that surely exist, outside any namespace,
// and may be structs or arrays of them.
std::vector<std::string> find_struct_variables(std::string_view program);

}  // namespace kerna::compile
