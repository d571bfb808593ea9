#include "core/memory/texture_options.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

// What every NVIDIA GPU allows, and the least that OpenCL does.
constexpr uint64_t max_layers = 2048;
constexpr uint64_t max_layer_side = 32768;

// Empty if nothing is wrong.
std::string why_no_layers(const backend::TexelShape& shape) {
  constexpr uint64_t faces = 6;
  const auto [width, height, layers] = shape.size;
  if (shape.storage == KERNA_STORAGE_VIEW) return "one that views its array has no layers or faces";
  if (shape.is_cubemap && (shape.ndim != 2 || width != height ||
                           (shape.is_layered ? layers % faces != 0 : layers != faces))) {
    return "a cubemap has 6 square faces, for each layer if it is layered";
  }
  return layers > max_layers ? text("the limit is {} layers or faces", max_layers) : "";
}

// The longest side; 0 if there is no such texture.
uint64_t max_side_of(const backend::TexelShape& shape, const backend::Description& limits) {
  const size_t last = shape.ndim - 1;
  if (shape.storage == KERNA_STORAGE_VIEW) {
    // On a CPU, PTX reads a view with no image of the driver's, so it may be as large as on a GPU.
    constexpr uint64_t on_a_gpu[] = {1 << 28, 1 << 17};
    return std::max(limits.texture_views.max_side[last],
                    limits.info.shares_host_memory ? on_a_gpu[last] : 0);
  }
  uint64_t side = limits.info.max_texture[last];
  if (shape.storage == KERNA_STORAGE_WRITABLE) side = std::min(side, limits.max_surface[last]);
  return shape.has_layers() ? std::min(side, max_layer_side) : side;
}

// Sets where a view's texels are.
void place_view(const Array& source, backend::TexelShape& shape) {
  const auto refuse = [&](const std::string& why) {
    fail(KERNA_ERROR_VALUE, "cannot make a texture that views {}: {}.", source.describe(), why);
  };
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

// The 32 bits that a kernel gets for a channel of the border.
uint32_t border_bits(double value, kerna_dtype dtype, bool as_fractions) {
  if (!is_integer(dtype) || as_fractions) return std::bit_cast<uint32_t>(static_cast<float>(value));
  const bool is_signed = dtype == KERNA_INT8 || dtype == KERNA_INT16 || dtype == KERNA_INT32;
  const double values = std::ldexp(1, static_cast<int>(8 * traits(dtype).bytes));
  const double least = is_signed ? -values / 2 : 0;
  if (value != std::floor(value) || value < least || value >= least + values) {
    fail(KERNA_ERROR_VALUE, "the border of {} texels cannot be {}.", traits(dtype).name, value);
  }
  return static_cast<uint32_t>(static_cast<int64_t>(value));
}

}  // namespace

