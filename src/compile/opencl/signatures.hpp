// Signatures of OpenCL C kernels. The driver gives each argument's type by name only, so typedefs
// and structs are asked of the compiler, with a probe that is built after the program's text.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "compile/signature/signature.hpp"
#include "compile/source/dependencies.hpp"
#include "compile/source/program_text.hpp"

namespace kerna::compile {

enum class AddressSpace : uint8_t { none, global, constant, local };

// What clGetKernelArgInfo says.
struct ReportedArgument {
  std::string name;
  std::string type;  // empty if the driver does not say
  AddressSpace space = AddressSpace::none;
  bool is_const = false;
  Mutability image_access = Mutability::unknown;
};

struct ReportedKernel {
  std::string name;
  std::vector<ReportedArgument> arguments;
};

// Questions, each of three constant expressions, in either of two forms.
struct Probe {
  std::string prelude;
  std::vector<std::string> questions;

  static std::string kernel_name(size_t index);

  // A kernel for each question, with the answer as its required work-group size.
  std::string as_work_group_sizes() const;

  // Kernel 0, which writes all the answers to its buffer of ulong.
  std::string as_one_kernel() const;
};

using ProbeAnswers = std::vector<std::array<uint64_t, 3>>;

// Gives no answers if the probe does not build.
using ProbeRunner = std::function<ProbeAnswers(const Probe&)>;

std::vector<Signature> opencl_signatures(const std::vector<ReportedKernel>& kernels,
                                         const ProgramText& program, const Includes& includes,
                                         const ProbeRunner& run_probe);

}  // namespace kerna::compile
