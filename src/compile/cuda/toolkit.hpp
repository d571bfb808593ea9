// Where CUDA's compilers and headers are, as found without opening any of them.
#pragma once

#include <string>
#include <vector>

#include "compile/compile.hpp"

namespace kerna::compile {

struct Toolkit {
  std::string nvrtc;  // empty if it is left to the dynamic loader
  std::string nvcc;   // empty if there is none
  std::vector<std::string> include_folders;
  std::vector<std::string> nvrtc_names;  // of the releases that suit the target, best first
};

Toolkit find_toolkit(const CudaTarget& target);

}  // namespace kerna::compile
