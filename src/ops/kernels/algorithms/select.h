// Selection by a mask, in three launches: count each tile, sum the counts, and move the elements.
// A tile is 256 groups of 16. The first launch keeps each group as a set of bits, so the last reads
// an eighth as much, and cannot be led astray by a mask that has changed.
#define GROUPS (MASK_TILE / 16)
#define GIVES_OFFSETS (VARIANT & 2)  // and not the elements at them

typedef union {
  uint4 vector;
  uint words[4];
} Group;

KERNA_FUNCTION uint set_of(KERNA_GLOBAL const char* bytes, long count, int is_aligned) {
  uint set = 0;
  if (count < 16 || !is_aligned) {
    for (int k = 0; k < 16 && k < count; ++k) set |= (uint)(bytes[k] != 0) << k;
    return set;
  }
  Group group;
  group.vector = *KERNA_AT(const uint4, bytes, 0);
  KERNA_UNROLL
  for (int k = 0; k < 4; ++k) {
    // A byte that is not zero gets its top bit set, and the product brings those four together.
    const uint word = group.words[k],
               tops = (((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
    set |= tops * 0x00204081 >> 28 << 4 * k;
  }
  return set;
}

KERNEL void count_tiles(IN(mask), OUT(sets), OUT(starts), long count, int is_aligned) {
  KERNA_BEGIN();
  KERNA_SHARED Sum room[SUM_ROOM];
  Sum found = 0;
  for (uint k = KERNA_THREAD; k < GROUPS; k += THREADS) {
    const long group = (long)KERNA_BLOCK * GROUPS + k;
    const uint set = set_of(mask + mask_offset + 16 * group, count - 16 * group, is_aligned);
    ALL(ushort, sets)[group] = (ushort)set;
    found += kerna_popcount32(set);
  }
  found += sum_before(found, room);
  if (KERNA_THREAD == THREADS - 1) ALL(ulong, starts)[KERNA_BLOCK] = found;
}

// One block turns the counts into where each tile starts, with their total at the end.
KERNEL void sum_tiles(OUT(starts), long tiles) {
  KERNA_BEGIN();
  KERNA_SHARED Sum room[SUM_ROOM];
  const long each = (tiles + THREADS - 1) / THREADS;
  const long first = KERNA_THREAD * each, end = min(first + each, tiles);
  Sum sum = 0;
  for (long tile = first; tile < end; ++tile) sum += ALL(ulong, starts)[tile];
  sum = sum_before(sum, room);
  for (long tile = first; tile < end; ++tile) {
    const Sum count = ALL(ulong, starts)[tile];
    ALL(ulong, starts)[tile] = sum;
    sum += count;
  }
  if (KERNA_THREAD == THREADS - 1) ALL(ulong, starts)[tiles] = sum;
}

#define OFFSET(k) offsets_of(&walk, 0, (int)walk.rank, (long)KERNA_BLOCK* MASK_TILE + (k)).a
#if GIVES_OFFSETS
#define PICKED(k) (start + OFFSET(k))
#else
#define PICKED(k) AT(const PART, source, OFFSET(k))
#endif

// The total must be `wanted`, unless that is negative.
KERNEL void pick(OUT(result), IN(source), IN(sets), IN(starts), Walk walk, long stride, long start,
                 long wanted, KERNA_GLOBAL uint* report) {
  KERNA_BEGIN();
  const long first = ALL(const long, starts)[KERNA_BLOCK];
  const long total = ALL(const long, starts)[KERNA_BLOCKS];
  const bool is_wrong = wanted >= 0 && total != wanted;
  const uint found = is_wrong ? 0 : (uint)(ALL(const long, starts)[KERNA_BLOCK + 1] - first);
  if (is_wrong && KERNA_GRID_THREAD == 0) kerna_fail(report, WRONG_COUNT, total, wanted, 0, 0);

  // The chosen are first listed, so that neighbouring threads store neighbouring elements.
  KERNA_SHARED ushort chosen[MASK_TILE];
  KERNA_SHARED Sum room[SUM_ROOM];
  KERNA_GLOBAL const ushort* own = ALL(const ushort, sets) + (long)KERNA_BLOCK * GROUPS;
  uint next = (uint)sum_before(kerna_popcount32(own[KERNA_THREAD]), room);
  for (uint group = KERNA_THREAD; group < GROUPS; group += THREADS) {
    for (uint set = own[group]; set != 0; set &= set - 1) {
      chosen[next++] = (ushort)(16 * group + kerna_popcount32(~set & (set - 1)));
    }
  }
#if THREADS > 1
  kerna_barrier();
#endif

  for (uint from = KERNA_THREAD; from < found; from += 4 * THREADS) {
    PART picked[4];
    KERNA_UNROLL
    for (uint k = 0; k < 4; ++k) picked[k] = PICKED(chosen[min(from + k * THREADS, found - 1)]);
    KERNA_UNROLL
    for (uint k = 0; k < 4; ++k) {
      const uint at = from + k * THREADS;
      if (at < found) AT(PART, result, (first + at) * stride) = picked[k];
    }
  }
}
