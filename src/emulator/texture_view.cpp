#include "ptx/texture_view.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

#include "backends/opencl/emulator_hooks.hpp"
#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna::opencl {
namespace {

// Its pages cost nothing until they are used.
ptx::TextureView table[ptx::MAX_TEXTURES];

// Hands out the table's entries. A handle has its entry's index in its low bits, and above them a
// number that no other ever has, so a stale handle matches no entry.
class Entries {
 public:
  static Entries& instance() {
    static auto& entries = *new Entries;
    return entries;
  }

  const uint64_t* add(ptx::TextureView view) {
    const std::lock_guard lock(mutex_);
    if (free_.empty()) {
      if (used_ == ptx::MAX_TEXTURES) {
        fail(KERNA_ERROR_OUT_OF_MEMORY, "a CPU has room for {} textures and surfaces at once.",
             used_);
      }
      free_.reserve(std::bit_ceil(used_ + 1));  // so that remove() cannot fail
      free_.push_back(used_++);
    }
    const uint64_t index = free_.back();
    free_.pop_back();
    view.handle = ++serial_ * ptx::MAX_TEXTURES + index;
    table[index] = view;
    return &table[index].handle;
  }

  void remove(uint64_t handle) {
    const std::lock_guard lock(mutex_);
    free_.push_back(handle % ptx::MAX_TEXTURES);
    table[free_.back()].handle = 0;
  }

 private:
  std::mutex mutex_;
  std::vector<uint64_t> free_;
  uint64_t used_ = 0;
  uint64_t serial_ = 0;
};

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

std::shared_ptr<const uint64_t> make_texture_view(const backend::TexelShape& shape,
                                                  const backend::Sampling* sampling,
                                                  const void* texels) {
  static_assert(int{ptx::EDGE_BORDER} == KERNA_EDGE_BORDER &&
                int{ptx::EDGE_WRAP} == KERNA_EDGE_WRAP &&
                int{ptx::EDGE_MIRROR} == KERNA_EDGE_MIRROR);
  const auto side = [&](size_t axis) { return static_cast<uint32_t>(shape.size[axis]); };
  const uint32_t channel_bytes = traits(shape.dtype).bytes;
  const bool is_view = shape.storage == KERNA_STORAGE_VIEW;
  ptx::TextureView view{
      .texels = reinterpret_cast<uintptr_t>(texels),
      .row_bytes = is_view ? shape.row_bytes : shape.size[0] * shape.channels * channel_bytes,
      .size = {side(0), side(1), side(2)},
      .ndim = shape.ndim,
      .channels = shape.given_channels,
      .texel = texel_of(shape.dtype),
      .texel_bytes = shape.given_channels * channel_bytes,
      .stored_bytes = shape.channels * channel_bytes,
      .is_surface = !sampling};
  if (shape.is_fetched()) view.kind = ptx::KIND_FETCHED;
  if (shape.is_layered) view.kind |= ptx::KIND_LAYERED;
  if (shape.is_cubemap) view.kind |= ptx::KIND_CUBEMAP;
  if (sampling) {
    std::ranges::copy(sampling->edges, view.edges);
    std::ranges::copy(sampling->border, view.border);
    for (uint32_t axis = 0; axis < shape.ndim; ++axis) {
      view.scale[axis] = sampling->is_normalized ? side(axis) : 1;
    }
    view.is_linear = sampling->filter == KERNA_FILTER_LINEAR;
    view.is_normalized = sampling->is_normalized;
    view.as_fractions = sampling->as_fractions;
  }
  return {Entries::instance().add(view),
          [](const uint64_t* handle) { Entries::instance().remove(*handle); }};
}

}  // namespace kerna::opencl
