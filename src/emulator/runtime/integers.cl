// The functions on integers that the rows of the instruction table call.

#define PAIR8(low, high) ((uint)(uchar)(low) | (uint)(uchar)(high) << 8)
#define PAIR16(low, high) ((uint)(ushort)(low) | (uint)(ushort)(high) << 16)
#define PAIR32(low, high) ((ulong)(uint)(low) | (ulong)(uint)(high) << 32)

#define wide_s32(a, b) ((long)(a) * (b))
#define wide_u32(a, b) ((ulong)(a) * (b))
#define high_s16(a, b) ((a) * (b) >> 16)
#define high_u16(a, b) ((a) * (b) >> 16)
#define high_s32(a, b) (int)(wide_s32(a, b) >> 32)
#define high_u32(a, b) (uint)(wide_u32(a, b) >> 32)
#define high_s64 mul_hi
#define high_u64 mul_hi
#define product24_s32(a, b) wide_s32((int)((uint)(a) << 8) >> 8, (int)((uint)(b) << 8) >> 8)
#define product24_u32(a, b) wide_u32((a)&0xFFFFFF, (b)&0xFFFFFF)

// A part of a word, which is signed if the word is.
#define PART(word, shift, bits) (uint)((word) << (32 - bits - shift) >> (32 - bits))
#define dot_bytes(a, b)                                            \
  (PART(a, 0, 8) * PART(b, 0, 8) + PART(a, 8, 8) * PART(b, 8, 8) + \
   PART(a, 16, 8) * PART(b, 16, 8) + PART(a, 24, 8) * PART(b, 24, 8))
#define dot_shorts(a, b) (PART(a, 0, 16) * PART(b, 0, 8) + PART(a, 16, 16) * PART(b, 8, 8))

#define DISTANCE(a, b, shift, bits) abs((int)(PART(a, shift, bits) - PART(b, shift, bits)))
HELPER uint byte_distances(uint a, uint b) {
  return DISTANCE(a, b, 0, 8) | DISTANCE(a, b, 8, 8) << 8 | DISTANCE(a, b, 16, 8) << 16 |
         DISTANCE(a, b, 24, 8) << 24;
}

// An mbarrier has 20 bits for the arrivals that are pending, 20 for those of a whole phase, and its
// phase in the top bit. Returns it as it was.
HELPER ulong count_down(ulong* word, ulong arrivals) {
  const ulong old = *word, left = old - arrivals;
  *word = left & 0xFFFFF ? left : (left | left >> 20 & 0xFFFFF) ^ 1UL << 63;
  return old;
}

HELPER ulong low_bits(uint count) { return count >= 64 ? ~0UL : (1UL << count) - 1; }

HELPER ulong extract_unsigned(ulong a, uint start, uint count) {
  return start >= 64 ? 0 : a >> start & low_bits(count);
}

HELPER long extract_signed(long a, uint start, uint count) {
  const uint spare = count >= 64 ? 0 : 64 - count;
  return count == 0 ? 0 : (long)((ulong)(a >> (start >= 64 ? 63 : start)) << spare) >> spare;
}

HELPER ulong insert_bits(ulong field, ulong into, uint start, uint count) {
  const ulong mask = start >= 64 ? 0 : low_bits(count) << start;
  return into & ~mask | field << start & mask;
}

HELPER ulong reverse_bits(ulong a) {
  a = a >> 1 & 0x5555555555555555UL | (a & 0x5555555555555555UL) << 1;
  a = a >> 2 & 0x3333333333333333UL | (a & 0x3333333333333333UL) << 2;
  a = a >> 4 & 0x0F0F0F0F0F0F0F0FUL | (a & 0x0F0F0F0F0F0F0F0FUL) << 4;
  a = a >> 8 & 0x00FF00FF00FF00FFUL | (a & 0x00FF00FF00FF00FFUL) << 8;
  a = a >> 16 & 0x0000FFFF0000FFFFUL | (a & 0x0000FFFF0000FFFFUL) << 16;
  return a >> 32 | a << 32;
}

HELPER uint find_set_bit(uint mask, uint base, int offset) {
  if (offset == 0) return base < 32 && mask >> base & 1 ? base : ~0U;
  uint left = offset < 0 ? -(uint)offset : offset;
  for (uint bit = base; bit < 32; bit += offset < 0 ? -1 : 1) {
    if (mask >> bit & 1 && --left == 0) return bit;
  }
  return ~0U;
}

HELPER uint look_up_bits(uint a, uint b, uint c, uint table) {
#define TERM(i) (table >> i & 1 ? (i & 4 ? a : ~a) & (i & 2 ? b : ~b) & (i & 1 ? c : ~c) : 0)
  return TERM(0) | TERM(1) | TERM(2) | TERM(3) | TERM(4) | TERM(5) | TERM(6) | TERM(7);
}

HELPER uint pick_byte(ulong bytes, uint selector) {
  const char byte = bytes >> 8 * (selector & 7);
  return (uchar)(selector & 8 ? byte >> 7 : byte);
}

HELPER uint permute(uint a, uint b, uint selectors) {
  const ulong bytes = PAIR32(a, b);
  return pick_byte(bytes, selectors) | pick_byte(bytes, selectors >> 4) << 8 |
         pick_byte(bytes, selectors >> 8) << 16 | pick_byte(bytes, selectors >> 12) << 24;
}

HELPER bool replace32(volatile global uint* cell, uint old, uint updated) {
  return atomic_cmpxchg(cell, old, updated) == old;
}

HELPER bool replace64(volatile global ulong* cell, ulong old, ulong updated) {
  return atom_cmpxchg(cell, old, updated) == old;
}

HELPER bool replace16(volatile global ushort* cell, ushort old, ushort updated) {
  const uint shift = 8 * ((ulong)cell & 2);
  volatile global any_uint* word = (volatile global any_uint*)(cell - shift / 16);
  const uint rest = *word & ~(0xFFFFU << shift);
  return replace32(word, rest | (uint)old << shift, rest | (uint)updated << shift);
}