backend::TexelShape texel_shape_of(const Device& device, const Layout& layout, const Array* viewed,
                                   const kerna_texture_options& options) {
  const auto refuse = [&](kerna_status status, const std::string& why) {
    fail(status, "cannot make a texture from {} array of shape {}: {}.",
         with_article(layout.element.name()), describe(layout.shape()), why);
  };
  const kerna_dtype dtype = layout.element.dtype;
  if (dtype != KERNA_FLOAT32 && dtype != KERNA_FLOAT16 &&
      !(is_integer(dtype) && traits(dtype).bytes <= 4)) {
    refuse(KERNA_ERROR_TYPE, "texels are float32, float16, or integers of up to 32 bits");
  }
  const uint32_t channels = std::max(options.channels, 1U);
  if (channels != 1 && channels != 2 && channels != 4) {
    refuse(KERNA_ERROR_VALUE, text("a texture has 1, 2 or 4 channels, not {}", channels));
  }
  Shape sides = layout.shape();
  if (channels > 1) {
    if (sides.empty() || sides.back() != channels) {
      refuse(KERNA_ERROR_VALUE, text("its last axis must hold the {} channels", channels));
    }
    sides = sides.first(sides.size() - 1);
  }
  if (sides.empty() || sides.size() > 3) {
    refuse(KERNA_ERROR_VALUE, "a texture has 1 to 3 dimensions, beside its channels");
  }
  if (layout.count() == 0) refuse(KERNA_ERROR_VALUE, "it has no elements");
  if (options.storage < KERNA_STORAGE_COPY || options.storage > KERNA_STORAGE_VIEW) {
    fail(KERNA_ERROR_VALUE, "{} is no kind of storage; see kerna_storage.", options.storage);
  }
  backend::TexelShape shape{.dtype = dtype,
                            .channels = channels,
                            .given_channels = channels,
                            .ndim = static_cast<uint32_t>(sides.size()),
                            .size = {1, 1, 1},
                            .is_layered = options.is_layered != 0,
                            .is_cubemap = options.is_cubemap != 0,
                            .as_fractions = options.as_fractions != 0,
                            .storage = options.storage};
  if (shape.has_layers() && --shape.ndim == 0) {
    refuse(KERNA_ERROR_VALUE, "it needs a first axis for its layers or faces");
  }
  shape.size = shape.place_of(sides.data(), 1);
  if (const std::string why = shape.has_layers() ? why_no_layers(shape) : ""; !why.empty()) {
    refuse(KERNA_ERROR_VALUE, why);
  }
  const bool is_view = shape.storage == KERNA_STORAGE_VIEW;
  if (is_view && !viewed) refuse(KERNA_ERROR_VALUE, "a view needs an array");
  if (is_view && shape.ndim == 3) {
    refuse(KERNA_ERROR_VALUE, "one that views its array has 1 or 2 dimensions");
  }

  const kerna_device_info& info = device.info();
  if (info.max_texture[shape.ndim - 1] == 0) {
    refuse(KERNA_ERROR_UNSUPPORTED, text("{} has no textures", info.id));
  }
  const uint64_t max_side = max_side_of(shape, device.description());
  if (max_side == 0) {
    refuse(KERNA_ERROR_UNSUPPORTED,
           text("on {}, only one of 1 dimension can view its array", info.id));
  }
  if (std::ranges::max(std::span(shape.size).first(shape.ndim)) > max_side) {
    refuse(KERNA_ERROR_VALUE, text("the limit on {} is {} texels a side", info.id, max_side));
  }
  if (layout.bytes() > info.max_allocation_bytes) {
    refuse(KERNA_ERROR_OUT_OF_MEMORY, text("that would put {} out of memory", info.id));
  }
  if (is_view) place_view(*viewed, shape);
  return shape;
}

backend::Sampling sampling_of(const backend::TexelShape& shape,
                              const kerna_texture_options& options) {
  backend::Sampling sampling{.filter = options.filter,
                             .is_normalized = options.is_normalized != 0 || shape.is_cubemap,
                             .as_fractions = options.as_fractions != 0};
  const kerna_dtype dtype = shape.dtype;
  if (sampling.as_fractions && (!is_integer(dtype) || traits(dtype).bytes > 2)) {
    fail(KERNA_ERROR_TYPE, "only integers of 8 or 16 bits are read as fractions, not {}.",
         traits(dtype).name);
  }
  if (sampling.filter != KERNA_FILTER_NEAREST && sampling.filter != KERNA_FILTER_LINEAR) {
    fail(KERNA_ERROR_VALUE, "{} is no filter; see kerna_filter.", sampling.filter);
  }
  if (sampling.filter == KERNA_FILTER_LINEAR && is_integer(dtype) && !sampling.as_fractions) {
    fail(KERNA_ERROR_VALUE,
         "linear filtering needs float32 or float16 texels, or ones read as fractions, not {}.",
         traits(dtype).name);
  }
  // A GPU filters along axes that the texture lacks too, so those stay clamped.
  for (uint32_t axis = 0; axis < shape.ndim; ++axis) {
    const kerna_edge edge = options.edges ? options.edges[axis] : options.edge;
    if (edge < KERNA_EDGE_CLAMP || edge > KERNA_EDGE_MIRROR) {
      fail(KERNA_ERROR_VALUE, "{} is no edge mode; see kerna_edge.", edge);
    }
    // Without them CUDA silently clamps, and OpenCL's result is undefined.
    if (edge >= KERNA_EDGE_WRAP && !sampling.is_normalized) {
      fail(KERNA_ERROR_VALUE, "edges that wrap or mirror need normalized coordinates.");
    }
    sampling.edges[axis] = edge;
  }
  for (uint32_t channel = 0; options.border && channel < shape.given_channels; ++channel) {
    sampling.border[channel] = border_bits(options.border[channel], dtype, sampling.as_fractions);
  }
  if (shape.is_fetched() && (sampling.filter != KERNA_FILTER_NEAREST ||
                             sampling.edges[0] != KERNA_EDGE_CLAMP || sampling.is_normalized)) {
    fail(KERNA_ERROR_VALUE,
         "a texture that views an array of 1 dimension is read by index, and takes no filter, edge "
         "or normalized coordinates.");
  }
  return sampling;
}

}  // namespace kerna
