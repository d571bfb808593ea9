// A binary search for each value. For a histogram it gives the bin, or -1; the last is closed.
KERNEL void search(OUT(places), IN(values), IN(table), Walk walk, Ordering ordering, long length,
                   long stride, long base, int is_after, int gives_bins) {
  KERNA_BEGIN();
  FOR_EACH(step, walk) {
    const Item key = key_of(AT(const Item, values, step.at.b), &ordering);
    long low = 0;
    for (long left = length; left > 0; left /= 2) {
      const Item middle = key_of(AT(const Item, table, (low + left / 2) * stride), &ordering);
      const bool is_later =
          is_after ? !precedes(key, middle, &ordering) : precedes(middle, key, &ordering);
      low += is_later ? left - left / 2 : 0;
    }
    if (gives_bins && low == length) {
      const Item last = key_of(AT(const Item, table, (length - 1) * stride), &ordering);
      low = precedes(last, key, &ordering) ? 0 : length - 1;
    }
    AT(long, places, step.at.a) = low + base;
  }
}
