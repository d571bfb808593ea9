// What a GPU's driver and hardware do for a kernel: errors, printf, malloc and textures.
#include "ptx/emit/runtime.hpp"

namespace kerna::ptx::runtime {

const char* const reports = R"cl(
struct Stopping {
  uint cause, place, thread, touch;
  ulong address, bytes, first, last;
  ulong subject;  // the address of a C string
};

// A kernel may have thousands of these, so each must be little to compile.
RARE void note_stop(struct Stopping* stopping, uint cause, uint place, uint thread, ulong subject,
                    ulong file, ulong line) {
  *stopping = (struct Stopping){cause, place, thread, .bytes = line, .first = file, .subject = subject};
}

#define STOP_WITH(...) { note_stop(&stopping, __VA_ARGS__); goto stopped; }
#define STOP(cause, place) STOP_WITH(cause, place, thread, 0, 0, 0)
#define ASSERTION_FAILED(place, ...) STOP_WITH(CAUSE_ASSERT, place, thread, __VA_ARGS__)

typedef volatile global struct Reports* ReportsPointer;

HELPER ReportsPointer lock_reports(global uchar* memory, ulong address) {
  const ReportsPointer reports = (ReportsPointer)(memory + address);
  while (atomic_xchg(&reports->lock, 1)) {}
  return reports;
}

HELPER void unlock_reports(ReportsPointer reports) {
  reports->has_news = 1;
  atomic_xchg(&reports->lock, 0);
}

RARE void copy_text(volatile global char* to, global const uchar* from) {
  uint length = 0;
  for (; length + 1 < REPORT_TEXT_BYTES && from[length]; ++length) to[length] = from[length];
  to[length] = 0;
}

// The first kernel to stop is the one that the host hears of.
RARE void report(global uchar* memory, struct LaunchHeader header, struct Stopping why, uint3 block) {
  const ReportsPointer reports = lock_reports(memory, header.reports);
  volatile global struct Stop* const stop = &reports->stop;
  if (!reports->has_stop) {
    reports->has_stop = 1;
    const ulong place = why.cause == CAUSE_ASSERT ? why.first : GLOBAL(ulong, header.texts + 8 * why.place);
    stop->cause = why.cause, stop->touch = why.touch;
    stop->block[0] = block.x, stop->block[1] = block.y, stop->block[2] = block.z;
    stop->thread[0] = why.thread % header.block[0];
    stop->thread[1] = why.thread / header.block[0] % header.block[1];
    stop->thread[2] = why.thread / header.block[0] / header.block[1];
    stop->address = why.address, stop->bytes = why.bytes;
    stop->first = why.first, stop->last = why.last;
    copy_text(stop->signature, memory + GLOBAL(ulong, header.texts));
    stop->place[0] = stop->subject[0] = 0;
    if (place) copy_text(stop->place, memory + place);
    if (why.subject) copy_text(stop->subject, memory + why.subject);
  }
  unlock_reports(reports);
}
)cl";

// The host formats; this only walks the format to learn what the arguments are.
const char* const printing = R"cl(
HELPER ulong put_byte(ReportsPointer reports, ulong end, char byte) {
  if (end < PRINT_BYTES) reports->printed[end] = byte;
  return end + 1;
}

RARE ulong put_text(ReportsPointer reports, ulong end, global const uchar* from, ulong most) {
  for (ulong i = 0; i < most && from[i]; ++i) end = put_byte(reports, end, from[i]);
  return put_byte(reports, end, 0);
}

RARE ulong put_number(ReportsPointer reports, ulong end, ulong number) {
  for (uint shift = 0; shift < 64; shift += 8) end = put_byte(reports, end, number >> shift);
  return end;
}

RARE bool is_among(uchar c, constant char* letters) {
  while (*letters && *letters != c) ++letters;
  return *letters != 0;
}

