// Sorts short rows in one launch. A block takes `block_rows` of them.
#define PARAMETERS                                                                                 \
  IN(source), OUT(sorted), OUT(order), Ordering ordering, long rows, uint length, uint block_rows, \
      long base, int has_sorted, int has_order

#if THREADS == 1
// An element's place is the number of those that go before it, which vectors can count.
KERNEL void sort_short(PARAMETERS) {
  KERNA_BEGIN();
  const long first_row = (long)KERNA_BLOCK * block_rows;
  for (long row = first_row; row < min(first_row + block_rows, rows); ++row) {
    KERNA_GLOBAL const Item* items = ALL(const Item, source) + row * length;
    Item keys[CPU_SHORT_ROW];
    for (uint k = 0; k < length; ++k) keys[k] = key_of(items[k], &ordering);
    for (uint own = 0; own < length; ++own) {
      uint rank = 0;
      for (uint k = 0; k < own; ++k) rank += !precedes(keys[own], keys[k], &ordering);
      for (uint k = own + 1; k < length; ++k) rank += precedes(keys[k], keys[own], &ordering);
      if (has_sorted) ALL(Item, sorted)[row * length + rank] = items[own];
      if (has_order) ALL(long, order)[row * length + rank] = own + base;
    }
  }
}

#else
#define SLOTS (SHORT_ROW_BYTES / (sizeof(Item) > 8 ? 16 : 8))

// A bitonic network, which is stable because ties go by the column. A row has a power of two of
// slots. Every comparator puts the lesser first, so those past the row's end can be left out.
KERNEL void sort_short(PARAMETERS) {
  KERNA_BEGIN();
  KERNA_SHARED Item keys[SLOTS];
  KERNA_SHARED ushort columns[SLOTS];
  const uint width = SLOTS / block_rows, shift = 31 - kerna_leading_zeros32(width);
  const long first_row = (long)KERNA_BLOCK * block_rows;
  const uint used = (uint)min(rows - first_row, (long)block_rows) * width;
  for (uint slot = KERNA_THREAD; slot < used; slot += THREADS) {
    const uint column = slot & (width - 1);
    if (column >= length) continue;
    const long row_start = (first_row + (slot >> shift)) * length;
    keys[slot] = key_of(ALL(const Item, source)[row_start + column], &ordering);
    columns[slot] = (ushort)column;
  }
  kerna_barrier();

  for (uint size = 2, gap = 1; size <= width;) {
    for (uint pair = KERNA_THREAD; pair < used / 2; pair += THREADS) {
      const uint low = pair + (pair & ~(gap - 1));
      const uint high = low ^ (2 * gap == size ? size - 1 : gap);
      if ((high & (width - 1)) >= length) continue;
      const Item a = keys[low], b = keys[high];
      const ushort of_a = columns[low], of_b = columns[high];
      if (of_a < of_b ? precedes(b, a, &ordering) : !precedes(a, b, &ordering)) {
        keys[low] = b;
        keys[high] = a;
        columns[low] = of_b;
        columns[high] = of_a;
      }
    }
    kerna_barrier();
    const bool is_merged = gap == 1;
    gap = is_merged ? size : gap / 2;
    size = is_merged ? 2 * size : size;
  }

  for (uint slot = KERNA_THREAD; slot < used; slot += THREADS) {
    const uint column = slot & (width - 1);
    if (column >= length) continue;
    const long row_start = (first_row + (slot >> shift)) * length;
    if (has_order) ALL(long, order)[row_start + column] = columns[slot] + base;
    if (has_sorted) {
      ALL(Item, sorted)[row_start + column] = ALL(const Item, source)[row_start + columns[slot]];
    }
  }
}
#endif
