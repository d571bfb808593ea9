// Texture and surface objects. Their handles are Kerna's own, since kernels take them as they are.
#include <algorithm>
#include <bit>
#include <cmath>

#include "arrays.hpp"
#include "handles.hpp"

namespace kerna::cudart {
namespace {

struct TextureObject {
  Texture texture;
  cudaResourceDesc resource;
  cudaTextureDesc sampling;
};

// The texture objects, or the surface objects.
class TextureObjects {
 public:
  explicit TextureObjects(const char* kind) : kind_(kind) {
    on_reset([this] { objects_.clear(); });
  }

  void add(uint64_t handle, TextureObject object) { objects_.emplace(handle, std::move(object)); }

  const TextureObject& operator[](uint64_t handle) const {
    if (objects_.contains(handle)) return objects_.at(handle);
    fail(cudaErrorInvalidValue, "the ", kind_, " was destroyed, or never created.");
  }

  void destroy(uint64_t handle) {
    if (handle == 0) return;
    if (!objects_.contains(handle))
      return warn(text("the ", kind_, " was destroyed, or never created."));
    // A GPU lets kernels finish with it, and a CPU would stop them.
    if (device_info().is_cpu) synchronize_device();
    objects_.erase(handle);
  }

 private:
  const char* const kind_;
  std::map<uint64_t, TextureObject> objects_;
};

TextureObjects& texture_objects = *new TextureObjects("texture object");
TextureObjects& surface_objects = *new TextureObjects("surface object");

// Its options point into it.
class SamplingOptions {
 public:
  SamplingOptions(const cudaTextureDesc& how, const TexelType& type, bool is_cubemap) {
    const bool is_integer = type.dtype != KERNA_FLOAT16 && type.dtype != KERNA_FLOAT32;
    const bool is_linear = how.filterMode == cudaFilterModeLinear;
    const bool as_fractions = how.readMode == cudaReadModeNormalizedFloat;
    if (as_fractions && (!is_integer || bytes_of(type.dtype) > 2)) {
      fail(cudaErrorInvalidNormSetting,
           "only integers of 8 or 16 bits can be read as normalized floats.");
    }
    if (is_linear && is_integer && !as_fractions) {
      fail(cudaErrorInvalidFilterSetting, "linear filtering needs texels that are read as floats.");
    }
    if (how.sRGB || (how.seamlessCubemap && is_cubemap && is_linear)) {
      fail(cudaErrorNotSupported, "Kerna has neither sRGB nor seamless cubemaps.");
    }
    const bool is_normalized = how.normalizedCoords || is_cubemap;
    for (size_t axis = 0; axis < 3; ++axis)
      edges_[axis] = edge_of(how.addressMode[axis], is_normalized);
    for (size_t i = 0; i < 4; ++i) {
      border_[i] = is_integer && !as_fractions ? integer_in(how.borderColor[i], type.dtype)
                                               : how.borderColor[i];
    }
    options.channels = type.channels;
    options.filter = is_linear ? KERNA_FILTER_LINEAR : KERNA_FILTER_NEAREST;
    options.is_normalized = is_normalized;
    options.as_fractions = as_fractions;
  }
  SamplingOptions(const SamplingOptions&) = delete;
  SamplingOptions& operator=(const SamplingOptions&) = delete;

  kerna_texture_options options{.struct_size = sizeof options, .edges = edges_, .border = border_};

 private:
  // Without normalized coordinates, CUDA clamps where it is asked to wrap or mirror.
  static kerna_edge edge_of(cudaTextureAddressMode mode, bool is_normalized) {
    if (mode == cudaAddressModeBorder) return KERNA_EDGE_BORDER;
    if (mode == cudaAddressModeClamp || !is_normalized) return KERNA_EDGE_CLAMP;
    return mode == cudaAddressModeMirror ? KERNA_EDGE_MIRROR : KERNA_EDGE_WRAP;
  }

  // A program gives an integer's bits in place of the float.
  static double integer_in(float bits, kerna_dtype dtype) {
    const double values = std::ldexp(1, static_cast<int>(8 * bytes_of(dtype)));
    if (dtype >= KERNA_UINT8) return std::min<double>(std::bit_cast<uint32_t>(bits), values - 1);
    return std::clamp<double>(std::bit_cast<int32_t>(bits), -values / 2, values / 2 - 1);
  }

