// A texture as translated kernels see it. It is compiled both as C++ and as OpenCL C.
#ifndef KERNA_PTX_TEXTURE_VIEW_H
#define KERNA_PTX_TEXTURE_VIEW_H

#ifdef __cplusplus
#include <cstdint>

namespace kerna::ptx {

using uint = uint32_t;
using ulong = uint64_t;
#endif

enum { MAX_TEXTURES = 1 << 17 };
enum Texel { TEXEL_BITS32, TEXEL_F16, TEXEL_U8, TEXEL_S8, TEXEL_U16, TEXEL_S16 };
enum Edge { EDGE_CLAMP, EDGE_BORDER, EDGE_WRAP, EDGE_MIRROR };

// Bits. Each kind has instructions of its own.
enum TextureKind { KIND_PLAIN = 0, KIND_FETCHED = 1, KIND_LAYERED = 2, KIND_CUBEMAP = 4 };

// A texture or surface is entry `handle % MAX_TEXTURES` of a table of these.
struct TextureView {
  ulong handle;  // 0 if the entry is free
  ulong texels;
  ulong row_bytes;
  uint size[3];  // Layers and faces count along z.
  uint ndim;     // of one of those
  uint channels;
  uint texel;
  uint texel_bytes;   // as a surface counts them
  uint stored_bytes;  // with any padding
  uint is_surface;
  uint kind;
  // How a texture is sampled.
  double scale[3];  // from coordinates to texels; 0 for an axis that it lacks
  uint edges[3];
  uint border[4];
  uint is_linear;
  uint is_normalized;
  uint as_fractions;
};

#ifdef __cplusplus
}  // namespace kerna::ptx
#endif

#endif
