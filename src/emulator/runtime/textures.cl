// Sampling, as CUDA's programming guide gives it, and as recorded answers show where the guide is
// silent.

#include "ptx/texture_view.h"

typedef global const struct TextureView* Texture;

// Negative outside a border.
HELPER int texel_index(Texture texture, int index, uint axis) {
  const int size = texture->size[axis];
  if ((uint)index < size) return index;
  if (texture->edge == EDGE_BORDER) return -1;
  if (texture->edge == EDGE_WRAP) return (index % size + size) % size;
  if (texture->edge == EDGE_MIRROR) {
    index = (index % (2 * size) + 2 * size) % (2 * size);
    return index < size ? index : 2 * size - 1 - index;
  }
  return index < 0 ? 0 : size - 1;
}

// `greatest` is the integer that stands for 1.
HELPER uint from_integer(Texture texture, int value, int greatest) {
  return texture->as_fractions ? as_uint((float)(max(value, -greatest) / (double)greatest)) : value;
}

HELPER uint read_channel(global uchar* memory, Texture texture, ulong texel, uint index) {
  switch (texture->texel) {
    case TEXEL_BITS32: return GLOBAL(any_uint, texel + 4 * index);
    case TEXEL_F16: return as_uint((float)from_f16(GLOBAL(any_ushort, texel + 2 * index)));
    case TEXEL_U16: return from_integer(texture, GLOBAL(any_ushort, texel + 2 * index), 65535);
    case TEXEL_S16:
      return from_integer(texture, (short)GLOBAL(any_ushort, texel + 2 * index), 32767);
    case TEXEL_U8: return from_integer(texture, GLOBAL(uchar, texel + index), 255);
    default: return from_integer(texture, GLOBAL(char, texel + index), 127);
  }
}

static uint4 fetch(global uchar* memory, ulong handle, int x, int y, int z) {
  const Texture texture = (Texture)(memory + handle);
  x = texel_index(texture, x, 0), y = texel_index(texture, y, 1), z = texel_index(texture, z, 2);
  uint4 texel = 0;
  if ((x | y | z) < 0) return texel;
  const ulong at = texture->texels + ((ulong)z * texture->size[1] + y) * texture->row_bytes +
                   (ulong)x * texture->stored_bytes;
  texel.x = read_channel(memory, texture, at, 0);
  if (texture->channels > 1) texel.y = read_channel(memory, texture, at, 1);
  if (texture->channels > 2) {
    texel.z = read_channel(memory, texture, at, 2);
    texel.w = read_channel(memory, texture, at, 3);
  }
  return texel;
}

#define IS_FETCHED(handle) (((Texture)(memory + (handle)))->is_fetched)

// At whole coordinates there is nothing outside, whatever the edge.
static uint4 fetch_within(global uchar* memory, ulong handle, int x, int y, int z) {
  const Texture texture = (Texture)(memory + handle);
  const bool is_inside =
      (uint)x < texture->size[0] && (uint)y < texture->size[1] && (uint)z < texture->size[2];
  return is_inside ? fetch(memory, handle, x, y, z) : (uint4)0;
}

// The position along an axis, in 256ths of a texel; for linear filtering, from the first one's
// centre.
HELPER long texel_position(Texture texture, float coordinate, uint axis) {
  if (axis >= texture->ndim) return 0;
  double x = coordinate == coordinate ? clamp(coordinate, -0x1p24f, 0x1p24f) : 0;
  if (texture->edge >= EDGE_WRAP) x -= 2 * floor(x / 2);
  if (texture->is_normalized) x = clamp(x, -2.0, 2.0) * texture->size[axis];
  const long position = floor(256 * x + (texture->is_linear ? 0.5 - 128 : 0));
  return texture->edge == EDGE_CLAMP ? clamp(position, 0L, 256L * (texture->size[axis] - 1))
                                     : position;
}

// The corners share 256 parts, axis by axis. One of each two shares is rounded, and the other takes
// the rest.
HELPER int share(int whole, int fraction, bool is_far, bool rounds_far) {
  const int rounded = whole * (rounds_far ? fraction : 256 - fraction) + 128 >> 8;
  return is_far == rounds_far ? rounded : whole - rounded;
}

static uint4 sample(global uchar* memory, ulong handle, float x, float y, float z) {
  const Texture texture = (Texture)(memory + handle);
  const long3 at = (long3)(texel_position(texture, x, 0), texel_position(texture, y, 1),
                           texel_position(texture, z, 2));
  if (!texture->is_linear) return fetch(memory, handle, at.x >> 8, at.y >> 8, at.z >> 8);
  double4 sum = 0;
  for (int corner = 0; corner < 1 << texture->ndim; ++corner) {
    const long3 side = (long3)(corner & 1, corner >> 1 & 1, corner >> 2);
    const int of_layer = share(256, at.z & 255, side.z, true);
    const int weight = share(share(of_layer, at.x & 255, side.x, true), at.y & 255, side.y, side.x);
    const long3 index = (at >> 8) + side;
    if (weight == 0) continue;
    sum += weight * 0x1p-8 *
           convert_double4(as_float4(fetch(memory, handle, index.x, index.y, index.z)));
  }
  if (texture->texel == TEXEL_F16) {
#define AS_HALF(x) from_f16(to_f16(x, NEAREST))
    sum = (double4)(AS_HALF(sum.x), AS_HALF(sum.y), AS_HALF(sum.z), AS_HALF(sum.w));
  }
  return as_uint4(convert_float4(sum));
}

// Surfaces. Their x counts bytes, and what they hold is not converted.

enum Outside { OUTSIDE_TRAP, OUTSIDE_CLAMP, OUTSIDE_ZERO };
enum { SURFACE_SKIPS = -1, SURFACE_STOPS = -2 };

// The offset of an access among the texels' bytes, less any padding; or one of those two.
static long surface_offset(global uchar* memory, ulong handle, int x, int y, int z, int bytes,
                           enum Outside outside) {
  const Texture texture = (Texture)(memory + handle);
  const int width = texture->size[0] * texture->texel_bytes;
  if (x % bytes != 0 || bytes > width) return SURFACE_STOPS;
  const int3 last =
      (int3)(width / bytes * bytes - bytes, texture->size[1] - 1, texture->size[2] - 1);
  const int3 at = clamp((int3)(x, y, z), (int3)0, last);
  if (any(at != (int3)(x, y, z)) && outside != OUTSIDE_CLAMP) {
    return outside == OUTSIDE_ZERO ? SURFACE_SKIPS : SURFACE_STOPS;
  }
  return ((long)at.z * texture->size[1] + at.y) * width + at.x;
}

HELPER ulong surface_address(Texture texture, ulong offset) {
  const uint bytes = texture->texel_bytes;
  if (bytes == texture->stored_bytes) return texture->texels + offset;
  return texture->texels + offset / bytes * texture->stored_bytes + offset % bytes;
}

static ulong read_surface(global uchar* memory, ulong handle, long offset, int first, int bytes) {
  ulong bits = 0;
  for (int i = 0; offset >= 0 && i < bytes; ++i) {
    bits |= (ulong)GLOBAL(uchar, surface_address((Texture)(memory + handle), offset + first + i))
            << 8 * i;
  }
  return bits;
}

static void write_surface(global uchar* memory, ulong handle, long offset, int first, int bytes,
                          ulong bits) {
  for (int i = 0; offset >= 0 && i < bytes; ++i) {
    GLOBAL(uchar, surface_address((Texture)(memory + handle), offset + first + i)) = bits >> 8 * i;
  }
}
