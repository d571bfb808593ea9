// The driver answers each broken rule of cuTensorMapEncodeTiled with "invalid argument", so all of
// them are checked here, in the terms of the array.
#include "core/launch/tensor_map.hpp"

#include <algorithm>

#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

using backend::TensorShape;

constexpr uint64_t unit_bytes = 16;  // that TMA moves
constexpr uint64_t max_extent = uint64_t{1} << 32;
constexpr uint64_t stride_limit = uint64_t{1} << 40;
constexpr uint64_t max_box = 256;
constexpr uint64_t max_step = 8;

void check_choice(const char* what, uint64_t bytes, std::initializer_list<uint64_t> choices) {
  if (bytes == 0 || std::ranges::count(choices, bytes) != 0) return;
  fail(KERNA_ERROR_VALUE, "its {} is {}, and must be 0 for none, or one of {}.", what,
       counted(bytes, "byte"), join(choices));
}

void check_options(const Layout& layout, const kerna_tensor_map_options& options) {
  const Family family = traits(layout.element.dtype).family;
  if (family == Family::complex || is_record(layout.element.dtype)) {
    fail(KERNA_ERROR_TYPE, "its elements must be integers or real numbers; view it as such.");
  }
  if (options.fills_with_nan != 0 && family != Family::real) {
    fail(KERNA_ERROR_TYPE, "only floating-point elements can be filled with NaN.");
  }
  if (layout.ndim == 0 || layout.ndim > KERNA_MAX_TENSOR_DIMS) {
    fail(KERNA_ERROR_VALUE, "it must have 1 to {} dimensions.", KERNA_MAX_TENSOR_DIMS);
  }
  if (layout.count() == 0) fail(KERNA_ERROR_VALUE, "it has no elements.");
  if (options.order != KERNA_ROW_MAJOR && options.order != KERNA_COLUMN_MAJOR) {
    fail(KERNA_ERROR_VALUE, "{} is no order; see kerna_order.", options.order);
  }
  for (uint32_t axis = layout.ndim; axis < KERNA_MAX_TENSOR_DIMS; ++axis) {
    if (options.box[axis] == 0 && options.steps[axis] == 0) continue;
    fail(KERNA_ERROR_VALUE, "the {} more dimensions than the array.",
         options.box[axis] != 0 ? "box has" : "steps have");
  }
  check_choice("swizzle", options.swizzle_bytes, {32, 64, 128});
  check_choice("interleave", options.interleave_bytes, {16, 32});
  check_choice("L2 promotion", options.l2_promotion_bytes, {64, 128, 256});
  if (options.interleave_bytes != 0 && layout.ndim < 3) {
    fail(KERNA_ERROR_VALUE, "an interleaved layout has at least 3 dimensions.");
  }
  if (options.interleave_bytes == 32 && options.swizzle_bytes != 32) {
    fail(KERNA_ERROR_VALUE, "an interleave of 32 bytes takes a swizzle of 32 bytes.");
  }
}

// Languages number axes from 0 or from 1, so messages name them by their extents.
void check_sizes(const TensorShape::Axis& axis) {
  if (axis.extent > max_extent) {
    fail(KERNA_ERROR_VALUE, "an axis of {} is over the limit of 2^32.", axis.extent);
  }
  if (axis.box == 0 || axis.box > max_box) {
    fail(KERNA_ERROR_VALUE,
         "the box must have an extent from 1 to {} for each axis, and has {} for the axis of {}.",
         max_box, axis.box, axis.extent);
  }
  if (axis.step > max_step) {
    fail(KERNA_ERROR_VALUE, "a step of {} is over the limit of {}.", axis.step, max_step);
  }
}

void check_stride(int64_t stride, uint64_t extent, uint64_t alignment) {
  if (stride < 0) fail(KERNA_ERROR_VALUE, "its axis of {} runs backwards; copy it first.", extent);
  if (static_cast<uint64_t>(stride) >= stride_limit) {
    fail(KERNA_ERROR_VALUE, "a stride of {} bytes is not under the limit of 2^40.", stride);
  }
  if (static_cast<uint64_t>(stride) % alignment == 0) return;
  fail(KERNA_ERROR_VALUE,
       "its axis of {} has a stride of {}, which is no multiple of {}. Make an array with longer "
       "rows, and map a view of it.",
       extent, counted(static_cast<uint64_t>(stride), "byte"), alignment);
}