  kerna_edge edges_[3];
  double border_[4];
};

Texture texture_over(const View& texels, kerna_texture_options options) {
  options.storage = KERNA_STORAGE_VIEW;
  return Texture(detail::fetch<kerna_texture>(kerna_texture_create, texels.get(), &options));
}

// `strides` has those of the sides.
View view_texels(const void* start, const TexelType& type, const Extents& sides, Extents strides) {
  if (type.channels > 1) strides.push_back(bytes_of(type.dtype));
  return view_elements(start, type.dtype, type.with_channels(sides), strides, "the memory");
}

// It is read by index, whatever its filter and edges.
Texture linear_texture(const void* start, size_t bytes, const TexelType& type,
                       const cudaTextureDesc& how) {
  const kerna_texture_options options{
      .struct_size = sizeof options,
      .channels = type.channels,
      .as_fractions = SamplingOptions(how, type, false).options.as_fractions};
  view_bytes(start, 0, "the memory");
  const auto allocation = find_allocation(start);
  const size_t room = allocation->size -
                      static_cast<size_t>(static_cast<const uint8_t*>(start) - allocation->start);
  if (bytes > room) warn(text(bytes, " bytes pass the end of ", allocation->describe(), "."));
  const auto count = static_cast<int64_t>(std::min(bytes, room) / type.bytes());
  if (count != 0) {
    return texture_over(view_texels(start, type, {count}, {static_cast<int64_t>(type.bytes())}),
                        options);
  }
  // With no texels, each index reads zero.
  const Extents one = type.with_channels({1});
  const View zero = view_from(kerna_array_zeros, context().get(), type.dtype,
                              static_cast<uint32_t>(one.size()), one.data(), nullptr);
  unlocked([&] { check(kerna_array_synchronize(zero.get())); });
  return texture_over(zero, options);
}

Texture texture_of(const cudaResourceDesc& resource, const cudaTextureDesc& how) {
  if (resource.resType == cudaResourceTypeArray) {
    const auto array = find_array(resource.res.array.array);
    const SamplingOptions sampling(how, array->type, (array->flags & cudaArrayCubemap) != 0);
    return Texture(
        detail::fetch<kerna_texture>(kerna_texture_share, array->texels.get(), &sampling.options));
  }
  if (resource.resType == cudaResourceTypeLinear) {
    const auto& [start, format, bytes] = resource.res.linear;
    return linear_texture(start, bytes, TexelType(format), how);
  }
  if (resource.resType != cudaResourceTypePitch2D) {
    fail(cudaErrorNotSupported,
         "Kerna's textures are over arrays, linear memory or pitched memory.");
  }
  const auto& [start, format, width, height, pitch] = resource.res.pitch2D;
  const TexelType type(format);
  if (std::min(width, height) == 0 || std::max({width, height, pitch}) > INT32_MAX ||
      pitch % 32 != 0) {
    fail(cudaErrorInvalidValue, "there is no texture of ", width, " x ", height,
         " with a pitch of ", pitch, "; that must be a multiple of 32, as from cudaMallocPitch.");
  }
  return texture_over(
      view_texels(start, type, {static_cast<int64_t>(height), static_cast<int64_t>(width)},
                  {static_cast<int64_t>(pitch), static_cast<int64_t>(type.bytes())}),
      SamplingOptions(how, type, false).options);
}

}  // namespace
}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* pTexObject,
                                    const cudaResourceDesc* pResDesc,
                                    const cudaTextureDesc* pTexDesc,
                                    const cudaResourceViewDesc* pResViewDesc) {
  return call([&] {
    if (pResViewDesc) fail(cudaErrorNotSupported, "Kerna has no resource views.");
    TextureObject object{texture_of(at(pResDesc), at(pTexDesc)), *pResDesc, *pTexDesc};
    at(pTexObject) = object.texture.native().texture;
    texture_objects.add(*pTexObject, std::move(object));
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
  return call([&] { texture_objects.destroy(texObject); });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* pResDesc,
                                             cudaTextureObject_t texObject) {
  return call([&] { at(pResDesc) = texture_objects[texObject].resource; });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* pTexDesc,
                                            cudaTextureObject_t texObject) {
  return call([&] { at(pTexDesc) = texture_objects[texObject].sampling; });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* pSurfObject,
                                    const cudaResourceDesc* pResDesc) {
  return call([&] {
    if (at(pResDesc).resType != cudaResourceTypeArray)
      fail(cudaErrorInvalidValue, "a surface needs an array.");
    TextureObject object{find_array(pResDesc->res.array.array)->texels.share({}), *pResDesc};
    const uint64_t handle = object.texture.native().surface;
    if (handle == 0)
      fail(cudaErrorInvalidValue, "the array was made without cudaArraySurfaceLoadStore.");
    at(pSurfObject) = handle;
    surface_objects.add(handle, std::move(object));
  });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject) {
  return call([&] { surface_objects.destroy(surfObject); });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* pResDesc,
                                             cudaSurfaceObject_t surfObject) {
  return call([&] { at(pResDesc) = surface_objects[surfObject].resource; });
}
