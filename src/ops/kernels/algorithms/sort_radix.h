// One pass of a radix sort, which orders each row stably by one byte of the keys.
//
// A row is cut into spans, about as many in all as the device runs blocks at once. One launch
// counts each span's digits, one sums those counts down the spans, and one moves the elements. That
// reads the keys once more than Onesweep's look-back would. In return no block waits for another,
// which OpenCL does not allow, and the table of counts is small enough to stay in the cache.
#define HAS_ORDER (VARIANT & 2)
#define DIGITS 256

// algorithms/sort.cpp has the same struct.
typedef struct {
  Ordering ordering;
  long length;       // of a row
  long span_length;  // whole tiles
  long base;
  uint spans;  // in a row
  uint number;
  uint is_last;      // so the order is stored as the caller takes it
  uint stores_keys;  // which the last pass of an argsort need not
} Pass;

#define DIGIT(item) digit_of(item, pass.number, &pass.ordering)
#define ROW_START (KERNA_BLOCK / pass.spans * pass.length)
#define SPAN (KERNA_BLOCK % pass.spans)
#define SPAN_START (SPAN * pass.span_length)
#define SPAN_END min(SPAN_START + pass.span_length, pass.length)
#define COUNTS(block) (ALL(Sum, counts) + (long)(block)*DIGITS)

#define MOVE_PARAMETERS \
  IN(source), IN(source_order), OUT(sorted), OUT(order), OUT(counts), Pass pass
#define ORDER_OF(column) \
  (pass.number == 0 ? (Sum)(column) : ALL(const Sum, source_order)[row + (column)])
#define STORE(column, item, position)                                           \
  if (!HAS_ORDER || pass.stores_keys) ALL(Item, sorted)[row + (column)] = item; \
  if (HAS_ORDER && pass.is_last) {                                              \
    ALL(long, order)[row + (column)] = (position) + pass.base;                  \
  } else if (HAS_ORDER) {                                                       \
    ALL(Sum, order)[row + (column)] = position;                                 \
  }

#if THREADS == 1
KERNEL void count_digits(IN(source), OUT(counts), Pass pass) {
  KERNA_BEGIN();
  // Equal digits in a row would each wait for the last one's store, so four tables take turns.
  Sum found[4][DIGITS] = {{0}};
  KERNA_GLOBAL const Item* items = ALL(const Item, source) + ROW_START;
  for (long at = SPAN_START, end = SPAN_END; at < end; ++at) ++found[at & 3][DIGIT(items[at])];
  for (uint k = 0; k < DIGITS; ++k) {
    COUNTS(KERNA_BLOCK)[k] = found[0][k] + found[1][k] + found[2][k] + found[3][k];
  }
}

KERNEL void sum_digits(OUT(counts), uint spans) {
  KERNA_BEGIN();
  KERNA_GLOBAL Sum* table = COUNTS(KERNA_BLOCK * spans);
  for (uint k = DIGITS; k < spans * DIGITS; ++k) table[k] += table[k - DIGITS];
}

KERNEL void move_by_digit(MOVE_PARAMETERS) {
  KERNA_BEGIN();
  Sum next[DIGITS], lesser = 0;
  for (uint k = 0; k < DIGITS; ++k) {
    next[k] = lesser + (SPAN == 0 ? 0 : COUNTS(KERNA_BLOCK - 1)[k]);
    lesser += COUNTS(KERNA_BLOCK - SPAN + pass.spans - 1)[k];
  }
  const long row = ROW_START;
  for (long at = SPAN_START, end = SPAN_END; at < end; ++at) {
    const Item item = ALL(const Item, source)[row + at];
    const Sum column = next[DIGIT(item)]++;
    STORE(column, item, ORDER_OF(at))
  }
}

#else
// Thread k of a block also looks after digit k. A tile gives each thread DEPTH elements, as many as
// fit in 48 KiB of shared memory on CUDA, and in the 32 KiB that OpenCL promises.
#define WIDEST (sizeof(Item) > sizeof(Sum) ? sizeof(Item) : sizeof(Sum))
#define DEPTH ((int)((KERNA_CUDA_C ? 64 : 32) / WIDEST))
#define TILE (THREADS * DEPTH)
#define WARPS (THREADS / 32)
#define COPIES 16  // of each count, so that at most two lanes meet in a bank

