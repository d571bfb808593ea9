#include "compile/link/nvjitlink.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "os/file.hpp"
#include "os/library.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

// clang-format off
#define KERNA_NVJITLINK_FUNCTIONS(entry) \
  entry(nvJitLinkCreate, Linker*, uint32_t, const char* const*) \
  entry(nvJitLinkDestroy, Linker*) \
  entry(nvJitLinkAddData, Linker, int, const void*, size_t, const char*) \
  entry(nvJitLinkComplete, Linker) \
  entry(nvJitLinkGetLinkedCubinSize, Linker, size_t*) \
  entry(nvJitLinkGetLinkedCubin, Linker, char*) \
  entry(nvJitLinkGetErrorLogSize, Linker, size_t*) \
  entry(nvJitLinkGetErrorLog, Linker, char*)
// clang-format on

namespace kerna::compile {
namespace {

using Linker = struct NvJitLinkHandle*;

// It must be no older than the compiler. It came with CUDA 12.
std::vector<std::string> nvjitlink_names(const Toolkit& toolkit) {
  std::vector<std::string> names;
  const int oldest = std::max(nvrtc_major(toolkit.nvrtc), 12);
  for (int major = oldest; major <= toolkit.releases.newest; ++major) {
    names.push_back(text("libnvJitLink.so.{}", major));
  }
  return names;
}

struct NvJitLink {
#define KERNA_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  KERNA_NVJITLINK_FUNCTIONS(KERNA_DECLARE)
#undef KERNA_DECLARE

  std::string path;

  NvJitLink(const std::vector<std::string>& candidates, const CudaReleases& releases) {
    const ProcessStateGuard guard;
    const Library library(candidates, "nvJitLink, which links CUDA code", releases.advice());
    // The first releases have only versioned names.
#define KERNA_BIND(name, ...)         \
  library.bind_optional(name, #name); \
  if (!name) library.bind(name, "__" #name "_12_0");
    KERNA_NVJITLINK_FUNCTIONS(KERNA_BIND)
#undef KERNA_BIND
    confine(library.object());
    path = library.file();
  }

  static std::string fetch(Linker linker, int (*get_size)(Linker, size_t*),
                           int (*get)(Linker, char*)) {
    size_t size = 0;
    if (get_size(linker, &size) != 0 || size == 0) return "";
    std::string bytes(size, '\0');
    return get(linker, bytes.data()) == 0 ? bytes : "";
  }
};

const NvJitLink& nvjitlink_of(const Toolkit& toolkit) {
  const std::string found = find_nvjitlink(toolkit);
  const auto candidates = found.empty() ? nvjitlink_names(toolkit) : std::vector{found};
  if (candidates.empty()) {
    fail(KERNA_ERROR_UNSUPPORTED, "linking on a GPU takes CUDA 12 or later. {}",
         toolkit.releases.why);
  }
  static std::mutex mutex;
  static auto& opened = *new std::map<std::vector<std::string>, NvJitLink>;
  const std::lock_guard lock(mutex);
  return opened.try_emplace(candidates, candidates, toolkit.releases).first->second;
}

int input_type_of(kerna_format format) {
  constexpr int cubin = 1, ptx = 2, lto_ir = 3;
  if (format == KERNA_FORMAT_PTX) return ptx;
  return format == KERNA_FORMAT_CUBIN ? cubin : lto_ir;
}

}  // namespace

std::string find_nvjitlink(const Toolkit& toolkit) {
  const std::vector<std::string> names = nvjitlink_names(toolkit);
  if (!toolkit.nvrtc.empty() && !names.empty()) {
    const std::string beside = text("{}/{}", parent_folder(toolkit.nvrtc), names[0]);
    if (file_status(beside)) return real_path(beside);
  }
  const std::vector<std::string> found = find_cuda_libraries(names);
  return found.empty() ? "" : real_path(found[0]);
}

LinkerResult run_nvjitlink(const Toolkit& toolkit, const std::vector<Source>& inputs,
                           const std::vector<std::string>& options) {
  const NvJitLink& library = nvjitlink_of(toolkit);
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);

  const ProcessStateGuard guard;
  Linker linker = nullptr;
  int code = library.nvJitLinkCreate(&linker, static_cast<uint32_t>(words.size()), words.data());
  if (!linker) fail(KERNA_ERROR_DRIVER, "{} failed to start, with code {}.", library.path, code);
  const auto destroy = [&](Linker done) { library.nvJitLinkDestroy(&done); };
  const std::unique_ptr<NvJitLinkHandle, decltype(destroy)> owner(linker, destroy);
  LinkerResult result{.linker = library.path};
  for (const Source& input : inputs) {
    if (code != 0) break;
    const size_t bytes = input.bytes.size() + (input.format == KERNA_FORMAT_PTX ? 1 : 0);
    code = library.nvJitLinkAddData(linker, input_type_of(input.format), input.bytes.c_str(), bytes,
                                    input.name.c_str());
    if (code != 0) {
      result.log = text(
          "the linker refuses {} with {}. It may be for another GPU, or of a newer CUDA than {}.\n",
          input.name, join(options, " "), library.path);
    }
  }
  if (code == 0) code = library.nvJitLinkComplete(linker);
  const std::string log =
      NvJitLink::fetch(linker, library.nvJitLinkGetErrorLogSize, library.nvJitLinkGetErrorLog);
  result.log.append(log, 0, log.find('\0'));
  // A symbol that LTO-IR defines a second time shows only in the log.
  if (code == 0 && log.find("Multiple definition") == std::string::npos) {
    result.cubin = NvJitLink::fetch(linker, library.nvJitLinkGetLinkedCubinSize,
                                    library.nvJitLinkGetLinkedCubin);
  }
  if (result.cubin.empty() && result.log.empty())
    result.log = text("the linker gave code {}.", code);
  return result;
}

}  // namespace kerna::compile
