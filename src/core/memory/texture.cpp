#include "core/memory/texture.hpp"

#include <algorithm>

#include "core/copy/copy.hpp"
#include "core/order/captures.hpp"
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
  if (shape.filter == KERNA_FILTER_LINEAR && is_integer(shape.dtype) && !shape.as_fractions) {
    fail(KERNA_ERROR_VALUE,
         "linear filtering needs float32 or float16 texels, or ones read as fractions, not {}.",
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

  if (options.as_fractions != 0 && (!is_integer(dtype) || traits(dtype).bytes > 2)) {
    refuse(KERNA_ERROR_TYPE, "only integers of 8 or 16 bits are read as fractions");
  }

  const backend::Description& limits = source.device().description();
  const kerna_device_info& device = limits.info;
  const size_t last = sides.size() - 1;
  if (device.max_texture[last] == 0)
    refuse(KERNA_ERROR_UNSUPPORTED, text("{} has no textures", device.id));
  uint64_t max_side = device.max_texture[last];
  if (options.storage == KERNA_STORAGE_WRITABLE) {
    max_side = std::min(max_side, limits.max_surface[last]);
  } else if (options.storage == KERNA_STORAGE_VIEW) {
    if (last == 2) refuse(KERNA_ERROR_VALUE, "one that views its array has 1 or 2 dimensions");
    max_side = limits.texture_views.max_side[last];
    if (max_side == 0) {
      refuse(KERNA_ERROR_UNSUPPORTED,
             text("on {}, only one of 1 dimension can view its array", device.id));
    }
  } else if (options.storage != KERNA_STORAGE_COPY) {
    fail(KERNA_ERROR_VALUE, "{} is no kind of storage; see kerna_storage.", options.storage);
  }
  backend::Dim3 size{1, 1, 1};
  std::copy(sides.rbegin(), sides.rend(), size.begin());
  if (std::ranges::max(size) > max_side) {
    refuse(KERNA_ERROR_VALUE, text("the limit on {} is {} texels a side", device.id, max_side));
  }
  if (source.layout().bytes() > device.max_allocation_bytes) {
    refuse(KERNA_ERROR_OUT_OF_MEMORY, text("that would put {} out of memory", device.id));
  }
  return {.dtype = dtype,
          .channels = channels,
          .ndim = static_cast<uint32_t>(sides.size()),
          .size = size,
          .filter = options.filter,
          .edge = options.edge,
          .is_normalized = options.is_normalized != 0,
          .as_fractions = options.as_fractions != 0,
          .storage = options.storage,
          .given_channels = channels};
}

// Sets where a view's texels are.
void place_view(const Array& source, backend::TextureShape& shape) {
  const auto refuse = [&](const std::string& why) {
    fail(KERNA_ERROR_VALUE, "cannot make a texture that views {}: {}.", source.describe(), why);
  };
  if (shape.ndim == 1 && (shape.filter != KERNA_FILTER_NEAREST || shape.edge != KERNA_EDGE_CLAMP ||
                          shape.is_normalized)) {
    refuse(
        "with 1 dimension it is read by index, and takes no filter, edge or normalized "
        "coordinates");
  }
  const Layout& layout = source.layout();
  const Layout row = shape.ndim == 1 ? layout : select(layout, 0, 0).layout;
  if (!row.is_dense(KERNA_ROW_MAJOR)) refuse("its rows are not dense");
  const auto& needs = source.device().description().texture_views;
  if (source.position() % needs.alignment != 0) {
    refuse(text("it must start at a multiple of {} bytes, as a new array does", needs.alignment));
  }
  shape.place = source.place();
  shape.row_bytes = row.bytes();
  if (shape.ndim == 1) return;
  // One row may have any stride.
  const int64_t stride = shape.size[1] == 1 ? static_cast<int64_t>(row.bytes()) : layout.strides[0];
  shape.row_bytes = static_cast<uint64_t>(stride);
  if (stride < static_cast<int64_t>(row.bytes()) || shape.row_bytes % needs.row_alignment != 0) {
    refuse(
        text("its rows are {} bytes apart, and must follow each other at a multiple of {}. Take a "
             "slice of an array with longer rows",
             stride, needs.row_alignment));
  }
  if (shape.row_bytes > needs.max_row_bytes)
    refuse(text("its rows may be at most {} bytes apart", needs.max_row_bytes));
}

StreamChoice choose_stream(const Texture& texture, Stream& given, const Array& other) {
  StreamChoice choice(given);
  choice.add(texture.viewed() ? texture.viewed()->access(false) : texture.access(false));
  choice.add(other.access(false));
  return choice;
}

}  // namespace