KERNEL void count_digits(IN(source), OUT(counts), Pass pass) {
  KERNA_BEGIN();
  KERNA_SHARED uint found[DIGITS * COPIES];
  for (uint k = 0; k < COPIES; ++k) found[k * THREADS + KERNA_THREAD] = 0;
  kerna_barrier();
  KERNA_GLOBAL const Item* items = ALL(const Item, source) + ROW_START;
  KERNA_IN_SHARED uint* own = found + KERNA_THREAD % COPIES;
  const long end = SPAN_END;
  long at = SPAN_START + KERNA_THREAD;
  for (; at + TILE - THREADS < end; at += TILE) {
    Item loaded[DEPTH];
    KERNA_UNROLL
    for (int k = 0; k < DEPTH; ++k) loaded[k] = items[at + k * THREADS];
    KERNA_UNROLL
    for (int k = 0; k < DEPTH; ++k) kerna_atomic_add(own + DIGIT(loaded[k]) * COPIES, 1u);
  }
  for (; at < end; at += THREADS) kerna_atomic_add(own + DIGIT(items[at]) * COPIES, 1u);
  kerna_barrier();
  Sum sum = 0;
  for (uint k = 0; k < COPIES; ++k) {
    sum += found[KERNA_THREAD * COPIES + (k + KERNA_THREAD / 2) % COPIES];
  }
  COUNTS(KERNA_BLOCK)[KERNA_THREAD] = sum;
}

// A block takes 8 digits of one row, and each thread a 32nd of the spans for one of those.
KERNEL void sum_digits(OUT(counts), uint spans) {
  KERNA_BEGIN();
  KERNA_SHARED Sum sums[THREADS];
  KERNA_GLOBAL Sum* column =
      COUNTS(KERNA_BLOCK / 32 * spans) + KERNA_BLOCK % 32 * 8 + KERNA_THREAD % 8;
  const uint each = (spans + 31) / 32;
  const uint first = KERNA_THREAD / 8 * each, end = min(first + each, spans);
  Sum sum = 0;
  _Pragma("unroll 8") for (uint span = first; span < end; ++span) sum += column[span * DIGITS];
  sums[KERNA_THREAD] = sum;
  kerna_barrier();
  sum = 0;
  for (uint other = KERNA_THREAD % 8; other < KERNA_THREAD; other += 8) sum += sums[other];
  for (uint span = first; span < end; ++span) column[span * DIGITS] = sum += column[span * DIGITS];
}

// `lanes_with` gives a bit for each lane of the warp that has the same digit.
#if KERNA_CUDA_C
#define UNROLL_RANKING KERNA_UNROLL
#define sync_lanes() __syncwarp()
// Hides how a value was made, or the compiler would keep its parts in registers of their own.
#define KEEP_WHOLE(x) asm("" : "+r"(x))

// Eight votes are quicker than match.any, whose time grows with the number of different digits.
// From C, the compiler would test each bit twice.
KERNA_FUNCTION uint lanes_with(uint digit) {
  uint lanes = ~0u;
  KERNA_UNROLL
  for (uint bit = 1; bit < DIGITS; bit *= 2) {
    uint same;
    asm volatile(
        "{ .reg .pred is_set; setp.ne.u32 is_set, %1, 0;"
        "vote.sync.ballot.b32 %0, is_set, -1; @!is_set not.b32 %0, %0; }"
        : "=r"(same)
        : "r"(digit & bit));
    lanes &= same;
  }
  return lanes;
}
#else
#define UNROLL_RANKING
#define sync_lanes() kerna_barrier()
#define KEEP_WHOLE(x)
#endif

