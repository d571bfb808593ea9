// Copies from one device to another. They go by way of host memory, so back ends need not know of
// each other.
#pragma once

#include "core/memory/array.hpp"

namespace kerna {

// Returns when done. `stream` may be null, or take the place of either array's default stream.
void peer_copy(const Array& to, const Array& from, Stream* stream);

}  // namespace kerna
