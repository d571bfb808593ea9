// Signatures of OpenCL C kernels. The driver gives each argument's type by name only, so typedefs
// and structs are asked of the compiler, with a probe: more kernels, whose required work-group
// sizes are the answers. Reading those takes no launch.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "compile/dependencies.hpp"
#include "compile/program_text.hpp"
#include "compile/signature.hpp"

namespace kerna::compile {

enum class AddressSpace : uint8_t { none, global, constant, local };

// What clGetKernelArgInfo says.
struct ReportedArgument {
  std::string name;
  std::string type;  // empty if the driver does not say
  AddressSpace space = AddressSpace::none;
  bool is_const = false;
  Access image_access = Access::unknown;
};

struct ReportedKernel {
  std::string name;
  std::vector<ReportedArgument> arguments;
};

// Builds the program with `probe` after it, and gives the required work-group size of each kernel
// named; none if it does not build.
using ProbeRunner = std::function<std::vector<std::array<uint64_t, 3>>(
    const std::string& probe, const std::vector<std::string>& kernels)>;

std::vector<Signature> opencl_signatures(const std::vector<ReportedKernel>& kernels,
                                         const ProgramText& program, const Includes& includes,
                                         const ProbeRunner& run_probe);

}  // namespace kerna::compile
