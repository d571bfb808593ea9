#include "compile/cuda/toolkit.hpp"

#include <algorithm>

#include "support/cuda_toolkit.hpp"
#include "support/file.hpp"
#include "support/subprocess.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

std::vector<std::string> nvrtc_names(const CudaTarget& target) {
  // A driver loads nothing from a later major release, and CUDA 13 dropped the older GPUs.
  std::vector<std::string> names{"libnvrtc.so.12", "libnvrtc.so.11.2"};
  if (target.driver_version >= 13000 && target.architecture >= 75) {
    names.insert(names.begin(), "libnvrtc.so.13");
  }
  return names;
}

std::string find_nvrtc(const std::vector<std::string>& names) {
  const std::vector<std::string> found = find_cuda_libraries(names);
  if (!found.empty()) return real_path(found[0]);
  for (const std::string& folder : search_path("LD_LIBRARY_PATH")) {
    for (const std::string& name : names) {
      const std::string path = text("{}/{}", folder, name);
      if (file_status(path)) return real_path(path);
    }
  }
  return "";
}

std::string find_nvcc() {
  std::vector<std::string> folders;
  for (const std::string& root : cuda_roots()) folders.push_back(root + "/bin");
  for (const std::string& folder : search_path("PATH")) folders.push_back(folder);
  for (const std::string& folder : folders) {
    if (file_status(folder + "/nvcc")) return absolute_path(folder + "/nvcc");
  }
  return "";
}

// NVIDIA's wheels for CUDA 12 spread the headers over several roots.
bool has_cuda_headers(const std::string& folder) {
  return file_status(folder + "/cuda_fp16.h") || file_status(folder + "/curand_kernel.h") ||
         file_status(folder + "/crt/host_defines.h") || file_status(folder + "/nv/target");
}

}  // namespace

Toolkit find_toolkit(const CudaTarget& target) {
  Toolkit toolkit{.nvcc = find_nvcc(), .nvrtc_names = nvrtc_names(target)};
  toolkit.nvrtc = find_nvrtc(toolkit.nvrtc_names);
  std::vector<std::string> roots = cuda_roots();
  if (!toolkit.nvrtc.empty()) {
    roots.insert(roots.begin(), parent_folder(parent_folder(toolkit.nvrtc)));
  }
  std::vector<std::string>& folders = toolkit.include_folders;
  for (const std::string& root : roots) {
    for (const char* place : {"/include", "/targets/x86_64-linux/include"}) {
      if (!has_cuda_headers(root + place)) continue;
      const std::string folder = real_path(root + place);
      if (std::ranges::find(folders, folder) != folders.end()) continue;
      folders.push_back(folder);
      if (is_folder(folder + "/cccl")) folders.push_back(folder + "/cccl");
    }
  }
  return toolkit;
}

}  // namespace kerna::compile
