#include "compile/cuda/toolkit.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>

#include "os/file.hpp"
#include "os/subprocess.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

constexpr std::array include_places{"/include", "/targets/x86_64-linux/include",
                                    "/targets/sbsa-linux/include",
                                    "/targets/aarch64-linux/include"};

int version_in_header(const std::string& path) {
  constexpr std::string_view definition = "#define CUDART_VERSION";
  std::ifstream header(path);
  for (std::string line; std::getline(header, line);) {
    if (!line.starts_with(definition)) continue;
    const size_t start = std::min(line.find_first_not_of(" \t", definition.size()), line.size());
    int version = 0;
    std::from_chars(&line[start], &line[line.size()], version);
    return version;
  }
  return 0;
}

// What is known of the release under a root. Each is 0 if nothing tells.
struct RootRelease {
  int major = 0;
  int version = 0;  // 12040 for CUDA 12.4
};

RootRelease release_under(const std::string& root) {
  const std::string name = root.substr(root.rfind('/') + 1);
  const bool is_wheel = name.starts_with("cuda_") || name == "curand";
  const std::string runtime = is_wheel ? parent_folder(root) + "/cuda_runtime" : root;
  for (const char* place : include_places) {
    if (const int version = version_in_header(runtime + place + "/cuda_runtime_api.h")) {
      return {version / 1000, version};
    }
  }
  return {is_wheel ? 12 : name == "cu13" ? 13 : 0};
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

std::string find_nvcc(const CudaReleases& releases) {
  std::vector<std::string> folders;
  for (const std::string& root : cuda_roots()) folders.push_back(root + "/bin");
  for (const std::string& folder : search_path("PATH")) folders.push_back(folder);
  for (const std::string& folder : folders) {
    const std::string nvcc = folder + "/nvcc";
    if (!file_status(nvcc)) continue;
    // One whose release is unknown here is asked for it before it compiles.
    const int major = release_under(parent_folder(parent_folder(real_path(nvcc)))).major;
    if (major <= releases.newest || releases.why.empty()) return absolute_path(nvcc);
  }
  return "";
}

// NVIDIA's wheels for CUDA 12 spread the headers over several roots.
bool has_cuda_headers(const std::string& folder) {
  return file_status(folder + "/cuda_fp16.h") || file_status(folder + "/curand_kernel.h") ||
         file_status(folder + "/crt/host_defines.h") || file_status(folder + "/nv/target");
}

bool is_complete(const std::vector<std::string>& folders) {
  const auto has = [&](const char* header) {
    return std::ranges::any_of(folders, [&](const std::string& folder) {
      return file_status(folder + header).has_value();
    });
  };
  return has("/cuda_fp16.h") && has("/crt/host_defines.h") && has("/nv/target");
}

bool agree(int one, int other) { return one == 0 || other == 0 || one == other; }

// The first root that tells its release settles what `wanted` leaves open.
std::vector<std::string> folders_of_one_release(const std::vector<std::string>& roots,
                                                RootRelease wanted) {
  std::vector<std::string> folders;
  for (const std::string& root : roots) {
    for (const char* place : include_places) {
      if (!has_cuda_headers(root + place)) continue;
      const std::string folder = real_path(root + place);
      if (std::ranges::find(folders, folder) != folders.end()) continue;
      const RootRelease found = release_under(root);
      if (!agree(found.major, wanted.major) || !agree(found.version, wanted.version)) break;
      if (found.version != 0) wanted = found;
      folders.push_back(folder);
      if (is_folder(folder + "/cccl")) folders.push_back(folder + "/cccl");
    }
  }
  return folders;
}

}  // namespace

std::vector<std::string> nvrtc_names(const CudaReleases& releases) {
  std::vector<std::string> names;
  for (int major = releases.newest; major >= releases.oldest; --major) {
    names.push_back(major == 11 ? "libnvrtc.so.11.2" : text("libnvrtc.so.{}", major));
  }
  return names;
}

int nvrtc_major(const std::string& path) {
  int major = 0;
  if (const size_t at = path.rfind(".so."); at != std::string::npos) {
    std::from_chars(&path[at + 4], &path[path.size()], major);
  }
  return major;
}

std::vector<std::string> find_include_folders(const std::string& nvrtc) {
  std::vector<std::string> roots = cuda_roots();
  if (!nvrtc.empty()) {
    // Its own installation goes first, which may be the wheels beside its own.
    const std::string own = parent_folder(parent_folder(nvrtc));
    if (own.ends_with("/cuda_nvrtc"))
      roots.insert(roots.begin(), parent_folder(own) + "/cuda_runtime");
    roots.insert(roots.begin(), own);
  }
  const int major = nvrtc_major(nvrtc);
  std::vector<std::string> nearest = folders_of_one_release(roots, {major});
  if (is_complete(nearest)) return nearest;
  // PyTorch's wheels bring NVRTC with only some of the headers. A toolkit may have them all.
  for (const std::string& root : roots) {
    const RootRelease release = release_under(root);
    if (release.version == 0 || !agree(release.major, major)) continue;
    std::vector<std::string> folders = folders_of_one_release(roots, release);
    if (is_complete(folders)) return folders;
  }
  return nearest;
}

Toolkit find_toolkit(const CudaTarget& target) {
  const CudaReleases releases = cuda_releases_for(target.architecture, target.driver_version);
  const std::string nvrtc = find_nvrtc(nvrtc_names(releases));
  return {nvrtc, find_nvcc(releases), find_include_folders(nvrtc), releases};
}

}  // namespace kerna::compile
