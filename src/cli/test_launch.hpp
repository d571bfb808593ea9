// The kernel with which the doctor tries a device.
#pragma once

#include <kerna/kerna.hpp>

namespace kerna::cli {

// Compiles it anew from PTX, CUDA C or OpenCL C, and runs it. Throws unless every result is right.
void run_test_launch(Device device, Format format);

}  // namespace kerna::cli
