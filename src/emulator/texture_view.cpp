#include "ptx/texture_view.h"

#include "backends/opencl/emulator_hooks.hpp"
#include "support/dtype.hpp"

namespace kerna::opencl {
namespace {

ptx::TextureView table[ptx::MAX_TEXTURES];

ptx::Texel texel_of(kerna_dtype dtype) {
  switch (dtype) {
    case KERNA_INT8: return ptx::TEXEL_S8;
    case KERNA_UINT8: return ptx::TEXEL_U8;
    case KERNA_INT16: return ptx::TEXEL_S16;
    case KERNA_UINT16: return ptx::TEXEL_U16;
    case KERNA_FLOAT16: return ptx::TEXEL_F16;
    default: return ptx::TEXEL_BITS32;
  }
}

}  // namespace

uint64_t texture_table() { return reinterpret_cast<uintptr_t>(table); }

std::shared_ptr<void> make_texture_view(const backend::TextureShape& shape, const void* texels) {
  static_assert(int{ptx::EDGE_BORDER} == KERNA_EDGE_BORDER &&
                int{ptx::EDGE_WRAP} == KERNA_EDGE_WRAP &&
                int{ptx::EDGE_MIRROR} == KERNA_EDGE_MIRROR);
  const auto side = [&](size_t axis) { return static_cast<uint32_t>(shape.size[axis]); };
  const uint32_t channel_bytes = traits(shape.dtype).bytes;
  const bool is_view = shape.storage == KERNA_STORAGE_VIEW;
  return std::make_shared<ptx::TextureView>(ptx::TextureView{
      .texels = reinterpret_cast<uintptr_t>(texels),
      .row_bytes = is_view ? shape.row_bytes : shape.size[0] * shape.channels * channel_bytes,
      .size = {side(0), side(1), side(2)},
      .ndim = shape.ndim,
      .channels = shape.given_channels,
      .texel = texel_of(shape.dtype),
      .edge = static_cast<uint32_t>(shape.edge),
      .is_linear = shape.filter == KERNA_FILTER_LINEAR,
      .is_normalized = shape.is_normalized,
      .as_fractions = shape.as_fractions,
      .is_fetched = is_view && shape.ndim == 1,
      .texel_bytes = shape.given_channels * channel_bytes,
      .stored_bytes = shape.channels * channel_bytes});
}

}  // namespace kerna::opencl
