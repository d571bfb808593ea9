#include "core/memory/texture.hpp"

#include <algorithm>

#include "core/copy/copy.hpp"
#include "core/order/retire.hpp"
#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

void check_sampling(const backend::TextureShape& shape) {
  if (shape.filter != KERNA_FILTER_NEAREST && shape.filter != KERNA_FILTER_LINEAR) {
    fail(KERNA_ERROR_VALUE, "{} is no filter; see kerna_filter.", shape.filter);
  }
  if (shape.edge < KERNA_EDGE_CLAMP || shape.edge > KERNA_EDGE_MIRROR) {
    fail(KERNA_ERROR_VALUE, "{} is no edge mode; see kerna_edge.", shape.edge);
  }
  if (shape.filter == KERNA_FILTER_LINEAR && is_integer(shape.dtype)) {
    fail(KERNA_ERROR_VALUE, "linear filtering needs float32 or float16 texels, not {}.",
         traits(shape.dtype).name);
  }
  // Without them CUDA silently clamps, and OpenCL's result is undefined.
  if (shape.edge >= KERNA_EDGE_WRAP && !shape.is_normalized) {
    fail(KERNA_ERROR_VALUE, "edges that wrap or mirror need normalized coordinates.");
  }
}

backend::TextureShape shape_of(const Array& source, const kerna_texture_options& options) {
  const auto refuse = [&](kerna_status status, const std::string& why) {
    fail(status, "cannot make a texture from {}: {}.", source.describe(), why);
  };
  const kerna_dtype dtype = source.element().dtype;
  if (dtype != KERNA_FLOAT32 && dtype != KERNA_FLOAT16 &&
      !(is_integer(dtype) && traits(dtype).bytes <= 4)) {
    refuse(KERNA_ERROR_TYPE, "texels are float32, float16, or integers of up to 32 bits");
  }
  const uint32_t channels = std::max(options.channels, 1U);
  if (channels != 1 && channels != 2 && channels != 4) {
    refuse(KERNA_ERROR_VALUE, text("a texture has 1, 2 or 4 channels, not {}", channels));
  }
  Shape sides = source.shape();
  if (channels > 1) {
    if (sides.empty() || sides.back() != channels) {
      refuse(KERNA_ERROR_VALUE, text("its last axis must hold the {} channels", channels));
    }
    sides = sides.first(sides.size() - 1);
  }
  if (sides.empty() || sides.size() > 3) {
    refuse(KERNA_ERROR_VALUE, "a texture has 1 to 3 dimensions, beside its channels");
  }
  if (source.is_empty()) refuse(KERNA_ERROR_VALUE, "it has no elements");

  const kerna_device_info& device = source.device().info();
  const uint64_t max_side = device.max_texture[sides.size() - 1];
  if (max_side == 0) refuse(KERNA_ERROR_UNSUPPORTED, text("{} has no textures", device.id));
  backend::Dim3 size{1, 1, 1};
  std::copy(sides.rbegin(), sides.rend(), size.begin());
  if (std::ranges::max(size) > max_side) {
    refuse(KERNA_ERROR_VALUE, text("the limit on {} is {} texels a side", device.id, max_side));
  }
  if (source.layout().bytes() > device.max_allocation_bytes) {
    refuse(KERNA_ERROR_OUT_OF_MEMORY, text("that would put {} out of memory", device.id));
  }
  return {dtype,          channels,     static_cast<uint32_t>(sides.size()), size,
          options.filter, options.edge, options.is_normalized != 0};
}

}  // namespace

Texture::Texture(const Array& source, const kerna_texture_options& options)
    : context_(source.context()),
      layout_(Layout::dense(source.element(), source.shape(), KERNA_ROW_MAJOR)) {
  context_->default_stream()->refuse_if_recording("make a texture on the default stream");
  backend::TextureShape shape = shape_of(source, options);
  check_sampling(shape);
  ndim_ = shape.ndim;
  stored_channels_ = device().native().texture_channels(shape);
  is_padded_ = stored_channels_ != shape.channels;
  shape.channels = stored_channels_;
  destroy_retired(Sweep::stalling);
  const uint64_t bytes =
      shape.size[0] * shape.size[1] * shape.size[2] * shape.channels * layout_.element.bytes;
  auto storage = std::make_unique<Storage>();
  device().pool().charge(bytes);
  // It stops counting with its last owner, as an array does, though the driver frees it later.
  storage_ = {storage.release(), [owner = &device(), bytes](Storage* last) {
                owner->pool().uncharge(bytes);
                retire(std::unique_ptr<Storage>(last), owner);
              }};
  storage_->native =
      device().making_room_for([&] { return device().native().create_texture(shape); });
  fill(source, nullptr);
}

void Texture::fill(const Array& source, Stream* stream) const {
  require_device(source.device(), device(), "the array");
  const bool is_same_type = source.element() == layout_.element;
  if (!is_same_type || !std::ranges::equal(source.shape(), layout_.shape())) {
    fail(is_same_type ? KERNA_ERROR_VALUE : KERNA_ERROR_TYPE,
         "cannot fill a texture of {} and shape {} from {}.", layout_.element.name(),
         describe(layout_.shape()), source.describe());
  }
  Stream& chosen = context_->choose(stream);
  const Array texels = as_stored(source, chosen);
  chosen.submit({access(true), texels.access(false)}, work::FillTexture{&native(), texels.place()});
}

Array Texture::as_stored(const Array& source, Stream& stream) const {
  if (!is_padded_) {
    const bool is_ready = source.is_contiguous() && source.layout().order() == KERNA_ROW_MAJOR;
    return is_ready ? source : copied(source, layout_, stream);
  }
  auto extents = layout_.extents;
  extents[ndim_] = stored_channels_;
  Array padded = source.scratch(
      Layout::dense(layout_.element, {extents.data(), ndim_ + 1}, KERNA_ROW_MAJOR), stream);
  fill_zeros(padded, stream);
  copy(padded.view(
           {Layout::strided(layout_.element, layout_.shape(), padded.layout().strides.data())}),
       source, stream);
  return padded;
}

}  // namespace kerna
