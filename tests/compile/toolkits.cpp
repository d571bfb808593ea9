// Which of several installations of CUDA serves a GPU and a driver. Their files are never opened as
// libraries, so they are empty.
#include "compile/cuda/compilers.hpp"
#include "layers.hpp"
#include "os/file.hpp"
#include "support/text.hpp"

using namespace kerna::compile;
using kerna::text;

namespace {

void install_headers(const std::string& root, int version) {
  write_text(root + "/include/cuda_fp16.h", "");
  write_text(root + "/include/cuda_runtime_api.h", text("#define CUDART_VERSION  {}\n", version));
}

void install_toolkit(const std::string& root, int version) {
  write_text(
      text("{}/lib/libnvrtc.so.{}", root, version < 12000 ? "11.2" : text("{}", version / 1000)),
      "");
  write_text(root + "/bin/nvcc", "");
  install_headers(root, version);
  write_text(root + "/include/crt/host_defines.h", "");
  write_text(root + "/include/nv/target", "");
}

// Its parts, without the folder that they all are in. Those of the machine itself are left out.
std::string parts_of(const Toolkit& toolkit, const std::string& top) {
  std::vector<std::string> paths{toolkit.nvrtc, toolkit.nvcc}, parts;
  paths.insert(paths.end(), toolkit.include_folders.begin(), toolkit.include_folders.end());
  for (const std::string& path : paths) {
    if (path.starts_with(top)) parts.push_back(path.substr(top.size() + 1));
  }
  return kerna::join(parts, " ");
}

}  // namespace

CHILD(choose_among_toolkits) {
  const std::string top = kerna::real_path(temp_folder());
  install_toolkit(top + "/nvidia/cu13", 13000);
  write_text(top + "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "");
  write_text(top + "/nvidia/cuda_cccl/include/nv/target", "");
  write_text(top + "/nvidia/cuda_nvcc/include/crt/host_defines.h", "");
  install_headers(top + "/nvidia/cuda_runtime", 12090);
  install_toolkit(top + "/12.4", 12040);
  install_toolkit(top + "/11.8", 11080);
  for (const char* root : {"/nvidia", "/12.4", "/11.8"}) kerna::add_cuda_root(top + root);

  const char* const twelve =
      "nvidia/cuda_nvrtc/lib/libnvrtc.so.12 12.4/bin/nvcc nvidia/cuda_runtime/include "
      "nvidia/cuda_nvcc/include nvidia/cuda_cccl/include";
  EXPECT_TEXT(parts_of(find_toolkit({90, 13000}), top),
              "nvidia/cu13/lib/libnvrtc.so.13 nvidia/cu13/bin/nvcc nvidia/cu13/include");
  EXPECT_TEXT(parts_of(find_toolkit({90, 12040}), top), twelve);
  EXPECT_TEXT(parts_of(find_toolkit({70, 13000}), top), twelve);
  EXPECT_TEXT(parts_of(find_toolkit({80, 11040}), top),
              "11.8/lib/libnvrtc.so.11.2 11.8/bin/nvcc 11.8/include");
}

TEST_ONCE(only_parts_that_go_with_the_gpu_the_driver_and_each_other_are_chosen) {
  EXPECT_CLEAN(run_child("choose_among_toolkits", nullptr));
}

CHILD(choose_between_some_headers_and_all) {
  const std::string top = kerna::real_path(temp_folder());
  write_text(top + "/nvidia/cu13/lib/libnvrtc.so.13", "");
  install_headers(top + "/nvidia/cu13", 13980);  // no release that the machine could complete
  install_toolkit(top + "/12.4", 12040);
  install_toolkit(top + "/13.1", 13010);
  for (const char* root : {"/nvidia", "/12.4", "/13.1"}) kerna::add_cuda_root(top + root);

  EXPECT_TEXT(parts_of(find_toolkit({90, 13000}), top),
              "nvidia/cu13/lib/libnvrtc.so.13 12.4/bin/nvcc 13.1/include");
}

TEST_ONCE(a_toolkit_gives_the_headers_where_the_wheels_have_only_some) {
  EXPECT_CLEAN(run_child("choose_between_some_headers_and_all", nullptr));
}

TEST_ONCE(the_advice_is_the_install_that_would_work) {
  const ProgramText program{"k.cu", "__global__ void k() {}\n"};
  const auto compile_for = [&](const CudaTarget& target) {
    Toolkit none = find_toolkit(target);
    none.nvrtc = "/nonexistent";
    none.nvcc.clear();
    return failure_of([&] { run_nvrtc(none, {program, {}, target}); });
  };
  EXPECT_WORDS(compile_for({90, 13000}).c_str(), "CUDA 13 toolkit", "kerna[cuda]");
  EXPECT_WORDS(compile_for({90, 12040}).c_str(), "driver is for CUDA 12", "kerna[cuda12]");
  EXPECT_WORDS(compile_for({61, 13000}).c_str(), "sm_61", "kerna[cuda12]");
  EXPECT_WORDS(compile_for({80, 11080}).c_str(), "CUDA 11 toolkit", "update the driver");
}

TEST_ONCE(an_nvcc_of_unknown_release_is_asked_before_it_compiles) {
  const ProgramText program{"k.cu", "__global__ void k() {}\n"};
  const std::string nvcc = with_nvcc().nvcc;
  EXPECT_REFUSED(run_nvcc(nvcc, {program, {}, {80, 10020}}), "ERROR_UNAVAILABLE", nvcc.c_str(),
                 "Update the driver");
}
