// The kernels and variables that nvcc's code registers when a program starts.
#pragma once

#include "memory.hpp"

namespace kerna::cudart {

struct Kernel {
  Function function;
  kerna_function_info info;
  std::vector<kerna_param_info> parameters;
  int architecture;  // of its PTX, as 80

  // As cudaFuncSetAttribute has them.
  size_t max_dynamic_shared_bytes;
  int carveout_percent = cudaSharedmemCarveoutDefault;
};

// By the address of its function on the host. Compiles it at its first use.
std::shared_ptr<Kernel> find_kernel(const void* function);

// By the address of its twin on the host.
std::shared_ptr<Allocation> find_variable(const void* symbol);

}  // namespace kerna::cudart
