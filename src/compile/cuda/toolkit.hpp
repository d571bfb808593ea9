// Where CUDA's compilers and headers are, as found without opening any of them.
#pragma once

#include <string>
#include <vector>

#include "compile/compile.hpp"
#include "vendor/cuda_toolkit.hpp"

namespace kerna::compile {

// Holds only what goes with the target, and only the headers that go with its NVRTC.
struct Toolkit {
  std::string nvrtc;  // empty if it is left to the dynamic loader
  std::string nvcc;   // empty if there is none
  std::vector<std::string> include_folders;
  CudaReleases releases;
};

Toolkit find_toolkit(const CudaTarget& target);

// The names of its file in those releases, best first.
std::vector<std::string> nvrtc_names(const CudaReleases& releases);

// 12 for ".../libnvrtc.so.12.4.127". 0 if the path does not tell.
int nvrtc_major(const std::string& path);

// The headers for the NVRTC at that path, all of one release.
std::vector<std::string> find_include_folders(const std::string& nvrtc);

}  // namespace kerna::compile
