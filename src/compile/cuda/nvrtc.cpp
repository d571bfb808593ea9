#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "compile/cuda/compilers.hpp"
#include "compile/cuda/host_headers.hpp"
#include "compile/cuda/implicit_names.hpp"
#include "compile/cuda/nvrtc_quirks.hpp"
#include "compile/source/nesting.hpp"
#include "os/file.hpp"
#include "os/library.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

// clang-format off
#define KERNA_NVRTC_FUNCTIONS(entry) \
  entry(nvrtcAddNameExpression, Program, const char*) \
  entry(nvrtcCompileProgram, Program, int, const char* const*) \
  entry(nvrtcCreateProgram, Program*, const char*, const char*, int, const char* const*, \
        const char* const*) \
  entry(nvrtcDestroyProgram, Program*) \
  entry(nvrtcGetCUBIN, Program, char*) \
  entry(nvrtcGetCUBINSize, Program, size_t*) \
  entry(nvrtcGetLoweredName, Program, const char*, const char**) \
  entry(nvrtcGetNumSupportedArchs, int*) \
  entry(nvrtcGetPTX, Program, char*) \
  entry(nvrtcGetPTXSize, Program, size_t*) \
  entry(nvrtcGetProgramLog, Program, char*) \
  entry(nvrtcGetProgramLogSize, Program, size_t*) \
  entry(nvrtcGetSupportedArchs, int*) \
  entry(nvrtcVersion, int*, int*)
// clang-format on

namespace kerna::compile {
namespace {

using Program = struct NvrtcProgram*;

struct Nvrtc {
#define KERNA_DECLARE(name, ...) int (*name)(__VA_ARGS__) = nullptr;
  KERNA_NVRTC_FUNCTIONS(KERNA_DECLARE)
#undef KERNA_DECLARE

  const char* (*nvrtcGetErrorString)(int) = nullptr;
  // These came with CUDA 12.
  int (*nvrtcGetLTOIR)(Program, char*) = nullptr;
  int (*nvrtcGetLTOIRSize)(Program, size_t*) = nullptr;

  std::string path;
  int major = 0;
  int minor = 0;
  std::vector<int> architectures;

  Nvrtc(const std::vector<std::string>& candidates, const CudaReleases& releases) {
    const ProcessStateGuard guard;
    const Library library(candidates, "NVRTC, which compiles CUDA C",
                          releases.advice() + " PTX loads without it.");
#define KERNA_BIND(name, ...) library.bind(name, #name);
    KERNA_NVRTC_FUNCTIONS(KERNA_BIND)
#undef KERNA_BIND
    library.bind(nvrtcGetErrorString, "nvrtcGetErrorString");
    library.bind_optional(nvrtcGetLTOIR, "nvrtcGetLTOIR");
    library.bind_optional(nvrtcGetLTOIRSize, "nvrtcGetLTOIRSize");
    confine(library.object());
    path = library.file();
    check(nvrtcVersion(&major, &minor));
    int count = 0;
    check(nvrtcGetNumSupportedArchs(&count));
    architectures.resize(static_cast<size_t>(count));
    check(nvrtcGetSupportedArchs(architectures.data()));
    nvrtc_quirks::load_builtins(path, {major, minor});
  }

  void check(int result, std::string_view log = "") const {
    constexpr int out_of_memory = 1;
    if (result == 0) return;
    fail(result == out_of_memory ? KERNA_ERROR_OUT_OF_MEMORY : KERNA_ERROR_DRIVER,
         "{} failed with {} ({}).{}{}", path, nvrtcGetErrorString(result), result,
         log.empty() ? "" : "\n", log);
  }

