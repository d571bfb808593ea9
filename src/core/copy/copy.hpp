// Copies and fills on the device. None of them waits.
#pragma once

#include "core/memory/array.hpp"

namespace kerna {

// Refuses arrays of different types or shapes, and a read-only destination.
void check_copy(const Array& to, const Array& from);

void copy(const Array& to, const Array& from, Stream& stream);

// A copy in new memory, with this layout.
Array copied(const Array& from, const Layout& layout, Stream& stream);

void fill(const Array& to, const kerna_arg& value, Stream& stream);
void fill_zeros(const Array& to, Stream& stream);
// Zeroes a new array on its default stream, now and not in some later replay.
void clear_new(const Array& array);

}  // namespace kerna
