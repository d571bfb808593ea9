// Stores values at indices, in units of PART; or, in variant 1, combines them with what is there.
enum { REPLACE, ADD, MULTIPLY, MINIMUM, MAXIMUM };  // the values of kerna_combine

#if VARIANT == 0
typedef PART Item;
#define combined(a, b, how) (b)

#elif IS_COMPLEX
typedef struct {
  PART re, im;
} Item;

KERNA_FUNCTION Item combined(Item a, Item b, int how) {
  const Item sum = {a.re + b.re, a.im + b.im};
  const Item product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  if (how == ADD) return sum;
  if (how == MULTIPLY) return product;
  if (a.re != a.re || a.im != a.im) return a;
  if (b.re != b.re || b.im != b.im) return b;
  if ((a.re < b.re || (a.re == b.re && a.im < b.im)) == (how == MINIMUM)) return a;
  return b;
}

#elif IS_FLOAT
typedef PART Item;

KERNA_FUNCTION Item combined(Item a, Item b, int how) {
  const Real x = widened(a), y = widened(b);
  if (how == ADD || how == MULTIPLY) return rounded(how == ADD ? x + y : x * y);
  return x != x || (how == MINIMUM ? x <= y : x >= y) ? a : b;
}

#else
typedef PART Item;

KERNA_FUNCTION Item combined(Item a, Item b, int how) {
  if (how == ADD || how == MULTIPLY) return (Item)(how == ADD ? (ulong)a + b : (ulong)a * b);
  return (a < b) == (how == MINIMUM) ? a : b;
}
#endif

// For indices that cannot clash, or else for one thread.
KERNEL void scatter(OUT(target), IN(values), IN(indices), Walk walk, Rule rule, int how,
                    KERNA_GLOBAL uint* report) {
  KERNA_BEGIN();
  FOR_EACH(step, walk) {
    const long index = INDEX(step);
    if (index < 0) continue;
    KERNA_GLOBAL Item* item = &AT(Item, target, step.at.a + index * rule.stride);
    *item = combined(*item, AT(const Item, values, step.at.b), how);
  }
}

#if THREADS > 1
// Atomics would round differently at each run. So the places have been sorted, and the thread at
// the start of each run of equal ones combines its values, in their order.
//
// A long run would be slow that way. So wherever a run crosses a multiple of 32, earlier launches
// have left the total of its next 32 entries; at a multiple of 32 x 32, of so many; and so on. They
// have that number as `size`, and the last launch has 1. No thread takes over 31 steps of a size.
//
// An entry has `lanes` elements, along the walk's first `lane_rank` axes.
KERNEL void scatter_sorted(OUT(target), IN(values), IN(places), IN(order), OUT(totals), Walk walk,
                           int lane_rank, long lanes, long stride, long size, int how) {
  KERNA_BEGIN();
  const long number = (ulong)KERNA_GRID_THREAD / lanes, lane = KERNA_GRID_THREAD - number * lanes;
  const long first = number * size, count = walk.count;
  if (first >= count) return;
  const long place = ALL(const long, places)[first];
  const bool is_start = first == 0 || ALL(const long, places)[first - 1] != place;
  if (place < 0 || is_start != (size == 1)) return;

  const Offsets at = offsets_of(&walk, 0, lane_rank, lane);
  KERNA_GLOBAL Item* item = &AT(Item, target, at.a + place * stride);
  KERNA_GLOBAL Item* lane_totals = ALL(Item, totals) + lane;
  const long end = is_start ? count : min(first + size, count);
  Item total = *item;
  for (long next = first, step; next < end && ALL(const long, places)[next] == place;
       next += step) {
    step = max(size / 32, 1L);
    if (next != first) {
      for (step = 1; (next & (step * 32 - 1)) == 0;) step *= 32;
    }
    Item value;
    if (step == 1) {
      const long position = ALL(const long, order)[next];
      const long from = at.b + offsets_of(&walk, lane_rank, (int)walk.rank, position).b;
      value = AT(const Item, values, from);
    } else {
      value = lane_totals[next / 32 * lanes];
    }
    if (is_start || next != first) value = combined(total, value, how);
    total = value;
  }
  *(is_start ? item : lane_totals + first / 32 * lanes) = total;
}
#endif
