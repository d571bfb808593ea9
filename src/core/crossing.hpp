// Copies from one device to another. They go by way of host memory, so back ends need not know of
// each other.
#pragma once

#include "core/array.hpp"

namespace kerna {

// Returns when done. `stream` may be null, or take the place of either array's default stream.
void copy_across(const Array& to, const Array& from, Stream* stream);

}  // namespace kerna