void check_box(const TensorShape& shape, const kerna_device_info& device) {
  const TensorShape::Axis& fastest = shape.axes[0];
  const uint64_t row_bytes = fastest.box * fastest.stride_bytes;
  if (shape.interleave_bytes == 0) {
    if (row_bytes % unit_bytes != 0) {
      fail(KERNA_ERROR_VALUE,
           "along the fastest axis, the box has {} in {}, which is no multiple of {}.",
           counted(fastest.box, "element"), counted(row_bytes, "byte"), unit_bytes);
    }
    if (shape.swizzle_bytes != 0 && row_bytes > shape.swizzle_bytes) {
      fail(KERNA_ERROR_VALUE,
           "along the fastest axis, the box has {} bytes, which is more than its swizzle of {}.",
           row_bytes, shape.swizzle_bytes);
    }
    if (fastest.step != 1) {
      fail(KERNA_ERROR_VALUE, "the fastest axis takes a step only in an interleaved layout.");
    }
  }
  uint64_t bytes = fastest.stride_bytes;
  for (const TensorShape::Axis& axis : shape.axes) bytes *= (axis.box + axis.step - 1) / axis.step;
  if (bytes <= device.max_shared_bytes) return;
  fail(KERNA_ERROR_VALUE, "a box of {} bytes does not fit the {} of a block's shared memory on {}.",
       bytes, device.max_shared_bytes, device.id);
}

TensorShape checked_shape(const Array& array, const kerna_tensor_map_options& options) {
  const Layout& layout = array.layout();
  check_options(layout, options);
  const uint64_t alignment = std::max(unit_bytes, options.interleave_bytes);
  TensorShape shape{.address = array.position(),
                    .dtype = layout.element.dtype,
                    .swizzle_bytes = options.swizzle_bytes,
                    .interleave_bytes = options.interleave_bytes,
                    .l2_promotion_bytes = options.l2_promotion_bytes,
                    .fills_with_nan = options.fills_with_nan != 0};
  const bool is_row_major = options.order == KERNA_ROW_MAJOR;
  uint64_t reach = 0;  // of the axes so far
  for (uint32_t rank = 0; rank < layout.ndim; ++rank) {
    const uint32_t index = is_row_major ? layout.ndim - 1 - rank : rank;
    const int64_t stride = layout.strides[index];
    TensorShape::Axis axis{static_cast<uint64_t>(layout.extents[index]),
                           static_cast<uint64_t>(stride), options.box[index],
                           std::max<uint64_t>(options.steps[index], 1)};
    check_sizes(axis);
    if (axis.extent == 1) {  // Its stride is never followed, so any that the driver takes will do.
      axis.stride_bytes =
          rank == 0 ? layout.element.bytes
                    : std::min(reach + alignment - 1, stride_limit - 1) / alignment * alignment;
    } else if (rank > 0) {
      check_stride(stride, axis.extent, alignment);
    } else if (axis.stride_bytes != layout.element.bytes) {
      fail(
          KERNA_ERROR_VALUE,
          "its {} axis must be dense, but has a stride of {} bytes. Copy it, or map its transpose.",
          is_row_major ? "last" : "first", stride);
    }
    reach = std::max(reach, axis.stride_bytes * axis.extent);
    shape.axes.push_back(axis);
  }
  if (shape.address % alignment != 0) {
    fail(KERNA_ERROR_VALUE,
         "its first element must be aligned to {} bytes, and is {} past that. Map the whole array, "
         "and add the offset to the kernel's coordinates.",
         alignment, shape.address % alignment);
  }
  check_box(shape, array.device().info());
  return shape;
}

// The rules come first, so that a machine with no GPU finds their breaks too.
backend::TensorMap encode(const Array& array, const kerna_tensor_map_options& options) {
  try {
    const TensorShape shape = checked_shape(array, options);
    const kerna_device_info& device = array.device().info();
    if ((device.features & KERNA_FEATURE_TENSOR_MAPS) == 0) {
      fail(KERNA_ERROR_UNSUPPORTED,
           "{} ({}) has none. They take a GPU of compute capability 9.0 or later, on CUDA 12.",
           device.id, device.name);
    }
    return array.device().native().encode(shape);
  } catch (const Error& error) {
    throw error.prefixed(text("cannot make a tensor map of {}: ", array.describe()));
  }
}

}  // namespace

TensorMap::TensorMap(const Array& array, const kerna_tensor_map_options& options)
    : array_(array), encoded_(encode(array, options)) {}

const backend::TensorMap& TensorMap::native() const {
  array_.native();  // Its address leaves Kerna.
  return encoded_;
}

}  // namespace kerna
