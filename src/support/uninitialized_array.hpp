// Stack space for up to `capacity` items, which costs nothing for the part that is not used.
#pragma once

#include <cstddef>

namespace kerna {

template <class T, size_t capacity>
union UninitializedArray {
  UninitializedArray() {}
  T* data() { return items; }

  T items[capacity];
};

}  // namespace kerna
