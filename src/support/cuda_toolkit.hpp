// Finds the parts of CUDA that are not the driver: NVRTC, cuBLAS, NVTX, nvcc and the headers.
#pragma once

#include <string>
#include <vector>

namespace kerna {

void add_cuda_root(const std::string& folder);

// The caller's roots, then CUDA_HOME and the usual places, as far as they exist.
std::vector<std::string> cuda_roots();

// The files with one of these names in each root's library folders, best first.
std::vector<std::string> find_cuda_libraries(const std::vector<std::string>& names);

// Those files, then the bare names for the system's loader to find.
std::vector<std::string> cuda_library_candidates(const std::vector<std::string>& names);

}  // namespace kerna
