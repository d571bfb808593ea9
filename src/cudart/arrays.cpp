#include "arrays.hpp"

#include <algorithm>

#include "capture.hpp"
#include "handles.hpp"

namespace kerna::cudart {
namespace {

auto& arrays = Handles<cudaArray_t, CudaArray>::make("array", cudaErrorInvalidResourceHandle);

// KERNA_UNKNOWN if there is no such channel.
kerna_dtype channel_type(cudaChannelFormatKind kind, int bits) {
  constexpr kerna_dtype types[][3] = {{KERNA_INT8, KERNA_INT16, KERNA_INT32},
                                      {KERNA_UINT8, KERNA_UINT16, KERNA_UINT32},
                                      {KERNA_UNKNOWN, KERNA_FLOAT16, KERNA_FLOAT32}};
  const bool is_known =
      kind <= cudaChannelFormatKindFloat && (bits == 8 || bits == 16 || bits == 32);
  return is_known ? types[kind][bits / 16] : KERNA_UNKNOWN;
}

void check_extent(const cudaExtent& extent, unsigned flags) {
  const bool has_layers = (flags & (cudaArrayLayered | cudaArrayCubemap)) != 0;
  if (extent.width == 0 ||
      (has_layers ? extent.depth == 0 : extent.depth != 0 && extent.height == 0)) {
    fail(cudaErrorInvalidValue, "there is no such array of ", extent.width, " x ", extent.height,
         " x ", extent.depth, " texels.");
  }
  if ((flags & cudaArrayTextureGather) && (extent.height == 0 || extent.depth != 0)) {
    fail(cudaErrorInvalidValue, "only an array of 2 dimensions can be gathered from.");
  }
}

cudaArray_t create_array(const cudaChannelFormatDesc& format, const cudaExtent& extent,
                         unsigned flags) {
  require_flags(flags, cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap |
                           cudaArrayTextureGather);
  refuse_unsafe_call();
  const auto array =
      std::make_shared<CudaArray>(CudaArray{format, TexelType(format), extent, flags});
  check_extent(extent, flags);
  // A GPU makes a surface of any array that is small enough, whatever its flags.
  constexpr size_t always_a_surface = 16384;
  const bool is_writable =
      (flags & cudaArraySurfaceLoadStore) ||
      std::max({extent.width, extent.height, extent.depth}) <= always_a_surface;
  const kerna_texture_options options{
      .struct_size = sizeof options,
      .channels = array->type.channels,
      .storage = is_writable ? KERNA_STORAGE_WRITABLE : KERNA_STORAGE_COPY,
      .is_layered = (flags & cudaArrayLayered) != 0,
      .is_cubemap = (flags & cudaArrayCubemap) != 0};
  const Extents shape =
      array->type.with_channels(array->axes(extent.width, extent.height, extent.depth));
  array->texels = Texture(
      detail::fetch<kerna_texture>(kerna_texture_empty, context().get(), array->type.dtype,
                                   static_cast<uint32_t>(shape.size()), shape.data(), &options));
  return arrays.add(array);
}

}  // namespace

TexelType::TexelType(const cudaChannelFormatDesc& format)
    : dtype(channel_type(format.f, format.x)),
      channels(format.z != 0   ? 4
               : format.y != 0 ? 2
                               : 1) {
  const auto bits = [&](uint32_t channel) { return channel < channels ? format.x : 0; };
  if (dtype == KERNA_UNKNOWN || format.y != bits(1) || format.z != bits(2) || format.w != bits(3)) {
    fail(cudaErrorInvalidChannelDescriptor,
         "a texel has 1, 2 or 4 equal channels, each an integer of 8, 16 or 32 bits, or a float of "
         "16 or 32; not ",
         format.x, ", ", format.y, ", ", format.z, " and ", format.w, " bits of kind ", format.f,
         ".");
  }
}

Extents TexelType::with_channels(Extents sides) const {
  if (channels > 1) sides.push_back(channels);
  return sides;
}

Extents CudaArray::axes(size_t x, size_t y, size_t z) const {
  Extents listed;
  if (extent.depth != 0) listed.push_back(static_cast<int64_t>(z));
  if (extent.height != 0) listed.push_back(static_cast<int64_t>(y));
  listed.push_back(static_cast<int64_t>(x));
  return listed;
}

std::shared_ptr<CudaArray> find_array(cudaArray_const_t array) {
  return arrays[const_cast<cudaArray_t>(array)];
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind f) {
  return {x, y, z, w, f};
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* desc, size_t width,
                            size_t height, unsigned flags) {
  return call([&] {
    at(array) = nullptr;
    *array = create_array(at(desc), {width, height, 0}, flags);
  });
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* desc,
                              cudaExtent extent, unsigned flags) {
  return call([&] {
    at(array) = nullptr;
    *array = create_array(at(desc), extent, flags);
  });
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return call([&] {
    if (!array) return;
    refuse_unsafe_call();
    find_array(array);
    synchronize_device();
    arrays.take(array);
  });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* desc, cudaExtent* extent, unsigned* flags,
                             cudaArray_t array) {
  return call([&] {
    const auto found = find_array(array);
    if (desc) *desc = found->format;
    if (extent) *extent = found->extent;
    if (flags) *flags = found->flags;
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* desc, cudaArray_const_t array) {
  return call([&] { at(desc) = find_array(array)->format; });
}
