// The kernels that take indices, and are the same for every type of element.

// Adds what one array of indices contributes to the places. A place of -1 is none.
KERNEL void locate(OUT(places), IN(indices), Walk walk, Rule rule, long start, int is_first,
                   KERNA_GLOBAL uint* report) {
  KERNA_BEGIN();
  FOR_EACH(step, walk) {
    const long index = INDEX(step);
    const long before = is_first ? start + step.at.b : AT(long, places, step.at.a);
    AT(long, places, step.at.a) = before < 0 || index < 0 ? -1 : before + index * rule.stride;
  }
}

#if THREADS > 1
// Not every device has atomics of 64 bits. The halves are right once all have been added.
KERNA_FUNCTION void add_in_halves(KERNA_GLOBAL uint* halves, ulong value) {
  const uint low = (uint)value;
  const uint high = (uint)(value >> 32) + (kerna_atomic_add(halves, low) + low < low);
  if (high != 0) kerna_atomic_add(halves + 1, high);
}

KERNEL void add_integers(OUT(target), IN(values), IN(indices), Walk walk, Rule rule, int is_wide,
                         KERNA_GLOBAL uint* report) {
  KERNA_BEGIN();
  FOR_EACH(step, walk) {
    const long index = INDEX(step);
    if (index < 0) continue;
    KERNA_GLOBAL uint* sum = &AT(uint, target, step.at.a + index * rule.stride);
    if (is_wide) {
      add_in_halves(sum, AT(const ulong, values, step.at.b));
    } else {
      kerna_atomic_add(sum, AT(const uint, values, step.at.b));
    }
  }
}

// Counts how often each index comes. They are few, so each block counts in shared memory first.
KERNEL void tally(OUT(totals), IN(indices), Walk walk, Rule rule, KERNA_GLOBAL uint* report) {
  KERNA_BEGIN();
  KERNA_SHARED uint counts[TALLY_BINS];
  for (uint bin = KERNA_THREAD; bin < rule.extent; bin += THREADS) counts[bin] = 0;
  kerna_barrier();
  FOR_EACH(step, walk) {
    const long index = INDEX(step);
    if (index >= 0) kerna_atomic_add(counts + index, 1u);
  }
  kerna_barrier();
  for (uint bin = KERNA_THREAD; bin < rule.extent; bin += THREADS) {
    if (counts[bin] != 0) add_in_halves(&AT(uint, totals, bin * rule.stride), counts[bin]);
  }
}
#endif
