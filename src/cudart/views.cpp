#include "views.hpp"

namespace kerna::cudart {

int64_t bytes_of(kerna_dtype dtype) {
  constexpr int64_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[dtype];
}

View view_elements(const void* first, kerna_dtype dtype, const Extents& shape, Extents strides,
                   const char* role) {
  int64_t span = bytes_of(dtype), before = 0;
  std::vector<uint32_t> reversed;
  for (uint32_t axis = 0; axis < shape.size(); ++axis) {
    int64_t reach = 0;
    if (__builtin_mul_overflow(shape[axis] - 1, std::abs(strides[axis]), &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      fail(cudaErrorInvalidValue, role, " is far too large.");
    }
    if (strides[axis] >= 0) continue;
    strides[axis] = -strides[axis];
    before += reach;
    reversed.push_back(axis);
  }
  const Bytes bytes =
      view_bytes(static_cast<const char*>(first) - before, static_cast<size_t>(span), role);
  View view = view_from(kerna_array_reinterpret, bytes.get(), dtype, 0U, KERNA_ROW_MAJOR);
  view = view_from(kerna_array_restride, view.get(), static_cast<uint32_t>(shape.size()),
                   shape.data(), strides.data());
  for (const uint32_t axis : reversed) {
    view = view_from(kerna_array_slice, view.get(), axis, shape[axis] - 1, shape[axis], -1);
  }
  return view;
}

View scratch(kerna_dtype dtype, const Extents& shape) {
  return view_from(kerna_array_empty, context().get(), dtype, static_cast<uint32_t>(shape.size()),
                   shape.data(), nullptr);
}

}  // namespace kerna::cudart
