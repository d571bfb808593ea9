// Tensor maps, whose content only the driver knows.
#include <bit>

#include "backends/cuda/objects.hpp"

namespace kerna::cuda {
namespace {

// Narrow integers are only ever copied, so their sign does not matter.
int element_type(kerna_dtype dtype) {
  switch (dtype) {
    case KERNA_INT16:
    case KERNA_UINT16: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case KERNA_INT32: return CU_TENSOR_MAP_DATA_TYPE_INT32;
    case KERNA_UINT32: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    case KERNA_INT64: return CU_TENSOR_MAP_DATA_TYPE_INT64;
    case KERNA_UINT64: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
    case KERNA_FLOAT16: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
    case KERNA_BFLOAT16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
    case KERNA_FLOAT32: return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    case KERNA_FLOAT64: return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  }
}

// In these enums 0 is none, and each value after `first` is for twice the bytes of the one before.
int code_of(uint64_t bytes, int first, uint64_t first_bytes) {
  return bytes == 0 ? 0 : first + std::countr_zero(bytes / first_bytes);
}

}  // namespace

backend::TensorMap encode_tensor_map(const Gpu& gpu, const backend::TensorShape& shape) {
  std::array<uint64_t, KERNA_MAX_TENSOR_DIMS> extents{}, strides{};
  std::array<uint32_t, KERNA_MAX_TENSOR_DIMS> box{}, steps{};
  for (size_t index = 0; index < shape.axes.size(); ++index) {
    const backend::TensorShape::Axis& axis = shape.axes[index];
    extents[index] = axis.extent;
    if (index > 0) strides[index - 1] = axis.stride_bytes;
    box[index] = static_cast<uint32_t>(axis.box);
    steps[index] = static_cast<uint32_t>(axis.step);
  }
  const Current current(gpu.context);
  TensorMap map{};
  check(cu.cuTensorMapEncodeTiled(
            &map, element_type(shape.dtype), static_cast<uint32_t>(shape.axes.size()),
            reinterpret_cast<void*>(shape.address), extents.data(), strides.data(), box.data(),
            steps.data(), code_of(shape.interleave_bytes, CU_TENSOR_MAP_INTERLEAVE_16B, 16),
            code_of(shape.swizzle_bytes, CU_TENSOR_MAP_SWIZZLE_32B, 32),
            code_of(shape.l2_promotion_bytes, CU_TENSOR_MAP_L2_PROMOTION_L2_64B, 64),
            shape.fills_with_nan ? CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA : 0),
        "make the tensor map");
  return std::bit_cast<backend::TensorMap>(map);
}

}  // namespace kerna::cuda