RARE int print(global uchar* memory, ulong address, ulong format, ulong arguments) {
  if (format == 0) return -1;
  const ReportsPointer reports = lock_reports(memory, address);
  ulong end = put_text(reports, reports->printed_bytes, memory + format, ~0UL);
  int count = 0;
  for (global const uchar* c = memory + format; *c;) {
    if (*c++ != '%') continue;
    bool is_wide = false;
    long precision = -1;
    for (; is_among(*c, "#0123456789-+ .*hlLjzt"); ++c) {
      is_wide |= is_among(*c, "ljzt");
      if (*c == '.') precision = 0;
      if (precision >= 0 && precision < INT_MAX && is_among(*c, "0123456789")) precision = 10 * precision + *c - '0';
      if (*c != '*') continue;
      const int given = GLOBAL(any_uint, arguments);
      if (precision == 0) precision = given;
      end = put_number(reports, end, given);
      arguments += 4, ++count;
    }
    if (*c == 0 || !is_among(*c++, "diouxXcspaAeEfFgG")) continue;
    is_wide = c[-1] != 'c' && (is_wide || !is_among(c[-1], "diouxX"));
    if (is_wide) arguments = (arguments + 7) & ~7UL;
    const ulong value = is_wide ? GLOBAL(any_ulong, arguments) : GLOBAL(any_uint, arguments);
    arguments += is_wide ? 8 : 4, ++count;
    end = put_number(reports, end, value);
    if (c[-1] == 's' && value != 0) end = put_text(reports, end, memory + value, precision);
  }
  if (end <= PRINT_BYTES) reports->printed_bytes = end; else ++reports->dropped_prints;
  unlock_reports(reports);
  return count;
}
)cl";

// The header of a piece has the power of its size; then the next piece of its list, or IN_USE.
const char* const heap = R"cl(
typedef volatile global struct Heap* HeapPointer;
#define HEAP (HeapPointer)(memory + launch.header.heap)
#define IN_USE 0x6B65726E61555345UL

RARE ulong allocate(HeapPointer heap, ulong bytes) {
  if (bytes > HEAP_BYTES) return 0;
  const uint power = bytes <= 16 ? 4 : 64 - clz(bytes - 1);
  while (atomic_xchg(&heap->lock, 1)) {}
  ulong piece = heap->freed[power];
  if (piece != 0) {
    heap->freed[power] = heap->words[piece - 1];
  } else if (heap->used + 2 + (1 << power - 3) <= HEAP_BYTES / 8) {
    piece = heap->used + 2;
    heap->used = piece + (1 << power - 3);
  }
  if (piece != 0) heap->words[piece - 2] = power, heap->words[piece - 1] = IN_USE;
  atomic_xchg(&heap->lock, 0);
  return piece != 0 ? (ulong)(heap->words + piece) : 0;
}

RARE bool release(HeapPointer heap, ulong address) {
  const ulong piece = (address - (ulong)heap->words) / 8;
  if (address == 0) return true;
  if (address % 16 != 0 || piece - 2 >= HEAP_BYTES / 8 - 2) return false;
  while (atomic_xchg(&heap->lock, 1)) {}
  const ulong power = heap->words[piece - 2];
  const bool is_in_use = heap->words[piece - 1] == IN_USE && power < 32;
  if (is_in_use) heap->words[piece - 1] = heap->freed[power], heap->freed[power] = piece;
  atomic_xchg(&heap->lock, 0);
  return is_in_use;
}
)cl";

// As CUDA's programming guide gives it, and as recorded answers show where the guide is silent.
const char* const textures = R"cl(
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
  const ulong first = (((ulong)z * texture->size[1] + y) * texture->size[0] + x) * texture->channels;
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
  const bool is_inside = (uint)x < texture->size[0] && (uint)y < texture->size[1] && (uint)z < texture->size[2];
  return is_inside ? fetch(memory, handle, x, y, z) : (uint4)0;
}

// The position along an axis, in 256ths of a texel; for linear filtering, from the first one's centre.
HELPER long texel_position(Texture texture, float coordinate, uint axis) {
  if (axis >= texture->ndim) return 0;
  double x = coordinate == coordinate ? clamp(coordinate, -0x1p24f, 0x1p24f) : 0;
  if (texture->edge >= EDGE_WRAP) x -= 2 * floor(x / 2);
  if (texture->is_normalized) x = clamp(x, -2.0, 2.0) * texture->size[axis];
  const long position = floor(256 * x + (texture->is_linear ? 0.5 - 128 : 0));
  return texture->edge == EDGE_CLAMP ? clamp(position, 0L, 256L * (texture->size[axis] - 1)) : position;
}

// The corners share 256 parts, axis by axis. One of each two shares is rounded, and the other takes the rest.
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
    sum += weight * 0x1p-8 * convert_double4(as_float4(fetch(memory, handle, index.x, index.y, index.z)));
  }
  if (texture->texel == TEXEL_F16) {
#define AS_HALF(x) from_f16(to_f16(x, NEAREST))
    sum = (double4)(AS_HALF(sum.x), AS_HALF(sum.y), AS_HALF(sum.z), AS_HALF(sum.w));
  }
  return as_uint4(convert_float4(sum));
}
)cl";

}  // namespace kerna::ptx::runtime
