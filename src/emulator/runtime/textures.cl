// Sampling, as CUDA's programming guide gives it, and as recorded answers show where the guide is
// silent.

#include "ptx/texture_view.h"

typedef global const struct TextureView* Texture;

// Null unless the handle is in use, and of that sort.
HELPER Texture find_texture(global uchar* memory, ulong table, ulong handle, bool is_surface) {
  const Texture entry = (Texture)(memory + table) + handle % MAX_TEXTURES;
  return handle != 0 && entry->handle == handle && entry->is_surface == is_surface ? entry : 0;
}

// Negative outside a border.
HELPER int texel_index(Texture texture, int index, uint axis) {
  const int size = texture->size[axis];
  if ((uint)index < size) return index;
  if (texture->edges[axis] == EDGE_BORDER) return -1;
  if (texture->edges[axis] == EDGE_WRAP) return (index % size + size) % size;
  if (texture->edges[axis] == EDGE_MIRROR) {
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

RARE uint4 convert_texel(global uchar* memory, Texture texture, ulong at) {
  uint4 texel = 0;
  texel.x = read_channel(memory, texture, at, 0);
  if (texture->channels > 1) texel.y = read_channel(memory, texture, at, 1);
  if (texture->channels > 2) {
    texel.z = read_channel(memory, texture, at, 2);
    texel.w = read_channel(memory, texture, at, 3);
  }
  return texel;
}

// One that lies inside.
HELPER uint4 texel_at(global uchar* memory, Texture texture, uint x, uint y, uint z) {
  const ulong at = texture->texels + ((ulong)z * texture->size[1] + y) * texture->row_bytes +
                   (ulong)x * texture->stored_bytes;
  if (texture->texel != TEXEL_BITS32 || texture->channels != 1)
    return convert_texel(memory, texture, at);
  return (uint4)(GLOBAL(any_uint, at), 0, 0, 0);
}

static uint4 fetch(global uchar* memory, Texture texture, int x, int y, int z) {
  x = texel_index(texture, x, 0), y = texel_index(texture, y, 1), z = texel_index(texture, z, 2);
  return (x | y | z) < 0 ? vload4(0, texture->border) : texel_at(memory, texture, x, y, z);
}

// At whole coordinates there is nothing outside, whatever the edge.
HELPER uint4 fetch_within(global uchar* memory, Texture texture, int x, int y, int z) {
  const bool is_inside =
      (uint)x < texture->size[0] && (uint)y < texture->size[1] && (uint)z < texture->size[2];
  return is_inside ? texel_at(memory, texture, x, y, z) : (uint4)0;
}

// The position along an axis, in 256ths of a texel; to blend, from the first one's centre.
HELPER long texel_position(Texture texture, float coordinate, uint axis, bool blends) {
  double x = coordinate == coordinate ? clamp(coordinate, -0x1p24f, 0x1p24f) : 0;
  if (texture->edges[axis] >= EDGE_WRAP) x -= 2 * floor(x / 2);
  if (texture->is_normalized) x = clamp(x, -2.0, 2.0) * texture->size[axis];
  return floor(256 * x + (blends ? 0.5 - 128 : 0));
}

HELPER long filter_position(Texture texture, float coordinate, uint axis) {
  if (axis >= texture->ndim) return 0;
  const long position = texel_position(texture, coordinate, axis, texture->is_linear);
  return texture->edges[axis] == EDGE_CLAMP ? clamp(position, 0L, 256L * (texture->size[axis] - 1))
                                            : position;
}

// A point of a texture: its coordinates, and its layer or face.
struct TexturePoint {
  float x, y, z;
  uint layer;
};

HELPER struct TexturePoint in_layer(Texture texture, uint layer, float x, float y, float z) {
  return (struct TexturePoint){x, y, z, min(layer, texture->size[2] - 1)};
}

// Where a direction meets the cube, as the programming guide's table of faces has it.
HELPER struct TexturePoint on_cube(Texture texture, uint layer, float x, float y, float z) {
  const float major = fmax(fabs(x), fmax(fabs(y), fabs(z)));
  const uint face = fabs(z) == major ? 4 + (z < 0) : fabs(y) == major ? 2 + (y < 0) : x < 0;
  const float s = face == 0 ? -z : face == 1 ? z : face == 5 ? -x : x;
  const float t = face == 2 ? z : face == 3 ? -z : -y;
  return (struct TexturePoint){(s / major + 1) / 2, (t / major + 1) / 2, 0,
                               6 * min(layer, texture->size[2] / 6 - 1) + face};
}

// One channel of the four texels that a linear filter would blend.
static uint4 gather(global uchar* memory, Texture texture, struct TexturePoint point,
                    uint channel) {
  const int x = texel_position(texture, point.x, 0, true) >> 8;
  const int y = texel_position(texture, point.y, 1, true) >> 8;
  uint corners[4];
  for (int i = 0; i < 4; ++i) {
    const uint4 texel = fetch(memory, texture, x + (i == 1 || i == 2), y + (i < 2), point.layer);
    corners[i] = shuffle(texel, (uint2)channel).x;
  }
  return vload4(0, corners);
}

// The corners share 256 parts, axis by axis. One of each two shares is rounded, and the other takes
// the rest.
HELPER int share(int whole, int fraction, bool is_far, bool rounds_far) {
  const int rounded = whole * (rounds_far ? fraction : 256 - fraction) + 128 >> 8;
  return is_far == rounds_far ? rounded : whole - rounded;
}

HELPER double4 weighted(int weight, uint4 texel) {
  return weight == 0 ? 0 : weight * 0x1p-8 * convert_double4(as_float4(texel));
}

RARE uint4 sample_anywhere(global uchar* memory, Texture texture, float x, float y, float z,
                           uint layer) {
  const long3 at = (long3)(filter_position(texture, x, 0), filter_position(texture, y, 1),
                           filter_position(texture, z, 2) + 256L * layer);
  if (!texture->is_linear) return fetch(memory, texture, at.x >> 8, at.y >> 8, at.z >> 8);
  double4 sum = 0;
  for (int corner = 0; corner < 1 << texture->ndim; ++corner) {
    const long3 side = (long3)(corner & 1, corner >> 1 & 1, corner >> 2);
    const int of_layer = share(256, at.z & 255, side.z, true);
    const int weight = share(share(of_layer, at.x & 255, side.x, true), at.y & 255, side.y, side.x);
    const long3 index = (at >> 8) + side;
    if (weight != 0) sum += weighted(weight, fetch(memory, texture, index.x, index.y, index.z));
  }
  if (texture->texel == TEXEL_F16) {
#define AS_HALF(x) from_f16(to_f16(x, NEAREST))
    sum = (double4)(AS_HALF(sum.x), AS_HALF(sum.y), AS_HALF(sum.z), AS_HALF(sum.w));
  }
  return as_uint4(convert_float4(sum));
}

// Four texels of a plane that all lie inside. The positions are as texel_position() gives them.
RARE uint4 blend_inside(global uchar* memory, Texture texture, uint x, uint y, uint layer) {
  double4 sum = 0;
#pragma unroll
  for (int corner = 0; corner < 4; ++corner) {
    const bool right = corner & 1, below = corner >> 1;
    sum += weighted(share(share(256, x & 255, right, true), y & 255, below, right),
                    texel_at(memory, texture, (x >> 8) + right, (y >> 8) + below, layer));
  }
  return as_uint4(convert_float4(sum));
}

// Most points lie inside, where the edges do not matter.
HELPER uint4 sample(global uchar* memory, Texture texture, struct TexturePoint point) {
  const double x = point.x * texture->scale[0], y = point.y * texture->scale[1],
               z = point.z * texture->scale[2];
  const double width = texture->size[0], height = texture->size[1];
  if (!texture->is_linear) {
    if (x >= 0 && x < width && y >= 0 && y < height && z >= 0 && z < texture->size[2]) {
      return texel_at(memory, texture, (int)x, (int)y, (int)z + point.layer);
    }
  } else if (texture->ndim == 2 && texture->texel != TEXEL_F16 && x >= 0.5 && x < width - 0.51 &&
             y >= 0.5 && y < height - 0.51) {
    return blend_inside(memory, texture, (int)(256 * x - 127.5), (int)(256 * y - 127.5),
                        point.layer);
  }
  return sample_anywhere(memory, texture, point.x, point.y, point.z, point.layer);
}

// Layers count along the first axis that is free. Only a surface counts a cubemap's faces.
HELPER uint queried_height(Texture texture) {
  if (texture->ndim != 1) return texture->size[1];
  return texture->kind & KIND_LAYERED ? texture->size[2] : !texture->is_surface;
}

HELPER uint queried_depth(Texture texture) {
  if (texture->kind & KIND_CUBEMAP && !texture->is_surface) {
    return texture->kind & KIND_LAYERED ? texture->size[2] / 6 : 0;
  }
  const bool has_layers = texture->kind & (KIND_LAYERED | KIND_CUBEMAP);
  return texture->ndim + has_layers == 3 ? texture->size[2] : 0;
}

// Surfaces. Their x counts bytes, and what they hold is not converted.

enum Outside { OUTSIDE_TRAP, OUTSIDE_CLAMP, OUTSIDE_ZERO };
enum { SURFACE_SKIPS = -1, SURFACE_STOPS = -2 };

// The offset of an access among the texels' bytes, less any padding; or one of those two.
static long surface_offset(global uchar* memory, Texture texture, int x, int y, int z, int bytes,
                           enum Outside outside) {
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

static ulong read_surface(global uchar* memory, Texture texture, long offset, int first,
                          int bytes) {
  ulong bits = 0;
  for (int i = 0; offset >= 0 && i < bytes; ++i) {
    bits |= (ulong)GLOBAL(uchar, surface_address(texture, offset + first + i)) << 8 * i;
  }
  return bits;
}

static void write_surface(global uchar* memory, Texture texture, long offset, int first, int bytes,
                          ulong bits) {
  for (int i = 0; offset >= 0 && i < bytes; ++i) {
    GLOBAL(uchar, surface_address(texture, offset + first + i)) = bits >> 8 * i;
  }
}
