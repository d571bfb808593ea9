// Compiled kernels that no device has loaded.
#pragma once

#include <string>
#include <vector>

#include "compile/compile.hpp"
#include "compile/signature/kernel_index.hpp"

namespace kerna {

class Code {
 public:
  Code(const compile::Source& source, const compile::Options& options);

  // What it was made from.
  const compile::Part& origin() const { return origin_; }
  kerna_code_info info() const;
  kerna_function_info function(uint32_t index) const;
  kerna_param_info parameter(uint32_t function_index, uint32_t index) const;

 private:
  const compile::Part origin_;
  const compile::Compiled compiled_;
  const compile::KernelIndex kernels_;
  std::vector<std::string> descriptions_;  // one for each kernel
};

}  // namespace kerna
