// Copies between an array and ordinary host memory. Each is complete when it returns.
#pragma once

#include "core/memory/array.hpp"

namespace kerna {

// Null strides mean dense, in the array's order. `host` is only read when the direction is up.
void transfer(Direction direction, const Array& array, std::byte* host, const int64_t* host_strides,
              Stream& stream, const Deadline& deadline);

// The same for dense memory whose size the caller states, on the array's default stream.
void transfer_whole(Direction direction, const Array& array, std::byte* host, uint64_t bytes);

}  // namespace kerna
