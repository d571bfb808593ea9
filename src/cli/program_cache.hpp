// Builds a CUDA program, or finds it in the disk cache.
#pragma once

#include <optional>

#include "processes.hpp"
#include "toolkit.hpp"

namespace kerna::cli {

// Gives nothing if nvcc fails, which has then said why. `arguments` are nvcc's, and `sources` are
// among them.
std::optional<Executable> build_program(const Words& arguments, const Words& sources);

}  // namespace kerna::cli
