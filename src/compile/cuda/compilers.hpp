// NVRTC and nvcc, behind one kind of request.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/compile.hpp"
#include "compile/cuda/toolkit.hpp"
#include "compile/source/dependencies.hpp"
#include "compile/source/program_text.hpp"

namespace kerna::compile {

struct CudaRequest {
  const ProgramText& program;
  const Includes& includes;
  CudaTarget target;
  std::string prelude;                   // goes before the program's text
  std::vector<std::string> expressions;  // addresses of kernels, such as "&scale<float>"
  bool wants_code = true;
};

struct CudaResult {
  bool succeeded = false;
  std::string log;
  std::string ptx;
  std::string cubin;                 // empty if the compiler is older than the GPU
  std::string lto_ir;                // in place of both, if the flags ask for it
  std::vector<std::string> symbols;  // one for each expression
};

// Opens the library, and returns the path of its file.
std::string open_nvrtc(const Toolkit& toolkit);

CudaResult run_nvrtc(const Toolkit& toolkit, const CudaRequest& request);
CudaResult run_nvcc(const std::string& nvcc, const CudaRequest& request);

// Fails if the target's driver loads nothing from a compiler of that major release.
void check_driver_runs(const CudaRequest& request, int major, const std::string& compiler);

struct Architecture {
  int number;
  bool is_native;  // false if the driver must finish the job from PTX
};

// The best that a compiler which knows these architectures can do. Nothing if the flags choose.
std::optional<Architecture> choose_architecture(const CudaRequest& request,
                                                const std::vector<int>& known,
                                                const std::string& compiler);

}  // namespace kerna::compile
