// Sorts short rows in one launch. A block takes `block_rows` of them.
#define PARAMETERS                                                                                 \
  IN(source), OUT(sorted), OUT(order), Ordering ordering, long rows, uint length, uint block_rows, \
      long base, int has_sorted, int has_order

#if THREADS == 1
#define TINY_ROW 64

// An element's place is the number of those that go before it, which
// vectors can count.
KERNA_FUNCTION void sort_by_rank(KERNA_GLOBAL const Item* row, uint length,
                                 KERNA_GLOBAL Item* items, KERNA_GLOBAL uint* columns,
                                 const Ordering* ordering) {
  Item keys[TINY_ROW];
  for (uint k = 0; k < length; ++k) keys[k] = key_of(row[k], ordering);
  for (uint own = 0; own < length; ++own) {
    uint rank = 0;
    for (uint k = 0; k < own; ++k) rank += !precedes(keys[own], keys[k], ordering);
    for (uint k = own + 1; k < length; ++k) rank += precedes(keys[k], keys[own], ordering);
    items[rank] = row[own];
    columns[rank] = own;
  }
}

// A radix sort. `items` and `columns` have room for two rows, and the first gets the result.
KERNA_FUNCTION void sort_by_digits(KERNA_GLOBAL const Item* row, uint length,
                                   KERNA_GLOBAL Item* items, KERNA_GLOBAL uint* columns,
                                   const Ordering* ordering, uint passes, int has_order) {
  for (uint pass = 0; pass < passes; ++pass) {
    const uint to = (passes - 1 - pass) % 2 * length, from = length - to;
    KERNA_GLOBAL const Item* given = pass == 0 ? row : items + from;
    uint next[256] = {0};
    for (uint k = 0; k < length; ++k) ++next[digit_of(given[k], pass, ordering)];
    for (uint digit = 0, start = to; digit < 256; ++digit) {
      const uint count = next[digit];
      next[digit] = start;
      start += count;
    }
    for (uint k = 0; k < length; ++k) {
      const uint at = next[digit_of(given[k], pass, ordering)]++;
      items[at] = given[k];
      if (has_order) columns[at] = pass == 0 ? k : columns[from + k];
    }
  }
}

KERNEL void sort_short(PARAMETERS, OUT(spare_items), OUT(spare_columns), uint passes) {
  KERNA_BEGIN();
  KERNA_GLOBAL Item* items = ALL(Item, spare_items) + 2L * length * KERNA_BLOCK;
  KERNA_GLOBAL uint* columns = ALL(uint, spare_columns) + 2L * length * KERNA_BLOCK;
  const long first_row = (long)KERNA_BLOCK * block_rows;
  for (long row = first_row; row < min(first_row + block_rows, rows); ++row) {
    KERNA_GLOBAL const Item* given = ALL(const Item, source) + row * length;
    if (length <= TINY_ROW) {
      sort_by_rank(given, length, items, columns, &ordering);
    } else {
      sort_by_digits(given, length, items, columns, &ordering, passes, has_order);
    }
    for (uint k = 0; has_sorted && k < length; ++k) ALL(Item, sorted)[row * length + k] = items[k];
    for (uint k = 0; has_order && k < length; ++k) {
      ALL(long, order)[row * length + k] = columns[k] + base;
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
