/**
 * @file texture.hpp
 * @brief Images that kernels sample.
 */
#ifndef KERNA_CPP_TEXTURE_HPP
#define KERNA_CPP_TEXTURE_HPP

#include <kerna/cpp/array.hpp>

namespace kerna {

/** How a texture is sampled between texels. */
enum class Filter : kerna_filter {
  nearest = KERNA_FILTER_NEAREST, /**< The texel that holds the point. */
  linear = KERNA_FILTER_LINEAR    /**< A blend of the floating-point texels around it. */
};

/** What lies past a texture's edge. */
enum class Edge : kerna_edge {
  clamp = KERNA_EDGE_CLAMP,   /**< The nearest texel. */
  border = KERNA_EDGE_BORDER, /**< Zero. */
  wrap = KERNA_EDGE_WRAP,     /**< The texture again. Takes normalized coordinates. */
  mirror = KERNA_EDGE_MIRROR  /**< Its mirror image. Takes normalized coordinates. */
};

/** Where a texture's texels are. */
enum class Storage : kerna_storage {
  copy = KERNA_STORAGE_COPY,         /**< In a copy of the array. */
  writable = KERNA_STORAGE_WRITABLE, /**< In a copy that is also a surface, or an image to write. */
  view = KERNA_STORAGE_VIEW          /**< In the array itself, of 1 or 2 dimensions. */
};

/** Options for a new texture. */
struct TextureOptions {
  Filter filter = Filter::nearest; /**< How it is sampled between texels. */
  Edge edge = Edge::clamp;         /**< What lies past its edge. */
  bool is_normalized = false;      /**< Coordinates go from 0 to 1, not from 0 to the size. */
  uint32_t channels = 1;           /**< Or 2 or 4, the extent of the array's last axis. */
  bool as_fractions = false;       /**< Integers of 8 or 16 bits read as floats up to 1. */
  Storage storage = Storage::copy; /**< Where its texels are. */
};

/** A texture object on CUDA; an image and its sampler on OpenCL. */
class Texture : public Handle<kerna_texture, kerna_texture_release> {
 public:
  using Handle::Handle;

  /** Takes an array of shape (x), (y, x) or (z, y, x), with one more axis for channels. */
  template <class T>
  explicit Texture(const Array<T>& source, const TextureOptions& options = {})
      : Handle(create(source.get(), options)) {}

  /** Refills it from an array of the same shape and type, and does not wait. */
  template <class T>
  void copy_from(const Array<T>& source, const Stream& stream = {}) const {
    check(kerna_texture_copy(get(), source.get(), stream.get()));
  }

  /** Copies its texels to an array of the same shape and type, and does not wait. */
  template <class T>
  void copy_to(const Array<T>& destination, const Stream& stream = {}) const {
    check(kerna_texture_read(get(), destination.get(), stream.get()));
  }

 private:
  static kerna_texture create(kerna_array source, const TextureOptions& options) {
    const kerna_texture_options raw{sizeof raw,
                                    options.channels,
                                    static_cast<kerna_filter>(options.filter),
                                    static_cast<kerna_edge>(options.edge),
                                    options.is_normalized,
                                    options.as_fractions,
                                    static_cast<kerna_storage>(options.storage)};
    return detail::fetch<kerna_texture>(kerna_texture_create, source, &raw);
  }
};

}  // namespace kerna

#endif
