// Scan with one thread for each piece of the middle axes. The outer and inner axes are kept, and a
// thread takes up to KERNA_WIDTH neighbours along the inner ones side by side.
//
// With several pieces there are three launches: one leaves each piece's total, the next turns those
// into what comes before each piece, and the last goes through the elements again.
enum { kerna_totalling, kerna_carrying, kerna_storing };

KERNA_INLINE kerna_totals kerna_scan_one(const kerna_call* call, kerna_place place,
                                         kerna_element* element, kerna_totals before,
                                         kerna_index at, bool stores) {
  const kerna_totals through = kerna_combine(call, before, kerna_apply(call, element));
  if (stores) {
    kerna_finish(call, element, before, through, (long)at + 1);
    kerna_store(call, place, element);
  }
  return through;
}

// Puts in place of each total that of those before it.
KERNA_INLINE void kerna_carry(const kerna_call* call, KERNA_GLOBAL kerna_totals* first, long apart,
                              kerna_index count) {
  kerna_totals total = kerna_neutral(call), batch[KERNA_DEPTH];
  KERNA_NO_UNROLL
  for (kerna_index at = 0; at < count; at += KERNA_DEPTH) {
    KERNA_UNROLL
    for (int k = 0; k < KERNA_DEPTH; ++k) batch[k] = first[kerna_least(at + k, count - 1) * apart];
    KERNA_UNROLL
    for (int k = 0; k < KERNA_DEPTH; ++k) {
      if (at + k < count) first[(at + k) * apart] = total;
      total = kerna_combine(call, total, batch[k]);
    }
  }
}

KERNA_OPERATION void KERNA_NAME(KERNA_PARAMETERS, KERNA_GLOBAL char* partial_base,
                                long partial_offset, long inner_count, long result_count,
                                long length, long piece_length, long pieces, long units,
                                long tasks_each, long stage KERNA_REPORT) {
  KERNA_BEGIN();
  kerna_call call;
  const kerna_place origin = kerna_bind(&call, KERNA_ARGUMENTS);
  const kerna_index chunks = (inner_count + KERNA_WIDTH - 1) / KERNA_WIDTH;
  const kerna_index first = KERNA_GRID_THREAD * tasks_each;
  const kerna_index last =
      kerna_least(first + tasks_each, units * (stage == kerna_carrying ? 1 : pieces));
  kerna_totals totals[KERNA_WIDTH];

  for (kerna_index task = first; task < last; ++task) {
    const kerna_index piece = task / (kerna_index)units, unit = task % (kerna_index)units;
    const kerna_index left = unit % chunks * KERNA_WIDTH, row = unit / chunks;
    const kerna_index width = KERNA_WIDTH == 1 ? 1 : kerna_least(KERNA_WIDTH, inner_count - left);
    KERNA_GLOBAL kerna_totals* own = KERNA_AT(kerna_totals, partial_base, partial_offset) +
                                     piece * result_count + row * inner_count + left;
    KERNA_SCALAR_LOOP
    for (kerna_index x = 0; x < width; ++x) {
      totals[x] = stage == kerna_storing && piece > 0 ? own[x] : kerna_neutral(&call);
    }

    if (stage == kerna_carrying) {
      KERNA_SCALAR_LOOP
      for (kerna_index x = 0; x < width; ++x) {
        kerna_carry(&call, own + x, result_count, pieces);
      }
      continue;
    }

    const bool stores = stage == kerna_storing;
    const kerna_place corner = kerna_inner(&call, kerna_outer(&call, origin, row), left);
    const kerna_index stop = kerna_least((piece + 1) * piece_length, length);
    kerna_index at = piece * piece_length;
#if KERNA_DEPTH > 1
    KERNA_NO_UNROLL
    for (; at + KERNA_DEPTH <= stop; at += KERNA_DEPTH) {
      kerna_place places[KERNA_DEPTH];
      kerna_element elements[KERNA_DEPTH];
      KERNA_UNROLL
      for (int k = 0; k < KERNA_DEPTH; ++k) {
        places[k] = kerna_middle(&call, corner, at + k);
        kerna_load(&call, places[k], &elements[k]);
      }
      KERNA_UNROLL
      for (int k = 0; k < KERNA_DEPTH; ++k) {
        totals[0] = kerna_scan_one(&call, places[k], &elements[k], totals[0], at + k, stores);
      }
    }
#endif
    KERNA_NO_UNROLL
    for (; at < stop; ++at) {
      const kerna_place start = kerna_middle(&call, corner, at);
      for (kerna_index x = 0; x < width; ++x) {
        const kerna_place place = kerna_lane(&call, start, x);
        kerna_element element;
        kerna_load(&call, place, &element);
        totals[x] = kerna_scan_one(&call, place, &element, totals[x], at, stores);
      }
    }
    KERNA_SCALAR_LOOP
    for (kerna_index x = 0; !stores && x < width; ++x) own[x] = totals[x];
  }
}
