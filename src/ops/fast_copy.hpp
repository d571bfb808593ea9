// Copies between layouts as a map, which brings vectors, and tiles for a transpose.
#pragma once

#include "core/memory/array.hpp"

namespace kerna::ops {

// As core's copy(), to which it leaves what is one run of bytes, what is too small to be worth
// compiling a kernel for, and everything on a machine with no compiler.
void fast_copy(const Array& to, const Array& from, Stream& stream);

// Stores in `to` only what differs between `now` and `before`. All three have one shape and type.
void copy_changes(const Array& to, const Array& now, const Array& before, Stream& stream);

}  // namespace kerna::ops
