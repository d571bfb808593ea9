// Views of a program's memory as elements, whose type is known only at run time.
#pragma once

#include "memory.hpp"

namespace kerna::cudart {

// Shared, since work may be copied.
using View = std::shared_ptr<std::remove_pointer_t<kerna_array>>;
using Extents = std::vector<int64_t>;

// The array that a C function gives as its result.
template <class Function, class... Args>
View view_from(Function function, Args... args) {
  return {detail::fetch<kerna_array>(function, args...), kerna_array_release};
}

int64_t bytes_of(kerna_dtype dtype);

// The strides count bytes. Fails unless all its elements lie in one allocation.
View view_elements(const void* first, kerna_dtype dtype, const Extents& shape, Extents strides,
                   const char* role);

View scratch(kerna_dtype dtype, const Extents& shape);

}  // namespace kerna::cudart
