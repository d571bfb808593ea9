// Sampling, as CUDA's programming guide gives it, and as recorded answers show where the guide is
// silent.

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

HELPER uint read_channel(global uchar* memory, Texture texture, ulong index) {
  const ulong texels = texture->texels;
  switch (texture->texel) {
    case TEXEL_BITS32: return GLOBAL(any_uint, texels + 4 * index);
    case TEXEL_F16: return as_uint((float)from_f16(GLOBAL(any_ushort, texels + 2 * index)));
    case TEXEL_U16: return GLOBAL(any_ushort, texels + 2 * index);
    case TEXEL_S16: return (short)GLOBAL(any_ushort, texels + 2 * index);
    case TEXEL_U8: return GLOBAL(uchar, texels + index);
    default: return GLOBAL(char, texels + index);
  }
}

static uint4 fetch(global uchar* memory, ulong handle, int x, int y, int z) {
  const Texture texture = (Texture)(memory + handle);
  x = texel_index(texture, x, 0), y = texel_index(texture, y, 1), z = texel_index(texture, z, 2);
  uint4 texel = 0;
  if ((x | y | z) < 0) return texel;
  const ulong first =
      (((ulong)z * texture->size[1] + y) * texture->size[0] + x) * texture->channels;
  texel.x = read_channel(memory, texture, first);
  if (texture->channels > 1) texel.y = read_channel(memory, texture, first + 1);
  if (texture->channels > 2) {
    texel.z = read_channel(memory, texture, first + 2);
    texel.w = read_channel(memory, texture, first + 3);
  }
  return texel;
}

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
