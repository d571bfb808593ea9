// Lets a kernel on PoCL divide an integer by zero, and leaves the host's own faults to the host.
//
// In OpenCL C the result is unspecified, but on x86 the instruction raises SIGFPE. PoCL's handler
// steps over every such instruction, the host's too. Kerna's steps over those in a kernel, on any
// thread, and passes all else to what the host had set.
#pragma once

#include <string_view>

namespace kerna {

// PoCL builds each kernel as a shared library, whose functions' names start so.
inline constexpr std::string_view pocl_kernel_prefix = "_pocl_kernel_";

// Puts that handler in front of the host's, unless it is there. The host may install another at
// any time, so call it before each launch that could need it. It costs one system call.
void survive_kernel_division();

}  // namespace kerna
