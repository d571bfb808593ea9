#include "support/cuda_toolkit.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "support/process.hpp"

namespace kerna {
namespace {

struct AddedRoots {
  std::mutex mutex;
  std::vector<std::string> folders;
};

AddedRoots& added_roots() {
  static auto& roots = *new AddedRoots;
  return roots;
}

bool path_exists(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

}  // namespace

void add_cuda_root(const std::string& folder) {
  AddedRoots& roots = added_roots();
  const std::string absolute = std::filesystem::absolute(folder);
  const std::lock_guard lock(roots.mutex);
  if (std::find(roots.folders.begin(), roots.folders.end(), absolute) == roots.folders.end()) {
    roots.folders.push_back(absolute);
  }
}

std::vector<std::string> cuda_roots() {
  std::vector<std::string> roots;
  {
    const std::lock_guard lock(added_roots().mutex);
    roots = added_roots().folders;
  }
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const auto folder = environment(variable)) roots.push_back(*folder);
  }
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda", "/usr"});
  std::erase_if(roots, [](const std::string& root) { return !path_exists(root); });
  return roots;
}

std::vector<std::string> find_cuda_libraries(const std::vector<std::string>& names) {
  std::vector<std::string> found;
  for (const std::string& root : cuda_roots()) {
    for (const std::string& name : names) {
      for (const char* folder : {"lib64", "lib", "lib/x86_64-linux-gnu"}) {
        std::string path = std::filesystem::path(root) / folder / name;
        if (path_exists(path)) found.push_back(std::move(path));
      }
    }
  }
  return found;
}

std::vector<std::string> cuda_library_candidates(const std::vector<std::string>& names) {
  std::vector<std::string> candidates = find_cuda_libraries(names);
  candidates.insert(candidates.end(), names.begin(), names.end());
  return candidates;
}

}  // namespace kerna
