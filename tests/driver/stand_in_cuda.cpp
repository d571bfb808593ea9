// Stands in for libcuda.so.1, as the toolkit's stub does: every function says that it is a stub.
#include "backends/cuda/driver.hpp"

using namespace kerna::cuda;

#define DEFINE(name, suffix, parameters) \
  extern "C" Result name##suffix parameters { return CUDA_ERROR_STUB_LIBRARY; }
#define LEAVE_OUT(name, suffix, parameters)

// Functions that newer drivers added are left out, since Kerna must start without them.
KERNA_CUDA_FUNCTIONS(DEFINE, LEAVE_OUT)
