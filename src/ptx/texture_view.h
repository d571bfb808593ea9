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

// What a texture's handle points to.
struct TextureView {
  ulong texels;
  ulong row_bytes;
  uint size[3];
  uint ndim;
  uint channels;
  uint texel;
  uint edge;
  uint is_linear;
  uint is_normalized;
  uint as_fractions;
  uint is_fetched;    // by index, as linear memory
  uint texel_bytes;   // as a surface counts them
  uint stored_bytes;  // with any padding
};

#ifdef __cplusplus
}  // namespace kerna::ptx
#endif

#endif
