// CUDA arrays, which are texels that only textures, surfaces and copies reach.
#pragma once

#include "views.hpp"

namespace kerna::cudart {

// What a cudaChannelFormatDesc describes.
struct TexelType {
  explicit TexelType(const cudaChannelFormatDesc& format);

  size_t bytes() const { return static_cast<size_t>(bytes_of(dtype)) * channels; }
  // The shape of an array of such texels.
  Extents with_channels(Extents sides) const;

  kerna_dtype dtype;
  uint32_t channels;
};

struct CudaArray {
  // Of z, y and x, those that it has, as Kerna's textures list them.
  Extents axes(size_t x, size_t y, size_t z) const;

  cudaChannelFormatDesc format;
  TexelType type;
  cudaExtent extent;  // as the program gave it, with 0 for an axis that it lacks
  unsigned flags;
  Texture texels;
};

std::shared_ptr<CudaArray> find_array(cudaArray_const_t array);

}  // namespace kerna::cudart