Texture::Texture(const Array& source, const kerna_texture_options& options)
    : context_(source.context()),
      layout_(Layout::dense(source.element(), source.shape(), KERNA_ROW_MAJOR)),
      shape_(shape_of(source, options)) {
  check_sampling(shape_);
  uint64_t bytes = 0;
  if (shape_.storage == KERNA_STORAGE_VIEW) {
    place_view(source, shape_);
    viewed_.emplace(source);
  } else {
    context_->default_stream()->refuse_if_recording("make a texture on the default stream");
    shape_.channels = device().native().texture_channels(shape_);
    bytes = layout_.bytes() / shape_.given_channels * shape_.channels;
  }
  destroy_retired(Sweep::stalling);
  auto storage = std::make_unique<Storage>();
  device().pool().charge(bytes);
  // It stops counting with its last owner, as an array does, though the driver frees it later.
  storage_ = {storage.release(), [owner = &device(), bytes](Storage* last) {
                owner->pool().uncharge(bytes);
                retire(std::unique_ptr<Storage>(last), owner);
              }};
  storage_->native =
      device().making_room_for([&] { return device().native().create_texture(shape_); });
  if (!viewed_) fill(source, nullptr);
}

void Texture::fill(const Array& source, Stream* stream) const {
  check_match(source, "fill", "from");
  const StreamChoice choice = choose_stream(*this, context_->choose(stream), source);
  Stream& chosen = choice.get();
  if (viewed_) return copy(*viewed_, source, chosen);
  const auto submit = [&](const Array& texels) {
    chosen.submit({access(true), texels.access(false)},
                  work::FillTexture{&native(), texels.place()});
  };
  if (is_as_stored(source)) return submit(source);
  const auto [stored, given] = staging(source, chosen);
  if (shape_.channels != shape_.given_channels) fill_zeros(stored, chosen);
  copy(given, source, chosen);
  submit(stored);
}

void Texture::read(const Array& destination, Stream* stream) const {
  check_match(destination, "read", "into");
  destination.require_writable();
  const StreamChoice choice = choose_stream(*this, context_->choose(stream), destination);
  Stream& chosen = choice.get();
  if (viewed_) return copy(destination, *viewed_, chosen);
  const auto submit = [&](const Array& texels) {
    chosen.submit({access(false), texels.access(true)},
                  work::ReadTexture{texels.place(), &native()});
  };
  if (is_as_stored(destination)) return submit(destination);
  const auto [stored, given] = staging(destination, chosen);
  submit(stored);
  copy(destination, given, chosen);
}

void Texture::check_match(const Array& array, const char* action, const char* direction) const {
  require_device(array.device(), device(), "the array");
  const bool is_same_type = array.element() == layout_.element;
  if (is_same_type && std::ranges::equal(array.shape(), layout_.shape())) return;
  fail(is_same_type ? KERNA_ERROR_VALUE : KERNA_ERROR_TYPE,
       "cannot {} a texture of {} and shape {} {} {}.", action, layout_.element.name(),
       describe(layout_.shape()), direction, array.describe());
}

bool Texture::is_as_stored(const Array& array) const {
  return shape_.channels == shape_.given_channels && array.is_row_major();
}

std::pair<Array, Array> Texture::staging(const Array& beside, Stream& stream) const {
  auto extents = layout_.extents;
  extents[ndim()] = shape_.channels;
  const Array stored = beside.scratch(
      Layout::dense(layout_.element, {extents.data(), ndim() + 1}, KERNA_ROW_MAJOR), stream);
  return {stored, stored.view({Layout::strided(layout_.element, layout_.shape(),
                                               stored.layout().strides.data())})};
}

}  // namespace kerna
