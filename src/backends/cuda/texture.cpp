// Texture objects, each over a CUDA array of its own.
#include "backends/cuda/objects.hpp"
#include "support/dtype.hpp"

namespace kerna::cuda {
namespace {

int format_of(kerna_dtype dtype) {
  switch (dtype) {
    case KERNA_INT8: return CU_AD_FORMAT_SIGNED_INT8;
    case KERNA_INT16: return CU_AD_FORMAT_SIGNED_INT16;
    case KERNA_INT32: return CU_AD_FORMAT_SIGNED_INT32;
    case KERNA_UINT8: return CU_AD_FORMAT_UNSIGNED_INT8;
    case KERNA_UINT16: return CU_AD_FORMAT_UNSIGNED_INT16;
    case KERNA_UINT32: return CU_AD_FORMAT_UNSIGNED_INT32;
    case KERNA_FLOAT16: return CU_AD_FORMAT_HALF;
    default: return CU_AD_FORMAT_FLOAT;
  }
}

int address_mode_of(kerna_edge edge) {
  switch (edge) {
    case KERNA_EDGE_BORDER: return CU_TR_ADDRESS_MODE_BORDER;
    case KERNA_EDGE_WRAP: return CU_TR_ADDRESS_MODE_WRAP;
    case KERNA_EDGE_MIRROR: return CU_TR_ADDRESS_MODE_MIRROR;
    default: return CU_TR_ADDRESS_MODE_CLAMP;
  }
}

}  // namespace

Texture::Texture(const Gpu& gpu, const backend::TextureShape& shape)
    : array_(gpu.context), object_(gpu.context), shape_(shape) {
  const Current current(gpu.context);
  const ArrayDescriptor array{shape.size[0], shape.ndim > 1 ? shape.size[1] : 0,
                              shape.ndim > 2 ? shape.size[2] : 0, format_of(shape.dtype),
                              shape.channels};
  check(cu.cuArray3DCreate(array_.out(), &array), "allocate a texture");

  const ResourceDescriptor resource{CU_RESOURCE_TYPE_ARRAY, array_.get()};
  // The hardware filters along axes that the texture lacks too, and a border there would dim it.
  const auto mode = [&](uint32_t axis) {
    return address_mode_of(axis < shape.ndim ? shape.edge : KERNA_EDGE_CLAMP);
  };
  TextureDescriptor sampling{
      {mode(0), mode(1), mode(2)},
      shape.filter == KERNA_FILTER_LINEAR ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT};
  if (is_integer(shape.dtype)) sampling.flags |= CU_TRSF_READ_AS_INTEGER;
  if (shape.is_normalized) sampling.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  check(cu.cuTexObjectCreate(object_.out(), &resource, &sampling, nullptr), "make a texture");
  handle = object_.get();
}

void Texture::fill(Address from, StreamHandle stream) const {
  const size_t row_bytes = shape_.size[0] * shape_.channels * traits(shape_.dtype).bytes;
  const Copy3D copy{.from = {.memory_type = CU_MEMORYTYPE_UNIFIED,
                             .address = from,
                             .pitch = row_bytes,
                             .height = shape_.size[1]},
                    .to = {.memory_type = CU_MEMORYTYPE_ARRAY, .array = array_.get()},
                    .width_bytes = row_bytes,
                    .height = shape_.size[1],
                    .depth = shape_.size[2]};
  check(cu.cuMemcpy3DAsync(&copy, stream), "fill the texture");
}

}  // namespace kerna::cuda