  std::string fetch(Program program, int (*get_size)(Program, size_t*),
                    int (*get)(Program, char*)) const {
    size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    if (size != 0) check(get(program, bytes.data()));
    return bytes;
  }
};

const Nvrtc& nvrtc_of(const Toolkit& toolkit) {
  static std::mutex mutex;
  static auto& opened = *new std::map<std::vector<std::string>, Nvrtc>;
  const std::lock_guard lock(mutex);
  const auto candidates =
      toolkit.nvrtc.empty() ? nvrtc_names(toolkit.releases) : std::vector{toolkit.nvrtc};
  return opened.try_emplace(candidates, candidates, toolkit.releases).first->second;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

// Headers that NVRTC gets from memory. These win over any file of the same name.
struct MemoryHeaders {
  std::vector<std::string> names;
  std::vector<std::string> texts;

  explicit MemoryHeaders(const CudaRequest& request) {
    std::map<std::string_view, size_t> files_named;
    for (const Header& header : request.includes.headers) {
      for (const std::string& name : header.names) ++files_named[name];
    }
    if (request.includes.has_any) {
      for (const auto& [name, content] : host_headers()) {
        if (!files_named.contains(name)) add(name, content);
      }
    }
    for (const Header& header : request.includes.headers) {
      const auto clean = nvrtc_quirks::cleaned(header.text);
      if (!clean) continue;
      add(header.path,
          line_directive(header.path) + pin_includes(*clean, {parent_folder(header.path)}));
      for (const std::string& name : header.names) {
        if (name != header.path && files_named[name] == 1) {
          add(name, text("#include \"{}\"\n", header.path));
        }
      }
    }
  }

  void add(const std::string& name, const std::string& content) {
    names.push_back(name);
    texts.push_back(content);
  }
};

std::vector<std::string> options_for(const Nvrtc& nvrtc, const Toolkit& toolkit,
                                     const CudaRequest& request, const ImplicitNames& implicit) {
  const std::string name = text("NVRTC {}.{}", nvrtc.major, nvrtc.minor);
  std::vector<std::string> options = request.program.flags;
  if (const auto chosen = choose_architecture(request, nvrtc.architectures, name)) {
    const bool wants_cubin = chosen->is_native && request.wants_code;
    options.push_back(text("-arch={}_{}", wants_cubin ? "sm" : "compute", chosen->number));
  }
  check_driver_runs(request, nvrtc.major, name);
  for (const std::string& folder : request.program.folders) options.push_back("-I" + folder);
  // Which NVRTC the loader would find was not known before.
  for (const std::string& folder :
       toolkit.nvrtc.empty() ? find_include_folders(nvrtc.path) : toolkit.include_folders) {
    options.push_back("-I" + folder);
  }
  nvrtc_quirks::add_options(options, {nvrtc.major, nvrtc.minor}, request, implicit.needs_headers());
  return options;
}

// Rather than a fault of NVRTC's own, or a lack of memory.
bool blames_the_request(int result) {
  constexpr int invalid_option = 5, compilation = 6, invalid_name_expression = 10;
  return result == invalid_option || result == compilation || result == invalid_name_expression;
}

std::string up_to_nul(std::string bytes) {
  bytes.resize(std::min(bytes.find('\0'), bytes.size()));
  return bytes;
}

CudaResult run_nvrtc_once(const Toolkit& toolkit, const CudaRequest& request,
                          const ImplicitNames& implicit) {
  const Nvrtc& nvrtc = nvrtc_of(toolkit);
  const std::vector<std::string> options = options_for(nvrtc, toolkit, request, implicit);
  const MemoryHeaders headers(request);
  const std::string source = request.prelude + implicit.declarations() + request.program.text;
  Program program = nullptr;
  nvrtc.check(nvrtc.nvrtcCreateProgram(
      &program, source.c_str(), nvrtc_quirks::program_name, static_cast<int>(headers.names.size()),
      c_strings(headers.texts).data(), c_strings(headers.names).data()));
  const auto destroy = [&](Program done) { nvrtc.nvrtcDestroyProgram(&done); };
  const std::unique_ptr<NvrtcProgram, decltype(destroy)> owner(program, destroy);
  for (const std::string& expression : request.expressions) {
    nvrtc.check(nvrtc.nvrtcAddNameExpression(program, expression.c_str()));
  }

  int outcome = 0;
  with_stack_for(request.includes.nesting, [&] {
    const ProcessStateGuard guard;
    outcome = nvrtc.nvrtcCompileProgram(program, static_cast<int>(options.size()),
                                        c_strings(options).data());
  });
  CudaResult result{.succeeded = outcome == 0};
  result.log =
      up_to_nul(nvrtc.fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog));
  replace_all(result.log, nvrtc_quirks::program_name, request.program.name);
  if (blames_the_request(outcome)) return result;
  nvrtc.check(outcome, tidy_log(result.log));
  for (const std::string& expression : request.expressions) {
    const char* symbol = nullptr;
    nvrtc.check(nvrtc.nvrtcGetLoweredName(program, expression.c_str(), &symbol));
    result.symbols.emplace_back(symbol);
  }
  if (request.wants_code) {
    result.ptx = up_to_nul(nvrtc.fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX));
    result.cubin = nvrtc.fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN);
    if (result.ptx.empty() && nvrtc.nvrtcGetLTOIR) {
      result.lto_ir = nvrtc.fetch(program, nvrtc.nvrtcGetLTOIRSize, nvrtc.nvrtcGetLTOIR);
    }
  }
  return result;
}

}  // namespace

std::string open_nvrtc(const Toolkit& toolkit) { return nvrtc_of(toolkit).path; }

CudaResult run_nvrtc(const Toolkit& toolkit, const CudaRequest& request) {
  for (ImplicitNames implicit(request);;) {
    CudaResult result = run_nvrtc_once(toolkit, request, implicit);
    if (result.succeeded || !implicit.revise(result.log)) return result;
  }
}

}  // namespace kerna::compile