// Each tile is first sorted in shared memory, so that a warp's stores fall in a few runs.
KERNEL void move_by_digit(MOVE_PARAMETERS) {
  KERNA_BEGIN();
  KERNA_SHARED Item staged[TILE];
  KERNA_SHARED Sum staged_order[HAS_ORDER ? TILE : 1];
  KERNA_SHARED ushort seen[WARPS][DIGITS];  // by each warp; then, its first slot for the digit
  KERNA_SHARED Sum shifts[DIGITS];          // from a slot to its column
  KERNA_SHARED Sum room[SUM_ROOM];
  const uint own = KERNA_THREAD, lane = own % 32, warp = own / 32, first = warp * 32 * DEPTH + lane;
#if !KERNA_CUDA_C
  KERNA_SHARED uint votes[WARPS][DIGITS];
  for (uint k = 0; k < WARPS; ++k) votes[k][own] = 0;
#endif

  Sum next = sum_before(COUNTS(KERNA_BLOCK - SPAN + pass.spans - 1)[own], room);
  if (SPAN != 0) next += COUNTS(KERNA_BLOCK - 1)[own];
  const long row = ROW_START, end = SPAN_END;
  for (long start = SPAN_START; start < end; start += TILE) {
    // The last tile is padded with elements that rank after all others.
    const int used = (int)min(end - start, (long)TILE), left = used - (int)first;
    KERNA_GLOBAL const Item* tile = ALL(const Item, source) + row + start + first;
    const Item padding = {0};
    Item items[DEPTH];
    KERNA_UNROLL
    for (int k = 0; k < DEPTH; ++k) {
      items[k] = padding;
      if (32 * k < left) items[k] = tile[32 * k];
    }
    KERNA_UNROLL
    for (uint k = 0; k < WARPS; ++k) seen[k][own] = 0;
    kerna_barrier();

    uint ranks[DEPTH];  // among the warp's equal digits, above the digit itself
    UNROLL_RANKING
    for (int k = 0; k < DEPTH; ++k) {
      const uint digit = DIGIT(items[k]) | (32 * k < left ? 0 : DIGITS - 1);
#if KERNA_CUDA_C
      const uint lanes = lanes_with(digit);
#else
      kerna_atomic_add(&votes[warp][digit], 1u << lane);
      sync_lanes();
      const uint lanes = votes[warp][digit];
#endif
      const uint rank = seen[warp][digit] + kerna_popcount32(lanes & ((1u << lane) - 1));
      ranks[k] = rank * DIGITS + digit;
      KEEP_WHOLE(ranks[k]);
      sync_lanes();
      if (lanes <= (2u << lane) - 1) {
        seen[warp][digit] = (ushort)(rank + 1);
#if !KERNA_CUDA_C
        votes[warp][digit] = 0;
#endif
      }
      sync_lanes();
    }
    kerna_barrier();

    uint count = 0;
    KERNA_UNROLL
    for (uint k = 0; k < WARPS; ++k) count += seen[k][own];
    uint slot = (uint)sum_before(count, room);
    shifts[own] = next - slot;
    next += count;
    KERNA_UNROLL
    for (uint k = 0; k < WARPS; ++k) {
      const uint in_warp = seen[k][own];
      seen[k][own] = (ushort)slot;
      slot += in_warp;
    }
    kerna_barrier();

    KERNA_UNROLL
    for (int k = 0; k < DEPTH; ++k) {
      ranks[k] = seen[warp][ranks[k] % DIGITS] + ranks[k] / DIGITS;
      staged[ranks[k]] = items[k];
    }
    KERNA_UNROLL
    for (int k = 0; k < (HAS_ORDER ? DEPTH : 0); ++k) {
      if (32 * k < left) staged_order[ranks[k]] = ORDER_OF(start + first + 32 * k);
    }
    kerna_barrier();

    KERNA_UNROLL
    for (int k = 0; k < DEPTH; ++k) {
      const Item item = (staged + own)[k * THREADS];
      const Sum column = shifts[DIGIT(item)] + own + k * THREADS;
      if (k * THREADS < used - (int)own) {
        STORE(column, item, (staged_order + own)[k * THREADS])
      }
    }
  }
}
#endif
