#include "toolkit.hpp"

#include <fstream>
#include <kerna/kerna.hpp>
#include <sstream>

#include "nvcc_options.hpp"
#include "processes.hpp"
#include "system.hpp"

namespace kerna::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* how_to_get_nvcc =
    "To get NVIDIA's own, run: pip install \"kerna[nvcc]\"; or install CUDA 13 and set CUDA_HOME.";

// A program may name these without calling them.
constexpr const char* library_names[] = {"cudart", "cudart_static", "cuda",     "culibos",
                                         "cublas", "cublas_static", "cublasLt", "cublasLt_static",
                                         "cufft",  "curand",        "cusolver", "cusparse",
                                         "nvrtc",  "nvToolsExt"};

// The runtime reads a condition's value from the address that it gave as the handle. And an object
// that g++ linked to NVIDIA's runtime would fail in every call where there is no GPU, mostly
// unseen.
constexpr std::string_view prelude = R"(#ifdef __CUDACC__
#define cudaGraphSetConditional(handle, ...) (void)(*(volatile unsigned*)(handle) = (__VA_ARGS__))
extern "C" void link_this_program_with_kerna_nvcc();
#ifndef __CUDA_ARCH__
__attribute__((used)) static void (*const kerna_runtime_)() = link_this_program_with_kerna_nvcc;
#endif
#endif
)";

fs::path find_nvcc() {
  const char* found = nullptr;
  if (kerna_component_find(KERNA_COMPONENT_NVCC, &found) != KERNA_OK) {
    throw std::runtime_error(std::string("cannot find nvcc. ") + how_to_get_nvcc);
  }
  fs::path nvcc = fs::canonical(found);
  if (fs::exists(nvcc.parent_path() / "nvcc.profile")) return nvcc;
  // It may well run this command again.
  throw std::runtime_error(std::string(found) + " only stands in for nvcc. " + how_to_get_nvcc);
}

fs::path find_runtime() {
  fs::path runtime = fs::canonical(library_file()).replace_filename("libkerna_cudart.so");
  if (fs::exists(runtime)) return runtime;
  throw std::runtime_error(
      "this Kerna cannot link CUDA programs, since it was built without CUDA 13's headers. Set "
      "CUDA_HOME and build it again, or install it with pip.");
}

// The runtime's structs and signatures change with each major release.
void require_cuda_13(const fs::path& nvcc) {
  if (run_command({nvcc, "--version"}, Output::kept).output.find("release 13.") !=
      std::string::npos)
    return;
  throw std::runtime_error(nvcc.string() + " is not of CUDA 13. " + how_to_get_nvcc);
}

void replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += replacement.size()) {
    text.replace(at, old.size(), replacement);
  }
}

// NVIDIA's own, but for the two settings that build systems read.
std::string profile_for(const fs::path& nvcc, const fs::path& toolkit) {
  std::string theirs = read_whole_file(nvcc.parent_path() / "nvcc.profile");
  replace_all(theirs, "TOP", "NVIDIA_TOP");
  replace_all(theirs, "LIBRARIES", "NVIDIA_LIBS");
  replace_all(theirs, "$(_HERE_)", nvcc.parent_path().string());
  return "TOP = " + toolkit.string() + "\n" + theirs + "\nLIBRARIES = \"-L$(TOP)/lib64\"\n";
}

void fill_toolkit(const fs::path& folder, const fs::path& toolkit, const fs::path& nvcc,
                  const fs::path& runtime) {
  const fs::path top = nvcc.parent_path().parent_path();
  fs::create_directory(folder / "bin");
  for (const char* part : {"bin/nvcc", "bin/crt", "bin/fatbinary", "bin/nvlink", "bin/ptxas",
                           "bin/__nvcc_device_query", "include", "nvvm"}) {
    fs::create_symlink(top / part, folder / part);
  }
  write_whole_file(folder / "bin/nvcc.profile", profile_for(nvcc, toolkit));
  write_whole_file(folder / "prelude.h", prelude);
  fs::create_directory(folder / "lib64");
  for (const std::string name : library_names) {
    std::ofstream(folder / "lib64" / ("lib" + name + ".so")) << "INPUT(" << runtime << ")\n";
  }
  // Every device link names this one, and takes from it only what launches kernels from kernels.
  const char* const libraries = fs::exists(top / "lib64") ? "lib64" : "lib";
  fs::create_symlink(top / libraries / "libcudadevrt.a", folder / "lib64/libcudadevrt.a");
}

fs::path make_toolkit(const Workshop& workshop) {
  const fs::path nvcc = find_nvcc(), runtime = find_runtime();
  fs::path toolkit = workshop.folder() / "toolkits-1" /
                     digest(file_stamp(nvcc) + nvcc.string() + '\0' + runtime.string() + '\0' +
                            workshop.folder().string() + kerna_version() + std::string(prelude));
  if (fs::exists(toolkit)) return toolkit;
  require_inert(toolkit.string(), "the cache's folder");
  if (toolkit.string().find(',') != std::string::npos) {
    throw std::runtime_error("nvcc cannot use " + toolkit.string() +
                             ", since it has a comma. Set KERNA_CACHE_DIR to another folder.");
  }
  require_inert(runtime.string(), "Kerna's folder");
  require_cuda_13(nvcc);
  fs::create_directories(toolkit.parent_path());
  const TemporaryFolder unfinished(toolkit.parent_path());
  fill_toolkit(unfinished.path(), toolkit, nvcc, runtime);
  std::error_code another_was_first;
  fs::rename(unfinished.path(), toolkit, another_was_first);
  return toolkit;
}

}  // namespace

Workshop::Workshop() {
  const kerna_cache_info cache = cache_info();
  const bool is_off = *cache.problem != '\0' || cache.limit_bytes == 0;
  folder_ = is_off ? temporary_.emplace().path() : fs::absolute(cache.folder);
}

fs::path programs_folder(const fs::path& cache) { return cache / "programs-1"; }

Words nvcc_command(const Workshop& workshop, const Words& arguments) {
  const fs::path toolkit = make_toolkit(workshop);
  // A Makefile may name the folder of NVIDIA's libraries, so Kerna's goes first.
  Words command{toolkit / "bin/nvcc", "-L" + (toolkit / "lib64").string(), "-include",
                toolkit / "prelude.h"};
  for (std::string& option : adapt_options(arguments)) command.push_back(std::move(option));
  return command;
}

std::string digest(const std::string& text) {
  std::ostringstream name;
  name << std::hex << std::hash<std::string>()(text);
  return name.str();
}

}  // namespace kerna::cli
